//! The work of `haarscan.CascadeClassifier`, whose settings come with each call.

use haarscan::{Detection, Rect, Settings, Size};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::detector::{LazyDetector, thread_count};
use crate::errors::argument;
use crate::model::Model;
use crate::pixels::Pixels;
use crate::waiting;

/// From `scaleFactor`, `minNeighbors`, `minSize` and `maxSize`, which have OpenCV's signed types.
fn settings(
    [scale_factor, min_neighbors, min_size, max_size]: [Bound<PyAny>; 4],
) -> PyResult<Settings> {
    let size = |name, value, for_negative| -> PyResult<Size> {
        let sides = argument::<Option<[i32; 2]>>(name, value)?.unwrap_or_default();
        let [width, height] = sides.map(|side| side.try_into().unwrap_or(for_negative));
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

#[pyclass(frozen, weakref, module = "haarscan._native")]
pub struct Classifier(LazyDetector);

#[pymethods]
impl Classifier {
    #[new]
    fn new(model: &Model, device: &str) -> PyResult<Self> {
        LazyDetector::new(vec![model.0.clone()], Settings::default(), device).map(Self)
    }

    /// The memory of three arrays: the rectangles and the neighbours as int32, and the scores as
    /// float64. `None` if nothing is found.
    fn search<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels,
        arguments: [Bound<'py, PyAny>; 4],
        jobs: usize,
    ) -> PyResult<Option<[Bound<'py, PyByteArray>; 3]>> {
        let (detector, settings) =
            (self.0.get(py, thread_count(Some(jobs))?)?, settings(arguments)?);
        let found = waiting::work(py, waiting::is_long(pixels.size(), &settings), move || {
            detector.with_settings(&settings)?.detect_in_opencv_order(pixels.as_bgr()?)
        })?;
        let (mut rects, mut counts, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        for Detection { rect: Rect { x, y, width, height }, neighbors, score, .. } in found {
            rects.extend([x, y, width as i32, height as i32].map(i32::to_ne_bytes).as_flattened());
            counts.extend(neighbors.to_ne_bytes());
            scores.extend(score.to_ne_bytes());
        }
        Ok((!rects.is_empty()).then(|| [rects, counts, scores].map(|it| PyByteArray::new(py, &it))))
    }

    /// Lets go of the device, until the next search.
    fn close(&self, py: Python) {
        self.0.close(py);
    }
}
