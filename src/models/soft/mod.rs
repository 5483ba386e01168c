//! Soft cascades over integral channel features (Benenson et al., CVPR 2012).
//!
//! Ten channels are computed once per image, and the features are resized instead of the image.
//! A window adds up the votes of small trees, and is dropped as soon as its score is too low.
//!
//! [`pixel`] is the arithmetic of the channels, and `reference.rs` the whole scan in its plainest
//! form. [`prepared`] lays out a [`plan`], has a [`Backend`] scan it, and suppresses overlaps.

mod cascade;
mod cpu;
mod cuda;
mod levels;
#[cfg(test)]
mod made_up;
mod pixel;
mod plan;
mod prepared;
#[cfg(test)]
mod reference;
mod xml;

use std::sync::Arc;

use super::{Family, FileContent, MaybeModel, Model, Prepared, has_no_opencl_kernels};
use crate::compute::Processor;
use crate::types::{Error, Kind, Result, Setting, Settings, Size, Summary};
use cascade::Soft;
use cpu::SoftOnCpu;
use cuda::SoftOnCuda;
use levels::Scales;
use plan::CellGrid;
use prepared::{Backend, Hit, PreparedSoft};

/// The limit on scales bounds the memory, since each level holds a copy of an octave.
const MAX_SCALES: u32 = 500;
const MAX_PADDING: u32 = 1024;

pub static FAMILY: Family = Family { read, cascades: &[], networks: &[] };

fn read(content: FileContent) -> MaybeModel {
    let FileContent::Storage(cascade) = content else { return None };
    xml::is_soft(cascade).then(|| Ok(Arc::new(xml::read(cascade)?) as _))
}

impl Model for Soft {
    fn summary(&self) -> Summary {
        let trees = self.octaves.iter().map(|octave| octave.trees.len()).sum();
        Summary {
            stages: self.octaves.len(),
            trees,
            features: 3 * trees,
            ..Summary::new(Kind::Soft, self.window)
        }
    }

    fn needs_colour(&self) -> bool {
        true
    }

    fn supports(&self, setting: Setting) -> bool {
        use Setting::*;
        matches!(setting, Scales | Recipe | Padding | Suppress)
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        let (scales, padding) = (settings.soft.scales, settings.soft.padding);
        Error::check_range("the number of scales", scales, 1..=MAX_SCALES)?;
        if padding > MAX_PADDING {
            let fault = format!("the padding is {padding} pixels; it may be at most {MAX_PADDING}");
            return Err(Error::Settings(fault));
        }
        Ok(())
    }

    /// A search takes four bytes for each pixel's colour, and four for each entry of the integrals.
    fn working_bytes(&self, image: Size, settings: &Settings) -> u64 {
        let grid = CellGrid::new(image, settings.soft.padding, self.shrinkage);
        grid.map_or(0, |grid| 4 * (grid.pixels() as u64 + grid.sums() as u64))
    }

    fn smallest_window(&self) -> Size {
        Scales::new(self, 1).levels[0].window()
    }

    fn prepare(
        self: Arc<Self>,
        _others: &[Arc<dyn Model>],
        processor: &Processor,
    ) -> Result<Box<dyn Prepared>> {
        let backend: Box<dyn Backend> = match processor {
            Processor::Cpu(cpu) => Box::new(SoftOnCpu::new(*cpu)),
            Processor::Cuda(gpu) => Box::new(SoftOnCuda::new(gpu)?),
            Processor::OpenCl(_) => return Err(has_no_opencl_kernels(&*self)),
        };
        Ok(Box::new(PreparedSoft::new(self, backend)))
    }
}
