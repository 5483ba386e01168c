//! The work of `haarscan.Detector`.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use haarscan::{
    Batch, Cascade, DecodeOptions, Detection, Detector, Device, Landmarks, Mask, Photo, Rect,
    Settings,
};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::batch::Run;
use crate::errors::{Error, exception};
use crate::model::Model;
use crate::options::Options;
use crate::pixels::{Pixels, RGB};
use crate::process::{self, PerProcess};
use crate::waiting;

const MAX_JOBS: usize = 1024;

/// x, y, width, height, neighbours, score, the index of the cascade, and any landmarks.
pub type Row = (i32, i32, u32, u32, u32, f64, usize, Option<[(f64, f64); 5]>);

pub fn rows(detections: Vec<Detection>) -> Vec<Row> {
    // As the command prints them: 0.1, and not the f32 that is nearest to it.
    let tenths = |value: f32| (f64::from(value) * 10.0).round() / 10.0;
    let points = |landmarks: Landmarks| landmarks.points().map(|it| (tenths(it.x), tenths(it.y)));
    let row = |Detection { rect, neighbors, score, cascade, landmarks, .. }| {
        let Rect { x, y, width, height } = rect;
        (x, y, width, height, neighbors, score, cascade, landmarks.map(points))
    };
    detections.into_iter().map(row).collect()
}

/// An image's file: its content, or its path.
#[derive(FromPyObject)]
pub enum File {
    Content(Vec<u8>),
    Path(PathBuf),
}

impl File {
    fn decode(&self, options: DecodeOptions) -> haarscan::Result<Photo> {
        match self {
            Self::Content(bytes) => Photo::from_bytes(bytes, options),
            Self::Path(path) => Photo::open(path, options),
        }
    }
}

#[derive(FromPyObject)]
enum MaskSource<'py> {
    Array(Bound<'py, PyUntypedArray>),
    Content(PyBackedBytes),
}

/// A detector that each process opens for itself, when it first needs it.
pub struct LazyDetector {
    cascades: Vec<Cascade>,
    settings: Settings,
    device: Device,
    opened: PerProcess<Detector>,
}

impl LazyDetector {
    pub fn new(cascades: Vec<Cascade>, settings: Settings, device: &str) -> PyResult<Self> {
        let device = device.parse().map_err(exception)?;
        Ok(Self { cascades, settings, device, opened: PerProcess::new() })
    }

    /// With this many threads to scan on.
    pub fn get(&self, py: Python, jobs: NonZero<usize>) -> PyResult<Detector> {
        let detector: Arc<Detector> = self.opened.get_or_make(py, || {
            let device = process::claim(self.device)?;
            waiting::briefly(py, || Detector::new(&self.cascades, &self.settings, device))
        })?;
        Ok(detector.with_threads(&process::threads(py, jobs)?))
    }

    pub fn close(&self, py: Python) {
        self.opened.clear(py);
    }
}

/// The number of threads that `jobs` asks for.
pub fn thread_count(jobs: Option<usize>) -> PyResult<NonZero<usize>> {
    let Some(jobs) = jobs else { return Ok(thread::available_parallelism()?) };
    let count = NonZero::new(jobs).filter(|_| jobs <= MAX_JOBS);
    count.ok_or_else(|| Error::new_err(format!("jobs must be from 1 to {MAX_JOBS}")))
}

#[pyclass(frozen, weakref, module = "haarscan._native")]
pub struct Searcher {
    detector: LazyDetector,
    decoding: DecodeOptions,
    jobs: NonZero<usize>,
}

#[pymethods]
impl Searcher {
    #[new]
    fn new(
        models: Vec<PyRef<Model>>,
        options: Options,
        mask: Option<MaskSource>,
        default_device: String,
    ) -> PyResult<Self> {
        let cascades: Vec<_> = models.iter().map(|model| model.cascade.clone()).collect();
        // Unlike `Detector::new`, `with_settings` refuses every setting that does not apply.
        let plain =
            Detector::new(&cascades, &Settings::default(), Device::Cpu).map_err(exception)?;
        let settings = options.settings(&cascades[0], mask.map(read_mask).transpose()?)?;
        let mut decoding = plain.with_settings(&settings).map_err(exception)?.decode_options();
        decoding.max_pixels = options.get("max_pixels")?.unwrap_or(decoding.max_pixels);
        let detector = LazyDetector::new(
            cascades,
            settings,
            &options.get("device")?.unwrap_or(default_device),
        )?;
        Ok(Self { detector, decoding, jobs: thread_count(options.get("jobs")?)? })
    }

    #[getter]
    fn jobs(&self) -> usize {
        self.jobs.get()
    }

    fn warm_up(&self, py: Python) -> PyResult<()> {
        let detector = self.detector.get(py, self.jobs)?;
        waiting::patiently(py, move || {
            detector.warm_up();
            Ok(())
        })
    }

    fn search_pixels(&self, py: Python, array: &Bound<PyUntypedArray>) -> PyResult<Vec<Row>> {
        let (detector, models) = (self.detector.get(py, self.jobs)?, self.detector.cascades.len());
        Pixels::of(array, RGB)?.search(&detector, models, Detector::detect).map(rows)
    }

    /// Also gives any warning about the file.
    fn search_file(&self, py: Python, file: File) -> PyResult<(Vec<Row>, Option<String>)> {
        let (detector, decoding) = (self.detector.get(py, self.jobs)?, self.decoding);
        waiting::for_search(py, &detector, move |detector| {
            let photo = file.decode(decoding)?;
            Ok((rows(detector.detect(photo.image())?), photo.warning().map(str::to_owned)))
        })
    }

    fn start_run(&self, py: Python) -> PyResult<Run> {
        let mut batch = Batch::new(&self.detector.get(py, self.jobs)?);
        (batch.decoding, batch.threads) = (self.decoding, self.jobs.get());
        Run::start(batch)
    }

    /// Lets go of the device, until the next search.
    fn close(&self, py: Python) {
        self.detector.close(py);
    }
}

fn read_mask(source: MaskSource) -> PyResult<Mask> {
    let refuse = |fault: &dyn std::fmt::Display| Error::new_err(format!("the mask: {fault}"));
    match source {
        MaskSource::Array(array) => Pixels::of(&array, RGB)?.image().map(Mask::new),
        MaskSource::Content(bytes) => {
            let photo =
                Photo::from_bytes(&bytes, DecodeOptions::default()).map_err(|it| refuse(&it))?;
            photo.warning().map_or_else(|| Ok(Mask::new(photo.image())), |it| Err(refuse(&it)))
        }
    }
}
