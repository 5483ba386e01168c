//! A decoded image.

use std::fmt;
use std::io;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};

use super::{DecodeOptions, Decoder, Metadata, Source};
use crate::types::{Error, Image, Result, Size, contain_panic};

pub(super) const MORE_FRAMES: &str = "only the first of several frames or pages was searched; \
                                      `haarscan detect --all-frames` searches each";

/// A file's pixels exactly as the `haarscan` command searches them: upright, at 8 bits a sample.
#[derive(Clone)]
pub struct Photo {
    /// Grey or RGB.
    pub(super) searched: DynamicImage,
    /// Present when a picture is wanted and needs more than `searched` holds: colour or alpha.
    pub(super) picture: Option<DynamicImage>,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(super) metadata: Metadata,
    pub(super) warning: Option<String>,
}

impl Photo {
    /// Decodes a file in any [format](super::FileFormat) of still images. The content tells which.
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

    /// What else a copy should keep. It is whole only if [`DecodeOptions::picture`] was set.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Says so if the file is cut short or damaged, and was decoded as far as it goes, or if it has
    /// more frames or pages than this one.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    pub(super) fn new(searched: DynamicImage, picture: Option<DynamicImage>) -> Self {
        Self { searched, picture, icc_profile: None, metadata: Metadata::default(), warning: None }
    }

    /// Of the samples that [`pixels`] takes. Only a picture keeps the alpha.
    pub(super) fn of_samples(
        size: Size,
        channels: usize,
        mut samples: Vec<u8>,
        options: DecodeOptions,
    ) -> Self {
        let has_alpha = channels.is_multiple_of(2);
        let picture =
            (has_alpha && options.picture).then(|| pixels(size, channels, samples.clone()));
        match channels {
            2 => narrow(&mut samples, |[grey, _]| [grey]),
            4 => narrow(&mut samples, |[red, green, blue, _]| [red, green, blue]),
            _ => {}
        }
        Self::new(pixels(size, channels - usize::from(has_alpha), samples), picture)
    }

    /// Undoes premultiplied alpha, which the formats for pictures do not have.
    pub(super) fn divide_picture_by_alpha(&mut self) {
        let (samples, channels): (&mut [u8], _) = match &mut self.picture {
            Some(DynamicImage::ImageLumaA8(pixels)) => (pixels, 2),
            Some(DynamicImage::ImageRgba8(pixels)) => (pixels, 4),
            _ => return,
        };
        for pixel in samples.chunks_mut(channels) {
            if let [colours @ .., alpha @ 1..=254] = pixel {
                let divided = |level| (u16::from(level) * 255 / u16::from(*alpha)).min(255) as u8;
                colours.iter_mut().for_each(|level| *level = divided(*level));
            }
        }
    }

    /// With this warning after any other.
    pub(super) fn warned(mut self, warning: Option<&str>) -> Self {
        if let Some(new) = warning {
            self.warning = Some(self.warning.map_or(new.to_owned(), |old| format!("{old}; {new}")));
        }
        self
    }

    pub(super) fn oriented(mut self, orientation: Orientation) -> Self {
        for pixels in self.picture.iter_mut().chain([&mut self.searched]) {
            pixels.apply_orientation(orientation);
        }
        if orientation.to_exif() > 4 {
            self.metadata.transpose();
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

/// Replaces each `WIDE` bytes with `NARROW` ones, in place.
pub(super) fn narrow<const WIDE: usize, const NARROW: usize>(
    samples: &mut Vec<u8>,
    convert: impl Fn([u8; WIDE]) -> [u8; NARROW],
) {
    let count = samples.len() / WIDE;
    for index in 0..count {
        let wide = samples.as_chunks().0[index];
        samples.as_chunks_mut().0[index] = convert(wide);
    }
    samples.truncate(count * NARROW);
    samples.shrink_to_fit();
}
