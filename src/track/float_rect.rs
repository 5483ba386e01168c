//! Rectangles with fractional coordinates, which can be averaged and moved.

use std::array::from_fn;

use crate::types::{Rect, Size};

/// Pixels per second, across and down.
pub type Velocity = [f64; 2];

#[derive(Clone, Copy, Debug)]
pub struct FloatRect {
    pub centre: [f64; 2],
    pub sides: [f64; 2],
}

impl FloatRect {
    /// The side of a square of the same area.
    pub fn size(&self) -> f64 {
        (self.sides[0] * self.sides[1]).sqrt()
    }

    /// The rectangle's size as a share of the size of `image`.
    pub fn share_of(&self, image: Size) -> f64 {
        self.size() / (image.area() as f64).sqrt()
    }

    /// The larger of the two sizes, divided by the smaller.
    pub fn size_ratio(&self, other: &Self) -> f64 {
        (self.size() / other.size()).max(other.size() / self.size())
    }

    /// The distance between the centres, in sizes of the larger rectangle.
    pub fn distance(&self, other: &Self) -> f64 {
        let [across, down] = from_fn(|axis| self.centre[axis] - other.centre[axis]);
        (across * across + down * down).sqrt() / self.size().max(other.size())
    }

    pub fn moved(self, velocity: Velocity, seconds: f64) -> Self {
        Self { centre: from_fn(|axis| self.centre[axis] + velocity[axis] * seconds), ..self }
    }

    /// The rectangle with each side lengthened by this `share` of itself.
    pub fn grown(self, share: f64) -> Self {
        Self { sides: self.sides.map(|side| side * (1.0 + share)), ..self }
    }

    /// The rectangle that lies this `fraction` of the way to `other`.
    pub fn interpolated(self, other: Self, fraction: f64) -> Self {
        let between = |from: [f64; 2], to: [f64; 2]| {
            from_fn(|axis| from[axis] + (to[axis] - from[axis]) * fraction)
        };
        Self { centre: between(self.centre, other.centre), sides: between(self.sides, other.sides) }
    }

    /// The part that lies inside an image of this size, if any does, rounded to whole pixels.
    pub fn clipped_to(&self, image: Size) -> Option<Rect> {
        let [x, y] = from_fn(|axis| (self.centre[axis] - self.sides[axis] / 2.0).round() as i32);
        let [width, height] = self.sides.map(|side| side.round() as u32);
        Rect::new(x, y, width, height).intersection(Rect::covering(image))
    }

    /// Fits a constant velocity to samples of `(rectangle, time, weight)` by weighted least
    /// squares. Returns the fitted rectangle at time 0, which has the mean sides, and the velocity.
    pub fn fit(samples: impl Iterator<Item = (Self, f64, f64)> + Clone) -> (Self, Velocity) {
        let total: f64 = samples.clone().map(|(.., weight)| weight).sum();
        let mean = |value: &dyn Fn(Self, f64) -> f64| {
            let weighted = samples.clone().map(|(rect, time, weight)| weight * value(rect, time));
            weighted.sum::<f64>() / total
        };
        let mean_time = mean(&|_, time| time);
        let variance = mean(&|_, time| (time - mean_time) * (time - mean_time));
        let velocity = from_fn(|axis| match variance > 1e-12 {
            true => mean(&|rect, time| rect.centre[axis] * (time - mean_time)) / variance,
            false => 0.0,
        });
        let centre = from_fn(|axis| mean(&|rect, _| rect.centre[axis]));
        let sides = from_fn(|axis| mean(&|rect, _| rect.sides[axis]));
        (Self { centre, sides }.moved(velocity, -mean_time), velocity)
    }
}

impl From<Rect> for FloatRect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        let sides = [width, height].map(f64::from);
        Self { centre: [f64::from(x) + sides[0] / 2.0, f64::from(y) + sides[1] / 2.0], sides }
    }
}
