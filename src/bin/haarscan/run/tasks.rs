//! From a run's inputs to the tasks that are still to do.

use std::sync::Arc;
use std::{env, iter, thread};

use haarscan::{Device, Error, Source};

use super::work::Work;
use crate::input::{Entry, Inputs, Origin, Sources, Stamp};

/// With this many images ahead, it pays to open a GPU and specialise its kernels from the start.
const LONG_RUN_IMAGES: usize = 500;
const HUGE_RUN_IMAGES: usize = 10_000;

/// An entry, with its position among those of all shards.
pub type Numbered = (usize, Entry);
type Task = (Origin, Source);

/// Tells the CUDA driver how many hardware queues to open. Each adds about 25 ms to its start, but
/// keeps one more image in work.
///
/// # Safety
/// No other thread may exist yet.
pub unsafe fn choose_cuda_queues(inputs: &Inputs, device: Device) {
    const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if env::var_os(VARIABLE).is_none() && matches!(device, Device::Auto | Device::Cuda(_)) {
        let queues = match inputs.guess_count(HUGE_RUN_IMAGES) {
            ..LONG_RUN_IMAGES => "2",
            LONG_RUN_IMAGES..HUGE_RUN_IMAGES => "8",
            HUGE_RUN_IMAGES.. => "16",
        };
        // SAFETY: the caller vouches that no thread reads the environment.
        unsafe { env::set_var(VARIABLE, queues) };
    }
}

/// The tasks of these `entries` that are not done. Nothing is read before they are asked for.
pub fn pending(
    work: Arc<Work>,
    entries: impl Iterator<Item = Numbered>,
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
            // Without this thread the same happens, a little later.
            thread::Builder::new().spawn(move || detector.warm_up()).ok();
        }
        first.into_iter().chain(pending)
    });
    begun.flatten()
}

/// The tasks of one entry that are not done.
pub fn tasks(work: Arc<Work>, (index, entry): Numbered) -> impl Iterator<Item = Task> {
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
        // A track takes all the frames of its video, so none of them is left out.
        let is_tracked = work.finder.tracks && position.is_some();
        let is_due = is_tracked || done.valid(&origin, origin.frame(), &work.outputs).is_none();
        is_due.then_some((origin, source))
    })
}

/// Whether an earlier run has done all of `file`. With `--resume`, this also takes its stamp.
pub fn is_done(work: &Work, file: &mut Origin) -> bool {
    work.done.as_ref().filter(|_| !file.is_stdin).is_some_and(|done| {
        // It is taken before the file is read, so that a change meanwhile is noticed next time.
        file.stamp = file.metadata().as_ref().and_then(Stamp::of_file);
        done.has_file(file, &work.outputs)
    })
}

/// A source for each image, or just one for a file whose frames are copied into one.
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
    // An animation is to come whole, so that it can be read twice.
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

/// Once the frames of `file` have ended well, removes the outputs of any later ones.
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
