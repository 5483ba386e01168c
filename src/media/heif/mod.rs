//! HEIC and AVIF. Their own rotation counts, and any in their EXIF only repeats it.

mod file;
mod library;
mod reader;

use std::ops::Range;

use super::{Cicp, DecodeOptions, FileFormat, Input, Photo, Tags, ToneMap, Warning, Workspace};
use crate::types::Result;
use file::{HeifFile, HeifImage, Pixels};

/// The codec's planes, the same at full chroma, those interleaved and turned, and our copy.
/// Deep samples double it.
const BYTES_PER_PIXEL: u64 = 16;
/// The type of a file, and the first dozen that it is compatible with.
const BRAND_BYTES: usize = 64;

/// The first `limit` images, as [`decode_page`] takes them.
pub fn pages(
    input: &mut dyn Input,
    format: FileFormat,
    options: DecodeOptions,
    limit: usize,
) -> Result<Vec<u64>> {
    let file = HeifFile::open(input, format, options.max_pixels)?;
    Ok(file.images(limit)?.into_iter().map(u64::from).collect())
}

pub fn decode(
    input: &mut dyn Input,
    format: FileFormat,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let mut brands = input.fill_buf()?.chunks(4).take(BRAND_BYTES / 4).skip(2);
    let of_sequence = match brands.position(FileFormat::is_sequence_brand) {
        Some(0) => Some(Warning::MoreFrames),
        minor => minor.and(Some(Warning::UnreadSequence)),
    };
    let file = HeifFile::open(input, format, workspace.options.max_pixels)?;
    let images = file.images(2)?;
    let photo = read(&file, images[0], workspace)?;
    Ok(photo.warned(of_sequence.or((images.len() > 1).then_some(Warning::MoreFrames))))
}

pub fn decode_page(
    input: &mut dyn Input,
    format: FileFormat,
    page: u64,
    workspace: &mut Workspace,
) -> Result<Photo> {
    read(&HeifFile::open(input, format, workspace.options.max_pixels)?, page as u32, workspace)
}

fn read(file: &HeifFile, id: u32, workspace: &mut Workspace) -> Result<Photo> {
    let (image, options) = (file.image(id)?, workspace.options);
    workspace.reserve(image.size(), BYTES_PER_PIXEL << u32::from(image.is_deep()))?;
    let pixels = image.decode()?;
    options.admit(pixels.size)?;
    let cicp = image
        .nclx()
        .map(|nclx| Cicp { primaries: nclx.primaries as u8, transfer: nclx.transfer as u8 });
    let map = cicp.and_then(|cicp| ToneMap::new(cicp, pixels.bits));
    let mut samples = narrow(&pixels, map.as_ref());

    // libheif leaves grey and alpha in the limited range. Only a second decoding tells whether they
    // are, so that is kept for pictures which look as if they were.
    let channels = pixels.channels;
    if samples.chunks(channels).all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2])
        && let Some(grey) = image.decode_limited_luma().filter(|luma| luma.is_monochrome)
    {
        stretch_into(&mut samples, &pixels, 0..3, &grey, map.as_ref());
    }
    if channels == 4
        && samples.chunks(channels).all(|pixel| (1..u8::MAX).contains(&pixel[3]))
        && let Some(alpha) = image.alpha().filter(|alpha| alpha.size() == image.size())
        && let Some(alpha) = alpha.decode_limited_luma()
    {
        stretch_into(&mut samples, &pixels, 3..4, &alpha, None);
    }

    let mut photo = Photo::of_samples(pixels.size, channels, samples, options);
    if options.picture {
        // A profile of the file's would describe the samples before their range was mapped.
        let stored = image.icc_profile().filter(|_| map.is_none());
        photo.icc_profile = stored.or_else(|| cicp?.icc_profile());
        photo.metadata.tags = tags(&image);
    }
    if image.is_premultiplied() {
        photo.divide_picture_by_alpha();
    }
    Ok(photo.warned(pixels.is_damaged.then_some(Warning::Damaged(file.format))))
}

/// Samples keep their high 8 bits, but the colours of HDR go through its `map`.
fn narrow(pixels: &Pixels, map: Option<&ToneMap>) -> Vec<u8> {
    let mut samples = Vec::with_capacity(pixels.size.area() * pixels.channels);
    pixels.each_row(|row| {
        let start = samples.len();
        samples.extend(row.iter().map(|level| (level >> (pixels.bits - 8)) as u8));
        let Some(map) = map else { return };
        for (to, from) in
            samples[start..].chunks_mut(pixels.channels).zip(row.chunks(pixels.channels))
        {
            to[..3].copy_from_slice(&map.apply([from[0], from[1], from[2]]));
        }
    });
    samples
}

/// Sets some `channels` of the `samples` of `whole` from a `plane` of limited range.
fn stretch_into(
    samples: &mut [u8],
    whole: &Pixels,
    channels: Range<usize>,
    plane: &Pixels,
    map: Option<&ToneMap>,
) {
    if plane.size != whole.size {
        return;
    }
    let (unit, mut pixels) = ((1 << (plane.bits - 8)) as f32, samples.chunks_mut(whole.channels));
    plane.each_row(|row| {
        for (&level, pixel) in row.iter().zip(pixels.by_ref()) {
            let part = (f32::from(level) / unit - 16.0) / 219.0;
            pixel[channels.clone()].fill(match map {
                Some(map) => map.apply([(part * 255.0 * unit) as u16; 3])[1],
                None => (part * 255.0).round() as u8,
            });
        }
    });
}

fn tags(image: &HeifImage) -> Tags {
    let mut tags = Tags::default();
    for block in image.metadata(c"Exif") {
        // It starts with the number of bytes to pass over.
        let body = block
            .split_first_chunk()
            .and_then(|(&skip, rest)| rest.get(u32::from_be_bytes(skip) as usize..));
        tags.add_exif(body.unwrap_or_default());
    }
    image.metadata(c"mime").for_each(|packet| tags.add_xmp(&packet));
    tags
}
