//! Which way up a photo is. EXIF says so first, and XMP where EXIF is silent, as in Pillow.
//! EXIF is also asked for the resolution.

use exif::{Exif, In, Tag, Value};
use image::metadata::Orientation;
use memchr::memmem;

use super::metadata;

/// What comes before EXIF in a JPEG file. Many writers of other formats copy it along.
const EXIF_PREFIX: &[u8] = b"Exif\0";
/// Room for 256 entries, where cameras write about a dozen.
const MAX_DIRECTORY_BYTES: usize = 2 + 256 * 12;

/// The first orientation that the `exif` blocks state, or else the one in `xmp`.
pub fn find<'a>(exif: impl IntoIterator<Item = &'a [u8]>, xmp: Option<&[u8]>) -> Orientation {
    let stated = exif.into_iter().find_map(in_exif).or_else(|| in_xmp(xmp?));
    stated.unwrap_or(Orientation::NoTransforms)
}

/// Pixels to the inch.
pub fn resolution(block: &[u8]) -> Option<[f64; 2]> {
    let exif = parse(block)?;
    let [across, down] = [Tag::XResolution, Tag::YResolution].map(|tag| {
        match &exif.get_field(tag, In::PRIMARY)?.value {
            Value::Rational(fractions) => {
                Some(fractions.first()?.to_f64()).filter(|it| it.is_finite())
            }
            _ => None,
        }
    });
    metadata::resolution([across?, down?], number(&exif, Tag::ResolutionUnit).unwrap_or(2).into())
}

fn in_exif(block: &[u8]) -> Option<Orientation> {
    Orientation::from_exif(number(&parse(block)?, Tag::Orientation)?.try_into().ok()?)
}

fn number(exif: &Exif, tag: Tag) -> Option<u32> {
    exif.get_field(tag, In::PRIMARY)?.value.get_uint(0)
}

fn parse(mut block: &[u8]) -> Option<Exif> {
    while let Some([_padding, rest @ ..]) = block.strip_prefix(EXIF_PREFIX) {
        block = rest;
    }
    let read = exif::Reader::new().continue_on_error(true).read_raw(first_directory(block)?);
    read.or_else(|error| error.distill_partial_result(drop)).ok()
}

/// The block with zeros for all but its first directory and the values just after it. The library
/// would follow a damaged block's pointers to other directories until the stack overflows.
fn first_directory(block: &[u8]) -> Option<Vec<u8>> {
    let (header, offset) = (block.get(..8)?, *block.get(4..)?.first_chunk()?);
    let start =
        if header[0] == b'M' { u32::from_be_bytes(offset) } else { u32::from_le_bytes(offset) }
            as usize;
    let directory = block.get(start..).filter(|_| start >= header.len())?;
    let directory = &directory[..directory.len().min(MAX_DIRECTORY_BYTES)];
    Some([header, &vec![0; start - header.len()], directory].concat())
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
