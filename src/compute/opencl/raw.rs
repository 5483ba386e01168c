//! Ownership of OpenCL's objects, and turning its error codes into the library's errors.

use std::ffi::c_void;
use std::fmt::Display;

use cl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED,
    error_text,
};

use crate::types::{Error, Result};

pub const NO_DRIVER: &str = "no OpenCL driver is installed";

/// The result of an OpenCL call, or its error code.
pub type ClResult<T> = std::result::Result<T, i32>;
type Release = unsafe fn(*mut c_void) -> ClResult<()>;

/// One reference to an object. The driver keeps the object itself for as long as queued commands or
/// other objects need it.
#[derive(Debug)]
pub struct Handle {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL 1.2 lets any thread make any call at any time, except to set one kernel's
// arguments. `Kernel::launch` takes `&mut self` for that.
unsafe impl Send for Handle {}
// SAFETY: the same rule of OpenCL 1.2 allows calls from several threads at once.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// `raw` must be a reference that nothing else will release, and `release` the call for its
    /// kind.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

/// An error is ignored: a lost device may refuse even a release, and nothing more can be done then.
impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the caller of `new` vouched for the reference and for its release function.
        _ = unsafe { (self.release)(self.raw) };
    }
}

/// Releases the event that queueing a command returned, or passes on its error.
///
/// # Safety
/// Nothing else may release the event.
pub unsafe fn discard_event(queued: ClResult<*mut c_void>) -> ClResult<()> {
    // SAFETY: the caller vouches that nothing else releases the event.
    unsafe { cl3::event::release_event(queued?) }
}

/// Turns a failed OpenCL call into an error that names the step it belonged to.
pub trait During<T> {
    fn during(self, step: impl Display) -> Result<T>;
}

impl<T> During<T> for ClResult<T> {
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
