//! Making pictures of detections, and encoding them. Nothing here knows of files or their names.

use crate::{Metadata, Photo};
use image::DynamicImage;

/// Pixels of 8 bits, and all else that their file will hold.
pub struct Picture {
    pub pixels: DynamicImage,
    pub icc_profile: Option<Vec<u8>>,
    pub metadata: Metadata,
}

impl Picture {
    pub fn of(photo: &Photo) -> Self {
        Self::made_from(photo, photo.picture().clone())
    }

    /// `pixels` are of the same kind as the photo's.
    pub(crate) fn made_from(photo: &Photo, pixels: DynamicImage) -> Self {
        let icc_profile = photo.icc_profile().map(Vec::from);
        Self { pixels, icc_profile, metadata: photo.metadata().clone() }.with_fitting_profile()
    }

    pub(crate) fn samples_mut(&mut self) -> &mut [u8] {
        match &mut self.pixels {
            DynamicImage::ImageLuma8(pixels) => pixels,
            DynamicImage::ImageLumaA8(pixels) => pixels,
            DynamicImage::ImageRgb8(pixels) => pixels,
            DynamicImage::ImageRgba8(pixels) => pixels,
            _ => unreachable!("a photo has 8 bits a sample"),
        }
    }

    pub(crate) fn channels(&self) -> usize {
        self.pixels.color().channel_count().into()
    }
}
