//! From arguments to the images that a run searches.

mod bursts;
mod entry;
mod filter;
mod image_files;
mod list;
mod origin;
mod passed_over;
mod shard;
mod walk;

use haarscan::Error;

pub use bursts::bursts;
pub use entry::{Entries, Entry};
pub use filter::Filter;
pub use image_files::{held_format, holds_image, looks_like_image, looks_like_video};
pub use list::{Separator, path_from_bytes, read_list};
pub use origin::{Origin, sources};
pub use shard::Shard;
pub use walk::walk;

/// Why an image could not be searched, with the option that lifts a limit.
pub fn explain(error: Error) -> String {
    match error {
        Error::TooManyPixels(fault) => format!("{fault}; --max-pixels raises the limit"),
        other => other.to_string(),
    }
}
