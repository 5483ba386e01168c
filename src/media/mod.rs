//! From the bytes of a file to upright pixels, with a module for each format.

mod animation;
mod budget;
mod colour;
mod decoder;
mod encode;
mod format;
mod frames;
mod heif;
mod jpeg;
mod jxl;
mod metadata;
mod options;
mod orientation;
mod photo;
mod picture;
mod planes;
mod raster;
mod source;
mod stream;
mod tiff;
pub mod video;
mod yuv;

use std::fmt::Display;
use std::io::{BufRead, Seek};

use crate::types::Error;
pub use budget::{Budget, Reservation};
pub use decoder::{Decoded, Decoder};
pub use encode::{Format, Quality};
pub use format::FileFormat;
pub use frames::Position;
pub use jpeg::JpegOnCuda;
pub use metadata::{JpegCoding, Metadata};
pub use options::DecodeOptions;
pub use photo::Photo;
pub use picture::Picture;
pub use planes::read_frame;
pub use source::Source;
pub use yuv::{Layout, Matrix, Range};

/// Lets files and bytes share one compiled copy of the decoders.
trait Input: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Input for T {}

fn undecodable(format: impl Display, cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::Decode(format!("cannot decode the {format} data: {}", cause.trim().trim_matches('"')))
}
