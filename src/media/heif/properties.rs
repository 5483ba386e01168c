//! The properties that a HEIC or AVIF file gives its images. libheif applies an image's crop,
//! rotation and mirroring by itself, but not to an alpha that lacks its own, nor to an animation.

use image::DynamicImage;
use image::metadata::Orientation;

use crate::media::{Input, big_endian, boxes};
use crate::types::Result;

/// The content of the file's `meta` box, after its version.
pub struct Properties(Vec<u8>);

#[derive(Clone, Copy, Debug)]
pub enum Transform<'a> {
    /// A crop, with the content of its `clap` box.
    Crop(&'a [u8]),
    Orient(Orientation),
}

impl Properties {
    pub fn read(input: &mut dyn Input) -> Result<Self> {
        Ok(Self(boxes::read(input, b"meta")?.get(4..).unwrap_or_default().to_owned()))
    }

    pub fn has_primary_image(&self) -> bool {
        boxes::find(&self.0, &[b"pitm"]).is_some()
    }

    /// Whether the auxiliary image with this `id` holds alpha. AVIF and HEIC each have their own
    /// name for that.
    pub fn is_alpha(&self, id: u32) -> bool {
        let mut names = self
            .of(id)
            .filter(|(kind, _)| kind == b"auxC")
            .filter_map(|(_, content)| content.get(4..));
        names.any(|name| {
            let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
            name.ends_with(b":auxiliary:alpha") || name.ends_with(b":2015:auxid:1")
        })
    }

    /// The transforms of the image with this `id`, in order.
    pub fn transforms(&self, id: u32) -> Vec<Transform<'_>> {
        use Orientation::{
            FlipHorizontal, FlipVertical, NoTransforms, Rotate90, Rotate180, Rotate270,
        };
        let transforms = self.of(id).filter_map(|(kind, content)| {
            let code = usize::from(*content.first()?);
            Some(match &kind {
                b"clap" => Transform::Crop(content),
                b"irot" => {
                    Transform::Orient([NoTransforms, Rotate270, Rotate180, Rotate90][code % 4])
                }
                b"imir" => Transform::Orient([FlipVertical, FlipHorizontal][code % 2]),
                _ => return None,
            })
        });
        transforms.collect()
    }

    /// The kind and the content of each property of one image.
    fn of(&self, id: u32) -> impl Iterator<Item = ([u8; 4], &[u8])> {
        let child = |kind| boxes::find(&self.0, &[b"iprp", kind]);
        let all: Vec<_> = boxes::children(child(b"ipco").unwrap_or_default()).collect();
        let numbers = child(b"ipma").and_then(|table| property_numbers(table, id));
        numbers
            .into_iter()
            .flatten()
            .filter_map(move |number| all.get(number.checked_sub(1)?).copied())
    }
}

/// The numbers, from 1, of the properties of the image with this `id`. `table` is the content of
/// the `ipma` box, which has a row for each image.
fn property_numbers(mut table: &[u8], id: u32) -> Option<Vec<usize>> {
    let mut take = |bytes| Some(big_endian(table.split_off(..bytes)?) as usize);
    let (version, flags, _rows) = (take(1)?, take(3)?, take(4)?);
    // The highest bit of each number says whether the property is essential.
    let (id_bytes, (number_bytes, mask)) =
        (if version == 0 { 2 } else { 4 }, [(1, 0x7F), (2, 0x7FFF)][flags % 2]);
    loop {
        let (row_id, count) = (take(id_bytes)?, take(1)?);
        let numbers =
            (0..count).map(|_| Some(take(number_bytes)? & mask)).collect::<Option<_>>()?;
        if row_id == id as usize {
            return Some(numbers);
        }
    }
}

impl Transform<'_> {
    pub fn apply(self, pixels: &mut DynamicImage) {
        let (width, height) = (pixels.width(), pixels.height());
        match self {
            Self::Orient(orientation) => pixels.apply_orientation(orientation),
            Self::Crop(aperture) => {
                let [top, right, bottom, left] =
                    boxes::clean_aperture(aperture, [width, height]).unwrap_or_default();
                *pixels = pixels.crop_imm(left, top, width - left - right, height - top - bottom);
            }
        }
    }
}
