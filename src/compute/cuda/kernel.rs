//! Loading kernels, and launching them.

use std::sync::Arc;

use cudarc::driver::result::launch_kernel;
use cudarc::driver::sys::CUfunction_attribute as Attribute;
use cudarc::driver::{CudaFunction, CudaModule};
use cudarc::nvrtc::Ptx;

use super::{Abi, During, Gpu, Stream, WARP};
use crate::types::Result;

/// The text of `cuda/ptx/NAME.ptx`.
macro_rules! ptx {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".ptx"))
    };
}
pub(crate) use ptx;

/// The compiled kernels of one PTX file.
pub struct Module(Arc<CudaModule>);

impl Module {
    /// Has the driver compile `ptx`, or fetch it from its cache.
    pub fn load(gpu: &Gpu, ptx: &str) -> Result<Self> {
        gpu.context.load_module(Ptx::from_src(ptx)).map(Self).during("compiling the kernels")
    }

    pub fn kernel(&self, name: &'static str) -> Result<Kernel> {
        let function = self.0.load_function(name).during(format_args!("loading {name}"))?;
        Ok(Kernel { name, function, shared_bytes: 0 })
    }
}

pub struct Kernel {
    name: &'static str,
    function: CudaFunction,
    shared_bytes: u32,
}

impl Kernel {
    /// Gives each block this much dynamic shared memory, which may be over the usual 48 KiB.
    pub fn with_shared_memory(self, bytes: u32) -> Result<Self> {
        let limit = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let raised = self.function.set_attribute(limit, bytes as i32);
        raised.during(format_args!("loading {}", self.name))?;
        Ok(Self { shared_bytes: bytes, ..self })
    }

    /// Queues the kernel on `stream`.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters in number, order and type. With those and
    /// `grid`, the kernel must stay within the memory that they point to. Pointers to buffers must
    /// have been taken for this stream, and each `Table` must be left unwritten and outlive the
    /// run.
    pub unsafe fn launch(&self, stream: &Stream, grid: Grid, arguments: &[&dyn Abi]) -> Result<()> {
        let address = |&argument: &&dyn Abi| std::ptr::from_ref(argument).cast_mut().cast();
        let mut addresses: Vec<_> = arguments.iter().map(address).collect();
        let (function, raw) = (self.function.cu_function(), stream.raw.cu_stream());
        let (blocks, threads) = ((grid.columns, grid.rows, 1), (grid.block_threads, 1, 1));
        let launched = stream.raw.context().bind_to_thread().and_then(|()| {
            // SAFETY: the caller vouches for the arguments, which the driver only reads.
            unsafe {
                launch_kernel(function, blocks, threads, self.shared_bytes, raw, &mut addresses)
            }
        });
        launched.during(format_args!("launching {}", self.name))
    }
}

/// The blocks of a launch. Each is one-dimensional.
#[derive(Clone, Copy)]
pub struct Grid {
    columns: u32,
    rows: u32,
    block_threads: u32,
}

impl Grid {
    /// A grid of `count` blocks with `threads` each.
    pub fn blocks(count: usize, threads: usize) -> Self {
        // The driver refuses a launch that is too large, but cannot notice a size that has wrapped.
        let narrow = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        Self { columns: narrow(count), rows: 1, block_threads: narrow(threads) }
    }

    /// A grid of at least `count` threads, in whole warps.
    pub fn threads(count: usize) -> Self {
        const BLOCK: usize = 4 * WARP;
        Self::blocks(count.div_ceil(BLOCK).max(1), BLOCK)
    }

    /// Repeats the blocks in `rows` rows, which a kernel tells apart by `blockIdx.y`.
    pub fn with_rows(self, rows: u32) -> Self {
        Self { rows, ..self }
    }
}
