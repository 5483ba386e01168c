//! YuNet, a small convolutional network that finds faces (Wu, Peng and Yu, 2023).
//!
//! [`network`] holds its layers, and `reference.rs` runs them in the plainest way. [`prepared`]
//! lays out a [`plan`] of [`passes`] over copies of the image, has a [`backend`] scan it, and
//! merges the candidates by [`vote`]. A [`second_look`] then searches the doubtful ones again, on a
//! [`sheet`] of crops.

mod backend;
mod brighten;
mod cpu;
mod cuda;
#[cfg(test)]
mod made_up;
mod network;
mod onnx;
mod passes;
mod pixels;
mod plan;
mod prepared;
#[cfg(test)]
mod reference;
mod second_look;
mod sheet;
mod vote;

use std::sync::Arc;

use super::{Family, FileContent, MaybeModel, Model, Prepared, has_no_opencl_kernels};
use crate::compute::Processor;
use crate::types::{Error, Kind, Result, Setting, Settings, Size, Summary};
use backend::{Backend, Hit};
use cpu::NetworkOnCpu;
use cuda::NetworkOnCuda;
use network::Network;
use passes::{MAX_DOUBLINGS, SMALLEST_FACE};
use prepared::PreparedNetwork;

const YUNET: &[u8] = include_bytes!("../../../assets/networks/yunet.onnx");

pub static FAMILY: Family = Family { read, cascades: &[], networks: &[("yunet", YUNET)] };

fn read(content: FileContent) -> MaybeModel {
    let FileContent::Bytes(bytes) = content else { return None };
    onnx::is_onnx(bytes).then(|| Ok(Arc::new(onnx::read(bytes)?) as _))
}

impl Model for Network {
    fn summary(&self) -> Summary {
        Summary {
            layers: self.convolutions().count(),
            weights: self.convolutions().map(|layer| layer.values.len()).sum(),
            ..Summary::new(Kind::Neural, Size::new(SMALLEST_FACE, SMALLEST_FACE))
        }
    }

    fn needs_colour(&self) -> bool {
        true
    }

    fn supports(&self, setting: Setting) -> bool {
        use Setting::*;
        matches!(setting, Mirror | Rotations | Double | SecondLook)
    }

    fn thorough_settings(&self) -> Option<Settings> {
        Some(Settings { mirror: true, double: true, ..Settings::default() })
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        match settings.min_score {
            Some(score) if !(0.0..=1.0).contains(&score) => Err(Error::Settings(format!(
                "the minimum score is {score}; a neural network's scores are from 0 to 1"
            ))),
            _ => Ok(()),
        }
    }

    /// The halved copies of a colour image take one byte for each pixel of the image. A second look
    /// adds three for the brightened image, and may double and mirror the image for a crowd.
    fn working_bytes(&self, image: Size, settings: &Settings) -> u64 {
        let bytes_per_pixel = if settings.second_look { 4 } else { 1 };
        let mut costliest = settings.clone();
        costliest.double |= settings.second_look;
        costliest.mirror |= settings.second_look;
        bytes_per_pixel * image.area() as u64 + NetworkOnCpu::map_bytes(image, &costliest)
    }

    fn default_min_score(&self, settings: &Settings) -> Option<f64> {
        Some(prepared::default_min_score(settings))
    }

    fn smallest_window(&self) -> Size {
        let side = SMALLEST_FACE.div_ceil(1 << MAX_DOUBLINGS);
        Size::new(side, side)
    }

    fn prepare(
        self: Arc<Self>,
        _others: &[Arc<dyn Model>],
        processor: &Processor,
    ) -> Result<Box<dyn Prepared>> {
        let backend: Box<dyn Backend> = match processor {
            Processor::Cpu(cpu) => Box::new(NetworkOnCpu::new(*cpu, &self)?),
            Processor::Cuda(gpu) => Box::new(NetworkOnCuda::new(gpu, &self)?),
            Processor::OpenCl(_) => return Err(has_no_opencl_kernels(&*self)),
        };
        Ok(Box::new(PreparedNetwork::new(backend, processor.gpu())))
    }
}
