//! Searches or decodes the frames of a video, as Python asks for each.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use haarscan::{DecodeOptions, Decoder, Detector, Frame, Photo, Picture, Source, Stop};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::process::ProcessOwned;
use crate::values::frame_row;
use crate::{pixels, waiting};

enum Item {
    Searched(Frame),
    Decoded(Box<Photo>),
}

/// The iterator over the frames, which is `None` once it has been closed.
type Items = Arc<Mutex<Option<Box<dyn Iterator<Item = haarscan::Result<Item>> + Send>>>>;

#[pyclass(frozen, module = "haarscan._native")]
pub struct Frames(ProcessOwned<(Items, Stop)>);

impl Frames {
    pub fn search(detector: &Detector, path: PathBuf, track: bool) -> PyResult<Self> {
        let stop = Stop::default();
        let (detector, item) =
            (detector.with_stop(&stop), |frame: Result<_, _>| frame.map(Item::Searched));
        Ok(match track {
            true => Self::of(detector.track_video(path).map_err(exception)?.map(item), stop),
            false => Self::of(detector.detect_video(path).map_err(exception)?.map(item), stop),
        })
    }

    fn of(
        items: impl Iterator<Item = haarscan::Result<Item>> + Send + 'static,
        stop: Stop,
    ) -> Self {
        Self(ProcessOwned::new((Arc::new(Mutex::new(Some(Box::new(items)))), stop)))
    }
}

#[pymethods]
impl Frames {
    /// Starts to decode a video. [`Frames::take`] then gives each frame's pixels, with any warning.
    #[staticmethod]
    fn decode(path: PathBuf) -> Self {
        let mut options = DecodeOptions::default();
        (options.colour, options.picture, options.all_frames) = (true, true, true);
        let mut decoder = Decoder::new(options);
        let decode = move |(_, source)| Ok(Item::Decoded(decoder.decode(source)?.into()));
        Self::of(Source::frames(path, options).map(decode), Stop::default())
    }

    /// The next frame, or `None` after the last.
    fn take(&self, py: Python) -> PyResult<Py<PyAny>> {
        let foreign =
            || PyRuntimeError::new_err("these frames belong to the process that began them");
        let items = self.0.get().ok_or_else(foreign)?.0.clone();
        let next = move || {
            let mut items = items.lock().unwrap_or_else(PoisonError::into_inner);
            items.as_mut().and_then(Iterator::next).transpose()
        };
        match waiting::interruptibly(py, next)? {
            Some(Item::Searched(frame)) => frame_row(frame).into_py_any(py),
            Some(Item::Decoded(photo)) => {
                (pixels::array(py, &Picture::from(&*photo))?, photo.warning()).into_py_any(py)
            }
            None => Ok(py.None()),
        }
    }

    /// Stops the search, and waits for its threads.
    fn close(&self, py: Python) -> PyResult<()> {
        let Some((items, stop)) = self.0.get().cloned() else { return Ok(()) };
        stop.request();
        waiting::interruptibly(py, move || {
            items.lock().unwrap_or_else(PoisonError::into_inner).take();
            Ok(())
        })
    }
}
