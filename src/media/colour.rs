//! Keeping a picture's look in a format that cannot hold all that it has.

use image::{DynamicImage, ImageBuffer};
use moxcms::{ColorProfile, Layout, TransformOptions};

use crate::Picture;

/// Near enough to sRGB's, as a PNG states it.
const USUAL_GAMMAS: std::ops::Range<f32> = 0.44..0.47;

impl Picture {
    /// Without a profile that is for other pixels, such as the CMYK that these were made from.
    pub(crate) fn with_fitting_profile(mut self) -> Self {
        let space = if self.pixels.color().has_color() { b"RGB " } else { b"GRAY" };
        self.icc_profile.take_if(|profile| profile.get(16..20) != Some(space));
        self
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
    pub(crate) fn without_profile(mut self) -> Self {
        let Some(profile) = self.icc_profile.take() else { return self };
        // A profile that cannot be read would be ignored by a viewer too.
        if let Some(pixels) = in_srgb(&self.pixels, &profile) {
            (self.pixels, self.metadata.gamma, self.metadata.chromaticities) = (pixels, None, None);
        }
        self
    }

    /// With a PNG's gamma applied to the samples.
    pub(crate) fn without_gamma(mut self) -> Self {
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
    pub(crate) fn without_alpha(self) -> Self {
        self.flattened_on(u8::MAX)
    }

    /// As it looks on a background of this `grey`.
    pub fn flattened_on(mut self, grey: u8) -> Self {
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
