//! What a file says of its picture, beside the pixels.

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

/// What a copy of a picture should keep in order to look the same and be as large. It holds
/// nothing that could tell of a place or a person.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// Pixels to the inch, across and down.
    pub resolution: Option<[f64; 2]>,
    /// A PNG's gamma, such as 0.45, if it has no other account of its colours.
    pub gamma: Option<f32>,
    /// Likewise the x and y of its white, red, green and blue.
    pub chromaticities: Option<[(f32, f32); 4]>,
    /// How a JPEG was compressed.
    pub jpeg: Option<Box<JpegCoding>>,
    /// Whether it is a lossy WebP.
    pub is_lossy_webp: bool,
    /// The seconds for which a frame of an animation shows.
    pub duration: Option<f64>,
    /// How often its animation plays, or 0 for ever.
    pub plays: u32,
}

/// What decides a JPEG's quality and size.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct JpegCoding {
    /// The quantisation tables of luma and of chroma, row by row.
    pub steps: [[u16; 64]; 2],
    /// The pixels that a chroma sample spans, across and down.
    pub chroma_span: [u8; 2],
    /// The length of the whole file.
    pub bytes: usize,
}

impl Metadata {
    /// For the picture with its rows and columns exchanged.
    pub(super) fn transpose(&mut self) {
        self.resolution.iter_mut().for_each(|resolution| resolution.reverse());
        if let Some(JpegCoding { steps, chroma_span, .. }) = self.jpeg.as_deref_mut() {
            *steps = steps.map(|table| std::array::from_fn(|at| table[at % 8 * 8 + at / 8]));
            chroma_span.reverse();
        }
    }
}

/// From pixels to the unit that TIFF and EXIF number: 2 for inches and 3 for centimetres.
pub fn resolution(per_unit: [f64; 2], unit: u64) -> Option<[f64; 2]> {
    let units_per_inch = [(2, 1.0), (3, 2.54)].into_iter().find(|it| it.0 == unit)?.1;
    Some(per_unit.map(|it| it * units_per_inch)).filter(|it| it.iter().all(|&it| it >= 1.0))
}

/// The sRGB that a printer with this `profile` makes of CMYK. `None` if it is no such profile.
pub fn inks_to_srgb(inks: &[u8], profile: &[u8]) -> Option<Vec<u8>> {
    let printer = ColorProfile::new_from_slice(profile)
        .ok()
        .filter(|it| it.color_space == DataColorSpace::Cmyk)?;
    let (screen, options) = (ColorProfile::new_srgb(), TransformOptions::default());
    let transform =
        printer.create_transform_8bit(Layout::Rgba, &screen, Layout::Rgb, options).ok()?;
    let mut rgb = vec![0; inks.len() / 4 * 3];
    transform.transform(inks, &mut rgb).ok().and(Some(rgb))
}
