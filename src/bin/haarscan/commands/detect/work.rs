//! The images that one run of `detect` has to search.

use std::path::Path;
use std::sync::Arc;

use haarscan::{DecodeOptions, Source};

use crate::input::{self, Entries, Entry, Origin, Shard};
use crate::resume::Done;

/// The inputs of all shards, in order.
pub enum Work {
    /// Found as the run goes, so that it starts at once and holds no list.
    Streamed(Entries),
    Listed(Arc<Vec<Entry>>),
}

impl Work {
    /// The shard's images that are not done.
    pub fn pending(
        self,
        shard: Shard,
        done: Done,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Origin, Source)> {
        let entries = match self {
            Self::Streamed(entries) => entries,
            Self::Listed(list) => Box::new((0..list.len()).map(move |index| list[index].clone())),
        };
        entries
            .enumerate()
            .filter(move |&(index, _)| shard.holds(index))
            .flat_map(move |(index, entry)| input::sources(index, entry, options))
            .filter(move |(origin, _)| !is_done(&done, &origin.path, origin.frame))
    }

    /// How many images [`Work::pending`] will give, if that is known. Standard input hides it.
    pub fn count_pending(&self, shard: Shard, done: &Done) -> Option<usize> {
        let Self::Listed(list) = self else { return None };
        let is_pending = |&(index, entry): &(usize, &Entry)| {
            shard.holds(index) && !is_done(done, entry.path(), None)
        };
        let has_stdin = list.iter().any(|entry| matches!(entry, Entry::Stdin));
        (!has_stdin).then(|| list.iter().enumerate().filter(is_pending).count())
    }
}

fn is_done(done: &Done, path: &Path, frame: Option<u64>) -> bool {
    done.contains(&(path.as_os_str().as_encoded_bytes().into(), frame))
}
