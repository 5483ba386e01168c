//! OpenCL's error codes, as the library's errors.

use std::fmt::Display;

use cl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED,
    error_text,
};

use crate::types::{Error, Result};

pub const NO_DRIVER: &str = "no OpenCL driver is installed";

/// Says which step a call belonged to when it failed.
pub trait During<T> {
    fn during(self, step: impl Display) -> Result<T>;
}

impl<T> During<T> for std::result::Result<T, i32> {
    fn during(self, step: impl Display) -> Result<T> {
        self.map_err(|code| {
            Error::Device(match code {
                DLOPEN_RUNTIME_LOAD_FAILED => "no OpenCL library is installed".to_owned(),
                CL_PLATFORM_NOT_FOUND_KHR => NO_DRIVER.to_owned(),
                CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                    format!("OpenCL failed while {step}: the device has too little free memory")
                }
                _ => format!("OpenCL failed while {step}: {} (code {code})", error_text(code)),
            })
        })
    }
}
