//! Reading and writing images and video, with a module for each format.

mod animation;
mod decoder;
mod encoder;
mod format;
mod frames;
mod gif;
mod heif;
pub mod jpeg;
mod jxl;
mod metadata;
mod photo;
mod picture;
mod png;
mod raster;
mod source;
mod stream;
mod tiff;
pub mod video;
mod warning;
mod webp;
mod workspace;
mod y4m;
mod yuv;

pub use decoder::{Decoded, Decoder};
pub use encoder::{PictureFormat, sync_file, write_atomically};
pub use format::FileFormat;
use format::{Input, undecodable};
pub use jpeg::JpegOnCuda;
use metadata::Metadata;
pub use photo::Photo;
pub use picture::Picture;
pub use source::{Position, Source};
pub use video::{Container, Plane, Video, transcode};
pub use warning::Warning;
pub use workspace::{DecodeOptions, Workspace};
use yuv::{Layout, Matrix, Range};
