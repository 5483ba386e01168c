//! The bound on how many windows of one image may pass, which keeps memory in check when a
//! cascade accepts nearly all of them.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::compute::ensure_memory;
use crate::types::{Error, Result};

/// The most hits in one image. A 1080p image has fewer windows at the default settings.
pub const MAX_HITS: usize = 5_000_000;
/// The most memory that one hit takes, in all the lists that hold it on its way to a detection.
const BYTES_PER_HIT: u64 = 256;

/// Fails if there are more hits than the limit, or than the remaining memory can hold.
pub fn check_count(hits: usize) -> Result<()> {
    if hits > MAX_HITS {
        return Err(Error::Image(format!(
            "over {MAX_HITS} windows pass the cascade, the limit; \
             try a larger minimum size or a stricter cascade"
        )));
    }
    ensure_memory(hits as u64 * BYTES_PER_HIT)
}

/// Joins the hits of tiles in order, and scans no more tiles once there are too many.
pub fn gather<T: Copy + Send>(tiles: impl ParallelIterator<Item = Vec<T>>) -> Result<Vec<T>> {
    let so_far = AtomicUsize::new(0);
    let counted = tiles.filter(|hits| !hits.is_empty()).map(|hits| {
        check_count(so_far.fetch_add(hits.len(), Ordering::Relaxed) + hits.len()).map(|()| hits)
    });
    Ok(counted.collect::<Result<Vec<_>>>()?.concat())
}

/// Like [`gather`], but on the calling thread.
pub fn gather_in_turn<T>(tiles: impl Iterator<Item = Vec<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for hits in tiles.filter(|hits| !hits.is_empty()) {
        check_count(all.len() + hits.len())?;
        all.extend(hits);
    }
    Ok(all)
}
