//! A line of text beside a box.

use crate::Rect;
use image::imageops::{self, FilterType};
use image::{DynamicImage, GrayImage, Luma, Rgba, RgbaImage};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

const WEIGHT: FontWeight = FontWeight::Bold;
const HEIGHT: RasterHeight = RasterHeight::Size32;
/// A line is this part of the image's longer side, to look alike at any resolution.
const SIDE_PER_LINE: u32 = 50;
/// In pixels. Below this, letters cannot be read.
const LEAST_LINE: u32 = 14;

/// In black on `colour`: above `place`, or as near to that as the canvas allows.
pub fn draw(canvas: &mut DynamicImage, text: &str, place: Rect, colour: Rgba<u8>) {
    let ink = ink(text);
    let height = (canvas.width().max(canvas.height()) / SIDE_PER_LINE).max(LEAST_LINE);
    let width = (u64::from(ink.width()) * u64::from(height) / u64::from(ink.height())) as u32;
    let ink = imageops::resize(&ink, width, height, FilterType::CatmullRom);
    let label = RgbaImage::from_fn(width, height, |x, y| {
        let shade = |level| (u16::from(level) * u16::from(!ink[(x, y)][0]) / 255) as u8;
        Rgba([shade(colour[0]), shade(colour[1]), shade(colour[2]), u8::MAX])
    });
    let left = i64::from(place.x).min(i64::from(canvas.width()) - i64::from(width)).max(0);
    imageops::replace(canvas, &label, left, (i64::from(place.y) - i64::from(height)).max(0));
}

/// The font has Latin letters only, so any other shows as a question mark.
fn ink(text: &str) -> GrayImage {
    let glyph = |character| get_raster(character, WEIGHT, HEIGHT);
    let glyphs: Vec<_> = text.chars().filter_map(|it| glyph(it).or_else(|| glyph('?'))).collect();
    let width = get_raster_width(WEIGHT, HEIGHT);
    GrayImage::from_fn((glyphs.len() * width) as u32, HEIGHT.val() as u32, |x, y| {
        Luma([glyphs[x as usize / width].pixel(x as usize % width, y as usize).unwrap_or(0)])
    })
}
