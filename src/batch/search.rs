//! [`Batch`], which searches many images, or the frames of a video, on all threads.

use std::iter;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::pipeline::{Output, Results, WorkerPlan};
use super::worker::Worker;
use crate::compute::cpu::threads::{Threads, cores};
use crate::compute::{Budget, Stop, container_limit, release_freed_memory_early};
use crate::detect::{Detector, Findings, Frame, Sighting, Tracker, numbered_error};
use crate::media::{DecodeOptions, Photo, Position, Source, Workspace};
use crate::types::{Result, contain_panic};

/// The memory for the images that are being worked on. With the pipeline's two limits it makes
/// 1.5 GiB, which keeps a run under 2 GB, yet lets ten threads make pictures of 12-megapixel
/// photos.
const MAX_WORKING_BYTES: u64 = 1216 << 20;
/// Each thread keeps some memory between images, outside that budget. So a container gets one
/// thread for this much of its limit.
const CONTAINER_BYTES_PER_THREAD: u64 = 120 << 20;
/// A GPU that decodes needs this many images at once to stay busy, while their threads sleep.
const IMAGES_ON_GPU: usize = 16;
/// Threads are added only once the GPU has decoded this many files. In a shorter run, their streams
/// would cost more time than they save.
const FILES_BEFORE_EXTRA_THREADS: u64 = 200;

/// Decodes and searches many images on several threads, as the `haarscan` command does.
///
/// Results come in the order of their sources, which are read only as far ahead as is of use.
/// Waiting sources, images in progress and waiting results share 1.5 GiB of memory. A bad image,
/// or one that the system has no memory for, fails without affecting the others. A GPU that
/// searches also decodes the baseline JPEG files, to the same pixels as the CPU.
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
    /// The detector that searches each image.
    pub detector: Detector,
    /// Which pixels to decode. It starts as [`Detector::decode_options`].
    pub decoding: DecodeOptions,
    /// How many images are worked on at once; 0 counts as 1. It starts as the number of the
    /// detector's own threads, or else of cores. If it is at least the number of cores, a long run
    /// whose files a GPU decodes raises it to at least 16. A container with little memory lowers it.
    pub threads: usize,
    /// Ends this batch's runs early. Clone it for the thread that is to do so. It starts as the
    /// [detector's own](Detector::with_stop), if that has one.
    pub stop: Stop,
    /// The memory for images in progress, which all of the batch's runs and clones share.
    budget: Arc<Budget>,
    decoded_on_gpu: Arc<AtomicU64>,
}

impl Batch {
    /// A batch that shares the device and kernels of `detector`.
    pub fn new(detector: &Detector) -> Self {
        release_freed_memory_early();
        Self {
            detector: detector.clone(),
            decoding: detector.decode_options(),
            threads: detector.control.threads.as_ref().map_or_else(cores, Threads::count),
            stop: detector.control.stop.clone().unwrap_or_default(),
            budget: Budget::new(MAX_WORKING_BYTES),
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
        self.run(sources, |worker, _, source| worker.search(source))
    }

    /// Like [`Batch::search`], but the result of each image is what `then` makes of its pixels and
    /// findings, on the image's own thread.
    pub fn search_then<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        then: impl Fn(&L, &Photo, Findings) -> T + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        let detector = self.detector.with_stop(&self.stop);
        self.run(sources, move |worker, label, source| {
            let use_findings = |photo: &Photo, findings| then(label, photo, findings);
            worker.find_then(source, |photo| detector.find(photo), use_findings)
        })
    }

    /// The frames or pages of the file at `path`, each labelled with its position.
    fn frames_of(&self, path: &Path) -> impl Iterator<Item = (Position, Source)> + use<> {
        let sources =
            Source::frames(path.to_owned(), DecodeOptions { all_frames: true, ..self.decoding });
        sources.map(|(position, source)| (position.unwrap_or_default(), source))
    }

    /// How many files a GPU has decoded so far, in the runs of this batch and its clones.
    pub fn decoded_on_gpu(&self) -> u64 {
        self.decoded_on_gpu.load(Ordering::Relaxed)
    }

