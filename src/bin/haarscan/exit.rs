//! How the process ends.

use anyhow::Result;
use haarscan::Stop;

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
    /// Leaves at once, flushing nothing and running no exit handlers: they would wait for a GPU
    /// that is still being opened or a kernel that is being compiled, and the driver's own are
    /// slow.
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

/// Requests `stop` at the first Ctrl-C or SIGTERM. A second ends the process at once.
pub fn stop_on_interrupt(stop: Stop) -> Result<()> {
    Ok(ctrlc::set_handler(move || {
        if stop.is_requested() {
            Status::Interrupted.exit();
        }
        stop.request();
    })?)
}
