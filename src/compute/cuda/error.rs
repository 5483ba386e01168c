//! The driver's errors, as the library's.

use std::fmt::Display;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use crate::types::{Error, Result};

/// Says which step a driver call belonged to when it failed.
pub trait During<T> {
    fn during(self, step: impl Display) -> Result<T>;
}

impl<T> During<T> for std::result::Result<T, DriverError> {
    fn during(self, step: impl Display) -> Result<T> {
        self.map_err(|error| {
            let cause = match error.0 {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => "the GPU has too little free memory".into(),
                code => error
                    .error_string()
                    .map_or(format!("{code:?}").into(), |text| text.to_string_lossy()),
            };
            Error::Device(format!("CUDA failed while {step}: {cause}"))
        })
    }
}
