//! The CUDA back end.

use super::{Backend, Rules};
use crate::gpu::Gpu;
use crate::{Error, Result};

pub fn open(_gpu: &Gpu, _rules: &[Rules]) -> Result<Box<dyn Backend>> {
    Err(Error::Device("this build has no kernels for Haar and LBP cascades".to_owned()))
}
