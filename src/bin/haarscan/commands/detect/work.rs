//! The images that one run of `detect` has to search.

use std::sync::Arc;
use std::{io, iter, thread};

use haarscan::{Batch, Source};
use indicatif::ProgressBar;

use super::report::shows_progress;
use crate::args::inputs::InputArgs;
use crate::exports::Exports;
use crate::input::{self, Entries, Entry, Origin, Shard};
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
        let (shard, options, detector) = (input.shard, batch.decoding, batch.detector.clone());
        let mut pending = (self.admitted(entries, input)?.enumerate())
            .filter(move |&(index, _)| shard.holds(index))
            .flat_map(move |(index, entry)| input::sources(index, entry, options))
            .filter_map(move |(origin, source)| Some((self.task(origin, &source)?, source)));
        let ahead = if input.is_countable() { LONG_RUN_IMAGES } else { 0 };
        let begun = iter::once_with(move || {
            let first: Vec<_> = pending.by_ref().take(ahead).collect();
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

    /// `None` if the image is done.
    fn task(&self, origin: Origin, source: &Source) -> Option<Task> {
        let Some(done) = &self.done else {
            return Some(Task { origin, note: None, is_repeat: false });
        };
        let image = ImageKey::new(origin.path.as_os_str().as_encoded_bytes(), origin.frame);
        let file = (!origin.is_stdin).then(|| origin.metadata());
        let stamp = match &file {
            Some(metadata) => metadata.as_ref().and_then(Stamp::of_file),
            None => Stamp::of_content(source),
        };
        let depth = self.exports.as_ref().map(|it| it.names.depth(&origin.path) as u16);
        let counts = |earlier: &Note| {
            earlier.stamp.zip(stamp).is_some_and(|(earlier, present)| earlier.matches(present))
                && earlier.depth.is_none_or(|earlier| Some(earlier) == depth)
                && self.exports.iter().all(|it| it.exist(&origin, earlier.detections as usize))
        };
        // Nothing better could replace the record of a file that is gone, perhaps with its disk.
        let is_gone = matches!(file, Some(None));
        let earlier = done.get(&image);
        if earlier.is_some_and(|earlier| is_gone || counts(earlier)) {
            self.bar.dec_length(1);
            return None;
        }
        let note = Some(Note { image, stamp, depth, detections: 0 });
        Some(Task { origin, note, is_repeat: earlier.is_some() })
    }
}

fn share(shard: Shard, entries: usize) -> u64 {
    (0..entries).filter(|&index| shard.holds(index)).count() as u64
}
