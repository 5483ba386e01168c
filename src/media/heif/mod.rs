//! HEIC and AVIF. Their own rotation counts, and any in their EXIF only repeats it.

mod colour;
mod file;
mod library;

use super::{FileFormat, Input, Photo, Warning, Workspace};
use crate::types::Result;
use file::{HeifFile, Pixels};

/// The codec's planes, the same at full chroma, those interleaved and turned, and our copy.
/// Deep samples double it.
const BYTES_PER_PIXEL: u64 = 16;
/// The type of a file, and the first dozen that it is compatible with.
const BRAND_BYTES: usize = 64;

/// The first `limit` images, as [`decode_page`] takes them.
pub fn pages(input: &mut dyn Input, format: FileFormat, limit: usize) -> Result<Vec<u64>> {
    Ok(HeifFile::open(input, format)?.images(limit)?.into_iter().map(u64::from).collect())
}

pub fn decode(
    input: &mut dyn Input,
    format: FileFormat,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let mut brands = input.fill_buf()?.chunks(4).take(BRAND_BYTES / 4);
    let has_sequence = brands.any(|brand| brand == b"avis" || brand == b"msf1");
    let file = HeifFile::open(input, format)?;
    let images = file.images(2)?;
    let photo = read(&file, images[0], workspace)?
        .warned((images.len() > 1).then_some(Warning::MoreFrames));
    Ok(photo.warned(has_sequence.then_some(Warning::UnreadSequence)))
}

pub fn decode_page(
    input: &mut dyn Input,
    format: FileFormat,
    page: u64,
    workspace: &mut Workspace,
) -> Result<Photo> {
    read(&HeifFile::open(input, format)?, page as u32, workspace)
}

fn read(file: &HeifFile, id: u32, workspace: &mut Workspace) -> Result<Photo> {
    let image = file.image(id)?;
    workspace.reserve(image.size(), BYTES_PER_PIXEL << u32::from(image.is_deep()))?;
    let (pixels, nclx) = (image.decode()?, image.nclx());
    workspace.options.admit(pixels.size)?;
    let samples = narrow(&pixels, &colour::narrowing_table(pixels.bits, nclx));
    let mut photo = Photo::of_samples(pixels.size, pixels.channels, samples, workspace.options);
    if workspace.options.picture {
        // A profile of the file's would describe the samples before their range was mapped.
        let stored = image.icc_profile().filter(|_| !nclx.is_some_and(colour::is_hdr));
        photo.icc_profile = stored.or_else(|| colour::icc_profile(nclx?));
    }
    if image.is_premultiplied() {
        photo.divide_picture_by_alpha();
    }
    Ok(photo.warned(pixels.is_damaged.then_some(Warning::Damaged(file.format))))
}

/// `table` is for the colours. Alpha keeps its high bits.
fn narrow(pixels: &Pixels, table: &[u8]) -> Vec<u8> {
    let mut samples = Vec::with_capacity(pixels.size.area() * pixels.channels);
    for row in pixels.rows() {
        let start = samples.len();
        if pixels.bits == 8 {
            samples.extend(row.iter().map(|&level| table[usize::from(level)]));
        } else {
            let levels = row.as_chunks().0.iter().map(|&it| usize::from(u16::from_le_bytes(it)));
            samples.extend(levels.map(|level| table[level.min(table.len() - 1)]));
        }
        if pixels.channels == 4 {
            for (to, from) in samples[start..].chunks_mut(4).zip(row.chunks(pixels.pixel_bytes())) {
                to[3] = match *from {
                    [.., _, _, _, _, low, high] => {
                        (u16::from_le_bytes([low, high]) >> (pixels.bits - 8)) as u8
                    }
                    _ => from[3],
                };
            }
        }
    }
    samples
}
