//! Processors, and the tools for keeping them busy. Nothing here knows of any model.

mod background;
mod cache;
pub mod cpu;
pub mod cuda;
mod frame;
mod list_slots;
mod memory;
pub mod opencl;
mod pool;

use crate::types::Result;
pub use background::{Background, drop_without_waiting};
pub use cache::{ByAddress, Cache};
use cpu::Cpu;
use cuda::Gpu;
pub use frame::Frame;
pub use memory::ensure_memory;
use opencl::ClDevice;
pub use pool::Pool;

/// Hardware that is open and ready for work. Models have a back end for each kind that they run on.
#[derive(Clone, Debug)]
pub enum Processor {
    Cpu(Cpu),
    Cuda(Gpu),
    OpenCl(ClDevice),
}

impl Processor {
    /// Fails if it can do no more work.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Cuda(gpu) => gpu.check(),
            Self::OpenCl(device) => device.check(),
        }
    }

    /// The GPU, if frames can be made on it.
    pub fn gpu(&self) -> Option<Gpu> {
        match self {
            Self::Cpu(_) | Self::OpenCl(_) => None,
            Self::Cuda(gpu) => Some(gpu.clone()),
        }
    }

    /// The hardware in a few words.
    pub fn describe(&self) -> Result<String> {
        match self {
            Self::Cpu(cpu) => Ok(cpu.describe()),
            Self::Cuda(gpu) => gpu.describe(),
            Self::OpenCl(device) => device.describe(),
        }
    }
}
