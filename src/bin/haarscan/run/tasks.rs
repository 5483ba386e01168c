//! Turning a run's inputs into the tasks that remain to be done.

use std::sync::Arc;
use std::{env, iter, thread};

use haarscan::{Device, Error, Source};

use super::work::Work;
use crate::input::{Entry, Inputs, Origin, Sources, Stamp};

/// With at least this many images to search, it pays to open a GPU and specialise its kernels from
/// the start.
const LONG_RUN_IMAGES: usize = 500;
/// With at least this many images, it pays to open the most hardware queues.
const HUGE_RUN_IMAGES: usize = 10_000;

/// An entry, with its index among the entries of all shards.
pub type IndexedEntry = (usize, Entry);
type Task = (Origin, Source);

/// Tells the CUDA driver how many hardware queues to open. Each adds about 25 ms to the driver's
/// start, but lets one more image be in progress.
///
/// # Safety
/// If `device` is `auto` or a CUDA device, this may set an environment variable, so no other thread
/// may exist yet.
pub unsafe fn choose_cuda_queues(inputs: &Inputs, device: Device) {
    const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if env::var_os(VARIABLE).is_none() && matches!(device, Device::Auto | Device::Cuda(_)) {
        let queues = match inputs.guess_count(HUGE_RUN_IMAGES) {
            ..LONG_RUN_IMAGES => "2",
            LONG_RUN_IMAGES..HUGE_RUN_IMAGES => "8",
            HUGE_RUN_IMAGES.. => "16",
        };
        // SAFETY: the caller guarantees that there is no other thread to read the environment.
        unsafe { env::set_var(VARIABLE, queues) };
    }
}

/// The tasks of these `entries` that are not yet done. Nothing is read until the first task is
/// asked for. If the run then proves long, the detector is warmed up in the background.
pub fn pending(
    work: Arc<Work>,
    entries: impl Iterator<Item = IndexedEntry>,
) -> impl Iterator<Item = Task> {
    let detector = work.batch.detector.clone();
    let ahead = if work.inputs.is_countable() { LONG_RUN_IMAGES } else { 0 };
    let mut pending = entries.flat_map(move |entry| tasks(work.clone(), entry));
    let begun = iter::once_with(move || {
        let mut first = Vec::new();
        for (task, source) in pending.by_ref().take(ahead) {
            let takes_memory = !source.content().is_empty();
            first.push((task, source));
            if takes_memory {
                break;
            }
        }
        if first.len() == LONG_RUN_IMAGES {
            // If this thread cannot start, the detector warms up by itself a little later.
            thread::Builder::new().spawn(move || detector.warm_up()).ok();
        }
        first.into_iter().chain(pending)
    });
    begun.flatten()
}

/// The tasks of one entry that are not yet done.
pub fn tasks(work: Arc<Work>, (index, entry): IndexedEntry) -> impl Iterator<Item = Task> {
    let mut file = Origin::new(index, &entry);
    let is_done = !matches!(entry, Entry::Failed(..)) && is_done(&work, &mut file);
    if is_done {
        work.progress.bar.dec_length(1);
    }
    let needs_digest = !work.outputs.is_empty() && !file.is_file();
    let sources = (!is_done).then(|| sources(&work, &file, entry)).into_iter().flatten();
    sources.filter_map(move |(position, source)| {
        let mut origin = file.at(position);
        if needs_digest {
            origin.set_digest_from(&source);
        }
        let Some(done) = &work.done else { return Some((origin, source)) };
        if origin.is_stdin {
            origin.stamp = Stamp::of_content(&source);
        }
        // Tracking needs all the frames of a video, so none is skipped, even if it has a record.
        let is_tracked = work.finder.tracks && position.is_some();
        let is_due =
            is_tracked || done.valid_note(&origin, origin.frame(), &work.outputs).is_none();
        is_due.then_some((origin, source))
    })
}

/// Whether an earlier run has done all of `file`. With `--resume`, this also sets the file's stamp.
pub fn is_done(work: &Work, file: &mut Origin) -> bool {
    work.done.as_ref().filter(|_| !file.is_stdin).is_some_and(|done| {
        // The stamp is taken before the file is read, so that the next run notices any change made
        // during this one.
        file.stamp = file.metadata().as_ref().and_then(Stamp::of_file);
        done.has_file(file, &work.outputs)
    })
}

/// The sources of an entry: one for each image, or just one if all its frames are copied into one
/// file.
fn sources(work: &Arc<Work>, file: &Origin, entry: Entry) -> Sources {
    let mut options = work.batch.decoding;
    if work.outputs.is_empty() {
        return entry.sources(options);
    }
    if work.outputs.names.copy_of_frames(&file.path).is_none() {
        return removing_stale_frames(work.clone(), file.clone(), entry.sources(options));
    }
    let fault =
        "a pipe's frames go into one file only as a video, and only from Y4M on standard input";
    // An animation is taken as one source, not frame by frame, so that it can be read twice.
    options.all_frames = false;
    match entry {
        Entry::Named(path) | Entry::Found { path, .. } if path.is_file() => {
            Box::new(iter::once((None, Source::file(path))))
        }
        other => Box::new(other.sources(options).take(1).map(move |(position, source)| {
            (None, position.map_or(source, |_| Source::failed(Error::Output(fault.to_owned()))))
        })),
    }
}

/// Passes the `sources` on. Once the last frame of `file` has been read without error, it removes
/// any outputs that an earlier run made for later frames.
fn removing_stale_frames(work: Arc<Work>, file: Origin, mut sources: Sources) -> Sources {
    let mut frames = None;
    Box::new(iter::from_fn(move || {
        if let Some((position, source)) = sources.next() {
            frames = position.filter(|_| !source.has_failed()).map(|last| last.frame + 1);
            return Some((position, source));
        }
        let frames = frames.take().filter(|_| !work.batch.stop.is_requested())?;
        let fault = work.outputs.remove_stale_frames(&file, frames).err()?;
        Some((None, Source::failed(fault)))
    }))
}
