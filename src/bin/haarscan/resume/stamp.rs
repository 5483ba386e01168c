//! Whether an input is still the one that its record was made from.

use std::fs::Metadata;

use haarscan::Source;
use serde::{Deserialize, Serialize};

use crate::output::files::short_digest;

/// Changes whenever its input does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64);

impl Stamp {
    /// For a frame that release 1.0 searched. Nothing is known of it, so it matches any.
    pub const ANY: Self = Self(0);

    /// `None` for a pipe or a device, which may give something else each time.
    pub fn of_file(metadata: &Metadata) -> Option<Self> {
        let facts = cfg_select! {
            // No program can set the time of the last change back. The device's number is left
            // out, since it differs between hosts and between mounts.
            unix => {{
                use std::os::unix::fs::MetadataExt;
                let (length, inode) = (metadata.len() as i64, metadata.ino() as i64);
                [length, inode, metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()]
            }}
            windows => {{
                use std::os::windows::fs::MetadataExt;
                [metadata.len(), metadata.creation_time(), metadata.last_write_time()]
            }}
        };
        metadata
            .is_file()
            .then(|| Self::of_parts([facts.map(|it| it.to_le_bytes()).as_flattened()]))
    }

    /// For an image or a frame on standard input.
    pub fn of_content(source: &Source) -> Option<Self> {
        Some(source.content()).filter(|parts| !parts.is_empty()).map(Self::of_parts)
    }

    pub fn matches(self, present: Self) -> bool {
        self == present || self == Self::ANY
    }

    fn of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(short_digest(parts))
    }
}
