//! Making pictures of detections.

use haarscan::{Detection, Landmarks, Point, Rect};
use image::imageops::{self, FilterType};
use image::{DynamicImage, GenericImage, Rgba};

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

/// A blurred area keeps only this many averages across and down: too few to tell a face by.
const BLUR_CELLS: u32 = 4;

/// `picture` in colour, with an outline just inside each box and a dot on each landmark, in the
/// colour of the detection's class.
pub fn annotated<'a>(
    picture: &DynamicImage,
    detections: impl Iterator<Item = (&'a Detection, usize)>,
) -> DynamicImage {
    let mut canvas: DynamicImage =
        if picture.has_alpha() { picture.to_rgba8().into() } else { picture.to_rgb8().into() };
    let line = canvas.width().max(canvas.height()).div_ceil(SIDE_PER_LINE_WIDTH);
    for (detection, class) in detections {
        let Some(area) = Area::around(detection.rect, 0.0, picture) else { continue };
        // A small face in a large photo must still show.
        let side = area.width.min(area.height);
        let (line, dot) = (line.min(side.div_ceil(8)), (2 * line).min(side.div_ceil(12)));
        let points = detection.landmarks.into_iter().flat_map(Landmarks::points);
        let dots = points.filter_map(|point| Area::around(square(point, dot), 0.0, picture));
        for Area { x, y, width, height } in area.edges(line).into_iter().chain(dots) {
            for (x, y) in (y..y + height).flat_map(|y| (x..x + width).map(move |x| (x, y))) {
                canvas.put_pixel(x, y, Rgba(COLOURS[class % COLOURS.len()]));
            }
        }
    }
    canvas
}

fn square(centre: Point, side: u32) -> Rect {
    let [x, y] = [centre.x, centre.y].map(|at| (at - side as f32 / 2.0).round() as i32);
    Rect::new(x, y, side, side)
}

/// `picture` with each rectangle and its margin blurred, equally strongly at any size.
pub fn blurred(
    picture: &DynamicImage,
    rects: impl Iterator<Item = Rect>,
    margin: f64,
) -> DynamicImage {
    let mut canvas = picture.clone();
    for Area { x, y, width, height } in rects.filter_map(|it| Area::around(it, margin, picture)) {
        let cells = canvas.crop_imm(x, y, width, height).thumbnail_exact(BLUR_CELLS, BLUR_CELLS);
        let smooth = cells.resize_exact(width, height, FilterType::Triangle);
        imageops::replace(&mut canvas, &smooth, x.into(), y.into());
    }
    canvas
}

/// The rectangle and its margin, as far as they lie in `picture`.
pub fn cropped(picture: &DynamicImage, rect: Rect, margin: f64) -> Option<DynamicImage> {
    let Area { x, y, width, height } = Area::around(rect, margin, picture)?;
    Some(picture.crop_imm(x, y, width, height))
}

/// A rectangle that lies wholly in a picture.
struct Area {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl Area {
    /// `rect` grown on each side by `margin` times its size, then clipped.
    fn around(rect: Rect, margin: f64, picture: &DynamicImage) -> Option<Self> {
        let span = |start: i32, length: u32, limit: u32| {
            let (start, length) = (f64::from(start), f64::from(length));
            let extra = (length * margin).round();
            let [start, end] =
                [start - extra, start + length + extra].map(|it| limit.min(it as u32));
            (end > start).then(|| (start, end - start))
        };
        let (x, width) = span(rect.x, rect.width, picture.width())?;
        let (y, height) = span(rect.y, rect.height, picture.height())?;
        Some(Self { x, y, width, height })
    }

    /// Its outermost `line` pixels on each side.
    fn edges(self, line: u32) -> [Self; 4] {
        [
            Self { height: line, ..self },
            Self { y: self.y + self.height - line, height: line, ..self },
            Self { width: line, ..self },
            Self { x: self.x + self.width - line, width: line, ..self },
        ]
    }
}
