//! Cutting a face out of a photo: as it lies, or as a portrait of a given size.

use haarscan::{Detection, Landmarks, Photo, Rect, Size};
use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgba, Rgba32FImage, RgbaImage};

use super::Picture;

/// What shows beyond the photo's edge, unless the photo has transparency.
const PAPER: [f32; 4] = [1.0; 4];

#[derive(Clone, Copy)]
pub struct Framing {
    /// As a part of the box's size, on each side.
    pub margin: f64,
    /// With none, a crop has the photo's own pixels, as far as there are any.
    pub size: Option<Size>,
    /// Turn the face so that its eyes are level.
    pub aligns: bool,
}

/// Where a portrait lies in its photo.
struct View {
    centre: [f64; 2],
    /// The photo's pixels for one of the portrait's.
    scale: f64,
    /// The cosine and the sine of the angle from the photo's rows to the portrait's.
    turn: [f64; 2],
    /// Half the width and half the height of the upright rectangle around it.
    reach: [f64; 2],
}

/// `None` if the face is outside the photo.
pub fn cropped(photo: &Photo, face: &Detection, framing: Framing) -> Option<Picture> {
    let source = photo.picture();
    let whole = Size::new(source.width(), source.height());
    let Rect { x, y, width, height } =
        grown(face.rect, framing.margin).intersection(Rect::covering(whole))?;
    let pixels = match framing.size {
        None => source.crop_imm(x as u32, y as u32, width, height),
        Some(size) => {
            let angle = face.landmarks.filter(|_| framing.aligns).map_or(0.0, eye_angle);
            // Turned, a portrait could be shifted off its face.
            let longer = f64::from(face.rect.width.max(face.rect.height));
            let room = if angle == 0.0 { f64::INFINITY } else { framing.margin * longer };
            View::new(face.rect, angle, framing.margin, size)
                .shifted_into(whole, room)
                .render(source, size)
        }
    };
    Some(Picture::made_from(photo, pixels))
}

/// A picture of this `size` with `face` in its very middle, whose rows lie at `angle` in `source`.
pub fn turned(
    source: &DynamicImage,
    face: Rect,
    angle: f64,
    margin: f64,
    size: Size,
) -> DynamicImage {
    View::new(face, angle, margin, size).render(source, size)
}

/// Clockwise, in radians.
pub fn eye_angle(Landmarks { right_eye, left_eye, .. }: Landmarks) -> f64 {
    libm::atan2((left_eye.y - right_eye.y).into(), (left_eye.x - right_eye.x).into())
}

fn grown(rect: Rect, margin: f64) -> Rect {
    let [across, down] =
        [rect.width, rect.height].map(|it| (f64::from(it) * margin).round() as u32);
    let (x, y) = (rect.x.saturating_sub_unsigned(across), rect.y.saturating_sub_unsigned(down));
    Rect::new(x, y, rect.width + 2 * across, rect.height + 2 * down)
}

impl View {
    fn new(face: Rect, angle: f64, margin: f64, size: Size) -> Self {
        let [width, height, out_width, out_height] =
            [face.width, face.height, size.width, size.height].map(f64::from);
        let scale = (width / out_width).max(height / out_height) * (1.0 + 2.0 * margin);
        let (sin, cos) = libm::sincos(angle);
        let reach = [(cos, sin), (sin, cos)]
            .map(|(a, b)| (a.abs() * out_width + b.abs() * out_height) * scale / 2.0);
        let centre = [f64::from(face.x) + width / 2.0, f64::from(face.y) + height / 2.0];
        Self { centre, scale, turn: [cos, sin], reach }
    }

    /// By as little as leaves the least padding, and by no more than `room`.
    fn shifted_into(mut self, photo: Size, room: f64) -> Self {
        for ((centre, reach), side) in
            self.centre.iter_mut().zip(self.reach).zip([photo.width, photo.height])
        {
            let other = f64::from(side) - reach;
            *centre = centre
                .clamp(reach.min(other), reach.max(other))
                .clamp(*centre - room, *centre + room);
        }
        self
    }

    /// Scales first, with a filter that suits the scale, and then turns.
    fn render(&self, source: &DynamicImage, size: Size) -> DynamicImage {
        let [(left, width), (top, height)] =
            [(0, source.width()), (1, source.height())].map(|(axis, limit)| {
                let start = ((self.centre[axis] - self.reach[axis]).floor() as u32).min(limit - 1);
                (
                    start,
                    ((self.centre[axis] + self.reach[axis]).ceil() as u32).clamp(start + 1, limit)
                        - start,
                )
            });
        let [new_width, new_height] =
            [width, height].map(|it| ((f64::from(it) / self.scale).round() as u32).max(1));
        let scaled =
            premultiplied(source.crop_imm(left, top, width, height), new_width, new_height);

        let is_upright = self.turn[1] == 0.0 && self.turn[0] > 0.0;
        let [origin_x, origin_y] =
            [(0, left, size.width), (1, top, size.height)].map(|(axis, start, side)| {
                let (origin, half) =
                    ((self.centre[axis] - f64::from(start)) / self.scale, f64::from(side) / 2.0);
                // On whole pixels, the second step only copies.
                if is_upright { (origin - half).round() + half } else { origin }
            });
        let (outside, [cos, sin]) = (if source.has_alpha() { [0.0; 4] } else { PAPER }, self.turn);
        let portrait = DynamicImage::from(RgbaImage::from_fn(size.width, size.height, |x, y| {
            let [x, y] = [(x, size.width), (y, size.height)]
                .map(|(at, side)| f64::from(at) + 0.5 - f64::from(side) / 2.0);
            let [red, green, blue, alpha] =
                sample(&scaled, origin_x + x * cos - y * sin, origin_y + x * sin + y * cos)
                    .unwrap_or(outside);
            let gain = 1.0 / alpha.max(1e-4);
            Rgba([red * gain, green * gain, blue * gain, alpha].map(|it| (255.0 * it + 0.5) as u8))
        }));
        match source.color().channel_count() {
            1 => portrait.into_luma8().into(),
            2 => portrait.into_luma_alpha8().into(),
            3 => portrait.into_rgb8().into(),
            _ => portrait,
        }
    }
}

/// At the new size, with colours weighted by alpha so that hidden ones never show.
fn premultiplied(part: DynamicImage, width: u32, height: u32) -> Rgba32FImage {
    if !part.has_alpha() {
        return part.resize_exact(width, height, FilterType::Lanczos3).into_rgba32f();
    }
    let mut part = part.into_rgba16();
    for Rgba([colours @ .., alpha]) in part.pixels_mut() {
        *colours = colours.map(|it| (u32::from(it) * u32::from(*alpha) / 0xFFFF) as u16);
    }
    DynamicImage::from(imageops::resize(&part, width, height, FilterType::Lanczos3)).into_rgba32f()
}

/// By Catmull and Rom's cubic. `None` outside the image, beyond what rounding can explain.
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
            |it: usize| (((whole + it as f64 - 1.0) as u32).min(limit - 1), weights[it] / 2.0);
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
