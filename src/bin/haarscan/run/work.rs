//! The images that one run of `detect` has to search.

use std::fs::Metadata;
use std::sync::Arc;
use std::{io, iter, thread};

use haarscan::{Batch, DecodeOptions, Position, Source, Stop};
use indicatif::ProgressBar;

use super::report::shows_progress;
use crate::cli::inputs::InputArgs;
use crate::input::{self, Entries, Entry, Origin, Shard};
use crate::output::Exports;
use crate::resume::{Done, ImageKey, Note, Stamp};

/// With this many images ahead, it pays to open a GPU and specialise its kernels from the start.
pub const LONG_RUN_IMAGES: usize = 500;

/// One image to search.
pub struct Task {
    pub origin: Origin,
    /// With `--resume`, what the journal is to say of its record.
    pub note: Option<Note>,
    /// Whether it has a record already, which no longer counts.
    pub is_repeat: bool,
}

pub struct Work {
    pub exports: Option<Arc<Exports>>,
    /// `None` without `--resume`.
    pub done: Option<Done>,
    /// Its length is kept at the number of images to search.
    pub bar: ProgressBar,
}

impl Work {
    /// The shard's images that are not done, among the `entries` of all shards. Nothing is read
    /// before they are asked for, so a signal ends a run that is still listing its inputs.
    pub fn pending(
        self,
        entries: Entries,
        input: &InputArgs,
        batch: &Batch,
    ) -> io::Result<impl Iterator<Item = (Task, Source)> + use<>> {
        let (shard, options) = (input.shard, batch.decoding);
        let (detector, stop) = (batch.detector.clone(), batch.stop.clone());
        let numbered = self.admitted(entries, input)?.enumerate();
        let work = Arc::new(self);
        let mut pending = numbered.filter(move |&(index, _)| shard.holds(index)).flat_map(
            move |(index, entry)| work.clone().tasks(index, entry, options, stop.clone()),
        );
        let ahead = if input.is_countable() { LONG_RUN_IMAGES } else { 0 };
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

    /// Collisions and the time left can be told only from the whole list, or as much of it as has
    /// come. Other runs take their inputs one by one, so that they start at once and hold no list.
    fn admitted(&self, entries: Entries, input: &InputArgs) -> io::Result<Entries> {
        if self.exports.is_none() && !(shows_progress() && input.is_countable()) {
            return Ok(entries);
        }
        let groups: Box<dyn Iterator<Item = Vec<Entry>> + Send> = match input.are_at_hand() {
            true => Box::new(iter::once_with(|| entries.collect())),
            false => Box::new(input::bursts(entries)?),
        };
        let (exports, bar, shard) = (self.exports.clone(), self.bar.clone(), input.shard);
        Ok(Box::new(groups.flat_map(move |mut group| {
            if let Some(exports) = &exports {
                group = exports.claims().admit(group);
            }
            bar.set_length(share(shard, group.len()));
            group
        })))
    }

    /// The images of the entry at `index` that are not done.
    fn tasks(
        self: Arc<Self>,
        index: usize,
        entry: Entry,
        options: DecodeOptions,
        stop: Stop,
    ) -> impl Iterator<Item = (Task, Source)> {
        let whole = Origin::of(index, &entry);
        // Taken before the file is read, so that a change meanwhile is noticed next time.
        let metadata = self.done.as_ref().filter(|_| !whole.is_stdin).map(|_| whole.metadata());
        let is_done = metadata.as_ref().is_some_and(|it| self.is_file_done(&whole, it.as_ref()));
        if is_done {
            self.bar.dec_length(1);
        }
        let sources = (!is_done).then(|| input::sources(entry, options)).into_iter().flatten();
        let sources = self.clone().removing_stale_frames(whole.clone(), sources, stop);
        sources.filter_map(move |(position, source)| {
            let stamp = || match &metadata {
                Some(metadata) => metadata.as_ref().and_then(Stamp::of_file),
                None => Stamp::of_content(&source),
            };
            Some((self.task(Origin { position, ..whole.clone() }, stamp)?, source))
        })
    }

    /// Once the frames of `input` have ended well, removes the outputs of any later ones.
    fn removing_stale_frames(
        self: Arc<Self>,
        input: Origin,
        mut sources: impl Iterator<Item = (Option<Position>, Source)>,
        stop: Stop,
    ) -> impl Iterator<Item = (Option<Position>, Source)> {
        let mut frames = None;
        iter::from_fn(move || {
            if let Some((position, source)) = sources.next() {
                frames = position.filter(|_| !source.has_failed()).map(|it| it.frame + 1);
                return Some((position, source));
            }
            let frames = frames.take().filter(|_| !stop.is_requested())?;
            let fault = self.exports.as_ref()?.remove_stale_frames(&input, frames).err()?;
            Some((None, Source::failed(io::Error::other(fault))))
        })
    }

    /// Whether all its images are, so that it need not be opened.
    fn is_file_done(&self, file: &Origin, metadata: Option<&Metadata>) -> bool {
        // Nothing better could replace the records of a file that is gone, perhaps with its disk.
        let Some(metadata) = metadata else {
            return [None, Some(0)].iter().any(|&frame| self.earlier(file, frame).is_some());
        };
        let counting = |frame| self.counting(file, frame, Stamp::of_file(metadata));
        counting(None).is_some() || (0..).map_while(|it| counting(Some(it))).any(|it| it.is_last)
    }

    /// `None` if the image is done.
    fn task(&self, origin: Origin, stamp: impl Fn() -> Option<Stamp>) -> Option<Task> {
        if self.done.is_none() {
            return Some(Task { origin, note: None, is_repeat: false });
        }
        let (frame, stamp) = (origin.frame(), stamp());
        // One file is made from all the frames, or not at all.
        let is_part = self.exports.as_ref().is_some_and(|it| it.is_part_of_whole(&origin));
        if !is_part && self.counting(&origin, frame, stamp).is_some() {
            return None;
        }
        let is_last = origin.position.is_some_and(|it| it.is_last);
        let (image, depth) = (key(&origin, frame), self.depth(&origin));
        // A photo may have become a video, or a video a photo.
        let other_kind = if frame.is_some() { None } else { Some(0) };
        let is_repeat = [frame, other_kind].iter().any(|&it| self.earlier(&origin, it).is_some());
        Some(Task {
            origin,
            note: Some(Note { image, stamp, depth, detections: 0, is_last }),
            is_repeat,
        })
    }

    /// The note of the record of this `frame` of an input, if that record still counts.
    fn counting(&self, input: &Origin, frame: Option<u64>, stamp: Option<Stamp>) -> Option<&Note> {
        self.earlier(input, frame).filter(|earlier| {
            earlier.stamp.zip(stamp).is_some_and(|(earlier, present)| earlier.matches(present))
                && earlier.depth.is_none_or(|earlier| Some(earlier) == self.depth(input))
                && self.exports.iter().all(|it| it.exist(input, frame, earlier.detections as usize))
        })
    }

    fn earlier(&self, input: &Origin, frame: Option<u64>) -> Option<&Note> {
        self.done.as_ref()?.get(&key(input, frame))
    }

    fn depth(&self, input: &Origin) -> Option<u16> {
        self.exports.as_ref().map(|exports| exports.names.depth(&input.path) as u16)
    }
}

fn key(input: &Origin, frame: Option<u64>) -> ImageKey {
    ImageKey::new(input.path.as_os_str().as_encoded_bytes(), frame)
}

fn share(shard: Shard, entries: usize) -> u64 {
    (0..entries).filter(|&index| shard.holds(index)).count() as u64
}
