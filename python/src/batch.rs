//! One run of the batch pipeline. Python hands it the files, so that the caller's iterator stays on
//! the caller's thread.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use haarscan::{Batch, Results, Source, Stop};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::{exception, issue_warnings};
use crate::process::Owned;
use crate::values::{File, Found, found};
use crate::waiting::{self, PATIENCE};

#[derive(IntoPyObject)]
enum Outcome {
    Found(Found),
    Failed(String),
}

struct Ends {
    sources: Sender<((), Source)>,
    results: Results<()>,
    stop: Stop,
}

#[pyclass(frozen, module = "haarscan._native")]
pub struct Run(Owned<Mutex<Option<Ends>>>);

impl Run {
    pub fn start(batch: Batch) -> PyResult<Self> {
        let (sources, queue) = mpsc::channel();
        let results = batch.search(queue).map_err(exception)?;
        Ok(Self(Owned::new(Mutex::new(Some(Ends { sources, results, stop: batch.stop })))))
    }

    fn with_ends<T>(&self, action: impl FnOnce(&mut Ends) -> T) -> PyResult<T> {
        let done = self.lock().and_then(|mut ends| ends.as_mut().map(action));
        done.ok_or_else(|| {
            PyRuntimeError::new_err("these results belong to the process that began them")
        })
    }

    fn lock(&self) -> Option<MutexGuard<'_, Option<Ends>>> {
        Some(self.0.get()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[pymethods]
impl Run {
    fn add(&self, file: File) -> PyResult<()> {
        let source = match file {
            File::Content(bytes) => Source::bytes(bytes),
            File::Path(path) => Source::file(path),
        };
        self.with_ends(|ends| _ = ends.sources.send(((), source)))
    }

    fn is_ready(&self) -> PyResult<bool> {
        self.with_ends(|ends| ends.results.is_ready())
    }

    /// Waits for the outcome of the oldest file that was added.
    fn take(&self, py: Python) -> PyResult<Outcome> {
        let wait = |ends: &mut Ends| ends.results.is_ready_by(Instant::now() + PATIENCE);
        while !self.is_ready()? && !py.detach(|| self.with_ends(wait))? {
            py.check_signals()?;
        }
        issue_warnings(py)?;
        let ((), result) = self.with_ends(|ends| ends.results.next())?.expect("a result is ready");
        Ok(match result {
            Ok(findings) => Outcome::Found(found(findings)),
            Err(error) => Outcome::Failed(error.to_string()),
        })
    }

    /// Cancels the images that have been begun, and waits for their threads.
    fn close(&self, py: Python) -> PyResult<()> {
        let Some(ends) = self.lock().and_then(|mut ends| ends.take()) else { return Ok(()) };
        ends.stop.request();
        waiting::patiently(py, move || {
            drop(ends);
            Ok(())
        })
    }
}
