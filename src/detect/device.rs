//! [`Device`], the user's choice of where a search runs.

use std::fmt;
use std::str::FromStr;

use crate::compute::Processor;
use crate::compute::cpu::Cpu;
use crate::compute::cuda::Gpu;
use crate::compute::opencl::ClDevice;
use crate::types::{Error, Result};

/// Where a search runs. Results are the same on every device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// Starts on the CPU, and moves to a GPU if the work goes on long enough: to the first NVIDIA
    /// one, or else to one with OpenCL that proves faster than the CPU.
    #[default]
    Auto,
    /// The CPU's vector instructions, on the detector's own threads or on rayon's current pool.
    Cpu,
    /// The NVIDIA GPU with this number. It never falls back to the CPU.
    Cuda(usize),
    /// The OpenCL device with this number, for Haar and LBP cascades. It never falls back to
    /// the CPU.
    OpenCl(usize),
}

pub(super) type Accelerators = Box<dyn Iterator<Item = Device>>;

impl Device {
    /// Every NVIDIA GPU, or the reason why CUDA cannot be used.
    pub fn cards() -> Result<Vec<Self>> {
        Ok((0..Gpu::count()?).map(Self::Cuda).collect())
    }

    /// Every OpenCL device, GPUs first, or the reason why OpenCL cannot be used.
    pub fn opencl_devices() -> Result<Vec<Self>> {
        Ok((0..ClDevice::count()?).map(Self::OpenCl).collect())
    }

    /// The hardware in a few words, or the reason why it cannot be used.
    pub fn describe(self) -> Result<String> {
        let hardware = self.open()?.describe()?;
        Ok(if self == Self::Auto { format!("the CPU at first ({hardware})") } else { hardware })
    }

    /// Opens the processor that a search starts on.
    pub(super) fn open(self) -> Result<Processor> {
        Ok(match self {
            Self::Auto | Self::Cpu => Processor::Cpu(Cpu::detect()),
            Self::Cuda(number) => Processor::Cuda(Gpu::open(number)?),
            Self::OpenCl(number) => Processor::OpenCl(ClDevice::open(number)?),
        })
    }

    /// The devices that [`Device::Auto`] may move to, the best first. OpenCL's drivers are started
    /// only if the iterator gets past CUDA.
    pub(super) fn accelerators() -> Accelerators {
        let cuda = Gpu::driver_is_installed().then_some(Self::Cuda(0));
        let opencl = (0..).take_while(|&number| ClDevice::is_gpu(number)).map(Self::OpenCl);
        Box::new(cuda.into_iter().chain(opencl))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, number) = text.split_once(':').unwrap_or((text, "0"));
        match (text, name, number.parse()) {
            ("auto", ..) => Ok(Self::Auto),
            ("cpu", ..) => Ok(Self::Cpu),
            (_, "cuda", Ok(number)) => Ok(Self::Cuda(number)),
            (_, "opencl", Ok(number)) => Ok(Self::OpenCl(number)),
            _ => Err(Error::Settings(
                "a device is auto, cpu, cuda, cuda:N, opencl or opencl:N".to_owned(),
            )),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
            Self::OpenCl(number) => write!(f, "opencl:{number}"),
        }
    }
}