    /// Starts to do any `job` for each source, with the [`Worker`] of the thread that takes it.
    pub fn run<L: Send + 'static, T: Send + 'static>(
        &self,
        sources: impl IntoIterator<Item = (L, Source), IntoIter: Send + 'static>,
        job: impl Fn(&mut Worker, &L, Source) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Results<L, T>> {
        let (batch, job) = (self.clone(), Arc::new(job));
        let new_worker = move || {
            let Self { detector, decoding, stop, budget, decoded_on_gpu, .. } = batch.clone();
            let searcher = detector.with_stop(&stop);
            let memory = Workspace::new(decoding, budget, move |size| detector.working_bytes(size));
            let mut worker = Worker::new(searcher, memory, decoded_on_gpu);
            let job = job.clone();
            move |label: &L, source| {
                let result = contain_panic(|| job(&mut worker, label, source));
                let bytes = worker.finish();
                result.map(|value| Output { value, bytes })
            }
        };
        let affordable = (container_limit() / CONTAINER_BYTES_PER_THREAD).try_into();
        let threads = self.threads.min(affordable.unwrap_or(usize::MAX)).max(1);
        let extra_threads =
            if self.threads < cores() { 0 } else { IMAGES_ON_GPU.saturating_sub(threads) };
        let (decoded, before) = (self.decoded_on_gpu.clone(), self.decoded_on_gpu());
        let needs_extra_threads = Box::new(move || {
            decoded.load(Ordering::Relaxed) >= before + FILES_BEFORE_EXTRA_THREADS
        });
        let plan = WorkerPlan { threads, extra_threads, needs_extra_threads, new_worker };
        Results::start(sources.into_iter(), plan, &self.stop)
    }
}

impl Detector {
    /// Searches each frame of a video or an animation, or each page, as it is asked for. A still
    /// image gives one frame. An error names the file.
    ///
    /// ```
    /// let detector = haarscan::Detector::named("yunet")?;
    /// for frame in detector.detect_video("tests/data/faults/frames-late.gif")? {
    ///     let frame = frame?;
    ///     println!("{} at {:?}: {:?}", frame.number, frame.time, frame.findings.detections);
    /// }
    /// # Ok::<(), haarscan::Error>(())
    /// ```
    pub fn detect_video<P: AsRef<Path>>(
        &self,
        path: P,
    ) -> Result<impl Iterator<Item = Result<Frame>> + Send + use<P>> {
        let (batch, path) = (Batch::new(self), path.as_ref().to_owned());
        let results = batch.search(batch.frames_of(&path))?;
        Ok(results.map(move |(position, findings)| match findings {
            Ok(findings) => Ok(Frame { number: position.frame, time: position.time, findings }),
            Err(error) => Err(numbered_error(position, error).about(path.display())),
        }))
    }

    /// Like [`Detector::detect_video`], with a [`Tracker`]'s tracks. An error is the last item.
    pub fn track_video<P: AsRef<Path>>(
        &self,
        path: P,
    ) -> Result<impl Iterator<Item = Result<Frame>> + Send + use<P>> {
        let (batch, path) = (Batch::new(self), path.as_ref().to_owned());
        let sight = |&position: &_, photo: &_, findings| Sighting::new(photo, position, findings);
        let mut sightings = batch.search_then(batch.frames_of(&path), sight)?;
        let mut tracker = Some(Tracker::default());
        let groups = iter::from_fn(move || {
            tracker.as_ref()?;
            let (frames, error) = match sightings.next() {
                Some((_, Ok(sighting))) => (tracker.as_mut()?.push(sighting), None),
                Some((position, Err(error))) => (
                    tracker.take()?.finish(),
                    Some(numbered_error(position, error).about(path.display())),
                ),
                None => (tracker.take()?.finish(), None),
            };
            Some(frames.into_iter().map(Ok).chain(error.map(Err)))
        });
        Ok(groups.flatten())
    }
}
