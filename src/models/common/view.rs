//! The image as it is, mirrored, rotated or enlarged.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::bilinear::{Tap, blend};
use crate::compute::cpu::threads::in_parallel;
use crate::compute::cuda::assert_abi;
use crate::types::{Error, Grey, Rect, Result, Settings, Size};

/// A rotated view is as large as the image's bounding box, which is huge for a long thin image.
const MAX_ROTATED_PIXELS: usize = 1 << 30;
/// The number 1 in 32.32 fixed point.
const ONE: f64 = (1u64 << 32) as f64;

/// The pixels that a model is run over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub size: Size,
    /// The map to the image's pixels, or `None` if the view is the image itself.
    pub transform: Option<Transform>,
}

/// The affine map from a view's pixels to the image's. It is in 32.32 fixed point, so all devices
/// agree, and mirrors and right angles are exact. `cuda/common/view.cuh` has the same struct.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Transform {
    /// The (x, y) in the image of the view's top left pixel.
    pub origin: [i64; 2],
    /// The change in the image's (x, y) for one step to the right in the view.
    pub across: [i64; 2],
    /// The change in the image's (x, y) for one step down in the view.
    pub down: [i64; 2],
}

assert_abi!(Transform: 48);

impl View {
    /// The image itself.
    pub fn of(image: Size) -> Self {
        Self { size: image, transform: None }
    }

    /// The views that `settings` ask for, without duplicates: the image itself, any mirror image,
    /// and then each rotation.
    pub fn all(image: Size, settings: &Settings) -> Result<Vec<Self>> {
        let mut views = Self::turned(image, &settings.rotations)?;
        if settings.mirror {
            views.insert(1, views[0].mirrored());
        }
        Ok(views)
    }

    /// The image itself and then each of its `rotations`, without duplicates.
    pub fn turned(image: Size, rotations: &[f64]) -> Result<Vec<Self>> {
        let mut views = vec![Self::of(image)];
        for &degrees in rotations.iter().filter(|&degrees| degrees % 360.0 != 0.0) {
            let view = Self::rotated(image, degrees);
            if view.size.area() > MAX_ROTATED_PIXELS {
                let size = view.size;
                let fault = format!(
                    "rotated by {degrees} degrees the image is {size}, over the limit of {MAX_ROTATED_PIXELS} pixels"
                );
                return Err(Error::Image(fault));
            }
            if !views.contains(&view) {
                views.push(view);
            }
        }
        Ok(views)
    }

    fn rotated(image: Size, degrees: f64) -> Self {
        let (sin, cos) = degrees.rem_euclid(360.0).to_radians().sin_cos();
        let [sin, cos] = [sin, cos].map(|value| (value * ONE).round() / ONE);
        let side = |along: u32, other: u32| {
            (f64::from(along) * cos.abs() + f64::from(other) * sin.abs()).ceil() as u32
        };
        let size = Size::new(side(image.width, image.height), side(image.height, image.width));
        let (across, down) = ([cos, sin], [-sin, cos]);
        let (centre, [x, y]) = (middle(Rect::covering(image)), middle(Rect::covering(size)));
        let origin = [0, 1].map(|axis| centre[axis] - x * across[axis] - y * down[axis]);
        let [origin, across, down] =
            [origin, across, down].map(|xy| xy.map(|part| (part * ONE).round() as i64));
        Self { size, transform: Some(Transform { origin, across, down }) }
    }

    /// The map to the image's pixels, even if the view is the image itself.
    pub fn transform_or_identity(self) -> Transform {
        self.transform.unwrap_or(Transform::IDENTITY)
    }

    /// This view with left and right swapped.
    pub fn mirrored(self) -> Self {
        let Transform { origin, across, down } = self.transform_or_identity();
        let origin =
            [0, 1].map(|axis| origin[axis] + (i64::from(self.size.width) - 1) * across[axis]);
        Self {
            transform: Some(Transform { origin, across: across.map(|part| -part), down }),
            ..self
        }
    }

