//! The frames that a person has looked at. They are kept in a hidden file beside the records, so
//! that looking changes no record.
//!
//! That file is a stored format. Each line is JSON, with the digest of an input's first record and
//! some ranges of frames. The lines add up. A new search that gives other records changes the
//! digests, and so voids the lines.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::records::json;

/// The first and the last frame of each range. A photo is frame 0.
pub type Ranges = Vec<(u64, u64)>;

pub struct Seen {
    path: PathBuf,
    ranges: HashMap<u64, Ranges>,
}

impl Seen {
    /// Reads the file at `path`. Anything unreadable, such as a partly written line, is skipped,
    /// since its frames then only have to be looked at again.
    pub fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut seen = Self { path, ranges: HashMap::new() };
        for (input, ranges) in text.lines().flat_map(serde_json::from_str) {
            seen.merge(input, ranges);
        }
        seen
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The ranges of an input that have been looked at. They are in order, and do not touch.
    pub fn of(&self, input: u64) -> Ranges {
        self.ranges.get(&input).cloned().unwrap_or_default()
    }

    pub fn add(&mut self, input: u64, ranges: Ranges) -> io::Result<()> {
        if ranges.is_empty() || ranges == self.of(input) {
            return Ok(());
        }
        let line = [json::line(&(input, &ranges)), vec![b'\n']].concat();
        File::options().create(true).append(true).open(&self.path)?.write_all(&line)?;
        self.merge(input, ranges);
        Ok(())
    }

    fn merge(&mut self, input: u64, new: Ranges) {
        let ranges = self.ranges.entry(input).or_default();
        ranges.extend(new);
        ranges.sort_unstable();
        ranges.dedup_by(|next, range| {
            (next.0 <= range.1.saturating_add(1)).then(|| range.1 = range.1.max(next.1)).is_some()
        });
    }
}
