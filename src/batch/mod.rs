//! Many images at once: each thread takes one from file to findings, and results keep their order.

mod pipeline;
mod stop;

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use crate::decode::{Budget, DecodeOptions, Decoder, Photo, Source};
use crate::detect::Detector;
use crate::types::{Detection, Result, Size, contain_panic};
use pipeline::Made;
pub use pipeline::Results;
pub use stop::Stop;

/// With the pipeline's two limits this makes 1.5 GiB. That keeps a run under 2 GB, yet lets ten
/// threads make pictures of 12-megapixel photos.
const MAX_BYTES_IN_WORK: u64 = 1216 << 20;

/// Decodes and searches many images on several threads, as the `haarscan` command does.
///
/// Results come in the order of their sources, which are read only as far ahead as is of use.
/// Waiting sources, the images in work and waiting results share 1.5 GiB of memory. A bad image,
/// or one that the system has no memory for, costs only its own result.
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
    pub threads: usize,
    /// Ends this batch's runs early. Clone it for the thread that is to do so.
    pub stop: Stop,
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

impl Batch {
    /// A batch that shares the device and kernels of `detector`.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            decoding: detector.decode_options(),
            threads: thread::available_parallelism().map_or(1, NonZero::get),
            stop: Stop::default(),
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
        self.search_then(sources, |_, _, findings| findings)
    }

    /// Like [`Batch::search`], but the result of each image is what `then` makes of it. That runs
    /// on the image's own thread while its pixels are still there, to write crops for example.
    pub fn search_then<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        then: impl Fn(&L, &Photo, Findings) -> T + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        let (budget, then) = (Budget::new(MAX_BYTES_IN_WORK), Arc::new(then));
        let new_worker = || {
            let (detector, then) = (self.detector.clone(), then.clone());
            let estimator = detector.clone();
            let working_bytes = move |size| estimator.working_bytes(size);
            let mut decoder = Decoder::within(budget.clone(), self.decoding, working_bytes);
            move |label: &L, source| {
                let result = contain_panic(|| {
                    let photo = decoder.decode(source)?;
                    let findings = findings(&detector, &photo)?;
                    // What `then` makes of the findings is taken to be as large as they are.
                    let bytes = (findings.detections.capacity() * size_of::<Detection>()) as u64;
                    let value = then(label, &photo, findings);
                    decoder.recycle(photo);
                    Ok(Made { value, bytes })
                });
                decoder.release();
                result
            }
        };
        let workers = std::iter::repeat_with(new_worker).take(self.threads.max(1));
        Results::start(sources.into_iter(), workers.collect(), &self.stop)
    }
}

fn findings(detector: &Detector, photo: &Photo) -> Result<Findings> {
    let (image, warning) = (photo.image(), photo.warning().map(str::to_owned));
    Ok(Findings { size: image.size(), detections: detector.detect(image)?, warning })
}
