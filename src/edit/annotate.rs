//! Outlines detections, and writes a caption beside each.

use std::path::Path;

use image::imageops::{self, FilterType};
use image::{DynamicImage, GrayImage, Luma, Rgb, RgbImage};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::square::Squared;
use crate::detect::{Detector, Findings};
use crate::media::{Draft, Edit, Photo, Picture};
use crate::types::{Detection, Landmarks, Point, Rect, Result, Size};

/// The colour of each class. They all stand out against skin, and from each other.
const COLOURS: [[u8; 3]; 6] =
    [[0, 255, 0], [255, 0, 255], [0, 200, 255], [255, 230, 0], [255, 40, 40], [255, 255, 255]];

/// The image's longer side is this many line widths, so that lines look alike at any resolution.
const SIDE_PER_LINE_WIDTH: u32 = 300;

const FONT_WEIGHT: FontWeight = FontWeight::Bold;
const FONT_HEIGHT: RasterHeight = RasterHeight::Size32;
/// The image's longer side is this many text heights, so that text looks alike at any resolution.
const SIDE_PER_TEXT_HEIGHT: u32 = 50;
/// Text that is fewer pixels high than this cannot be read.
const MIN_TEXT_HEIGHT: u32 = 14;

/// The photo in colour, with an outline just inside each box and a dot on each landmark, as
/// `haarscan detect --annotate` draws them.
///
/// Each [cascade](Detection::cascade) has a colour. Give `labels`, one for each cascade, to have
/// the name and the score written beside each box. Cascades with equal labels share a colour.
pub fn annotate(photo: &Photo, detections: &[Detection], labels: &[&str]) -> Picture {
    let squared = Squared::new(photo);
    let detections = detections.iter().map(|found| squared.shown_face(found)).collect();
    let labels = labels.iter().map(|&label| label.to_owned()).collect();
    let photo = &*squared.photo;
    Picture::from(photo).in_colour().edited(photo, Annotation { detections, labels })
}

#[derive(Debug)]
struct Annotation {
    detections: Vec<Detection>,
    labels: Vec<String>,
}

impl Edit for Annotation {
    fn apply(&self, pixels: &mut DynamicImage) {
        self.draw(Size::new(pixels.width(), pixels.height()), |patch, x, y| {
            imageops::replace(pixels, &DynamicImage::from(patch), x.into(), y.into());
        });
    }

    fn apply_to_jpeg(&self, draft: &mut Draft) {
        self.draw(draft.size(), |patch, x, y| draft.paste(&patch, x, y));
    }
}

impl Annotation {
    /// Draws on a canvas of this `size`, by calling `paste` with each line, dot and caption and the
    /// position of its top left corner.
    fn draw(&self, size: Size, mut paste: impl FnMut(RgbImage, i32, i32)) {
        let (Self { detections, labels }, whole) = (self, Rect::covering(size));
        let line = size.width.max(size.height).div_ceil(SIDE_PER_LINE_WIDTH);
        let is_first = |&(index, label): &(usize, &String)| !labels[..index].contains(label);
        let classes: Vec<_> =
            labels.iter().enumerate().filter(is_first).map(|(_, label)| label).collect();
        let colour = |detection: &Detection| {
            let class =
                classes.iter().position(|&label| Some(label) == labels.get(detection.cascade));
            Rgb(COLOURS[class.unwrap_or(detection.cascade) % COLOURS.len()])
        };
        for detection in detections {
            let Some(area) = detection.rect.intersection(whole) else { continue };
            // Lines and dots shrink with the box, so as not to hide a small face in a large photo.
            let side = area.width.min(area.height);
            let (line, dot) = (line.min(side.div_ceil(8)), (2 * line).min(side.div_ceil(12)));
            let points = detection.landmarks.into_iter().flat_map(Landmarks::points);
            let dots = points.filter_map(|point| square(point, dot).intersection(whole));
            for Rect { x, y, width, height } in edges(area, line).into_iter().chain(dots) {
                paste(RgbImage::from_pixel(width, height, colour(detection)), x, y);
            }
        }
        // The captions come last, so that no line crosses them.
        for detection @ Detection { rect, cascade, score, .. } in detections {
            let Some(label) = labels.get(*cascade) else { continue };
            let caption = caption(&format!("{label} {score:.2}"), size, colour(detection));
            // The caption goes above the box, or as near to that as the canvas allows.
            let x = rect.x.min((size.width as i32).saturating_sub_unsigned(caption.width()));
            let y = rect.y.saturating_sub_unsigned(caption.height());
            paste(caption, x.max(0), y.max(0));
        }
    }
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

/// The four strips, each `line` pixels thick, that run just inside the sides of `area`.
fn edges(area: Rect, line: u32) -> [Rect; 4] {
    let Rect { x, y, width, height } = area;
    [
        Rect::new(x, y, width, line),
        Rect::new(x, y + (height - line) as i32, width, line),
        Rect::new(x, y, line, height),
        Rect::new(x + (width - line) as i32, y, line, height),
    ]
}

/// The `text` in black on `colour`, at a size that suits the `canvas`.
fn caption(text: &str, canvas: Size, colour: Rgb<u8>) -> RgbImage {
    let ink = rasterise(text);
    let height = (canvas.width.max(canvas.height) / SIDE_PER_TEXT_HEIGHT).max(MIN_TEXT_HEIGHT);
    let width = (u64::from(ink.width()) * u64::from(height) / u64::from(ink.height())) as u32;
    let ink = imageops::resize(&ink, width, height, FilterType::CatmullRom);
    RgbImage::from_fn(width, height, |x, y| {
        Rgb(colour.0.map(|level| (u16::from(level) * u16::from(!ink[(x, y)][0]) / 255) as u8))
    })
}

/// The opacity of `text` at the font's own size. The font has only Latin letters, so any other
/// character shows as a question mark.
fn rasterise(text: &str) -> GrayImage {
    let glyph = |character| get_raster(character, FONT_WEIGHT, FONT_HEIGHT);
    let glyphs: Vec<_> = text.chars().filter_map(|c| glyph(c).or_else(|| glyph('?'))).collect();
    let width = get_raster_width(FONT_WEIGHT, FONT_HEIGHT);
    GrayImage::from_fn((glyphs.len() * width) as u32, FONT_HEIGHT.val() as u32, |x, y| {
        Luma([glyphs[x as usize / width].pixel(x as usize % width, y as usize).unwrap_or(0)])
    })
}
