//! What a file says about its picture apart from the pixels: colours, resolution and orientation.

use exif::{Exif, In, Tag, Value};
use image::metadata::Orientation;
use memchr::memmem;
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

use super::tags::exif_body;
use super::{Cicp, Tags};
use crate::types::Size;

/// Enough for an EXIF directory of 256 entries. Cameras write about a dozen.
const MAX_DIRECTORY_BYTES: usize = 2 + 256 * 12;

/// What a copy of a picture needs in order to match its look and its file size, and the tags that
/// the copy may keep.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// The pixels per inch, across and down.
    pub resolution: Option<[f64; 2]>,
    /// A PNG's gamma, such as 0.45, unless the file declares itself sRGB.
    pub gamma: Option<f32>,
    /// The x and y of a PNG's white, red, green and blue, unless the file declares itself sRGB.
    pub chromaticities: Option<[(f32, f32); 4]>,
    /// A PNG's code points, which override its profile, and whether its samples use the full range.
    pub cicp: Option<(Cicp, bool)>,
    /// The width of a video's pixels divided by their height, unless they are square.
    pub pixel_aspect: Option<f64>,
    /// How a JPEG was compressed.
    pub jpeg: Option<Box<JpegCoding>>,
    /// Whether the file is a lossy WebP.
    pub is_lossy_webp: bool,
    /// The seconds for which a frame of an animation shows.
    pub duration: Option<f64>,
    /// The number of times that the animation plays, or 0 if it loops for ever.
    pub plays: u32,
    /// The only part of the metadata that can identify a place or a person.
    pub tags: Tags,
}

/// The settings that decide a JPEG's quality and file size.
#[derive(Clone, Debug, PartialEq)]
pub struct JpegCoding {
    /// The quantisation tables of luma and of chroma, row by row.
    pub steps: [[u16; 64]; 2],
    /// The pixels that a chroma sample spans, across and down.
    pub chroma_span: [u8; 2],
    /// The length of the whole file in bytes.
    pub bytes: usize,
}

impl Metadata {
    /// Adjusts the metadata for a picture whose rows and columns have been exchanged.
    pub(super) fn transpose(&mut self) {
        self.resolution.iter_mut().for_each(|resolution| resolution.reverse());
        if let Some(JpegCoding { steps, chroma_span, .. }) = self.jpeg.as_deref_mut() {
            *steps = steps.map(|table| std::array::from_fn(|at| table[at % 8 * 8 + at / 8]));
            chroma_span.reverse();
        }
    }
}

/// An orientation as the steps from an upright pixel to its place in the file: first swap x and y
/// if `swaps` is set, and then count from the far side along each axis that `flips`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Turn {
    pub swaps: bool,
    pub flips: [bool; 2],
}

impl From<Orientation> for Turn {
    fn from(orientation: Orientation) -> Self {
        let tag = orientation.to_exif();
        Self { swaps: tag > 4, flips: [matches!(tag, 2 | 3 | 7 | 8), matches!(tag, 3 | 4 | 6 | 7)] }
    }
}

impl Turn {
    /// Converts a stored size to the upright one, or the other way round.
    pub fn size(self, size: Size) -> Size {
        if self.swaps { Size::new(size.height, size.width) } else { size }
    }
}

/// Converts pixels per unit to pixels per inch. As in TIFF and EXIF, `unit` is 2 for inches and 3
/// for centimetres.
pub fn resolution(per_unit: [f64; 2], unit: u64) -> Option<[f64; 2]> {
    let units_per_inch = [(2, 1.0), (3, 2.54)].into_iter().find(|entry| entry.0 == unit)?.1;
    Some(per_unit.map(|count| count * units_per_inch))
        .filter(|pair| pair.iter().all(|&dpi| dpi >= 1.0))
}

/// Converts CMYK samples to sRGB by an ICC `profile`. Returns `None` unless that is a valid CMYK
/// profile.
pub fn cmyk_to_srgb(inks: &[u8], profile: &[u8]) -> Option<Vec<u8>> {
    let printer = ColorProfile::new_from_slice(profile)
        .ok()
        .filter(|profile| profile.color_space == DataColorSpace::Cmyk)?;
    let (screen, options) = (ColorProfile::new_srgb(), TransformOptions::default());
    let transform =
        printer.create_transform_8bit(Layout::Rgba, &screen, Layout::Rgb, options).ok()?;
    let mut rgb = vec![0; inks.len() / 4 * 3];
    transform.transform(inks, &mut rgb).ok().and(Some(rgb))
}

/// The first orientation that the `exif` blocks state, or else the one in `xmp`, as in Pillow.
pub fn orientation<'a>(
    exif: impl IntoIterator<Item = &'a [u8]>,
    xmp: Option<&[u8]>,
) -> Orientation {
    let stated = exif.into_iter().find_map(exif_orientation).or_else(|| xmp_orientation(xmp?));
    stated.unwrap_or(Orientation::NoTransforms)
}

/// The pixels per inch that an EXIF `block` states.
pub fn exif_resolution(block: &[u8]) -> Option<[f64; 2]> {
    let exif = parse(block)?;
    let [across, down] = [Tag::XResolution, Tag::YResolution].map(|tag| {
        match &exif.get_field(tag, In::PRIMARY)?.value {
            Value::Rational(fractions) => {
                Some(fractions.first()?.to_f64()).filter(|value| value.is_finite())
            }
            _ => None,
        }
    });
    resolution([across?, down?], number(&exif, Tag::ResolutionUnit).unwrap_or(2).into())
}

fn exif_orientation(block: &[u8]) -> Option<Orientation> {
    Orientation::from_exif(number(&parse(block)?, Tag::Orientation)?.try_into().ok()?)
}

fn number(exif: &Exif, tag: Tag) -> Option<u32> {
    exif.get_field(tag, In::PRIMARY)?.value.get_uint(0)
}

fn parse(block: &[u8]) -> Option<Exif> {
    let directory = first_directory(exif_body(block))?;
    let read = exif::Reader::new().continue_on_error(true).read_raw(directory);
    read.or_else(|error| error.distill_partial_result(drop)).ok()
}

/// Copies an EXIF `block`, but keeps only its header, its first directory and the values just after
/// that. Given all of a damaged block, the `exif` crate would follow each pointer to thousands of
/// entries, until memory ran out.
fn first_directory(block: &[u8]) -> Option<Vec<u8>> {
    let (header, offset) = (block.get(..8)?, *block.get(4..)?.first_chunk()?);
    let start =
        if header[0] == b'M' { u32::from_be_bytes(offset) } else { u32::from_le_bytes(offset) }
            as usize;
    let directory = block.get(start..).filter(|_| start >= header.len())?;
    let directory = &directory[..directory.len().min(MAX_DIRECTORY_BYTES)];
    Some([header, &vec![0; start - header.len()], directory].concat())
}

/// Finds `tiff:Orientation`, which may be either an attribute or an element.
fn xmp_orientation(xmp: &[u8]) -> Option<Orientation> {
    const NAME: &[u8] = b"tiff:Orientation";
    memmem::find_iter(xmp, NAME).find_map(|at| match xmp[at + NAME.len()..] {
        [b'=', b'"' | b'\'', digit, ..] | [b'>', digit, ..] => {
            Orientation::from_exif(digit.wrapping_sub(b'0'))
        }
        _ => None,
    })
}
