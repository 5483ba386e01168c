//! Sizes, points and rectangles, in pixels from the top left.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// The limit on a box's numbers. No real image is larger, and sums of such numbers fit in 32 bits.
const MAX_COORDINATE: f64 = (1 << 26) as f64;

/// A width and a height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Size {
    /// A size of `width` by `height`.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The number of pixels.
    pub const fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Whether neither side is longer than the same side of `other`.
    pub const fn fits_in(self, other: Self) -> bool {
        self.width <= other.width && self.height <= other.height
    }

    /// The width and the height, for code that treats both axes alike.
    pub(crate) const fn sides(self) -> [u32; 2] {
        [self.width, self.height]
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A position. As for a [`Rect`], the corners of pixels are at whole numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The distance from the left edge.
    pub x: f32,
    /// The distance from the top edge.
    pub y: f32,
}

/// An upright rectangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rect {
    /// The leftmost column.
    pub x: i32,
    /// The top row.
    pub y: i32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Rect {
    /// The rectangle of `width` by `height` whose top left pixel is (`x`, `y`).
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    /// The smallest rectangle of whole pixels that holds a box of x, y, width and height, such as a
    /// person or another detector gives. Fails if the box is under a pixel wide or high, or lies
    /// beyond any image.
    pub fn around([x, y, width, height]: [f64; 4]) -> Result<Self> {
        let fault = if width < 1.0 || height < 1.0 {
            "a box's width and height are in pixels, and must be at least 1"
        } else if !([x, y, width, height].iter()).all(|number| number.abs() <= MAX_COORDINATE) {
            "a box is larger or farther out than any image"
        } else {
            let side = |start: f64, length: f64| ((start + length).ceil() - start.floor()) as u32;
            return Ok(Self::new(
                x.floor() as i32,
                y.floor() as i32,
                side(x, width),
                side(y, height),
            ));
        };
        Err(Error::Settings(fault.to_owned()))
    }

    /// The whole of an image of this size.
    pub const fn covering(size: Size) -> Self {
        Self::new(0, 0, size.width, size.height)
    }

    /// The part that lies in `other` too, if there is one.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = self.right().min(other.right()) - i64::from(x);
        let height = self.bottom().min(other.bottom()) - i64::from(y);
        (width > 0 && height > 0).then(|| Self::new(x, y, width as u32, height as u32))
    }

    /// The smallest rectangle that holds both. A side is cut short if it would not fit in a `u32`.
    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let side = |start: i32, end: i64| (end - i64::from(start)).min(u32::MAX.into()) as u32;
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self::new(x, y, side(x, right), side(y, bottom))
    }

    /// The width and height.
    pub const fn size(self) -> Size {
        Size::new(self.width, self.height)
    }

    /// The first column past the rectangle.
    pub fn right(self) -> i64 {
        i64::from(self.x) + i64::from(self.width)
    }

    /// The first row below the rectangle.
    pub fn bottom(self) -> i64 {
        i64::from(self.y) + i64::from(self.height)
    }

    /// The number of pixels.
    pub const fn area(self) -> usize {
        self.size().area()
    }

    /// The (x, y) of the middle pixel, or of the later of two middle ones. This is the point that
    /// must lie in a region of interest.
    pub fn centre(self) -> (i64, i64) {
        let middle = |start: i32, side: u32| i64::from(start) + i64::from(side / 2);
        (middle(self.x, self.width), middle(self.y, self.height))
    }

    /// Whether the pixel at (`x`, `y`) lies in the rectangle.
    pub fn contains(self, x: i64, y: i64) -> bool {
        (self.x.into()..self.right()).contains(&x) && (self.y.into()..self.bottom()).contains(&y)
    }

    /// The x, y, width and height.
    pub(crate) fn bounds(self) -> [f64; 4] {
        [self.x.into(), self.y.into(), self.width.into(), self.height.into()]
    }

    /// The intersection over union of the two rectangles.
    pub(crate) fn overlap(self, other: Self) -> f64 {
        intersection_over_union(self.bounds(), other.bounds())
    }

    /// The rectangle extended by `margin` on each side.
    pub(crate) fn grown(self, margin: u32) -> Self {
        let [x, y] = [self.x, self.y].map(|start| start - margin as i32);
        Self::new(x, y, self.width + 2 * margin, self.height + 2 * margin)
    }

    pub(crate) fn centre_pixel(self) -> Self {
        let (x, y) = self.centre();
        Self::new(x as i32, y as i32, 1, 1)
    }
}

/// The area that two boxes have in common. Each is an x, a y, a width and a height.
pub fn shared_area(a: [f64; 4], b: [f64; 4]) -> f64 {
    let end = |bounds: [f64; 4], axis: usize| bounds[axis] + bounds[axis + 2];
    let side = |axis| (end(a, axis).min(end(b, axis)) - a[axis].max(b[axis])).max(0.0);
    side(0) * side(1)
}

/// The [`shared_area`] of two boxes, divided by the area that they cover together.
pub fn intersection_over_union(a: [f64; 4], b: [f64; 4]) -> f64 {
    let shared = shared_area(a, b);
    shared / (a[2] * a[3] + b[2] * b[3] - shared)
}
