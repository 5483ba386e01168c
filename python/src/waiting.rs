//! Working without the GIL, and without becoming deaf to Ctrl-C.
//!
//! No Python object may be dropped during such work. PyO3 would take a lock for it, and a child
//! that is forked meanwhile would wait on that lock for ever.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use haarscan::{Detector, Error};
use pyo3::prelude::*;

use crate::errors::{exception, issue_warnings};

/// How long a signal may wait for its handler.
pub const PATIENCE: Duration = Duration::from_millis(50);

/// Does `work` on this thread.
pub fn briefly<T: Send>(
    py: Python,
    work: impl FnOnce() -> haarscan::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(work);
    issue_warnings(py)?;
    outcome.map_err(exception)
}

/// Does `work` on another thread, which an interruption leaves to finish by itself.
pub fn patiently<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok())?;
    let outcome = loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(PATIENCE)) {
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                break Err(Error::Internal("the search panicked".to_owned()));
            }
        }
    };
    issue_warnings(py)?;
    outcome.map_err(exception)
}

/// Like [`patiently`], but an interruption also cancels the search.
pub fn for_search<T: Send + 'static>(
    py: Python,
    detector: &Detector,
    search: impl FnOnce(&Detector) -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let flag = Arc::new(AtomicBool::new(false));
    let detector = detector.with_cancel_flag(&flag);
    patiently(py, move || search(&detector)).inspect_err(|_| flag.store(true, Ordering::Relaxed))
}
