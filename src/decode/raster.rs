//! The formats that the `image` crate decodes, brought to 8 bits a sample.

use std::io::{BufRead, Seek};

use image::metadata::Orientation;
use image::{ImageDecoder, ImageFormat, ImageReader, Limits};

use super::photo::pixels;
use super::rare_tiff::RareTiff;
use super::{Decoder, FileFormat, Photo, undecodable};
use crate::types::{Result, Size};

/// The widest pixel: RGBA in 32-bit floats.
const MAX_BYTES_PER_PIXEL: u64 = 16;

/// Lets files and bytes share one compiled copy of the decoders.
pub trait BufReadSeek: BufRead + Seek {}

impl<T: BufRead + Seek> BufReadSeek for T {}

pub fn decode(
    input: &mut dyn BufReadSeek,
    format: ImageFormat,
    name: FileFormat,
    decoder: &mut Decoder,
) -> Result<Photo> {
    if format == ImageFormat::Tiff {
        if let Some(file) = RareTiff::open(input) {
            return read(file, name, decoder);
        }
        input.rewind()?;
    }
    let mut reader = ImageReader::with_format(input, format);
    reader.limits(limits(decoder.options.max_pixels));
    read(reader.into_decoder().map_err(|cause| undecodable(name, cause))?, name, decoder)
}

fn read(mut file: impl ImageDecoder, name: FileFormat, decoder: &mut Decoder) -> Result<Photo> {
    let ((width, height), colour) = (file.dimensions(), file.color_type());
    let size = Size::new(width, height);
    // Twice the pixels: the codec works in a copy of its own, as does applying the orientation.
    decoder.reserve(size, 2 * u64::from(colour.bytes_per_pixel()))?;

    // Broken metadata is no reason to refuse good pixels.
    let orientation = orientation(&mut file).unwrap_or(Orientation::NoTransforms);
    let icc_profile = file.icc_profile().unwrap_or_default().filter(|_| decoder.options.picture);
    let mut samples = decoder.buffer(file.total_bytes() as usize, 0)?;
    file.read_image(&mut samples).map_err(|cause| undecodable(name, cause))?;

    let mut channels = usize::from(colour.channel_count());
    match usize::from(colour.bytes_per_pixel()) / channels {
        2 => narrow(&mut samples, |sample| [(u16::from_ne_bytes(sample) >> 8) as u8]),
        4 => narrow(&mut samples, |sample| [(f32::from_ne_bytes(sample) * 255.0).round() as u8]),
        _ => {}
    }
    let mut picture = None;
    if colour.has_alpha() {
        picture = decoder.options.picture.then(|| pixels(size, channels, samples.clone()));
        match channels {
            2 => narrow(&mut samples, |[grey, _]| [grey]),
            _ => narrow(&mut samples, |[red, green, blue, _]| [red, green, blue]),
        }
        channels -= 1;
    }
    let searched = pixels(size, channels, samples);
    Ok(Photo { searched, picture, icc_profile, warning: None }.oriented(orientation))
}

fn orientation(file: &mut impl ImageDecoder) -> Option<Orientation> {
    // Many WebP writers keep the prefix that EXIF has in a JPEG, and the decoder stumbles on it.
    match file.exif_metadata().ok().flatten() {
        Some(exif) => Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif)),
        None => file.orientation().ok(),
    }
}

/// The decoders' own cap on memory, raised to what the largest image allowed could need.
fn limits(max_pixels: u64) -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = limits.max_alloc.max(Some(max_pixels.saturating_mul(MAX_BYTES_PER_PIXEL)));
    limits
}

/// Replaces each `WIDE` bytes with `NARROW` ones, in place.
fn narrow<const WIDE: usize, const NARROW: usize>(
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
