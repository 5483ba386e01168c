//! Processors, and the tools for keeping them busy. Nothing here knows of any model.

mod background;
mod cache;
pub mod cpu;
pub mod cuda;
mod pool;

use crate::types::Result;
pub use background::{Background, drop_without_waiting};
pub use cache::Cache;
use cpu::Cpu;
use cuda::Gpu;
pub use pool::Pool;

/// Hardware that is open and ready for work. Each model has a back end for each kind.
#[derive(Clone, Debug)]
pub enum Processor {
    Cpu(Cpu),
    Cuda(Gpu),
}

impl Processor {
    /// The hardware in a few words.
    pub fn describe(&self) -> Result<String> {
        match self {
            Self::Cpu(cpu) => Ok(cpu.describe()),
            Self::Cuda(gpu) => gpu.describe(),
        }
    }
}
