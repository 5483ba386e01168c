//! A Haar cascade at another size, as OpenCV made it up to 3.4. Every rounding shows in results.

use super::cascade::{HaarTest, WeightedRect};
use crate::types::{Rect, Size};

/// The factor by which a cascade's window and features are enlarged. It is at least 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureScale(pub f64);

impl FeatureScale {
    /// The distance in pixels from one window to the next.
    pub fn stride(self) -> f64 {
        self.0.max(2.0)
    }

    /// The pixel at which the window with this index starts, across or down.
    #[inline]
    pub fn position(self, index: u32) -> u32 {
        round(f64::from(index) * self.stride())
    }

    pub fn size(self, size: Size) -> Size {
        Size::new(self.length(size.width), self.length(size.height))
    }

    /// Scales a rectangle. Its position and its size are rounded separately. So a rectangle can
    /// overhang the scaled window by a pixel on the right and below, or by two below if it is
    /// tilted.
    pub fn rect(self, Rect { x, y, width, height }: Rect) -> Rect {
        let [x, y] = [x, y].map(|at| self.length(at as u32) as i32);
        Rect::new(x, y, self.length(width), self.length(height))
    }

    /// The test's rectangles, with weights that divide by the scaled norm rectangle's `area`. The
    /// weight of the first is computed anew, so that a flat window still gives 0 after the
    /// rounding.
    pub fn rects(self, test: &HaarTest, area: usize) -> [WeightedRect; 3] {
        let per_pixel = 1.0 / area as f64 * if test.tilted { 0.5 } else { 1.0 };
        let scaled = |part: &WeightedRect| WeightedRect {
            rect: self.rect(part.rect),
            weight: (f64::from(part.weight) * per_pixel) as f32,
        };
        let second = test.rects.get(1).map(scaled).unwrap_or_default();
        let third = third_rect(test).map(scaled).unwrap_or_default();
        let mass = |part: WeightedRect| {
            f64::from(part.weight * part.rect.width as f32 * part.rect.height as f32)
        };
        let rect = self.rect(test.rects[0].rect);
        let weight = (-(mass(second) + mass(third)) / rect.area() as f64) as f32;
        [WeightedRect { rect, weight }, second, third]
    }

    fn length(self, length: u32) -> u32 {
        round(f64::from(length) * self.0)
    }
}

/// Rounds to the nearest integer, with ties to even. Adding 2^52 leaves that integer in the low
/// bits, whereas `round_ties_even` is a call into the C library on plain x86-64.
#[inline]
fn round(value: f64) -> u32 {
    (value + (1u64 << 52) as f64).to_bits() as u32
}

/// The test's third rectangle, unless it is empty or its weight is negligible.
pub fn third_rect(test: &HaarTest) -> Option<&WeightedRect> {
    let counts =
        |part: &&WeightedRect| part.rect.area() > 0 && f64::from(part.weight.abs()) >= f64::EPSILON;
    test.rects.get(2).filter(counts)
}

/// The variance of `area` pixels, from their sum and sum of squares. If all the pixels are equal,
/// rounding decides whether the result is 0, tiny or 1, so no step may be simplified. OpenCV reads
/// the sum as signed.
#[inline(always)]
pub fn variance((sum, squares): (u32, u64), area: usize) -> f64 {
    let per_pixel = 1.0 / area as f64;
    let mean = f64::from(sum as i32) * per_pixel;
    let variance = squares as i64 as f64 * per_pixel - mean * mean;
    if variance < 0.0 { 1.0 } else { variance }
}
