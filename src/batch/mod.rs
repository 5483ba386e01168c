//! Many images at once: each thread takes one from file to findings, and results keep their order.

mod pipeline;
mod stop;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::compute::cpu::threads::cores;
use crate::detect::Detector;
use crate::media::{Budget, DecodeOptions, Photo, Source};
use crate::types::{Detection, Result, Size, contain_panic};
pub use pipeline::Results;
use pipeline::{Crew, Made};
pub use stop::Stop;
use worker::Worker;

/// With the pipeline's two limits this makes 1.5 GiB. That keeps a run under 2 GB, yet lets ten
/// threads make pictures of 12-megapixel photos.
const MAX_BYTES_IN_WORK: u64 = 1216 << 20;
/// A GPU that decodes needs this many images at once to stay busy, while their threads sleep.
const IMAGES_ON_GPU: usize = 16;
/// In a run of fewer files, more streams would cost more time than they save.
const HELPED_RUN: u64 = 200;

/// Decodes and searches many images on several threads, as the `haarscan` command does.
///
/// Results come in the order of their sources, which are read only as far ahead as is of use.
/// Waiting sources, the images in work and waiting results share 1.5 GiB of memory. A bad image,
/// or one that the system has no memory for, costs only its own result. A GPU that searches also
/// decodes the baseline JPEG files, to the same pixels.
///
/// ```
/// use haarscan::{Batch, Cascade, Detector, Device, Settings};
///
/// let cascade = Cascade::builtin("frontalface_alt2")?;
/// let detector = Detector::new(&[cascade], &Settings::default(), Device::Auto)?;
/// let mut lines = Vec::new();
/// for (path, result) in Batch::new(&detector).search_files(["assets/astronaut.jpg", "LICENSE"])? {
///     lines.push(match result {
///         Ok(findings) => format!("{path}: {} found", findings.detections.len()),
///         Err(error) => format!("{path}: {error}"),
///     });
/// }
/// assert_eq!(lines[0], "assets/astronaut.jpg: 1 found");
/// assert_eq!(lines[1], "LICENSE: not an image format that haarscan reads");
/// # Ok::<(), haarscan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// What searches each image.
    pub detector: Detector,
    /// Which pixels to decode. It starts as [`Detector::decode_options`].
    pub decoding: DecodeOptions,
    /// How many images are worked on at once; 0 counts as 1. It starts as the number of cores.
    /// Unless it is lower than that, a long run whose files a GPU decodes goes up to 16.
    pub threads: usize,
    /// Ends this batch's runs early. Clone it for the thread that is to do so.
    pub stop: Stop,
    decoded_on_gpu: Arc<AtomicU64>,
}

/// What was found in one image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    /// The size of the upright image.
    pub size: Size,
    /// As [`Detector::detect`] gives them.
    pub detections: Vec<Detection>,
    /// The photo's [warning](Photo::warning).
    pub warning: Option<String>,
}

impl Findings {
    /// With the size and any warning of `photo`.
    pub fn new(photo: &Photo, detections: Vec<Detection>) -> Self {
        Self { size: photo.image().size(), detections, warning: photo.warning().map(str::to_owned) }
    }
}

impl Batch {
    /// A batch that shares the device and kernels of `detector`.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            decoding: detector.decode_options(),
            threads: cores(),
            stop: Stop::default(),
            decoded_on_gpu: Arc::default(),
        }
    }

    /// Starts to search files. Each result comes with its path. Fails only if a thread cannot
    /// start.
    pub fn search_files<P: AsRef<Path> + Send + 'static>(
        &self,
        paths: impl IntoIterator<Item = P, IntoIter: Send + 'static>,
    ) -> Result<Results<P>> {
        self.search(paths.into_iter().map(|path| {
            let source = Source::file(path.as_ref());
            (path, source)
        }))
    }

    /// Starts to search sources of any kind. Each has a label of the caller's, which comes back
    /// with its result.
    pub fn search<L: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
    ) -> Result<Results<L>> {
        self.search_map(sources, |_, findings| findings)
    }

    /// Like [`Batch::search`], but the result of each image is what `map` makes of its findings, on
    /// the image's own thread.
    pub fn search_map<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        map: impl Fn(&L, Findings) -> T + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        self.start(sources.into_iter(), move |worker, label, source| {
            Ok(made(worker.search(source)?, |findings| map(label, findings)))
        })
    }

    /// Like [`Batch::search_map`], but `then` has the pixels too, to write crops for example. So
    /// that it can, every file is decoded on the CPU.
    pub fn search_then<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        then: impl Fn(&L, &Photo, Findings) -> T + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        let detector = self.detector.clone();
        let find =
            move |_: &L, photo: &Photo| Ok(Findings::new(photo, detector.detect(photo.image())?));
        self.find_then(sources, find, then)
    }

    /// Like [`Batch::search_then`], but `find` stands in for the batch's detector. It may use
    /// another for some images, or know their boxes already. Memory is still set aside as the
    /// batch's own would need it.
    pub fn find_then<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        find: impl Fn(&L, &Photo) -> Result<Findings> + Send + Sync + 'static,
        then: impl Fn(&L, &Photo, Findings) -> T + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        self.start(sources.into_iter(), move |worker, label, source| {
            worker.with_photo(source, |photo| {
                Ok(made(find(label, photo)?, |it| then(label, photo, it)))
            })
        })
    }

    /// How many files a GPU has decoded so far, in the runs of this batch and its clones.
    pub fn decoded_on_gpu(&self) -> u64 {
        self.decoded_on_gpu.load(Ordering::Relaxed)
    }

    fn start<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl Iterator<Item = (L, Source)> + Send + 'static,
        work: impl Fn(&mut Worker, &L, Source) -> Result<Made<T>> + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        let (batch, budget, work) = (self.clone(), Budget::new(MAX_BYTES_IN_WORK), Arc::new(work));
        let new_worker = move || {
            let (mut worker, work) = (Worker::new(&batch, budget.clone()), work.clone());
            move |label: &L, source| {
                let result = contain_panic(|| work(&mut worker, label, source));
                worker.release();
                result
            }
        };
        let (threads, decoded, before) =
            (self.threads.max(1), self.decoded_on_gpu.clone(), self.decoded_on_gpu());
        let crew = Crew {
            threads,
            helpers: if threads < cores() { 0 } else { IMAGES_ON_GPU.saturating_sub(threads) },
            needs_helpers: Box::new(move || decoded.load(Ordering::Relaxed) >= before + HELPED_RUN),
            new_worker,
        };
        Results::start(sources, crew, &self.stop)
    }
}

/// The size of what `make` returns is not known, so that of the findings is charged for it.
fn made<T>(findings: Findings, make: impl FnOnce(Findings) -> T) -> Made<T> {
    let bytes = (findings.detections.capacity() * size_of::<Detection>()) as u64;
    Made { value: make(findings), bytes }
}