    /// This view at twice the width and height.
    pub fn doubled(self) -> Self {
        let Transform { origin, across, down } = self.transform_or_identity();
        let origin = [0, 1].map(|axis| origin[axis] - (across[axis] + down[axis]) / 4);
        let [across, down] = [across, down].map(|step| step.map(|part| part / 2));
        let size = Size::new(2 * self.size.width, 2 * self.size.height);
        Self { size, transform: Some(Transform { origin, across, down }) }
    }

    /// A square view of `side` pixels around `centre` in the image, turned and mirrored as this
    /// view is. Its pixels are `step` image pixels apart.
    pub fn around(self, centre: [f64; 2], step: f64, side: u32) -> Self {
        let own = self.transform_or_identity();
        let scaled = |unit: [i64; 2]| unit.map(|part| (part as f64 * step / own.step()) as i64);
        let (across, down, half) =
            (scaled(own.across), scaled(own.down), f64::from(side - 1) / 2.0);
        let origin = [0, 1]
            .map(|axis| (centre[axis] * ONE - half * (across[axis] + down[axis]) as f64) as i64);
        Self { size: Size::new(side, side), transform: Some(Transform { origin, across, down }) }
    }

    /// One pixel of the view. Beyond the image, its edge is repeated.
    #[inline(always)]
    pub fn pixel(&self, image: &Grey, x: u32, y: u32) -> u8 {
        let Some(transform) = self.transform else { return image.pixel(x, y) };
        let [across, down] = transform.taps(image.size, x, y);
        blend(across, down, |x, y| image.pixel(x, y))
    }

    /// All the view's pixels, made on the CPU.
    pub fn render<'a>(&self, image: &'a Grey) -> Grey<'a> {
        if self.transform.is_none() {
            return Grey { size: self.size, pixels: Cow::Borrowed(&image.pixels) };
        }
        let mut pixels = vec![0; self.size.area()];
        let rows = pixels.par_chunks_mut(self.size.width as usize).enumerate();
        in_parallel(|| {
            rows.for_each(|(y, row)| {
                for (x, pixel) in (0..).zip(row) {
                    *pixel = self.pixel(image, x, y as u32);
                }
            })
        });
        Grey { size: self.size, pixels: pixels.into() }
    }

    /// The upright box in the image that has the same centre as this window of the view.
    pub fn window_in_image(&self, window: Rect) -> Rect {
        let Some(transform) = self.transform else { return window };
        let Rect { width, height, .. } = window;
        let (width, height) =
            if transform.is_on_its_side() { (height, width) } else { (width, height) };
        let [x, y] = transform.to_image(middle(window));
        let start = |middle: f64, side: u32| (middle - f64::from(side - 1) / 2.0).round() as i32;
        Rect::new(start(x, width), start(y, height), width, height)
    }

    /// Bounds, in the image, on the centres of all windows that are centred in `area` of the view.
    pub fn area_in_image(&self, area: Rect) -> Rect {
        self.transform
            .map_or(area, |transform| bounds_after(area, |point| transform.to_image(point)))
    }

    /// Bounds, in the view, on the centres of all windows that are centred in `area` of the image.
    pub fn area_from_image(&self, area: Rect) -> Rect {
        self.transform
            .map_or(area, |transform| bounds_after(area, |point| transform.to_view(point)))
    }
}

impl Transform {
    pub const IDENTITY: Self = Self { origin: [0; 2], across: [1 << 32, 0], down: [0, 1 << 32] };

    /// The horizontal and vertical taps at which a pixel of the view samples an image of this size.
    #[inline]
    pub fn taps(self, image: Size, x: u32, y: u32) -> [Tap; 2] {
        let tap = |axis: usize, len: u32| {
            let position = self.position(axis, x, y).max(0);
            Tap::clamped((position >> 32) as u32, (position >> 24) as u32 & 255, len)
        };
        [tap(0, image.width), tap(1, image.height)]
    }

    /// Whether the middle of a pixel of the view lies in an image of this size.
    #[inline]
    pub fn shows_image(self, image: Size, x: u32, y: u32) -> bool {
        let nearest = |axis| (self.position(axis, x, y) + (1 << 31)) >> 32;
        Rect::covering(image).contains(nearest(0), nearest(1))
    }

