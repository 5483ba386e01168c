//! Pictures to write, and the conversions that keep their look in formats with fewer features.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use image::{DynamicImage, ImageBuffer};
use moxcms::{Chromaticity, ColorPrimaries, ColorProfile, Layout, TransformOptions};

use super::cicp::encode_profile;
use super::jpeg::{Draft, Original};
use super::{Metadata, MetadataKind, Photo, Pixels, ToneMap, samples_mut};
use crate::types::{Error, Result, Size};

/// The PNG gammas that are near enough to sRGB's to need no conversion.
const USUAL_GAMMAS: std::ops::Range<f32> = 0.44..0.47;

/// An image that is ready to be saved: 8-bit pixels with their colour space, resolution and any
/// 360° projection. It has no [metadata](MetadataKind) about a place or a person, unless that was
/// asked for.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) pixels: Pixels,
    /// The JPEG file and the edit that these pixels result from, if there was no other change.
    pub(super) edited_jpeg: Option<(Arc<Original>, Arc<dyn Edit>)>,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(crate) metadata: Metadata,
    /// The quality of a JPEG file, if one was asked for.
    pub(crate) quality: Option<u8>,
    /// Whether to compress about as much as the input was. Otherwise encoding is quick and nearly
    /// lossless.
    pub(crate) follows_input: bool,
}

/// A change to paint on a photo.
pub trait Edit: Debug + RefUnwindSafe + Send + Sync {
    fn apply(&self, pixels: &mut DynamicImage);

    /// Paints the same change in the planes of a JPEG.
    fn apply_to_jpeg(&self, draft: &mut Draft);
}

/// A file's frames or pages, which are made as they are asked for.
pub type Pictures<'a> = &'a mut dyn ExactSizeIterator<Item = Result<Picture>>;

impl From<&Photo> for Picture {
    fn from(photo: &Photo) -> Self {
        Self::from_photo(photo, photo.lazy_picture().clone(), &[])
    }
}

impl Picture {
    /// The pixels, as a type from version 0.25 of the `image` crate.
    pub fn pixels(&self) -> &DynamicImage {
        &self.pixels
    }

    /// Sets the quality, from 1 to 100, at which the picture is saved as JPEG.
    ///
    /// With `None`, a blurred or annotated copy of a baseline JPEG keeps all the blocks that were
    /// not painted on. Other blurred copies and portraits have the quality of their JPEG input, and
    /// anything else has 92.
    #[must_use]
    pub fn with_quality(self, quality: Option<u8>) -> Self {
        Self { quality, ..self }
    }

    pub(crate) fn check_quality(quality: Option<u8>) -> Result<()> {
        quality.map_or(Ok(()), |quality| Error::check_range("the quality", quality, 1..=100))
    }

    /// A picture of `pixels`, which must be in the same colour space as the `photo`. It has the
    /// photo's metadata, but of the tags only those of these `kinds`.
    pub(crate) fn from_photo(
        photo: &Photo,
        pixels: impl Into<Pixels>,
        kinds: &[MetadataKind],
    ) -> Self {
        let pixels = pixels.into();
        // The profile may be for another colour space, such as the CMYK that the pixels were
        // converted from.
        let space = if pixels.color().has_color() { b"RGB " } else { b"GRAY" };
        let icc_profile =
            photo.icc_profile.clone().filter(|profile| profile.get(16..20) == Some(space));
        Self {
            pixels,
            edited_jpeg: None,
            icc_profile,
            metadata: Metadata { tags: photo.metadata.tags.only(kinds), ..photo.metadata.clone() },
            quality: None,
            follows_input: false,
        }
    }

    /// Paints `edit` on the picture, which until then must show exactly what `photo` does.
    pub(crate) fn edited(self, photo: &Photo, edit: impl Edit + 'static) -> Self {
        let (size, edit) = (self.size(), Arc::new(edit));
        let original =
            photo.original.clone().filter(|_| photo.lazy_picture().color() == self.pixels.color());
        let edited_jpeg = original.map(|original| (original, edit.clone() as _));
        Self {
            pixels: self.pixels.changed(size, move |image| edit.apply(image)),
            edited_jpeg,
            ..self
        }
    }

    pub(crate) fn samples_mut(&mut self) -> &mut [u8] {
        samples_mut(&mut self.pixels)
    }

    pub(crate) fn size(&self) -> Size {
        self.pixels.size()
    }

    pub(crate) fn channels(&self) -> usize {
        self.pixels.color().channel_count().into()
    }

    /// The width and the height. Fails if either is over `limit`, with an error that gives the
    /// format's `name`.
    pub(super) fn sides(&self, name: &str, limit: u16) -> Result<[u16; 2]> {
        let sides = [self.pixels.width(), self.pixels.height()];
        match sides.iter().all(|&side| side <= limit.into()) {
            true => Ok(sides.map(|side| side as u16)),
            false => {
                Err(Error::Output(format!("a side of a {name} may be at most {limit} pixels")))
            }
        }
    }

    /// How long the picture shows in an animation, in whole ticks of a clock that has this many
    /// `per_second`.
    pub(super) fn ticks(&self, per_second: f64) -> f64 {
        (self.metadata.duration.unwrap_or(0.0) * per_second).round()
    }

