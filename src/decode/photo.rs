//! A decoded image, and what a run asks of one.

use haarscan::{Image, Size};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};

use super::{Error, Result};

/// Which pixels a run needs. Colour costs more than twice the time of grey.
#[derive(Clone, Copy)]
pub struct Request {
    /// The cascade looks at colour.
    pub colour: bool,
    /// Pictures will be made of the image.
    pub picture: bool,
    pub max_pixels: u64,
}

impl Request {
    /// The number of pixels in `size`, unless they are too many.
    pub(super) fn admit(self, size: Size) -> Result<u64> {
        let pixels = u64::from(size.width) * u64::from(size.height);
        if pixels > self.max_pixels {
            return Err(Error::TooLarge { size, limit: self.max_pixels });
        }
        Ok(pixels)
    }

    /// Memory beyond the decoder's: a soft cascade's channels; and the picture, a copy to draw on
    /// and that copy encoded.
    pub(super) fn later_bytes_per_pixel(self) -> u64 {
        7 * u64::from(self.colour) + 8 * u64::from(self.picture)
    }
}

/// Upright pixels of 8 bits a sample.
pub struct Photo {
    /// Grey or RGB.
    pub(super) searched: DynamicImage,
    /// Present when pictures are wanted and need more than `searched` holds: colour or alpha.
    pub(super) picture: Option<DynamicImage>,
    pub icc_profile: Option<Vec<u8>>,
    pub warning: Option<&'static str>,
}

impl Photo {
    /// What the detector sees.
    pub fn image(&self) -> haarscan::Result<Image<'_>> {
        let view = if self.searched.color().has_color() { Image::rgb } else { Image::grey };
        view(self.searched.width(), self.searched.height(), self.searched.as_bytes())
    }

    /// What people see.
    pub fn picture(&self) -> &DynamicImage {
        self.picture.as_ref().unwrap_or(&self.searched)
    }

    pub(super) fn oriented(mut self, orientation: Orientation) -> Self {
        for pixels in self.picture.iter_mut().chain([&mut self.searched]) {
            pixels.apply_orientation(orientation);
        }
        self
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
