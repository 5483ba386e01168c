//! Turning the command line's arguments into the images that a run searches.

mod entry;
mod inputs;
mod kinds;
mod passed_over;
mod walk;
mod wildcards;

pub use entry::{Entries, Entry, Origin, Sources, Stamp};
pub use inputs::{Inputs, Separator, Shard, bursts};
pub use kinds::{
    format_of_input, holds_image, holds_y4m, looks_like_image, looks_like_video, stdin,
};
pub use passed_over::is_picture_or_video;
pub use walk::{Filter, files_below, walk};
pub use wildcards::expand_wildcards;
