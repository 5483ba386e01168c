//! Where a search runs.

use std::fmt;
use std::str::FromStr;

use crate::compute::Processor;
use crate::compute::cpu::Cpu;
use crate::compute::cuda::Gpu;
use crate::types::{Error, Result};

/// Where a search runs. Results are the same on all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// Starts on the CPU, and moves to the first NVIDIA GPU if the work goes on long enough.
    #[default]
    Auto,
    /// Vector instructions, on the threads of rayon's current pool.
    Cpu,
    /// The NVIDIA GPU with this number. It never falls back to the CPU.
    Cuda(usize),
}

impl Device {
    /// Every NVIDIA GPU, or the reason why CUDA cannot be used.
    pub fn cards() -> Result<Vec<Self>> {
        Ok((0..Gpu::count()?).map(Self::Cuda).collect())
    }

    /// The hardware in a few words, or the reason why it cannot be used.
    pub fn describe(self) -> Result<String> {
        let hardware = self.open()?.describe()?;
        Ok(if self == Self::Auto { format!("the CPU at first ({hardware})") } else { hardware })
    }

    /// The processor that a search starts on.
    pub(super) fn open(self) -> Result<Processor> {
        Ok(match self {
            Self::Auto | Self::Cpu => Processor::Cpu(Cpu::detect()),
            Self::Cuda(number) => Processor::Cuda(Gpu::open(number)?),
        })
    }

    /// The device that [`Device::Auto`] moves to, if the machine may have one.
    pub(super) fn accelerator() -> Option<Self> {
        Gpu::driver_is_installed().then_some(Self::Cuda(0))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => text
                .strip_prefix("cuda:")
                .and_then(|number| number.parse().ok())
                .map(Self::Cuda)
                .ok_or_else(|| Error::Settings("a device is auto, cpu, cuda or cuda:N".to_owned())),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
        }
    }
}
