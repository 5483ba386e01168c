//! Haar and LBP cascades (Viola and Jones, 2001): stages of decision trees, each of which rejects
//! most of the windows that reach it.
//!
//! [`rules`] is the arithmetic for one window, and `reference.rs` the whole scan in its plainest
//! form. A [`search`] lays out a [`plan`], has a [`backend`] scan it, and [`group`]s the hits.

mod backend;
mod cascade;
mod check;
mod cpu;
mod cuda;
mod files;
mod gpu;
mod group;
mod integrals;
#[cfg(test)]
mod made_up;
mod margin;
mod opencl;
mod plain_view;
mod plan;
mod prepared;
#[cfg(test)]
mod recorded;
#[cfg(test)]
mod reference;
mod rules;
mod scaling;
mod search;
pub mod train;

use std::any::Any;
use std::sync::Arc;

use super::{Family, Model, Prepared};
use crate::compute::Processor;
use crate::models::common::view::View;
use crate::types::{Kind, Result, Setting, Settings, Size, Summary};
use backend::{Backend, Hit, Input, OnHits};
use cascade::StagedCascade;
use cpu::HaarOnCpu;
use cuda::HaarOnCuda;
use opencl::HaarOnOpenCl;
use prepared::PreparedHaar;
use rules::{Method, OPENCV_SLACK, Rules};

pub static FAMILY: Family = Family {
    read: |content| Some(files::read(content)?.map(|cascade| Arc::new(cascade) as _)),
    cascades: files::BUILTINS,
    networks: &[],
};

impl Model for StagedCascade {
    fn summary(&self) -> Summary {
        Summary {
            stages: self.stages().len(),
            trees: self.trees().count(),
            features: self.nodes().count(),
            tilted_features: self.nodes().filter(|node| node.test.is_tilted()).count(),
            ..Summary::new(if self.is_lbp() { Kind::Lbp } else { Kind::Haar }, self.window())
        }
    }

    fn needs_colour(&self) -> bool {
        false
    }

    fn supports(&self, setting: Setting) -> bool {
        use Setting::*;
        matches!(
            setting,
            ScaleFactor | MinNeighbors | Equalize | Pyramid | Mirror | Rotations | Pool
        )
    }

    fn thorough_settings(&self) -> Option<Settings> {
        Some(Settings::thorough())
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        Rules::check(self, settings.pyramid)
    }

    /// A search holds one view at a time. That takes memory for the view's pixels if it is mirrored
    /// or rotated, and for its integrals if features are scaled. A view that is over the size limit
    /// is never made, and so costs nothing.
    fn working_bytes(&self, image: Size, settings: &Settings) -> u64 {
        let integrals = match settings.pyramid.into() {
            Method::Features => size_of::<u64>() + 4 * size_of::<u32>(),
            Method::Image | Method::Integral => 0,
        };
        let bytes =
            |view: &View| view.size.area() * (usize::from(view.transform.is_some()) + integrals);
        View::all(image, settings).unwrap_or_default().iter().map(bytes).max().unwrap_or(0) as u64
    }

    fn lowest_score(&self) -> Option<f64> {
        self.stages().last().map(|stage| (stage.threshold - OPENCV_SLACK).into())
    }

    fn has_opencv_order(&self) -> bool {
        true
    }

    fn searches_with(&self, other: &dyn Model) -> bool {
        (other as &dyn Any).is::<Self>()
    }

    fn prepare(
        self: Arc<Self>,
        others: &[Arc<dyn Model>],
        processor: &Processor,
    ) -> Result<Box<dyn Prepared>> {
        let mut cascades = vec![self];
        for other in others {
            let any: Arc<dyn Any + Send + Sync> = other.clone();
            cascades.push(any.downcast().expect("it searches only with its own kind"));
        }
        let (gpu, processor) = (processor.gpu(), processor.clone());
        Ok(Box::new(PreparedHaar::new(cascades, gpu, move |rules| open_backend(&processor, rules))))
    }

    fn to_xml(&self) -> Result<String> {
        Ok(files::xml::write(self))
    }

    fn to_nvbin(&self) -> Result<Vec<u8>> {
        files::nvbin::write(self)
    }
}

fn open_backend(processor: &Processor, rules: &[Rules]) -> Result<Box<dyn Backend>> {
    Ok(match processor {
        Processor::Cpu(cpu) => Box::new(HaarOnCpu::new(*cpu, rules)),
        Processor::Cuda(gpu) => Box::new(HaarOnCuda::new(gpu, rules)?),
        Processor::OpenCl(device) => Box::new(HaarOnOpenCl::new(device, rules)?),
    })
}
