//! Video: opened once, read frame by frame, and copied, mostly through ffmpeg.

mod container;
mod copy;
mod encoder;
mod ffmpeg;
mod file;
pub mod hidden;
pub mod length;
mod matroska;
pub mod packets;
pub mod playback;
mod presentation;
pub mod probe;
mod sound;

pub use container::Container;
pub use copy::Transcoder;
pub use encoder::{EncoderCommand, Encoding};
pub use file::{Video, transcode};
pub use presentation::Presentation;
