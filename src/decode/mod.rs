//! From the bytes of a file to upright pixels, with a module for each format.

mod budget;
mod decoder;
mod format;
mod jpeg;
mod options;
mod photo;
mod rare_tiff;
mod raster;
mod second_image;
mod source;
mod y4m;

use std::fmt::Display;

use crate::types::Error;
pub use budget::{Budget, Reservation};
pub use decoder::{Decoded, Decoder};
pub use format::FileFormat;
pub use jpeg::JpegOnCuda;
pub use options::DecodeOptions;
pub use photo::Photo;
pub use source::Source;

fn undecodable(format: impl Display, cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::Decode(format!("cannot decode the {format} data: {}", cause.trim().trim_matches('"')))
}
