//! A decoded image.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};

use super::jpeg::Original;
use super::{DecodeOptions, Metadata, Pixels, Turn, Warning};
use crate::types::{Error, Image, PixelFormat, Result, Size};

/// A file's pixels exactly as the `haarscan` command searches them: upright, at 8 bits a sample.
///
/// With [`DecodeOptions::picture`], a baseline JPEG is only checked at first, and is decoded when
/// its pixels are first read. Neither a search on a GPU nor a JPEG copy reads them.
#[derive(Clone)]
pub struct Photo {
    /// The pixels to search, in grey or RGB.
    pub(super) searched: Pixels,
    /// Whether `searched` is just the luma of a file that has colours.
    pub(super) lacks_colour: bool,
    /// The pixels to show, if a picture is wanted and needs colour or alpha that `searched` lacks.
    pub(super) picture: Option<Pixels>,
    /// The JPEG file, if a picture is wanted and can be made by changing a part of that file.
    pub(super) original: Option<Arc<Original>>,
    /// Whether the photo was decoded with [`DecodeOptions::picture`], and so has kept any colour
    /// and alpha.
    pub(super) is_for_picture: bool,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(crate) metadata: Metadata,
    /// The text of all the `warnings`, joined.
    pub(super) warning: Option<String>,
    pub(super) warnings: Vec<Warning>,
}

impl Photo {
    /// The width and the height of the upright photo.
    pub fn size(&self) -> Size {
        self.searched.size()
    }

