//! From arguments to the images that a run searches.

mod identity;
mod image_files;
mod list;
mod origin;
mod shard;
mod walk;

use haarscan::Error;

pub use identity::Identity;
pub use image_files::{holds_image, looks_like_image};
pub use list::{Separator, read_list};
pub use origin::{Origin, sources};
pub use shard::Shard;
pub use walk::{Entries, Entry, walk};

/// Why an image could not be searched, with the option that lifts a limit.
pub fn explain(error: Error) -> String {
    match error {
        Error::TooManyPixels(fault) => format!("{fault}; --max-pixels raises the limit"),
        other => other.to_string(),
    }
}
