//! Cuts a face out as ArcFace recognition models expect it.
//!
//! This follows `norm_crop` of InsightFace, whose pictures those models were trained on. So it
//! samples bilinearly with no smoothing, and takes the centres of pixels to be at whole numbers.

use image::{DynamicImage, GenericImageView, Rgb, RgbImage};

use super::portrait::centre;
use crate::types::{Detection, Error, Landmarks, Rect, Result};

const SIDE: u32 = 112;
/// Where the five landmarks belong, in their usual order.
const TEMPLATE: [[f64; 2]; 5] = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
];

/// Makes the picture of `face`. It is always RGB, and is black wherever the photo ends or is
/// transparent. A face with no landmarks has its box in the middle.
pub fn render(photo: &DynamicImage, face: &Detection) -> Result<DynamicImage> {
    let transform = face.landmarks.map_or(Ok(Similarity::of_box(face.rect)), Similarity::fitted)?;
    let pixel = |x: u32, y: u32| sample(photo, transform.in_photo([x.into(), y.into()]));
    Ok(RgbImage::from_fn(SIDE, SIDE, pixel).into())
}

/// A similarity transform, which rotates, scales and shifts points of the picture into its photo.
struct Similarity {
    /// A point of the picture, and where that lies in the photo.
    anchors: [[f64; 2]; 2],
    /// How far one step along a row of the picture goes in the photo.
    step: [f64; 2],
}

impl Similarity {
    /// The transform that best fits `landmarks` to the template, by least squares in the picture.
    fn fitted(landmarks: Landmarks) -> Result<Self> {
        let points = <[[f32; 2]; 5]>::from(landmarks).map(|point| point.map(f64::from));
        let mean = |points: [[f64; 2]; 5]| {
            [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / 5.0)
        };
        let anchors @ [[mean_u, mean_v], [mean_x, mean_y]] = [TEMPLATE, points].map(mean);
        let (mut dot, mut cross, mut spread) = (0.0, 0.0, 0.0);
        for ([u, v], [x, y]) in TEMPLATE.into_iter().zip(points) {
            let [u, v, x, y] = [u - mean_u, v - mean_v, x - mean_x, y - mean_y];
            dot += u * x + v * y;
            cross += u * y - v * x;
            spread += x * x + y * y;
        }
        // As a complex number, the fit from the photo is (dot - i cross) / spread. This inverts it.
        let step = [dot, cross].map(|part| part * spread / (dot * dot + cross * cross));
        match step.iter().all(|part| part.is_finite()) {
            true => Ok(Self { anchors, step }),
            false => Err(Error::Image("the landmarks of a box do not outline a face".into())),
        }
    }

    fn of_box(face: Rect) -> Self {
        let scale = f64::from(face.width.max(face.height)) / f64::from(SIDE);
        Self { anchors: [[f64::from(SIDE) / 2.0; 2], centre(face)], step: [scale, 0.0] }
    }

    fn in_photo(&self, [u, v]: [f64; 2]) -> [f64; 2] {
        let ([from, to], [along, across]) = (self.anchors, self.step);
        let (u, v) = (u - from[0], v - from[1]);
        [to[0] + u * along - v * across, to[1] + u * across + v * along]
    }
}

fn sample(photo: &DynamicImage, [x, y]: [f64; 2]) -> Rgb<u8> {
    let taps = |at: f64, limit: u32| {
        let inside = [at.floor(), at.floor() + 1.0]
            .into_iter()
            .filter(move |tap| (0.0..limit.into()).contains(tap));
        inside.map(move |tap| (tap as u32, 1.0 - (tap - at).abs()))
    };
    let mut sum = [0.0; 3];
    for (row, down) in taps(y, photo.height()) {
        for (column, across) in taps(x, photo.width()) {
            let [colours @ .., alpha] = photo.get_pixel(column, row).0.map(f64::from);
            let weight = across * down * alpha / 255.0;
            sum.iter_mut().zip(colours).for_each(|(sum, level)| *sum += level * weight);
        }
    }
    Rgb(sum.map(|level| level.round() as u8))
}
