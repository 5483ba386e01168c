//! Boxes with fractions, which can be averaged and moved.

use std::array::from_fn;

use crate::types::{Rect, Size};

/// In pixels a second, across and down.
pub type Speed = [f64; 2];

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub centre: [f64; 2],
    pub sides: [f64; 2],
}

impl Place {
    /// The side of a square of the same area.
    pub fn size(&self) -> f64 {
        (self.sides[0] * self.sides[1]).sqrt()
    }

    /// Its size over that of an `image`.
    pub fn share_of(&self, image: Size) -> f64 {
        self.size() / (image.area() as f64).sqrt()
    }

    /// The larger size over the smaller.
    pub fn ratio(&self, other: &Self) -> f64 {
        (self.size() / other.size()).max(other.size() / self.size())
    }

    /// The distance between the centres, in sizes of the larger box.
    pub fn distance(&self, other: &Self) -> f64 {
        let [across, down] = from_fn(|axis| self.centre[axis] - other.centre[axis]);
        (across * across + down * down).sqrt() / self.size().max(other.size())
    }

    pub fn moved(self, speed: Speed, seconds: f64) -> Self {
        Self { centre: from_fn(|axis| self.centre[axis] + speed[axis] * seconds), ..self }
    }

    /// With each side longer by this `share`.
    pub fn grown(self, share: f64) -> Self {
        Self { sides: self.sides.map(|side| side * (1.0 + share)), ..self }
    }

    /// The box that is this `part` of the way to `other`.
    pub fn towards(self, other: Self, part: f64) -> Self {
        let between = |from: [f64; 2], to: [f64; 2]| {
            from_fn(|axis| from[axis] + (to[axis] - from[axis]) * part)
        };
        Self { centre: between(self.centre, other.centre), sides: between(self.sides, other.sides) }
    }

    /// The part that lies in an image of this size, if there is one.
    pub fn in_image(&self, image: Size) -> Option<Rect> {
        let [x, y] = from_fn(|axis| (self.centre[axis] - self.sides[axis] / 2.0).round() as i32);
        let [width, height] = self.sides.map(|side| side.round() as u32);
        Rect::new(x, y, width, height).intersection(Rect::covering(image))
    }

    /// The steady motion that best fits these places, each with its time and its weight: where it is
    /// at time 0, with their mean sides, and its speed.
    pub fn fit(places: impl Iterator<Item = (Self, f64, f64)> + Clone) -> (Self, Speed) {
        let total: f64 = places.clone().map(|(.., weight)| weight).sum();
        let mean = |value: &dyn Fn(Self, f64) -> f64| {
            let weighted = places.clone().map(|(place, time, weight)| weight * value(place, time));
            weighted.sum::<f64>() / total
        };
        let middle = mean(&|_, time| time);
        let spread = mean(&|_, time| (time - middle) * (time - middle));
        let speed = from_fn(|axis| match spread > 1e-12 {
            true => mean(&|place, time| place.centre[axis] * (time - middle)) / spread,
            false => 0.0,
        });
        let centre = from_fn(|axis| mean(&|place, _| place.centre[axis]));
        let sides = from_fn(|axis| mean(&|place, _| place.sides[axis]));
        (Self { centre, sides }.moved(speed, -middle), speed)
    }
}

impl From<Rect> for Place {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        let sides = [width, height].map(f64::from);
        Self { centre: [f64::from(x) + sides[0] / 2.0, f64::from(y) + sides[1] / 2.0], sides }
    }
}
