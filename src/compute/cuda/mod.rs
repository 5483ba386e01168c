//! The CUDA driver, wrapped for what every kind of cascade needs from it.

mod buffers;
mod stream;

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, DevicePtr, DeviceRepr, DriverError,
    LaunchConfig,
};
use cudarc::nvrtc::Ptx;

use crate::types::{Error, Result};
pub use buffers::{Buffer, List};
pub use stream::{Lane, Lanes};

pub const WARP: usize = 32;

/// The text of `cuda/ptx/NAME.ptx`.
macro_rules! ptx {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".ptx"))
    };
}
pub(crate) use ptx;

/// An open card.
#[derive(Clone, Debug)]
pub struct Gpu {
    context: Arc<CudaContext>,
}

impl Gpu {
    pub fn driver_is_installed() -> bool {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        unsafe { sys::is_culib_present() }
    }

    /// The number of cards, at least 1.
    pub fn count() -> Result<usize> {
        // Without the library, any other call into cudarc would panic.
        if !Self::driver_is_installed() {
            return Err(Error::Device("no NVIDIA driver is installed".to_owned()));
        }
        match CudaContext::device_count().during("starting the driver")? {
            ..=0 => Err(Error::Device("the NVIDIA driver finds no card".to_owned())),
            count => Ok(count as usize),
        }
    }

    pub fn open(number: usize) -> Result<Self> {
        let last = Self::count()? - 1;
        if number > last {
            return Err(Error::Device(format!(
                "there is no cuda:{number}; the last card is cuda:{last}"
            )));
        }
        let context = CudaContext::new(number).during("opening the card")?;
        // SAFETY: a buffer either stays on one lane's stream or, if made by `constant`, is
        // complete before any lane sees it and never written again.
        unsafe { context.disable_event_tracking() };
        Ok(Self { context })
    }

    pub fn describe(&self) -> Result<String> {
        let name = self.context.name().during("asking about the card")?;
        let (major, minor) = self.context.compute_capability().during("asking about the card")?;
        let mebibytes = self.context.total_mem().during("asking about the card")? >> 20;
        Ok(format!("{name}, compute capability {major}.{minor}, {mebibytes} MiB"))
    }

    /// The most shared memory that a block can have, in bytes.
    pub fn shared_memory_limit(&self) -> Result<usize> {
        let limit = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(self.context.attribute(limit).during("asking about the card")? as usize)
    }

    /// Has the driver compile `ptx`, or fetch it from its cache.
    pub fn load(&self, ptx: &str) -> Result<Module> {
        self.context.load_module(Ptx::from_src(ptx)).map(Module).during("compiling the kernels")
    }

    /// Uploads a table that all lanes will read.
    pub fn constant<T: DeviceRepr>(&self, values: &[T]) -> Result<CudaSlice<T>> {
        let stream = self.context.default_stream();
        let table = stream.clone_htod(values).during("uploading the cascade")?;
        stream.synchronize().during("uploading the cascade")?;
        Ok(table)
    }
}

/// Compiled kernels.
pub struct Module(Arc<CudaModule>);

impl Module {
    pub fn kernel(&self, name: &str) -> Result<CudaFunction> {
        self.0.load_function(name).during("loading a kernel")
    }

    /// A kernel whose blocks may ask for `bytes` of shared memory, even beyond the usual 48 KiB.
    pub fn roomy_kernel(&self, name: &str, bytes: u32) -> Result<CudaFunction> {
        let kernel = self.kernel(name)?;
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        kernel.set_attribute(limit, bytes as i32).during("loading a kernel")?;
        Ok(kernel)
    }
}

/// For a pointer that reaches a kernel inside a struct.
pub fn address<T>(slice: &CudaSlice<T>) -> u64 {
    slice.device_ptr(slice.stream()).0
}

/// A launch of `count` blocks in a line.
pub fn blocks(count: usize, threads: usize) -> LaunchConfig {
    let line = |len: usize| (len as u32, 1, 1);
    LaunchConfig { grid_dim: line(count), block_dim: line(threads), shared_mem_bytes: 0 }
}

/// A launch of at least `count` threads, in whole warps.
pub fn threads(count: usize) -> LaunchConfig {
    const BLOCK: usize = 4 * WARP;
    blocks(count.div_ceil(BLOCK).max(1), BLOCK)
}

/// Says which step a driver call belonged to when it failed.
pub trait During<T> {
    fn during(self, step: &str) -> Result<T>;
}

impl<T> During<T> for std::result::Result<T, DriverError> {
    fn during(self, step: &str) -> Result<T> {
        self.map_err(|error| {
            let cause = match error.0 {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => "the card has too little free memory".into(),
                code => error
                    .error_string()
                    .map_or(format!("{code:?}").into(), |text| text.to_string_lossy()),
            };
            Error::Device(format!("CUDA failed while {step}: {cause}"))
        })
    }
}
