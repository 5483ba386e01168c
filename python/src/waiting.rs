//! Working without the GIL, and without becoming deaf to Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use haarscan::{Error, Settings, Size};
use pyo3::prelude::*;

use crate::errors::{exception, issue_warnings};

/// How long a signal may wait for its handler.
pub const PATIENCE: Duration = Duration::from_millis(50);
/// A cascade scans this many pixels, in all its levels, in about half a second on one thread.
const LONG_SEARCH: f64 = 40e6;

/// Whether a search may take so long that Ctrl-C should not have to wait for it.
pub fn is_long(image: Size, settings: &Settings) -> bool {
    let views = (1 + usize::from(settings.mirror)) * (1 + settings.rotations.len());
    let levels = 1.0 / (1.0 - settings.scale_factor.powi(-2));
    (image.area() * views) as f64 * levels > LONG_SEARCH
}

/// Does `work` without the GIL. If it `is_long`, it gets a thread, which an interruption leaves to
/// finish by itself.
pub fn work<T: Send + 'static>(
    py: Python,
    is_long: bool,
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let outcome = if is_long { on_a_thread(py, work)? } else { py.detach(work) };
    issue_warnings(py)?;
    outcome.map_err(exception)
}

fn on_a_thread<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<haarscan::Result<T>> {
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok())?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(PATIENCE)) {
            Ok(outcome) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Err(Error::Internal("the search panicked".to_owned())));
            }
        }
    }
}
