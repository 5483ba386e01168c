//! NVIDIA GPUs, through the CUDA driver. No type of `cudarc` is visible outside this module.

mod abi;
mod error;
mod frame;
mod gpu;
mod kernel;
mod list;
mod stream;
mod stream_pool;
#[cfg(test)]
mod tests;

pub(crate) use abi::assert_abi;
pub use abi::{Abi, DevicePtr};
use error::During;
pub use frame::DeviceFrame;
pub use gpu::{Gpu, WARP};
pub(crate) use kernel::ptx;
pub use kernel::{Grid, Kernel, Module};
pub use list::{List, ListPtr};
pub use stream::{Buffer, CachedBuffer, Stream, Table};
pub use stream_pool::StreamPool;
