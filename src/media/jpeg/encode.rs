//! Writing JPEG: from pixels, by a port of libjpeg-turbo, or by changing a part of another file.

use std::io;

use image::metadata::Orientation;
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use super::draft::Draft;
use super::metadata::XMP_PREFIX;
use super::original::Original;
use super::segments::{APP0, APP1, APP2, SOI, headers, write_segment};
use super::splice;
use crate::media::{Metadata, Picture, Turn};
use crate::types::{Error, Result};

/// The quality at which a re-encoded picture looks like the original.
const DEFAULT_QUALITY: u8 = 92;
/// Below this quality, chroma is halved both ways, as in most encoders.
const FULL_CHROMA_QUALITY: u8 = 90;
/// The longest side that libjpeg, and so nearly every program, can read.
const MAX_SIDE: u16 = 65_500;
/// A copy that is over this many times as long as its input is encoded again, with optimised
/// Huffman tables.
const MAX_GROWTH: f64 = 1.15;
const PROFILE_BYTES_PER_SEGMENT: usize = 65_519;

/// Encodes all the pixels of `picture`, which must have no alpha.
pub fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let [width, height] = picture.sides("JPEG", MAX_SIDE)?.map(usize::from);
    let format = if picture.channels() == 1 { PixelFormat::Grayscale } else { PixelFormat::Rgb };
    let mut encoder = Encoder::new(picture.pixels.as_bytes(), width, height, format);
    let input = picture
        .metadata
        .jpeg
        .as_ref()
        .filter(|_| picture.follows_input && picture.quality.is_none());
    encoder = match input {
        // With the input's quantisation tables, most blocks that were not painted on come out
        // unchanged.
        Some(input) => {
            let [luma, chroma] = input.steps.map(|steps| steps.map(|step| step.clamp(1, 255)));
            let subsampling = match input.chroma_span {
                [1, 1] => Subsampling::S444,
                [_, 1] => Subsampling::S422,
                [1, _] => Subsampling::S440,
                _ => Subsampling::S420,
            };
            encoder.quant_table(0, luma).quant_table(1, chroma).subsampling(subsampling)
        }
        None => {
            let level = picture.quality.unwrap_or(DEFAULT_QUALITY);
            let is_fine = level >= FULL_CHROMA_QUALITY && !picture.follows_input;
            let subsampling = if is_fine { Subsampling::S444 } else { Subsampling::S420 };
            encoder.quality(level).force_baseline(true).subsampling(subsampling)
        }
    };
    let file = encoder.encode().map_err(io::Error::other)?;
    // Optimised Huffman tables take twice as long again, and seldom save much.
    let file = match input.is_some_and(|input| file.len() as f64 > MAX_GROWTH * input.bytes as f64)
    {
        true => encoder.optimize_huffman(true).encode().map_err(io::Error::other)?,
        false => file,
    };
    let from_tables = headers(&file)
        .find(|segment| segment.marker == APP0)
        .map_or(&file[2..], |segment| segment.rest);
    Ok([&leading_segments(picture, Orientation::NoTransforms)?, from_tables].concat())
}

/// Copies the `original`, with the metadata of `picture`, and encodes only the blocks that `edit`
/// changes. The copy keeps the original's orientation. Returns `None` if the file cannot be copied
/// in this way.
pub fn encode_in_part(
    picture: &Picture,
    original: &Original,
    edit: impl FnOnce(&mut Draft),
) -> Result<Option<Vec<u8>>> {
    let (mut file, mut draft) =
        (leading_segments(picture, original.orientation)?, Draft::new(original));
    edit(&mut draft);
    file.reserve((MAX_GROWTH * original.file.len() as f64) as usize);
    Ok(splice::write(&draft, &mut file).and(Some(file)))
}

/// The segments that come before a file's tables. None is copied from another file, so no thumbnail
/// can come along.
fn leading_segments(picture: &Picture, orientation: Orientation) -> Result<Vec<u8>> {
    let Metadata { resolution, tags, .. } = &picture.metadata;
    let mut density =
        resolution.unwrap_or_default().map(|dpi| (dpi.round() as u16).max(1).to_be_bytes());
    density.rotate_left(Turn::from(orientation).swaps.into());
    let (mut file, is_per_inch) = (vec![0xFF, SOI], u8::from(resolution.is_some()));
    write_segment(
        &mut file,
        APP0,
        &[b"JFIF\0\x01\x01", &[is_per_inch], density.as_flattened(), &[0, 0]],
    );
    if let Some(exif) = tags.exif(orientation)? {
        write_segment(&mut file, APP1, &[b"Exif\0\0", &exif]);
    }
    if let Some(xmp) = tags.xmp()? {
        write_segment(&mut file, APP1, &[XMP_PREFIX, xmp.as_bytes()]);
    }
    let parts =
        picture.icc_profile.as_deref().unwrap_or_default().chunks(PROFILE_BYTES_PER_SEGMENT);
    let count = u8::try_from(parts.len())
        .map_err(|_| Error::Output("the colour profile is too long for a JPEG".to_owned()))?;
    for (number, part) in (1..=count).zip(parts) {
        write_segment(&mut file, APP2, &[b"ICC_PROFILE\0", &[number, count], part]);
    }
    Ok(file)
}
