//! Finding GPUs, and opening them.

use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::error::{self, During};
use crate::types::{Error, Result};

/// The number of threads in a warp.
pub const WARP: usize = 32;

/// An open GPU. Clones refer to the same one.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
}

impl Gpu {
    pub fn driver_is_installed() -> bool {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        unsafe { sys::is_culib_present() }
    }

    /// The number of GPUs. Fails if there is none.
    pub fn count() -> Result<usize> {
        // Without the library, any other call into cudarc would panic.
        if !Self::driver_is_installed() {
            return Err(Error::Device("no NVIDIA driver is installed".to_owned()));
        }
        match CudaContext::device_count().during("starting the driver")? {
            ..=0 => Err(Error::Device("the NVIDIA driver finds no GPU".to_owned())),
            count => Ok(count as usize),
        }
    }

    pub fn open(number: usize) -> Result<Self> {
        let last = Self::count()? - 1;
        if number > last {
            return Err(Error::Device(format!(
                "there is no cuda:{number}; the last GPU is cuda:{last}"
            )));
        }
        let context = CudaContext::new(number).during("opening the GPU")?;
        // SAFETY: a `Buffer` is used only on the stream that made it. A `Table` is complete before
        // any stream sees it, and is never written again.
        unsafe { context.disable_event_tracking() };
        Ok(Self { context })
    }

    /// Fails if the GPU can do no more work for this process. Waits for the work that is queued.
    pub fn check(&self) -> Result<()> {
        error::check_none_was_fatal()?;
        // A driver that has lost its GPU fails every call, whatever code it has for that.
        self.context.synchronize().during("checking the GPU")
    }

    pub fn describe(&self) -> Result<String> {
        let name = self.context.name().during("querying the GPU")?;
        let (major, minor) = self.context.compute_capability().during("querying the GPU")?;
        let mebibytes = self.context.total_mem().during("querying the GPU")? >> 20;
        Ok(format!("{name}, compute capability {major}.{minor}, {mebibytes} MiB"))
    }

    /// The most shared memory that a block can have, in bytes.
    pub fn shared_memory_limit(&self) -> Result<usize> {
        let limit = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(self.context.attribute(limit).during("querying the GPU")? as usize)
    }
}
