//! From a run's inputs to the tasks that are still to do.

use std::sync::Arc;
use std::{env, io, iter, thread};

use haarscan::{Device, Error, Source};

use super::work::Work;
use crate::console::shows_progress;
use crate::input::{self, Entries, Entry, Inputs, Origin, Sources, Stamp};

/// With this many images ahead, it pays to open a GPU and specialise its kernels from the start.
const LONG_RUN_IMAGES: usize = 500;
const HUGE_RUN_IMAGES: usize = 10_000;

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

/// The shard's tasks that are not done, among the `entries` of all shards. Nothing is read before
/// they are asked for, so a signal ends a run that is still listing its inputs.
pub fn pending(work: Arc<Work>, entries: Entries) -> io::Result<impl Iterator<Item = Task>> {
    let (shard, detector) = (work.inputs.shard, work.batch.detector.clone());
    let ahead = if work.inputs.is_countable() { LONG_RUN_IMAGES } else { 0 };
    let numbered = admitted(work.clone(), entries)?.enumerate();
    let own = numbered.filter(move |&(index, _)| shard.holds(index));
    let mut pending = own.flat_map(move |(index, entry)| tasks(work.clone(), index, entry));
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
    Ok(begun.flatten())
}

/// Collisions and the time left can be told only from the whole list, or as much of it as has come.
/// Other runs take their inputs one by one, so that they start at once and hold no list.
fn admitted(work: Arc<Work>, entries: Entries) -> io::Result<Entries> {
    if work.outputs.is_empty() && !(shows_progress() && work.inputs.is_countable()) {
        return Ok(entries);
    }
    let groups: Box<dyn Iterator<Item = Vec<Entry>> + Send> = match work.inputs.are_at_hand() {
        true => Box::new(iter::once_with(|| entries.collect())),
        false => Box::new(input::bursts(entries)?),
    };
    Ok(Box::new(groups.flat_map(move |mut group| {
        if !work.outputs.is_empty() {
            group = work.outputs.claims().admit(group);
        }
        let own = (0..group.len()).filter(|&index| work.inputs.shard.holds(index));
        work.progress.bar.inc_length(own.count() as u64);
        group
    })))
}

/// The tasks of the entry at `index` that are not done.
fn tasks(work: Arc<Work>, index: usize, entry: Entry) -> impl Iterator<Item = Task> {
    let (path, is_stdin) = (entry.path().to_owned(), matches!(entry, Entry::Stdin));
    let mut file = Origin { index, path, position: None, is_stdin, stamp: None };
    let is_done = work.done.as_ref().filter(|_| !is_stdin).is_some_and(|done| {
        // It is taken before the file is read, so that a change meanwhile is noticed next time.
        file.stamp = file.metadata().as_ref().and_then(Stamp::of_file);
        done.has_file(&file, &work.outputs)
    });
    if is_done {
        work.progress.bar.dec_length(1);
    }
    let sources = (!is_done).then(|| sources(&work, &file, entry)).into_iter().flatten();
    sources.filter_map(move |(position, source)| {
        let mut origin = Origin { position, ..file.clone() };
        let Some(done) = &work.done else { return Some((origin, source)) };
        if is_stdin {
            origin.stamp = Stamp::of_content(&source);
        }
        done.valid(&origin, origin.frame(), &work.outputs).is_none().then_some((origin, source))
    })
}

/// A source for each image, or just one for a file whose frames are copied into one.
fn sources(work: &Arc<Work>, file: &Origin, entry: Entry) -> Sources {
    let options = work.batch.decoding;
    if work.outputs.is_empty() {
        return entry.sources(options);
    }
    if work.outputs.names.copy_of_frames(&file.path).is_none() {
        return removing_stale_frames(work.clone(), file.clone(), entry.sources(options));
    }
    let fault = "frames are read twice to make one file of them, so they cannot come from a pipe";
    match entry {
        Entry::Named(path) | Entry::Found(path) if path.is_file() => {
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
