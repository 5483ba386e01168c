//! How the process ends.

#[derive(Clone, Copy)]
pub enum Status {
    Success = 0,
    /// Some input or output failed, and the rest were done.
    Incomplete = 1,
    /// Nothing could start.
    Refused = 2,
    /// What shells report after Ctrl-C.
    Interrupted = 130,
}

impl Status {
    /// Leaves at once, flushing nothing and running no exit handlers. The CUDA driver's are slow,
    /// and can crash a thread that is still opening a GPU or compiling a kernel.
    pub fn exit(self) -> ! {
        #[cfg(unix)]
        // SAFETY: `_exit` may be called at any time, from any thread.
        unsafe {
            libc::_exit(self as i32)
        }
        // Windows ends the other threads before it unloads a library.
        #[cfg(not(unix))]
        std::process::exit(self as i32)
    }
}
