//! The CUDA back end: one launch scans all levels of a view, and each block scans one tile at a
//! time.

mod abi;
mod image;
mod lanes;
mod program;
mod scan;
mod source;
#[cfg(test)]
mod tests;
mod views;

use self::image::{ImageBuffers, ImageKernels};
use super::gpu::generate::Build;
use super::plan::{Level, Pass};
use super::{Backend, Input, OnHits, Rules};
use crate::compute::cuda::{Gpu, Module, Stream, StreamPool, ptx};
use crate::types::{Result, Size};
use scan::{DeviceCascade, ScanBuffers};
use views::{ViewBuffers, ViewKernels};

pub struct HaarOnCuda {
    images: ImageKernels,
    views: ViewKernels,
    cascades: Vec<DeviceCascade>,
    streams: StreamPool<Buffers>,
}

/// The GPU memory for one image in flight.
struct Buffers {
    image: ImageBuffers,
    view: ViewBuffers,
    scan: ScanBuffers,
}

impl HaarOnCuda {
    pub fn new(gpu: &Gpu, rules: &[Rules]) -> Result<Self> {
        Self::with_limits(gpu, rules, gpu.shared_memory_limit()?, Build::forced()?)
    }

    fn with_limits(
        gpu: &Gpu,
        rules: &[Rules],
        shared_memory: usize,
        forced: Option<Build>,
    ) -> Result<Self> {
        let upload = |rules| DeviceCascade::new(gpu, rules, shared_memory, forced);
        let module = Module::load(gpu, ptx!("views"))?;
        Ok(Self {
            images: ImageKernels::new(&module)?,
            views: ViewKernels::new(&module, rules)?,
            cascades: rules.iter().map(upload).collect::<Result<_>>()?,
            streams: StreamPool::new(gpu, Buffers::new),
        })
    }
}

impl Buffers {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            image: ImageBuffers::new(stream)?,
            view: ViewBuffers::new(stream)?,
            scan: ScanBuffers::new(stream)?,
        })
    }
}

impl Backend for HaarOnCuda {
    fn tile_shape(&self, cascade: usize, level: &Level) -> Size {
        self.cascades[cascade].tile_shape(level)
    }

    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        self.streams.run_on(input.frame, |stream, buffers| {
            let image = self.images.load(stream, input, &mut buffers.image)?;
            for passes in passes.chunk_by(|a, b| a.view == b.view) {
                let view = self.views.render(stream, image, passes[0].view, &mut buffers.view)?;
                for pass in passes {
                    let hits =
                        self.cascades[pass.cascade].scan(stream, pass, view, &mut buffers.scan)?;
                    if on_hits(pass, hits).is_break() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }

    fn warm_up(&self) {
        self.cascades.iter().for_each(DeviceCascade::warm_up);
    }
}
