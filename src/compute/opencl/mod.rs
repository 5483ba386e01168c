//! GPUs of any maker, through OpenCL 1.2. No type of `cl3` is visible outside this module.

mod binaries;
mod buffer;
mod device;
mod kernel;
mod list;
mod queue;
mod raw;

pub use buffer::{Buffer, Table};
pub use device::ClDevice;
pub use kernel::{Argument, Kernel, Launch, LocalMemory, Program};
pub use list::List;
pub use queue::Queue;