    /// Converts a grey picture to RGB. Any grey profile is applied first, since it would be wrong
    /// for RGB.
    pub(crate) fn in_colour(self) -> Self {
        if self.pixels.color().has_color() {
            return self;
        }
        let grey = self.without_profile();
        let pixels: DynamicImage = match grey.pixels.has_alpha() {
            true => grey.pixels.into_inner().into_rgba8().into(),
            false => grey.pixels.into_inner().into_rgb8().into(),
        };
        Self { pixels: pixels.into(), ..grey }
    }

    /// Applies any profile to convert the pixels to sRGB, which viewers assume for a file that has
    /// none.
    pub(super) fn without_profile(mut self) -> Self {
        let Some(profile) = self.icc_profile.take() else { return self };
        // A profile that cannot be read would be ignored by a viewer too.
        if let Some(pixels) = to_srgb(&self.pixels, &profile) {
            (self.pixels, self.metadata.gamma, self.metadata.chromaticities) =
                (pixels.into(), None, None);
        }
        self
    }

    /// Only PNG can state a gamma, chromaticities or code points. For another format, this applies
    /// them to the samples, or else turns them into a profile.
    pub(super) fn without_png_colours(mut self) -> Self {
        let Metadata { cicp, gamma, chromaticities, .. } = &mut self.metadata;
        let (cicp, gamma, chromaticities) = (cicp.take(), gamma.take(), chromaticities.take());
        if let Some((cicp, is_full)) = cicp {
            if !is_full {
                self.map_colours(|level| (level - 16.0 / 255.0) * 255.0 / 219.0);
            }
            self = self.in_colour();
            self.icc_profile = cicp.icc_profile();
            let channels = self.channels();
            ToneMap::new(cicp, 8).inspect(|map| map.apply_in_place(self.samples_mut(), channels));
        } else if self.icc_profile.is_none() {
            if let Some(gamma) =
                gamma.filter(|&gamma| gamma > 0.0 && !USUAL_GAMMAS.contains(&gamma))
            {
                self.map_colours(|level| libm::powf(level, 1.0 / (2.2 * gamma)));
            }
            self.icc_profile = chromaticities
                .filter(|_| self.channels() > 2)
                .and_then(profile_from_chromaticities);
        }
        self
    }

    /// Applies `curve`, which takes and gives levels from 0 to 1, to every sample except alpha.
    fn map_colours(&mut self, curve: impl Fn(f32) -> f32) {
        let level = |level| (255.0 * curve(level as f32 / 255.0)).round() as u8;
        let (levels, channels): ([u8; 256], _) = (std::array::from_fn(level), self.channels());
        let colours = channels - usize::from(self.pixels.has_alpha());
        for pixel in self.samples_mut().chunks_mut(channels) {
            pixel[..colours].iter_mut().for_each(|level| *level = levels[usize::from(*level)]);
        }
    }

    /// Clears the colours of fully transparent pixels, which may still hold a background that was
    /// removed.
    pub(crate) fn clear_hidden_colours(&mut self) {
        if self.pixels.color().has_alpha() {
            let channels = self.channels();
            let pixels = self.samples_mut().chunks_mut(channels);
            pixels.filter(|pixel| pixel[channels - 1] == 0).for_each(|pixel| pixel.fill(0));
        }
    }

    /// Flattens the picture on white. Merely dropping the alpha would bring a removed background
    /// back.
    pub(super) fn without_alpha(self) -> Self {
        self.flattened_on(u8::MAX)
    }

    /// Blends the picture with a background of this `grey`, and drops the alpha.
    pub(crate) fn flattened_on(mut self, grey: u8) -> Self {
        if !self.pixels.has_alpha() {
            return self;
        }
        let channels = self.channels();
        for pixel in self.samples_mut().chunks_mut(channels) {
            let alpha = u16::from(pixel[channels - 1]);
            let through = u16::from(grey) * (255 - alpha) + 127;
            pixel
                .iter_mut()
                .for_each(|level| *level = ((u16::from(*level) * alpha + through) / 255) as u8);
        }
        let pixels: DynamicImage = match channels {
            2 => self.pixels.into_inner().into_luma8().into(),
            _ => self.pixels.into_inner().into_rgb8().into(),
        };
        Self { pixels: pixels.into(), ..self }
    }
}

/// A profile with these chromaticities of white, red, green and blue, or `None` if they are sRGB's.
fn profile_from_chromaticities(points: [(f32, f32); 4]) -> Option<Vec<u8>> {
    const SRGB: [(f32, f32); 4] = [(0.3127, 0.329), (0.64, 0.33), (0.3, 0.6), (0.15, 0.06)];
    let is_near = |(a, b): (&(f32, f32), (f32, f32))| {
        [a.0 - b.0, a.1 - b.1].iter().all(|gap| gap.abs() < 0.01)
    };
    if points.iter().zip(SRGB).all(is_near) {
        return None;
    }
    let [white, red, green, blue] = points.map(|(x, y)| Chromaticity::new(x, y));
    let mut profile = ColorProfile::new_srgb();
    profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    encode_profile(profile)
}

fn to_srgb(pixels: &DynamicImage, profile: &[u8]) -> Option<DynamicImage> {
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

/// Takes the first of the `pictures`, or fails if there is none.
pub fn first(pictures: Pictures) -> Result<Picture> {
    pictures.next().unwrap_or_else(|| Err(Error::Output("there are no frames".into())))
}