    #[inline]
    fn position(self, axis: usize, x: u32, y: u32) -> i64 {
        self.origin[axis] + i64::from(x) * self.across[axis] + i64::from(y) * self.down[axis]
    }

    /// Whether each pixel of the view is exactly one of the image's, as in a mirror or at a right
    /// angle. If so, gives the index of the top left pixel, and what a step to the right and a step
    /// down add to that index.
    pub fn whole_pixels(self, image: Size) -> Option<[i64; 3]> {
        let parts = [self.origin, self.across, self.down];
        let are_whole = parts.as_flattened().iter().all(|part| part % (1 << 32) == 0);
        are_whole.then(|| parts.map(|[x, y]| (y >> 32) * i64::from(image.width) + (x >> 32)))
    }

    pub fn is_on_its_side(self) -> bool {
        self.across[1].abs() > self.across[0].abs()
    }

    /// The distance between neighbouring pixels of the view, in the image's pixels.
    pub fn step(self) -> f64 {
        let [x, y] = self.across.map(|part| part as f64 / ONE);
        (x * x + y * y).sqrt()
    }

    /// Maps a point of the view to the image. Pixels' centres are at whole numbers.
    pub fn to_image(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let Self { origin, across, down } = self;
        [0, 1].map(|axis| {
            (origin[axis] as f64 + x * across[axis] as f64 + y * down[axis] as f64) / ONE
        })
    }

    fn to_view(self, point: [f64; 2]) -> [f64; 2] {
        let [x, y] = [0, 1].map(|axis| point[axis] - self.origin[axis] as f64 / ONE);
        let scale = ONE * self.step() * self.step();
        [self.across, self.down].map(|unit| (x * unit[0] as f64 + y * unit[1] as f64) / scale)
    }
}

/// The exact centre, with pixels' centres at whole numbers.
fn middle(rect: Rect) -> [f64; 2] {
    [(rect.x, rect.width), (rect.y, rect.height)]
        .map(|(at, side)| f64::from(at) + (f64::from(side) - 1.0) / 2.0)
}

/// Bounds on where `map` takes the window centres that lie in `area`.
fn bounds_after(area: Rect, map: impl Fn([f64; 2]) -> [f64; 2]) -> Rect {
    // The margin allows for a centre's being rounded both before and after the mapping.
    const MARGIN: i32 = 3;
    let around = |x: i64, y: i64| {
        let [x, y] = map([x as f64, y as f64]).map(|at| at.round() as i32 - MARGIN);
        Rect::new(x, y, 2 * MARGIN as u32 + 1, 2 * MARGIN as u32 + 1)
    };
    let side = |x: i64| around(x, area.y.into()).union(around(x, area.bottom()));
    side(area.x.into()).union(side(area.right()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirrors_and_quarter_turns_move_pixels_unchanged() {
        let image = Grey { size: Size::new(3, 2), pixels: vec![1, 2, 3, 4, 5, 6].into() };
        let rotations = vec![90.0, 180.0, -90.0, 270.0, 360.0];
        let views =
            View::all(image.size, &Settings { mirror: true, rotations, ..Settings::default() })
                .unwrap();
        let rendered: Vec<_> =
            views.iter().map(|view| view.render(&image).pixels.to_vec()).collect();
        let expected = [
            [1, 2, 3, 4, 5, 6],
            [3, 2, 1, 6, 5, 4],
            [3, 6, 2, 5, 1, 4],
            [6, 5, 4, 3, 2, 1],
            [4, 1, 5, 2, 6, 3],
        ];
        assert_eq!(rendered, expected);
    }

    #[test]
    fn a_window_of_a_quarter_turn_covers_the_same_pixels() {
        let view = View::rotated(Size::new(101, 60), 90.0);
        assert_eq!(view.window_in_image(Rect::new(0, 0, 10, 21)), Rect::new(80, 0, 21, 10));
    }
}
