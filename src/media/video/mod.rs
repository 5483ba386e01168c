//! Video: opened once, read frame by frame, and copied, mostly through ffmpeg.

pub mod aperture;
mod container;
mod copy;
mod encoder;
mod ffmpeg;
mod file;
pub mod length;
mod matroska;
pub mod playback;
mod presentation;
pub mod probe;
mod sound;
pub mod survey;

pub use container::Container;
pub use copy::Transcoder;
pub use encoder::{Encoding, Plan};
pub use file::{Video, transcode};
pub use presentation::Presentation;
