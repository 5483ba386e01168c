//! Writing JPEG, by a port of libjpeg-turbo, since encoding is most of the cost of a copy.

use std::io;

use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use crate::media::Picture;
use crate::types::Result;

/// A second generation at this quality looks like the first.
const FINE_QUALITY: u8 = 92;
/// Below this quality, chroma is halved both ways, as in most encoders.
const FULL_CHROMA_QUALITY: u8 = 90;
/// libjpeg, and so nearly every program, reads no more.
const MAX_SIDE: u16 = 65_500;
/// A copy of over this many times its input's bytes is encoded again, more tightly.
const MAX_GROWTH: f64 = 1.15;
const UNIT_INCH: u8 = 1;

/// `picture` must have no alpha.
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
        // With the same steps, most blocks that were not painted over come out as they went in.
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
            let level = picture.quality.unwrap_or(FINE_QUALITY);
            let is_fine = level >= FULL_CHROMA_QUALITY && !picture.follows_input;
            let subsampling = if is_fine { Subsampling::S444 } else { Subsampling::S420 };
            encoder.quality(level).force_baseline(true).subsampling(subsampling)
        }
    };
    if let Some(profile) = &picture.icc_profile {
        encoder = encoder.icc_profile(profile);
    }
    let (exif, xmp) = (picture.metadata.tags.exif()?, picture.metadata.tags.xmp()?);
    if let Some(exif) = &exif {
        encoder = encoder.exif_data(exif);
    }
    if let Some(xmp) = &xmp {
        encoder = encoder.xmp_data(xmp.as_bytes());
    }
    if let Some(resolution) = picture.metadata.resolution {
        let [across, down] = resolution.map(|it| (it.round() as u16).max(1));
        encoder = encoder.density(UNIT_INCH, across, down);
    }
    let file = encoder.encode().map_err(io::Error::other)?;
    // Huffman codes of the file's own take twice as long again, and seldom save much.
    match input.is_some_and(|input| file.len() as f64 > MAX_GROWTH * input.bytes as f64) {
        true => Ok(encoder.optimize_huffman(true).encode().map_err(io::Error::other)?),
        false => Ok(file),
    }
}
