//! Ownership of OpenCL's objects.

use std::ffi::c_void;

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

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
// SAFETY: likewise.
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

/// A lost device may refuse even this, and then nothing more can be done.
impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the caller of `new` vouched for both.
        _ = unsafe { (self.release)(self.raw) };
    }
}

/// Lets go of the event that queueing a command gave.
///
/// # Safety
/// Nothing else may release the event.
pub unsafe fn forget(queued: Result<*mut c_void, i32>) -> Result<(), i32> {
    // SAFETY: the caller vouches for it.
    unsafe { cl3::event::release_event(queued?) }
}
