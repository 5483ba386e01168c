//! Outlining detections, with a line of text beside each.

use std::path::Path;

use image::imageops::{self, FilterType};
use image::{DynamicImage, GenericImage, GrayImage, Luma, Rgba, RgbaImage};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::square::Squared;
use crate::detect::{Detector, Findings};
use crate::media::{Photo, Picture};
use crate::types::{Detection, Landmarks, Point, Rect, Result, Size};

/// One for each class. All stand out on skin, and from each other.
const COLOURS: [[u8; 4]; 6] = [
    [0, 255, 0, 255],
    [255, 0, 255, 255],
    [0, 200, 255, 255],
    [255, 230, 0, 255],
    [255, 40, 40, 255],
    [255, 255, 255, 255],
];

/// Lines are this part of the image's longer side, to look alike at any resolution.
const SIDE_PER_LINE_WIDTH: u32 = 300;

const WEIGHT: FontWeight = FontWeight::Bold;
const HEIGHT: RasterHeight = RasterHeight::Size32;
/// Text is this part of the image's longer side, to look alike at any resolution.
const SIDE_PER_TEXT_HEIGHT: u32 = 50;
/// Letters of fewer pixels cannot be read.
const LEAST_TEXT_HEIGHT: u32 = 14;

/// The photo in colour, with an outline just inside each box and a dot on each landmark, as
/// `haarscan detect --annotate` draws them.
///
/// Each [cascade](Detection::cascade) has a colour. Give `labels`, one for each cascade, to have
/// the name and the score written beside each box. Cascades with equal labels share a colour.
pub fn annotate(photo: &Photo, detections: &[Detection], labels: &[&str]) -> Picture {
    let squared = Squared::new(photo);
    let detections = &Vec::from_iter(detections.iter().map(|found| squared.shown(found)));
    let mut picture = Picture::from(&*squared.photo).in_colour();
    let canvas = &mut picture.pixels;
    let whole = Rect::covering(Size::new(canvas.width(), canvas.height()));
    let line = whole.width.max(whole.height).div_ceil(SIDE_PER_LINE_WIDTH);
    let is_first = |&(index, label): &(usize, &&str)| !labels[..index].contains(label);
    let classes: Vec<_> =
        labels.iter().enumerate().filter(is_first).map(|(_, label)| label).collect();
    let colour = |detection: &Detection| {
        let class = classes.iter().position(|&class| Some(class) == labels.get(detection.cascade));
        Rgba(COLOURS[class.unwrap_or(detection.cascade) % COLOURS.len()])
    };
    for detection in detections {
        let Some(area) = detection.rect.intersection(whole) else { continue };
        // A small face in a large photo must still show.
        let side = area.width.min(area.height);
        let (line, dot) = (line.min(side.div_ceil(8)), (2 * line).min(side.div_ceil(12)));
        let points = detection.landmarks.into_iter().flat_map(Landmarks::points);
        let dots = points.filter_map(|point| square(point, dot).intersection(whole));
        edges(area, line)
            .into_iter()
            .chain(dots)
            .for_each(|part| fill(canvas, part, colour(detection)));
    }
    // The captions come last, so that no line crosses them.
    for detection in detections {
        if let Some(label) = labels.get(detection.cascade) {
            let text = format!("{label} {:.2}", detection.score);
            caption(canvas, &text, detection.rect, colour(detection));
        }
    }
    picture
}

impl Detector {
    /// Searches the image at `input`, and saves it [annotated](annotate) as `output`.
    pub fn annotate_file(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        labels: &[&str],
    ) -> Result<Findings> {
        let photo = self.open(&input)?;
        let findings = self.find(&photo).map_err(|error| error.about(input.as_ref().display()))?;
        let class = |cascade| if self.settings().pool { 0 } else { cascade };
        let classed = |found: &Detection| Detection { cascade: class(found.cascade), ..*found };
        let detections: Vec<_> = findings.detections.iter().map(classed).collect();
        annotate(&photo, &detections, labels).save_copy(Some(input.as_ref()), output.as_ref())?;
        Ok(findings)
    }
}

fn square(centre: Point, side: u32) -> Rect {
    let [x, y] = [centre.x, centre.y].map(|at| (at - side as f32 / 2.0).round() as i32);
    Rect::new(x, y, side, side)
}

/// The outermost `line` pixels on each side.
fn edges(area: Rect, line: u32) -> [Rect; 4] {
    let Rect { x, y, width, height } = area;
    [
        Rect::new(x, y, width, line),
        Rect::new(x, y + (height - line) as i32, width, line),
        Rect::new(x, y, line, height),
        Rect::new(x + (width - line) as i32, y, line, height),
    ]
}

/// `area` must lie in the canvas.
fn fill(canvas: &mut DynamicImage, area: Rect, colour: Rgba<u8>) {
    for y in area.y as u32..area.bottom() as u32 {
        (area.x as u32..area.right() as u32).for_each(|x| canvas.put_pixel(x, y, colour));
    }
}

/// Writes in black on `colour`: above `place`, or as near to that as the canvas allows.
fn caption(canvas: &mut DynamicImage, text: &str, place: Rect, colour: Rgba<u8>) {
    let ink = ink(text);
    let height =
        (canvas.width().max(canvas.height()) / SIDE_PER_TEXT_HEIGHT).max(LEAST_TEXT_HEIGHT);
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
    let glyphs: Vec<_> = text.chars().filter_map(|c| glyph(c).or_else(|| glyph('?'))).collect();
    let width = get_raster_width(WEIGHT, HEIGHT);
    GrayImage::from_fn((glyphs.len() * width) as u32, HEIGHT.val() as u32, |x, y| {
        Luma([glyphs[x as usize / width].pixel(x as usize % width, y as usize).unwrap_or(0)])
    })
}
