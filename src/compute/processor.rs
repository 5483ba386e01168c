//! The hardware that searches, and the pixels that it is given, wherever they are.

use super::cpu::Cpu;
use super::cuda::{DeviceFrame, Gpu};
use super::opencl::ClDevice;
use crate::types::{Error, Image, Result, Size};

/// An image's pixels, in the host's memory or a GPU's.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    Host(Image<'a>),
    /// A model gets these only if it has asked for frames on that GPU. They are grey unless the
    /// model needs colour.
    Cuda(DeviceFrame<'a>),
}

impl<'a> Frame<'a> {
    pub fn size(self) -> Size {
        match self {
            Self::Host(image) => image.size(),
            Self::Cuda(frame) => frame.size(),
        }
    }

    /// The pixels in the host's memory, for a back end that never asks for frames on a GPU.
    pub fn on_host(self) -> Result<Image<'a>> {
        match self {
            Self::Host(image) => Ok(image),
            Self::Cuda(_) => Err(Error::Device("the pixels are on a GPU".to_owned())),
        }
    }
}

impl<'a> From<Image<'a>> for Frame<'a> {
    fn from(image: Image<'a>) -> Self {
        Self::Host(image)
    }
}

/// Hardware that is open and ready for work. Models have a back end for each kind that they run on.
#[derive(Clone, Debug)]
pub enum Processor {
    Cpu(Cpu),
    Cuda(Gpu),
    OpenCl(ClDevice),
}

impl Processor {
    /// Fails if the processor can do no more work.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Cuda(gpu) => gpu.check(),
            Self::OpenCl(device) => device.check(),
        }
    }

    /// The GPU, if frames can be made on it.
    pub fn gpu(&self) -> Option<Gpu> {
        match self {
            Self::Cpu(_) | Self::OpenCl(_) => None,
            Self::Cuda(gpu) => Some(gpu.clone()),
        }
    }

    /// Describes the hardware in a few words.
    pub fn describe(&self) -> Result<String> {
        match self {
            Self::Cpu(cpu) => Ok(cpu.describe()),
            Self::Cuda(gpu) => gpu.describe(),
            Self::OpenCl(device) => device.describe(),
        }
    }
}
