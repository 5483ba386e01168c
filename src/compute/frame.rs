//! The pixels to search, wherever they are.

use super::cuda::DeviceFrame;
use crate::types::{Error, Image, Result, Size};

#[derive(Clone, Copy)]
pub enum Frame<'a> {
    Host(Image<'a>),
    /// Only for a model that has asked for frames on that GPU. It is grey unless the model needs
    /// colour.
    Cuda(DeviceFrame<'a>),
}

impl<'a> Frame<'a> {
    pub fn size(self) -> Size {
        match self {
            Self::Host(image) => image.size(),
            Self::Cuda(frame) => frame.size(),
        }
    }

    /// For a back end that never asks for frames on a GPU.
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
