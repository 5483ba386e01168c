//! The native side of `haarscan.CascadeClassifier`, whose settings come with each call.

use haarscan::{Detection, Detector, Rect, Settings, Size};
use numpy::ndarray::Array2;
use numpy::{PyArray1, PyArray2, PyUntypedArray, ToPyArray};
use pyo3::prelude::*;

use crate::detector::{LazyDetector, thread_count};
use crate::errors::{argument, exception};
use crate::model::Model;
use crate::pixels::{BGR, Pixels};

/// Converts `scaleFactor`, `minNeighbors`, `minSize` and `maxSize`. As in OpenCV, the counts and
/// the sizes may be negative.
fn settings(
    [scale_factor, min_neighbors, min_size, max_size]: [Bound<PyAny>; 4],
) -> PyResult<Settings> {
    let size = |name, value, for_negative| -> PyResult<Size> {
        let sides = argument::<Option<[Option<i32>; 2]>>(name, value)?.unwrap_or_default();
        let [width, height] =
            sides.map(|side| side.unwrap_or(0).try_into().unwrap_or(for_negative));
        Ok(Size::new(width, height))
    };
    let mut settings = Settings::default();
    if let Some(factor) = argument("scaleFactor", &scale_factor)? {
        settings.scale_factor = factor;
    }
    if let Some(count) = argument::<Option<i32>>("minNeighbors", &min_neighbors)? {
        settings.min_neighbors = count.try_into().unwrap_or(0);
    }
    settings.min_size = size("minSize", &min_size, 0)?;
    // No window is within a negative maximum, whereas 0 would lift the limit.
    settings.max_size = size("maxSize", &max_size, 1)?;
    Ok(settings)
}

/// The rectangles, the neighbours and the scores.
type Columns<'py> =
    (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<f64>>);

fn columns<'py>(py: Python<'py>, found: &[Detection]) -> Columns<'py> {
    let row = |Rect { x, y, width, height }| [x, y, width as i32, height as i32];
    let rects = Array2::from(found.iter().map(|object| row(object.rect)).collect::<Vec<_>>());
    let counts: Vec<_> = found.iter().map(|object| object.neighbors as i32).collect();
    let scores: Vec<_> = found.iter().map(|object| object.score).collect();
    // The values are copied, so that the arrays own their memory as OpenCV's do.
    (rects.to_pyarray(py), counts.to_pyarray(py), scores.to_pyarray(py))
}

#[pyclass(frozen, weakref, module = "haarscan._native")]
pub struct Classifier(LazyDetector);

#[pymethods]
impl Classifier {
    #[new]
    fn new(model: &Model, device: &str) -> PyResult<Self> {
        LazyDetector::new(vec![model.cascade.clone()], Settings::default(), device).map(Self)
    }

    /// Returns `None` if nothing is found.
    fn search<'py>(
        &self,
        py: Python<'py>,
        image: &Bound<'py, PyUntypedArray>,
        arguments: [Bound<'py, PyAny>; 4],
        jobs: usize,
    ) -> PyResult<Option<Columns<'py>>> {
        let (pixels, settings) = (Pixels::of(image, BGR)?, settings(arguments)?);
        let detector = self.0.get(py, thread_count(Some(jobs))?)?;
        let detector = detector.with_settings(&settings).map_err(exception)?;
        let found = pixels.search(&detector, 1, Detector::detect_in_opencv_order)?;
        Ok((!found.is_empty()).then(|| columns(py, &found)))
    }

    /// Releases the device until the next search.
    fn close(&self, py: Python) {
        self.0.close(py);
    }
}
