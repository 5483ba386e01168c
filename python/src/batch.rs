//! One run of the batch pipeline. Python hands it the files, so that the caller's iterator stays on
//! the caller's thread.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use haarscan::{Batch, Results, Source, Stop};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::{exception, issue_warnings};
use crate::process::ProcessOwned;
use crate::values::{File, FindingsRow, findings_row};
use crate::waiting::{self, SIGNAL_INTERVAL};

#[derive(IntoPyObject)]
enum Outcome {
    Found(FindingsRow),
    Failed(String),
}

/// The input and the output of a running batch.
struct Pipeline {
    sources: Sender<((), Source)>,
    results: Results<()>,
    stop: Stop,
}

/// A running batch. Its pipeline is `None` once it has been closed.
#[pyclass(frozen, module = "haarscan._native")]
pub struct Run(ProcessOwned<Mutex<Option<Pipeline>>>);

impl Run {
    pub fn start(batch: Batch) -> PyResult<Self> {
        let (sources, queue) = mpsc::channel();
        let results = batch.search(queue).map_err(exception)?;
        let pipeline = Pipeline { sources, results, stop: batch.stop };
        Ok(Self(ProcessOwned::new(Mutex::new(Some(pipeline)))))
    }

    fn with_pipeline<T>(&self, action: impl FnOnce(&mut Pipeline) -> T) -> PyResult<T> {
        let outcome = self.lock().and_then(|mut pipeline| pipeline.as_mut().map(action));
        outcome.ok_or_else(|| {
            PyRuntimeError::new_err("these results belong to the process that began them")
        })
    }

    fn lock(&self) -> Option<MutexGuard<'_, Option<Pipeline>>> {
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
        self.with_pipeline(|pipeline| _ = pipeline.sources.send(((), source)))
    }

    fn is_ready(&self) -> PyResult<bool> {
        self.with_pipeline(|pipeline| pipeline.results.is_ready())
    }

    /// Waits for the outcome of the oldest file that was added.
    fn take(&self, py: Python) -> PyResult<Outcome> {
        let wait = |pipeline: &mut Pipeline| {
            pipeline.results.is_ready_by(Instant::now() + SIGNAL_INTERVAL)
        };
        while !self.is_ready()? && !py.detach(|| self.with_pipeline(wait))? {
            py.check_signals()?;
        }
        issue_warnings(py)?;
        let ((), result) =
            self.with_pipeline(|pipeline| pipeline.results.next())?.expect("a result is ready");
        Ok(match result {
            Ok(findings) => Outcome::Found(findings_row(findings)),
            Err(error) => Outcome::Failed(error.to_string()),
        })
    }

    /// Cancels the images that have been begun, and waits for their threads.
    fn close(&self, py: Python) -> PyResult<()> {
        let Some(pipeline) = self.lock().and_then(|mut pipeline| pipeline.take()) else {
            return Ok(());
        };
        pipeline.stop.request();
        waiting::interruptibly(py, move || {
            drop(pipeline);
            Ok(())
        })
    }
}
