//! A decoded image.

use std::fmt;
use std::io;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};

use super::{DecodeOptions, Decoder, Source};
use crate::types::{Error, Image, Result, Size, contain_panic};

/// A file's pixels exactly as the `haarscan` command searches them: upright, at 8 bits a sample.
#[derive(Clone)]
pub struct Photo {
    /// Grey or RGB.
    pub(super) searched: DynamicImage,
    /// Present when a picture is wanted and needs more than `searched` holds: colour or alpha.
    pub(super) picture: Option<DynamicImage>,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(super) warning: Option<&'static str>,
}

impl Photo {
    /// Decodes a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM file. The content tells which.
    /// An error names the file.
    pub fn open(path: impl AsRef<Path>, options: DecodeOptions) -> Result<Self> {
        let path = path.as_ref();
        Decoder::new(options).decode(Source::file(path)).map_err(|error| naming(path, error))
    }

    /// Decodes the content of a file that [`Photo::open`] takes.
    pub fn from_bytes(bytes: &[u8], options: DecodeOptions) -> Result<Self> {
        contain_panic(|| Decoder::new(options).decode_bytes(bytes))
    }

    /// The pixels to search.
    pub fn image(&self) -> Image<'_> {
        (&self.searched).try_into().expect("decoders give 8 bits, and have checked the size")
    }

    /// The pixels to show, as a type of `image` 0.25. Without [`DecodeOptions::picture`], these are
    /// the ones to search.
    pub fn picture(&self) -> &DynamicImage {
        self.picture.as_ref().unwrap_or(&self.searched)
    }

    /// The file's ICC colour profile, if it has one and [`DecodeOptions::picture`] was set.
    pub fn icc_profile(&self) -> Option<&[u8]> {
        self.icc_profile.as_deref()
    }

    /// Says so if the file is cut short or damaged, or if a stream holds more images. It was then
    /// decoded as far as it goes, or up to the second image.
    pub fn warning(&self) -> Option<&str> {
        self.warning
    }

    pub(super) fn oriented(mut self, orientation: Orientation) -> Self {
        for pixels in self.picture.iter_mut().chain([&mut self.searched]) {
            pixels.apply_orientation(orientation);
        }
        self
    }
}

impl fmt::Debug for Photo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Photo")
            .field("image", &self.image())
            .field("warning", &self.warning)
            .finish_non_exhaustive()
    }
}

/// The same kind of error, with `path` before its message.
fn naming(path: &Path, error: Error) -> Error {
    let named = |cause: &dyn fmt::Display| format!("{}: {cause}", path.display());
    match error {
        Error::Io(cause) => io::Error::new(cause.kind(), named(&cause)).into(),
        Error::Decode(cause) => Error::Decode(named(&cause)),
        Error::TooManyPixels(cause) => Error::TooManyPixels(named(&cause)),
        Error::Image(cause) => Error::Image(named(&cause)),
        Error::Internal(cause) => Error::Internal(named(&cause)),
        other => other,
    }
}

/// Wraps samples of grey, grey and alpha, RGB, or RGBA, by the number of `channels`.
pub(super) fn pixels(size: Size, channels: usize, samples: Vec<u8>) -> DynamicImage {
    let Size { width, height } = size;
    let wrapped = match channels {
        1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
    };
    wrapped.expect("decoders size their buffers for the image")
}
