//! Which way up a photo is. EXIF says so first, and XMP where EXIF is silent, as in Pillow.

use exif::{In, Tag};
use image::metadata::Orientation;
use memchr::memmem;

/// What comes before EXIF in a JPEG file. Many writers of other formats copy it along.
const EXIF_PREFIX: &[u8] = b"Exif\0";
/// Room for 256 entries, where cameras write about a dozen.
const MAX_DIRECTORY_BYTES: usize = 2 + 256 * 12;

/// The first orientation that the `exif` blocks state, or else the one in `xmp`.
pub fn find<'a>(exif: impl IntoIterator<Item = &'a [u8]>, xmp: Option<&[u8]>) -> Orientation {
    let stated = exif.into_iter().find_map(in_exif).or_else(|| in_xmp(xmp?));
    stated.unwrap_or(Orientation::NoTransforms)
}

fn in_exif(mut block: &[u8]) -> Option<Orientation> {
    while let Some([_padding, rest @ ..]) = block.strip_prefix(EXIF_PREFIX) {
        block = rest;
    }
    let read = exif::Reader::new().continue_on_error(true).read_raw(first_directory(block)?);
    let exif = read.or_else(|error| error.distill_partial_result(drop)).ok()?;
    let value = exif.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)?;
    Orientation::from_exif(value.try_into().ok()?)
}

/// A block with only the directory that has the orientation. The library would follow a damaged
/// block's pointers to others until the stack overflows.
fn first_directory(block: &[u8]) -> Option<Vec<u8>> {
    let (header, offset) = (block.get(..4)?, *block.get(4..)?.first_chunk()?);
    let (offset, new_offset) = match header[0] {
        b'M' => (u32::from_be_bytes(offset), 8u32.to_be_bytes()),
        _ => (u32::from_le_bytes(offset), 8u32.to_le_bytes()),
    };
    let directory = block.get(offset as usize..)?;
    Some([header, &new_offset, &directory[..directory.len().min(MAX_DIRECTORY_BYTES)]].concat())
}

/// It is either an attribute or an element.
fn in_xmp(xmp: &[u8]) -> Option<Orientation> {
    const NAME: &[u8] = b"tiff:Orientation";
    memmem::find_iter(xmp, NAME).find_map(|at| match xmp[at + NAME.len()..] {
        [b'=', b'"' | b'\'', digit, ..] | [b'>', digit, ..] => {
            Orientation::from_exif(digit.wrapping_sub(b'0'))
        }
        _ => None,
    })
}
