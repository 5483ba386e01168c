//! Pictures to write, and keeping their look in a format that cannot hold all that they have.

use image::{DynamicImage, ImageBuffer};
use moxcms::{ColorProfile, Layout, TransformOptions};

use super::{Metadata, Photo};
use crate::types::{Error, Result, Size};

/// Near enough to sRGB's, as a PNG states it.
const USUAL_GAMMAS: std::ops::Range<f32> = 0.44..0.47;

/// Pixels of 8 bits, with the colour profile and the resolution that their file will keep. No other
/// metadata is kept, so a saved picture tells of no place or person.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) pixels: DynamicImage,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(crate) metadata: Metadata,
    /// The quality of a JPEG file, if one was asked for.
    pub(crate) quality: Option<u8>,
    /// Compress about as much as the input was. Otherwise lose next to nothing, and be quick.
    pub(crate) follows_input: bool,
}

/// A file's frames or pages, which are made as they are asked for.
pub type Pictures<'a> = &'a mut dyn ExactSizeIterator<Item = Result<Picture>>;

impl From<&Photo> for Picture {
    fn from(photo: &Photo) -> Self {
        Self::made_from(photo, photo.picture().clone())
    }
}

impl Picture {
    /// The pixels, as a type of `image` 0.25.
    pub fn pixels(&self) -> &DynamicImage {
        &self.pixels
    }

    /// The same picture, to be saved as JPEG at this quality, from 1 to 100. With `None`, a
    /// blurred copy or a portrait has the quality of a JPEG input, and anything else has 92.
    #[must_use]
    pub fn with_quality(self, quality: Option<u8>) -> Self {
        Self { quality, ..self }
    }

    pub(crate) fn check_quality(quality: Option<u8>) -> Result<()> {
        quality.map_or(Ok(()), |quality| Error::unless_within("the quality", quality, 1..=100))
    }

    /// `pixels` are of the same kind as the photo's.
    pub(crate) fn made_from(photo: &Photo, pixels: DynamicImage) -> Self {
        // The profile may be for other pixels, such as the CMYK that these were made from.
        let space = if pixels.color().has_color() { b"RGB " } else { b"GRAY" };
        let icc_profile =
            photo.icc_profile.clone().filter(|profile| profile.get(16..20) == Some(space));
        Self {
            pixels,
            icc_profile,
            metadata: photo.metadata.clone(),
            quality: None,
            follows_input: false,
        }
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

    pub(crate) fn size(&self) -> Size {
        Size::new(self.pixels.width(), self.pixels.height())
    }

    pub(crate) fn channels(&self) -> usize {
        self.pixels.color().channel_count().into()
    }

    /// The width and the height, if neither is over the `limit` of the format of this `name`.
    pub(super) fn sides(&self, name: &str, limit: u16) -> Result<[u16; 2]> {
        let sides = [self.pixels.width(), self.pixels.height()];
        match sides.iter().all(|&side| side <= limit.into()) {
            true => Ok(sides.map(|side| side as u16)),
            false => {
                Err(Error::Output(format!("a side of a {name} may be at most {limit} pixels")))
            }
        }
    }

    /// How long it shows in an animation, in so many parts of a second.
    pub(super) fn ticks(&self, per_second: f64) -> f64 {
        (self.metadata.duration.unwrap_or(0.0) * per_second).round()
    }

    /// In RGB, where a grey profile would be wrong.
    pub(crate) fn in_colour(self) -> Self {
        if self.pixels.color().has_color() {
            return self;
        }
        let grey = self.without_profile();
        let pixels = match grey.pixels.has_alpha() {
            true => grey.pixels.into_rgba8().into(),
            false => grey.pixels.into_rgb8().into(),
        };
        Self { pixels, ..grey }
    }

    /// Converted to sRGB, which viewers take a file with no profile for.
    pub(super) fn without_profile(mut self) -> Self {
        let Some(profile) = self.icc_profile.take() else { return self };
        // A profile that cannot be read would be ignored by a viewer too.
        if let Some(pixels) = in_srgb(&self.pixels, &profile) {
            (self.pixels, self.metadata.gamma, self.metadata.chromaticities) = (pixels, None, None);
        }
        self
    }

    /// With a PNG's gamma applied to the samples.
    pub(super) fn without_gamma(mut self) -> Self {
        let gamma = self.metadata.gamma.take().filter(|_| self.icc_profile.is_none());
        if let Some(gamma) = gamma.filter(|&it| it > 0.0 && !USUAL_GAMMAS.contains(&it)) {
            let level =
                |it| (255.0 * libm::powf(it as f32 / 255.0, 1.0 / (2.2 * gamma))).round() as u8;
            let (levels, channels): ([u8; 256], _) = (std::array::from_fn(level), self.channels());
            let colours = channels - usize::from(self.pixels.has_alpha());
            for pixel in self.samples_mut().chunks_mut(channels) {
                pixel[..colours].iter_mut().for_each(|it| *it = levels[usize::from(*it)]);
            }
        }
        self
    }

    /// As it looks on white paper. Dropping the alpha would bring a removed background back.
    pub(super) fn without_alpha(self) -> Self {
        self.flattened_on(u8::MAX)
    }

    /// As it looks on a background of this `grey`.
    pub(crate) fn flattened_on(mut self, grey: u8) -> Self {
        if !self.pixels.has_alpha() {
            return self;
        }
        let channels = self.channels();
        for pixel in self.samples_mut().chunks_mut(channels) {
            let alpha = u16::from(pixel[channels - 1]);
            let through = u16::from(grey) * (255 - alpha) + 127;
            pixel.iter_mut().for_each(|it| *it = ((u16::from(*it) * alpha + through) / 255) as u8);
        }
        let pixels = match channels {
            2 => self.pixels.into_luma8().into(),
            _ => self.pixels.into_rgb8().into(),
        };
        Self { pixels, ..self }
    }
}

fn in_srgb(pixels: &DynamicImage, profile: &[u8]) -> Option<DynamicImage> {
    let layouts = [Layout::Gray, Layout::GrayAlpha, Layout::Rgb, Layout::Rgba];
    let from = layouts[usize::from(pixels.color().channel_count()) - 1];
    let to = if pixels.has_alpha() { Layout::Rgba } else { Layout::Rgb };
    let (profile, srgb) = (ColorProfile::new_from_slice(profile).ok()?, ColorProfile::new_srgb());
    let transform =
        profile.create_transform_8bit(from, &srgb, to, TransformOptions::default()).ok()?;
    let (width, height) = (pixels.width(), pixels.height());
    let mut samples = vec![0; width as usize * height as usize * to.channels()];
    transform.transform(pixels.as_bytes(), &mut samples).ok()?;
    match to {
        Layout::Rgba => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
    }
}

pub fn first(pictures: Pictures) -> Result<Picture> {
    pictures.next().unwrap_or_else(|| Err(Error::Output("there are no frames".into())))
}
