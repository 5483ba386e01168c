//! How the process ends.

use anyhow::Result;
use crossbeam_channel::Receiver;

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
    /// Leaves at once, flushing nothing and running no exit handlers: the CUDA driver's take time,
    /// and can crash if a background thread is still opening a card.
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

/// A channel that disconnects at the first Ctrl-C or SIGTERM. A second ends the process at once.
pub fn stop_on_interrupt() -> Result<Receiver<()>> {
    let (running, stop) = crossbeam_channel::bounded(0);
    let mut running = Some(running);
    ctrlc::set_handler(move || {
        if running.take().is_none() {
            Status::Interrupted.exit();
        }
    })?;
    Ok(stop)
}
