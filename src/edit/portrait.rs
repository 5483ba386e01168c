//! Scales and rotates a part of a photo to make a portrait.

use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgba, Rgba32FImage, RgbaImage};

use crate::types::{Landmarks, Rect, Size};

/// The colour beyond the photo's edge, unless the photo has transparency.
const PADDING_COLOUR: [f32; 4] = [1.0; 4];

/// Where a portrait lies in its photo.
pub struct View {
    size: Size,
    centre: [f64; 2],
    /// The number of the photo's pixels along one pixel of the portrait.
    scale: f64,
    /// The cosine and the sine of the angle from the photo's rows to the portrait's.
    rotation: [f64; 2],
    /// Half the width and half the height of the upright rectangle that encloses the view.
    half_extents: [f64; 2],
}

/// How far the line through the eyes leans clockwise, in radians.
pub fn eye_angle(Landmarks { right_eye, left_eye, .. }: Landmarks) -> f64 {
    libm::atan2((left_eye.y - right_eye.y).into(), (left_eye.x - right_eye.x).into())
}

/// The exact centre of a box.
pub fn centre(Rect { x, y, width, height }: Rect) -> [f64; 2] {
    [(x, width), (y, height)].map(|(start, side)| f64::from(start) + f64::from(side) / 2.0)
}

/// Half the width and half the height of the upright rectangle that encloses a rotated one.
pub fn half_extents(Size { width, height }: Size, angle: f64) -> [f64; 2] {
    let (sin, cos) = libm::sincos(angle);
    [(cos, sin), (sin, cos)]
        .map(|(a, b)| (a.abs() * f64::from(width) + b.abs() * f64::from(height)) / 2.0)
}

impl View {
    /// A view whose middle is at `centre` in the photo, and whose rows run at `angle` there.
    pub fn at(centre: [f64; 2], scale: f64, angle: f64, size: Size) -> Self {
        let (sin, cos) = libm::sincos(angle);
        let half_extents = half_extents(size, angle).map(|half| half * scale);
        Self { size, centre, scale, rotation: [cos, sin], half_extents }
    }

    /// The first pixel that the view covers along an axis of `limit` pixels, and the number that it
    /// covers, which is at least one.
    fn span(&self, axis: usize, limit: u32) -> (u32, u32) {
        let (centre, half) = (self.centre[axis], self.half_extents[axis]);
        let start = ((centre - half).floor() as u32).min(limit - 1);
        let end = ((centre + half).ceil() as u32).clamp(start + 1, limit);
        (start, end - start)
    }

    /// Where the middle of a portrait's `side` lies in the scaled part that begins at `start`.
    fn middle(&self, axis: usize, start: u32, side: u32) -> f64 {
        let middle = (self.centre[axis] - f64::from(start)) / self.scale;
        let half = f64::from(side) / 2.0;
        let is_upright = self.rotation[1] == 0.0 && self.rotation[0] > 0.0;
        // An upright view is aligned with whole pixels, so that sampling only copies them.
        if is_upright { (middle - half).round() + half } else { middle }
    }

    /// Makes the portrait. It is scaled with a filter that suits the scale, and then rotated.
    pub fn render(&self, source: &DynamicImage) -> DynamicImage {
        let ((left, width), size) = (self.span(0, source.width()), self.size);
        let (top, height) = self.span(1, source.height());
        let scaled_side = |side: u32| ((f64::from(side) / self.scale).round() as u32).max(1);
        let part = source.crop_imm(left, top, width, height);
        let scaled = resize_premultiplied(part, scaled_side(width), scaled_side(height));

        let middle_x = self.middle(0, left, size.width);
        let middle_y = self.middle(1, top, size.height);
        let outside = if source.has_alpha() { [0.0; 4] } else { PADDING_COLOUR };
        let [cos, sin] = self.rotation;
        let from_middle = |at: u32, side: u32| f64::from(at) + 0.5 - f64::from(side) / 2.0;
        let portrait = DynamicImage::from(RgbaImage::from_fn(size.width, size.height, |x, y| {
            let (x, y) = (from_middle(x, size.width), from_middle(y, size.height));
            let inside =
                sample(&scaled, middle_x + x * cos - y * sin, middle_y + x * sin + y * cos);
            let [red, green, blue, alpha] = inside.unwrap_or(outside);
            let gain = 1.0 / alpha.max(1e-4);
            Rgba(
                [red * gain, green * gain, blue * gain, alpha]
                    .map(|part| (255.0 * part + 0.5) as u8),
            )
        }));
        match source.color().channel_count() {
            1 => portrait.into_luma8().into(),
            2 => portrait.into_luma_alpha8().into(),
            3 => portrait.into_rgb8().into(),
            _ => portrait,
        }
    }
}

/// Resizes `part`, premultiplied by alpha so that the colours of transparent pixels never show.
fn resize_premultiplied(part: DynamicImage, width: u32, height: u32) -> Rgba32FImage {
    if !part.has_alpha() {
        return part.resize_exact(width, height, FilterType::Lanczos3).into_rgba32f();
    }
    let mut part = part.into_rgba16();
    for Rgba([colours @ .., alpha]) in part.pixels_mut() {
        *colours = colours.map(|level| (u32::from(level) * u32::from(*alpha) / 0xFFFF) as u16);
    }
    DynamicImage::from(imageops::resize(&part, width, height, FilterType::Lanczos3)).into_rgba32f()
}

/// Samples `image` with the Catmull-Rom cubic. Returns `None` for a point that is further outside
/// the image than rounding can explain.
fn sample(image: &Rgba32FImage, x: f64, y: f64) -> Option<[f32; 4]> {
    let taps = |at: f64, limit: u32| {
        let (whole, t) = ((at - 0.5).floor(), (at - 0.5).rem_euclid(1.0) as f32);
        let weights = [
            ((2.0 - t) * t - 1.0) * t,
            (3.0 * t - 5.0) * t * t + 2.0,
            ((4.0 - 3.0 * t) * t + 1.0) * t,
            (t - 1.0) * t * t,
        ];
        let tap =
            |tap: usize| (((whole + tap as f64 - 1.0) as u32).min(limit - 1), weights[tap] / 2.0);
        (-1.0..f64::from(limit) + 1.0).contains(&at).then(|| [0, 1, 2, 3].map(tap))
    };
    let (columns, mut sum) = (taps(x, image.width())?, [0.0; 4]);
    for (y, down) in taps(y, image.height())? {
        for (x, across) in columns {
            sum.iter_mut()
                .zip(image[(x, y)].0)
                .for_each(|(sum, level)| *sum += level * across * down);
        }
    }
    Some(sum)
}