    /// The pixels to search.
    pub fn image(&self) -> Image<'_> {
        let image = Image::try_from(&*self.searched);
        let mut image = image.expect("decoders give 8 bits, and have checked the size");
        image.lacks_colour = self.lacks_colour;
        image
    }

    /// The pixels to show, as a type from version 0.25 of the `image` crate. Without
    /// [`DecodeOptions::picture`], they are the same as the pixels to search.
    pub fn picture(&self) -> &DynamicImage {
        self.lazy_picture()
    }

    /// Like [`Photo::picture`], but does not force deferred pixels to be decoded.
    pub(crate) fn lazy_picture(&self) -> &Pixels {
        self.picture.as_ref().unwrap_or(&self.searched)
    }

    /// Whether the pixels to search are just the luma of a file that has colours.
    pub(crate) fn lacks_colour(&self) -> bool {
        self.lacks_colour
    }

    /// If the photo is a JPEG that has not been decoded yet, calls `search` to decode and search it
    /// on a GPU. `search` gets the file's bytes, and whether colour is wanted.
    pub(crate) fn search_on_gpu<T>(
        &self,
        search: impl FnOnce(&[u8], bool) -> Option<T>,
    ) -> Option<T> {
        let original = self.original.as_ref().filter(|_| self.searched.ready().is_none())?;
        search(&original.file, self.searched.color().has_color())
            .inspect(|_| original.was_decoded_on_gpu.store(true, Relaxed))
    }

    pub(crate) fn was_decoded_on_gpu(&self) -> bool {
        self.original.as_ref().is_some_and(|original| original.was_decoded_on_gpu.load(Relaxed))
    }

    /// The file's ICC colour profile, if it has one and [`DecodeOptions::picture`] was set.
    pub fn icc_profile(&self) -> Option<&[u8]> {
        self.icc_profile.as_deref()
    }

    /// The [warnings](Photo::warnings) as one text, as they appear in the command's records.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// What went wrong without stopping the decoding: for example, that the file is cut short or
    /// damaged, or has more frames or pages than this one.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Refuses a photo that was not decoded for a picture. Its copy could be grey, or show what the
    /// file's alpha hid.
    pub(crate) fn check_picture(&self) -> Result<()> {
        let fault = "the photo was decoded only to be searched; use `Detector::open`";
        if self.is_for_picture { Ok(()) } else { Err(Error::Image(fault.to_owned())) }
    }

    pub(super) fn new(searched: impl Into<Pixels>, picture: Option<DynamicImage>) -> Self {
        Self {
            searched: searched.into(),
            lacks_colour: false,
            picture: picture.map(Pixels::from),
            original: None,
            is_for_picture: false,
            icc_profile: None,
            metadata: Metadata::default(),
            warning: None,
            warnings: Vec::new(),
        }
    }

    /// Makes a photo from samples in any layout that [`wrap_samples`] takes. Alpha is kept only if
    /// `options` ask for a picture.
    pub(super) fn of_samples(
        size: Size,
        channels: usize,
        mut samples: Vec<u8>,
        options: DecodeOptions,
    ) -> Self {
        let has_alpha = channels.is_multiple_of(2);
        let picture =
            (has_alpha && options.picture).then(|| wrap_samples(size, channels, samples.clone()));
        match channels {
            2 => narrow(&mut samples, |[grey, _]| [grey]),
            4 => narrow(&mut samples, |[red, green, blue, _]| [red, green, blue]),
            _ => {}
        }
        Self::new(wrap_samples(size, channels - usize::from(has_alpha), samples), picture)
    }

    /// Undoes premultiplied alpha, which none of the output formats supports.
    pub(super) fn divide_picture_by_alpha(&mut self) {
        let (samples, channels): (&mut [u8], _) = match self.picture.as_deref_mut() {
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

    /// The photo stretched so that its pixels are square, or `None` if they already are.
    pub(crate) fn with_square_pixels(&self) -> Option<Self> {
        let (aspect, Size { width, height }) = (self.metadata.pixel_aspect?, self.size());
        // Neither side shrinks, so that no detail is lost.
        let [width, height] = [(width, aspect), (height, 1.0 / aspect)]
            .map(|(side, factor)| (f64::from(side) * factor.max(1.0)).round() as u32);
        let stretch =
            |pixels: &Pixels| pixels.resize_exact(width, height, FilterType::CatmullRom).into();
        Some(Self {
            searched: stretch(&self.searched),
            picture: self.picture.as_ref().map(stretch),
            original: None,
            icc_profile: self.icc_profile.clone(),
            metadata: Metadata { pixel_aspect: None, ..self.metadata.clone() },
            warning: self.warning.clone(),
            warnings: self.warnings.clone(),
            ..*self
        })
    }

    /// Adds any `warning` after those that the photo already has.
    pub(super) fn with_warning(mut self, warning: Option<Warning>) -> Self {
        warning.iter().for_each(|warning| warning.append_to(&mut self.warning));
        self.warnings.extend(warning);
        self
    }

    pub(super) fn oriented(mut self, orientation: Orientation) -> Self {
        let turn = Turn::from(orientation);
        let upright = |pixels: Pixels| {
            let size = turn.size(pixels.size());
            pixels.changed(size, move |pixels| pixels.apply_orientation(orientation))
        };
        (self.searched, self.picture) = (upright(self.searched), self.picture.map(upright));
        if turn.swaps {
            self.metadata.transpose();
        }
        self
    }
}

/// Copies the pixels of an image, so that they can be blurred, cropped or annotated.
impl From<Image<'_>> for Photo {
    fn from(image: Image) -> Self {
        let (mut samples, channels) =
            (image.rows().collect::<Vec<_>>().concat(), image.format().bytes_per_pixel());
        if matches!(image.format(), PixelFormat::Bgr | PixelFormat::Bgra) {
            samples.chunks_mut(channels).for_each(|pixel| pixel.swap(0, 2));
        }
        let options = DecodeOptions { picture: true, ..DecodeOptions::default() };
        let photo = Self::of_samples(image.size(), channels, samples, options);
        Self { lacks_colour: image.lacks_colour, is_for_picture: true, ..photo }
    }
}

impl fmt::Debug for Photo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Photo")
            .field("pixels", &self.searched)
            .field("warning", &self.warning)
            .finish_non_exhaustive()
    }
}

/// Wraps `samples` in an image. From one to four `channels` mean grey, grey and alpha, RGB, and
/// RGBA.
pub(super) fn wrap_samples(size: Size, channels: usize, samples: Vec<u8>) -> DynamicImage {
    let Size { width, height } = size;
    let wrapped = match channels {
        1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
    };
    wrapped.expect("decoders size their buffers for the image")
}

/// Replaces each group of `WIDE` bytes with `NARROW` bytes, in place.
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
