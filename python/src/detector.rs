//! The native side of `haarscan.Detector`.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use haarscan::{Batch, Cascade, DecodeOptions, Detector, Device, Mask, Photo, Settings};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::batch::Run;
use crate::errors::{Error, exception};
use crate::model::Model;
use crate::options::Options;
use crate::pixels::{Pixels, RGB};
use crate::process::{self, PerProcess};
use crate::values::{DetectionRow, File, FindingsRow, detection_rows, findings_row};
use crate::video::Frames;
use crate::waiting;

const MAX_JOBS: usize = 1024;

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

    /// This process's detector, set to scan on `jobs` threads.
    pub fn get(&self, py: Python, jobs: NonZero<usize>) -> PyResult<Detector> {
        let detector: Arc<Detector> = self.opened.get_or_make(py, || {
            let device = process::claim(self.device)?;
            waiting::uninterruptibly(py, || Detector::new(&self.cascades, &self.settings, device))
        })?;
        Ok(detector.with_threads(&process::threads(py, jobs)?))
    }

    pub fn close(&self, py: Python) {
        self.opened.clear(py);
    }
}

/// The number of threads that `jobs` asks for. `None` asks for one on each core.
pub fn thread_count(jobs: Option<usize>) -> PyResult<NonZero<usize>> {
    let Some(jobs) = jobs else { return Ok(thread::available_parallelism()?) };
    let count = NonZero::new(jobs).filter(|_| jobs <= MAX_JOBS);
    count.ok_or_else(|| Error::new_err(format!("jobs must be from 1 to {MAX_JOBS}")))
}

#[pyclass(frozen, weakref, module = "haarscan._native")]
pub struct Searcher {
    detector: LazyDetector,
    /// A detector on the CPU that never searches. It lets options be checked without opening the
    /// real device.
    pub template: Detector,
    jobs: NonZero<usize>,
}

impl Searcher {
    pub fn detector(&self, py: Python) -> PyResult<Detector> {
        let max_pixels = self.template.decode_options().max_pixels;
        Ok(self.detector.get(py, self.jobs)?.with_max_pixels(max_pixels))
    }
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
        let mut settings = options.settings(&cascades)?;
        settings.mask = mask.map(read_mask).transpose()?;
        let max_pixels = options.get("max_pixels")?.unwrap_or(DecodeOptions::default().max_pixels);
        let template = Detector::new(&cascades, &settings, Device::Cpu).map_err(exception)?;
        let device = options.get("device")?.unwrap_or(default_device);
        let detector = LazyDetector::new(cascades, settings, &device)?;
        let jobs = thread_count(options.get("jobs")?)?;
        Ok(Self { detector, template: template.with_max_pixels(max_pixels), jobs })
    }

    #[getter]
    fn jobs(&self) -> usize {
        self.jobs.get()
    }

    fn warm_up(&self, py: Python) -> PyResult<()> {
        let detector = self.detector(py)?;
        waiting::interruptibly(py, move || {
            detector.warm_up();
            Ok(())
        })
    }

    fn search_pixels(
        &self,
        py: Python,
        array: &Bound<PyUntypedArray>,
    ) -> PyResult<Vec<DetectionRow>> {
        let (detector, models) = (self.detector(py)?, self.detector.cascades.len());
        Pixels::of(array, RGB)?.search(&detector, models, Detector::detect).map(detection_rows)
    }

    fn search_file(&self, py: Python, file: File) -> PyResult<FindingsRow> {
        waiting::for_search(py, &self.detector(py)?, move |detector| {
            detector.find(&file.decode(detector.decode_options())?).map(findings_row)
        })
    }

    fn start_run(&self, py: Python) -> PyResult<Run> {
        Run::start(Batch::new(&self.detector(py)?))
    }

    fn search_video(&self, py: Python, path: PathBuf, track: bool) -> PyResult<Frames> {
        Frames::search(&self.detector(py)?, path, track)
    }

    fn annotate_file(
        &self,
        py: Python,
        input: PathBuf,
        output: PathBuf,
        labels: Vec<String>,
    ) -> PyResult<FindingsRow> {
        waiting::for_file(py, &self.detector(py)?, move |detector| {
            let labels: Vec<_> = labels.iter().map(String::as_str).collect();
            detector.annotate_file(input, output, &labels).map(findings_row)
        })
    }

    /// Releases the device until the next search.
    fn close(&self, py: Python) {
        self.detector.close(py);
    }
}

fn read_mask(source: MaskSource) -> PyResult<Mask> {
    let refuse = |fault: &dyn std::fmt::Display| Error::new_err(format!("the mask: {fault}"));
    match source {
        MaskSource::Array(array) => Pixels::of(&array, RGB)?.image().map(Mask::new),
        MaskSource::Content(bytes) => {
            let photo = Photo::from_bytes(&bytes, DecodeOptions::default())
                .map_err(|error| refuse(&error))?;
            match photo.warning() {
                Some(warning) => Err(refuse(&warning)),
                None => Ok(Mask::new(photo.image())),
            }
        }
    }
}
