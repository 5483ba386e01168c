//! Video: opened once, read frame by frame, and copied, mostly through ffmpeg.

mod container;
pub mod copy;
mod ffmpeg;
mod file;
pub mod length;
mod matroska;
pub mod playback;
pub mod probe;

pub use container::Container;
pub use copy::Plane;
pub use file::{Video, transcode};
