//! From arguments to paths, and from paths to upright pixels.

#[path = "../../../decode/budget.rs"]
mod budget;
#[path = "../../../decode/decoder.rs"]
mod decoder;
#[path = "../../../decode/format.rs"]
mod format;
mod identity;
#[path = "../../../decode/jpeg/mod.rs"]
mod jpeg;
#[path = "../../../decode/jpeg/end.rs"]
mod jpeg_end;
mod list;
#[path = "../../../decode/photo.rs"]
mod photo;
#[path = "../../../decode/rare_tiff.rs"]
mod rare_tiff;
#[path = "../../../decode/raster.rs"]
mod raster;
#[path = "../../../decode/source.rs"]
mod source;
#[path = "../../../decode/y4m.rs"]
mod video;
mod walk;

use haarscan::Size;

pub use budget::Budget;
pub use decoder::Decoder;
pub use format::{holds_image, image_format, looks_like_image};
pub use identity::Identity;
pub use list::{Separator, read_list};
pub use photo::{Photo, Request};
pub use source::{Content, Origin, Source, sources};
pub use walk::{Entries, Entry, walk};

/// Why an input gave no pixels.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("not an image format that haarscan reads")]
    UnknownFormat,
    #[error("haarscan does not read {0}")]
    Unsupported(&'static str),
    #[error("cannot decode the {format} data: {cause}")]
    Undecodable { format: &'static str, cause: String },
    #[error("the image is {size}, more than the {limit} pixels that --max-pixels allows")]
    TooLarge { size: Size, limit: u64 },
}

impl Error {
    fn undecodable(format: &'static str, cause: impl ToString) -> Self {
        Self::Undecodable { format, cause: cause.to_string().trim().trim_matches('"').to_owned() }
    }
}

type Result<T> = std::result::Result<T, Error>;
