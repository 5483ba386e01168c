//! Turning the driver's errors into the library's.

use std::fmt::Display;
use std::sync::OnceLock;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult::{self, *};

use crate::types::{Error, Result};

/// The errors after which, by the driver's manual, a process must restart to use CUDA again.
const FATAL: [CUresult; 10] = [
    CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
];

static FIRST_FATAL: OnceLock<String> = OnceLock::new();

/// Turns a failed driver call into an error that names the step it belonged to.
pub trait During<T> {
    fn during(self, step: impl Display) -> Result<T>;
}

impl<T> During<T> for std::result::Result<T, DriverError> {
    fn during(self, step: impl Display) -> Result<T> {
        self.map_err(|error| {
            let message = format!("CUDA failed while {step}: {}", cause(error));
            if FATAL.iter().any(|&fatal| has_code(error, fatal)) {
                FIRST_FATAL.get_or_init(|| message.clone());
            }
            Error::Device(message)
        })
    }
}

/// Fails with the first fatal error that this process has met.
pub fn check_none_was_fatal() -> Result<()> {
    FIRST_FATAL.get().map_or(Ok(()), |message| Err(Error::Device(message.clone())))
}

fn cause(error: DriverError) -> String {
    if has_code(error, CUDA_ERROR_OUT_OF_MEMORY) {
        return "the GPU has too little free memory".to_owned();
    }
    if has_code(error, CUDA_ERROR_STUB_LIBRARY) {
        return "the libcuda.so that was found is the CUDA toolkit's stub, which hides any real \
                driver; take its `stubs` directory out of LD_LIBRARY_PATH"
            .to_owned();
    }
    match error.error_string() {
        Ok(text) => format!("{} (code {})", text.to_string_lossy(), code(error)),
        Err(_) => format!("code {}", code(error)),
    }
}

fn has_code(error: DriverError, known: CUresult) -> bool {
    code(error) == known as u32
}

/// The error's number. A newer driver has codes that `CUresult` lacks, and matching on one of
/// those, or formatting it with `Debug`, jumps to an invalid address. So only the number is ever
/// used.
fn code(error: DriverError) -> u32 {
    error.0 as u32
}
