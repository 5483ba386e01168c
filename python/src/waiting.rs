//! Runs work with the GIL released, while still responding to Ctrl-C.
//!
//! No Python object may be dropped during such work. PyO3 would take a lock for it, and a child
//! that is forked meanwhile would wait on that lock for ever.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use haarscan::{Detector, Error, Stop};
use pyo3::prelude::*;

use crate::errors::{exception, issue_warnings};

/// The longest time for which a signal waits before its Python handler runs.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Does short `work` on this thread, where it cannot be interrupted.
pub fn uninterruptibly<T: Send>(
    py: Python,
    work: impl FnOnce() -> haarscan::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(work);
    issue_warnings(py)?;
    outcome.map_err(exception)
}

/// Does `work` on another thread. An interruption returns at once, and leaves it running.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    wait(py, &mut start(work)?)
}

/// Like [`interruptibly`], but an interruption also stops the search.
pub fn for_search<T: Send + 'static>(
    py: Python,
    detector: &Detector,
    search: impl FnOnce(Detector) -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let stop = Stop::default();
    let detector = detector.with_stop(&stop);
    interruptibly(py, move || search(detector)).inspect_err(|_| stop.request())
}

/// Like [`for_search`], but an interruption then waits until `write` has removed its draft.
pub fn for_file<T: Send + 'static>(
    py: Python,
    detector: &Detector,
    write: impl FnOnce(Detector) -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let stop = Stop::default();
    let detector = detector.with_stop(&stop);
    until_stopped(py, &stop, move || write(detector))
}

/// Like [`interruptibly`], but an interruption requests `stop`, and waits for the work to end.
pub fn until_stopped<T: Send + 'static>(
    py: Python,
    stop: &Stop,
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut outcome = start(work)?;
    wait(py, &mut outcome).inspect_err(|_| {
        stop.request();
        wait(py, &mut outcome).ok();
    })
}

type Outcome<T> = Receiver<haarscan::Result<T>>;

fn start<T: Send + 'static>(
    work: impl FnOnce() -> haarscan::Result<T> + Send + 'static,
) -> PyResult<Outcome<T>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok())?;
    Ok(receiver)
}

fn wait<T: Send>(py: Python, receiver: &mut Outcome<T>) -> PyResult<T> {
    let outcome = loop {
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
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
