//! The frames of a video, searched or decoded, as Python asks for them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use haarscan::{DecodeOptions, Decoder, Detector, Frame, Photo, Picture, Source, Stop};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::process::Owned;
use crate::values::frame_row;
use crate::{pixels, waiting};

enum Step {
    Searched(Frame),
    Decoded(Box<Photo>),
}

/// It is `None` once it has been closed.
type Steps = Arc<Mutex<Option<Box<dyn Iterator<Item = haarscan::Result<Step>> + Send>>>>;

#[pyclass(frozen, module = "haarscan._native")]
pub struct Frames(Owned<(Steps, Stop)>);

impl Frames {
    pub fn search(detector: &Detector, path: PathBuf, track: bool) -> PyResult<Self> {
        let stop = Stop::default();
        let (detector, step) =
            (detector.with_stop(&stop), |frame: Result<_, _>| frame.map(Step::Searched));
        Ok(match track {
            true => Self::of(detector.track_video(path).map_err(exception)?.map(step), stop),
            false => Self::of(detector.detect_video(path).map_err(exception)?.map(step), stop),
        })
    }

    fn of(
        steps: impl Iterator<Item = haarscan::Result<Step>> + Send + 'static,
        stop: Stop,
    ) -> Self {
        Self(Owned::new((Arc::new(Mutex::new(Some(Box::new(steps)))), stop)))
    }
}

#[pymethods]
impl Frames {
    /// Each frame's pixels, with any warning.
    #[staticmethod]
    fn decode(path: PathBuf) -> Self {
        let mut options = DecodeOptions::default();
        (options.colour, options.picture, options.all_frames) = (true, true, true);
        let mut decoder = Decoder::new(options);
        let decode = move |(_, source)| Ok(Step::Decoded(decoder.decode(source)?.into()));
        Self::of(Source::frames(path, options).map(decode), Stop::default())
    }

    /// The next frame, or `None` after the last.
    fn take(&self, py: Python) -> PyResult<Py<PyAny>> {
        let foreign =
            || PyRuntimeError::new_err("these frames belong to the process that began them");
        let steps = self.0.get().ok_or_else(foreign)?.0.clone();
        let next = move || {
            let mut steps = steps.lock().unwrap_or_else(PoisonError::into_inner);
            steps.as_mut().and_then(Iterator::next).transpose()
        };
        match waiting::patiently(py, next)? {
            Some(Step::Searched(frame)) => frame_row(frame).into_py_any(py),
            Some(Step::Decoded(photo)) => {
                (pixels::array(py, &Picture::from(&*photo))?, photo.warning()).into_py_any(py)
            }
            None => Ok(py.None()),
        }
    }

    /// Stops the search, and waits for its threads.
    fn close(&self, py: Python) -> PyResult<()> {
        let Some((steps, stop)) = self.0.get().cloned() else { return Ok(()) };
        stop.request();
        waiting::patiently(py, move || {
            steps.lock().unwrap_or_else(PoisonError::into_inner).take();
            Ok(())
        })
    }
}
