//! Outlining detections.

use crate::{Detection, Landmarks, Photo, Point, Rect, Size};
use image::{DynamicImage, GenericImage, Rgba};

use super::caption;
use crate::Picture;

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

pub struct Outline<'a> {
    pub detection: &'a Detection,
    pub class: usize,
    /// With one, it and the score are written beside the box.
    pub label: Option<&'a str>,
}

/// The photo in colour, with an outline just inside each box and a dot on each landmark, in the
/// colour of the detection's class.
pub fn annotated<'a>(
    photo: &Photo,
    outlines: impl Iterator<Item = Outline<'a>> + Clone,
) -> Picture {
    let mut picture = Picture::of(photo).in_colour();
    let canvas = &mut picture.pixels;
    let whole = Rect::covering(Size::new(canvas.width(), canvas.height()));
    let line = whole.width.max(whole.height).div_ceil(SIDE_PER_LINE_WIDTH);
    let colour = |class: usize| Rgba(COLOURS[class % COLOURS.len()]);
    for Outline { detection, class, .. } in outlines.clone() {
        let Some(area) = detection.rect.intersection(whole) else { continue };
        // A small face in a large photo must still show.
        let side = area.width.min(area.height);
        let (line, dot) = (line.min(side.div_ceil(8)), (2 * line).min(side.div_ceil(12)));
        let points = detection.landmarks.into_iter().flat_map(Landmarks::points);
        let dots = points.filter_map(|point| square(point, dot).intersection(whole));
        edges(area, line)
            .into_iter()
            .chain(dots)
            .for_each(|part| fill(canvas, part, colour(class)));
    }
    // Last, so that no line crosses them.
    for Outline { detection, class, label } in outlines {
        if let Some(label) = label {
            caption::draw(
                canvas,
                &format!("{label} {:.2}", detection.score),
                detection.rect,
                colour(class),
            );
        }
    }
    picture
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
