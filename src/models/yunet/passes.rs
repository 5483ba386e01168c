//! The copies and views of an image that the network is run over.
//!
//! One pass finds faces from about 10 to 300 pixels wide. Halved copies bring larger faces into
//! that range, and enlarged ones smaller faces.

use std::ops::RangeInclusive;

use super::pixels::half_of;
use crate::models::common::view::{Transform, View};
use crate::types::{Rect, Result, Settings, Size};

/// The width of the smallest faces that one pass finds at all.
pub const SMALLEST_FACE: u32 = 10;
/// Under this width a pass misses most faces, so asking for smaller ones enlarges the image.
const SMALL_FACE: u32 = 16;
/// From this width on a pass finds as many faces as at any width, so a finer copy adds little.
const CLEAR_FACE: u32 = 24;
/// More doublings would not help: interpolation adds no detail, and each quadruples the cost.
pub const MAX_DOUBLINGS: i32 = 2;
/// Halving ends once the longer side is at most this, where even a face that fills the image is
/// well within a pass's range.
const LAST_COPY_SIDE: u32 = 160;
/// A thinner copy holds no face, and would be nearly all padding.
const THINNEST_COPY: u32 = 3;
/// A crop's pixels are at most this far apart in the image, so that fixed point cannot overflow.
const MAX_CROP_STEP: f64 = 4096.0;

/// One run of the network.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// How many times the image is halved for this pass. A negative number counts doublings.
    pub scale: i32,
    /// A view of the halved copy, or of the image itself if `scale` is not positive.
    pub view: View,
    /// The index of the rotation. Passes that turn the image alike have the same index.
    pub rotation: usize,
    pub is_mirrored: bool,
}

impl Pass {
    /// All the passes that `settings` ask for, from the finest to the coarsest.
    pub fn all(image: Size, settings: &Settings) -> Result<Vec<Self>> {
        let mut passes = Vec::new();
        for scale in scales(image, settings) {
            let copy = (0..scale).fold(image, |size, _| half_of(size));
            if copy.width.min(copy.height) < THINNEST_COPY {
                break;
            }
            for (rotation, view) in View::turned(copy, &settings.rotations)?.into_iter().enumerate()
            {
                let view = (scale..0).fold(view, |view, _| view.doubled());
                let pass = Self { scale, view, rotation, is_mirrored: false };
                passes.push(pass);
                if settings.mirror {
                    passes.push(pass.mirrored());
                }
            }
        }
        Ok(passes)
    }

    /// The pass over the image as it is.
    pub fn plain(image: Size) -> Self {
        Self { scale: 0, view: View::of(image), rotation: 0, is_mirrored: false }
    }

    pub fn mirrored(self) -> Self {
        Self { view: self.view.mirrored(), is_mirrored: !self.is_mirrored, ..self }
    }

    /// A pass over a square of `side` pixels around `centre`, turned and mirrored as this pass is.
    /// Its pixels are `step` image pixels apart. It reads the coarsest copy that has enough detail.
    pub fn crop(self, centre: [f64; 2], step: f64, side: u32, halvings: usize) -> Self {
        // A model from a file may give a box of any size, at any place.
        let (step, centre) = (step.min(MAX_CROP_STEP), centre.map(|at| at.clamp(-1e9, 1e9)));
        let scale = (step.max(1.0) as u32).ilog2().min(halvings as u32) as i32;
        let shrinkage = Self { scale, ..self }.shrinkage();
        let view = self.view.around(centre.map(|at| at / shrinkage - 0.5), step / shrinkage, side);
        Self { scale, view, ..self }
    }

    /// The index of the copy that the view shows.
    pub fn halvings(&self) -> usize {
        self.scale.max(0) as usize
    }

    /// The map from the view's pixels to those of its copy.
    pub fn transform(&self) -> Transform {
        self.view.transform_or_identity()
    }

    /// Where a point of the view is in the image. Pixels' corners are at whole numbers.
    pub fn point_in_image(&self, point: [f64; 2]) -> [f64; 2] {
        let in_copy = self.transform().to_image(point.map(|at| at - 0.5));
        in_copy.map(|at| (at + 0.5) * self.shrinkage())
    }

    /// The sides, in the image, of the upright box that corresponds to a box of these sides in the
    /// view.
    pub fn sides_in_image(&self, [width, height]: [f64; 2]) -> [f64; 2] {
        let transform = self.transform();
        let sides = if transform.is_on_its_side() { [height, width] } else { [width, height] };
        sides.map(|side| side * transform.step() * self.shrinkage())
    }

    /// Bounds in the view for `area`, which lies in the image.
    pub fn area_from_image(&self, area: Rect) -> Rect {
        let (Rect { x, y, width, height }, halvings) = (area, self.halvings());
        let [width, height] = [width, height].map(|side| (side >> halvings) + 2);
        self.view.area_from_image(Rect::new(x >> halvings, y >> halvings, width, height))
    }

    /// The side of one pixel of the copy, in the image's pixels.
    fn shrinkage(&self) -> f64 {
        (1u32 << self.halvings()).into()
    }
}

/// The scales to search, each as a number of halvings. A negative number counts doublings.
fn scales(image: Size, settings: &Settings) -> RangeInclusive<i32> {
    let scaled = |side: u32, scale: i32| f64::from(side) / libm::exp2(scale.into());
    let Size { width, height } = settings.max_size;
    let largest = Some(width.min(height)).filter(|&side| side > 0);
    let smallest = Some(settings.min_size.width.max(settings.min_size.height))
        .filter(|&side| side > 0)
        .unwrap_or(SMALL_FACE.min(largest.map_or(u32::MAX, |side| side - side / 3)));

    let mut coarsest = 0;
    while scaled(image.width.max(image.height), coarsest) > LAST_COPY_SIDE.into()
        && largest.is_none_or(|side| scaled(side, coarsest + 1) >= SMALLEST_FACE.into())
    {
        coarsest += 1;
    }
    let mut finest = 0;
    while finest < coarsest && scaled(smallest, finest + 1) >= CLEAR_FACE.into() {
        finest += 1;
    }
    finest -= i32::from(settings.double);
    while finest > -MAX_DOUBLINGS && scaled(smallest, finest) < SMALL_FACE.into() {
        finest -= 1;
    }
    finest..=coarsest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_on_size_choose_the_copies() {
        let scales = |min: u32, max: u32, double| {
            let (min_size, max_size) = (Size::new(min, min), Size::new(max, max));
            scales(
                Size::new(1920, 1080),
                &Settings { min_size, max_size, double, ..Settings::default() },
            )
        };
        assert_eq!(scales(0, 0, false), 0..=4);
        assert_eq!(scales(0, 0, true), -1..=4);
        assert_eq!(scales(47, 0, false), 0..=4);
        assert_eq!(scales(100, 0, false), 2..=4);
        assert_eq!(scales(100, 0, true), 1..=4);
        assert_eq!(scales(u32::MAX, u32::MAX, false), 4..=4);
        assert_eq!(scales(0, u32::MAX, false), 0..=4);
        assert_eq!(scales(8, 50, false), -1..=2);
        assert_eq!(scales(8, 0, true), -1..=4);
        assert_eq!(scales(1, 0, false), -2..=4);
        assert_eq!(scales(0, 15, false), -1..=0);
    }
}
