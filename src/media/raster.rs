//! The formats that the `image` crate decodes, brought to 8 bits a sample.

use image::{ImageDecoder, ImageFormat, ImageReader, Limits};

use super::animation::Survey;
use super::photo::{MORE_FRAMES, narrow};
use super::{Decoder, FileFormat, Input, Photo, undecodable};
use crate::types::{Result, Size};

/// The widest pixel: RGBA of 16 bits a sample.
const MAX_BYTES_PER_PIXEL: u64 = 8;

pub fn decode(
    input: &mut dyn Input,
    format: ImageFormat,
    name: FileFormat,
    decoder: &mut Decoder,
) -> Result<Photo> {
    let mut reader = ImageReader::with_format(&mut *input, format);
    reader.limits(limits(decoder.options.max_pixels));
    let photo =
        read(reader.into_decoder().map_err(|cause| undecodable(name, cause))?, name, decoder)?;
    let survey = Survey::of(input, name);
    Ok(survey.complete(photo).warned(survey.is_animated.then_some(MORE_FRAMES)))
}

fn read(mut file: impl ImageDecoder, name: FileFormat, decoder: &mut Decoder) -> Result<Photo> {
    let ((width, height), colour) = (file.dimensions(), file.color_type());
    let size = Size::new(width, height);
    // Twice the pixels: the codec works in a copy of its own, as does applying the orientation.
    decoder.reserve(size, 2 * u64::from(colour.bytes_per_pixel()))?;

    // Broken metadata is no reason to refuse good pixels.
    let icc_profile = file.icc_profile().unwrap_or_default().filter(|_| decoder.options.picture);
    let mut samples = decoder.buffer(file.total_bytes() as usize, 0)?;
    file.read_image(&mut samples).map_err(|cause| undecodable(name, cause))?;

    let channels = colour.channel_count();
    if colour.bytes_per_pixel() > channels {
        narrow(&mut samples, |sample| [(u16::from_ne_bytes(sample) >> 8) as u8]);
    }
    Ok(Photo { icc_profile, ..Photo::of_samples(size, channels.into(), samples, decoder.options) })
}

/// The decoders' own cap on memory, raised to what the largest image allowed could need.
fn limits(max_pixels: u64) -> Limits {
    let mut limits = Limits::default();
    let needed = max_pixels.saturating_mul(2 * MAX_BYTES_PER_PIXEL);
    limits.max_alloc = limits.max_alloc.max(Some(needed));
    limits
}
