//! Finding how far a face leans.
//!
//! The network's landmarks follow only a sixth of a lean, but it is surest of an upright face. So
//! it is shown the face at several angles. Then one eye is matched with the other's mirror image.

use image::{DynamicImage, GrayImage};

use super::portrait::{View, eye_angle};
use crate::detect::Detector;
use crate::types::{Detection, Image, Landmarks, Point, Rect, Result, Size};

/// The side of the views, and their room around the face as a part of its size.
const SIDE: u32 = 160;
const MARGIN: f64 = 0.75;
/// The views are this many degrees apart, and this many to each side.
const STEP: f64 = 15.0;
const STEPS: i32 = 4;
/// A view counts e times as much as one whose score is less by this.
const SCORE_SCALE: f64 = 0.025;
/// Eyes that are less alike than this, as in a profile, are not trusted.
const LEAST_CORRELATION: f32 = 0.5;

/// Landmarks whose eyes lean as the face does. `network` should report even doubtful faces.
pub fn leaning_landmarks(
    photo: &DynamicImage,
    face: &Detection,
    network: &Detector,
) -> Result<Option<Landmarks>> {
    // One small copy, wide enough to turn, spares shrinking a large face for each angle. With two
    // of its sizes on each side, the face is the middle fifth.
    let copy = View::new(face.rect, 0.0, 2.0, Size::new(2 * SIDE, 2 * SIDE)).render(photo);
    let fifth = 2 * SIDE / 5;
    let in_copy = Rect::new(2 * fifth as i32, 2 * fifth as i32, fifth, fifth);
    let view = |angle| View::new(in_copy, angle, MARGIN, Size::new(SIDE, SIDE)).render(&copy);

    let (mut weighted_angles, mut weights) = (0.0, 0.0);
    for step in -STEPS..=STEPS {
        let angle = face.landmarks.map_or(0.0, eye_angle) + (f64::from(step) * STEP).to_radians();
        if let Some(found) = central_face(&view(angle), network)? {
            let weight = libm::exp(found.score / SCORE_SCALE);
            weighted_angles += weight * angle;
            weights += weight;
        }
    }
    if weights == 0.0 {
        return Ok(face.landmarks);
    }
    let lean = weighted_angles / weights;
    let upright = view(lean);
    let Some(mut found) = central_face(&upright, network)?.and_then(|face| face.landmarks) else {
        return Ok(face.landmarks);
    };
    [found.right_eye, found.left_eye] = matched_eyes(&upright.into_luma8(), found);
    Ok(Some(found.points().map(|point| in_photo(point, face.rect, lean)).into()))
}

/// Where a `point` of the view of `face` at this `angle` lies in the photo, to a tenth of a pixel.
fn in_photo(point: Point, face: Rect, angle: f64) -> [f32; 2] {
    let scale = f64::from(face.width.max(face.height)) * (1.0 + 2.0 * MARGIN) / f64::from(SIDE);
    let [across, down] =
        [point.x, point.y].map(|at| (f64::from(at) - f64::from(SIDE) / 2.0) * scale);
    let (sin, cos) = libm::sincos(angle);
    let place = |start, side, offset: f64| {
        ((f64::from(start) + f64::from(side) / 2.0 + offset) * 10.0).round() as f32 / 10.0
    };
    let x = place(face.x, face.width, across * cos - down * sin);
    [x, place(face.y, face.height, across * sin + down * cos)]
}

/// The best face in the middle of a view.
fn central_face(view: &DynamicImage, network: &Detector) -> Result<Option<Detection>> {
    let faces = network.detect(Image::try_from(view)?)?;
    let middle = Rect::new(SIDE as i32 / 3, SIDE as i32 / 3, SIDE / 3, SIDE / 3);
    let is_central = |face: &Detection| middle.contains(face.rect.centre().0, face.rect.centre().1);
    Ok(faces.into_iter().filter(is_central).max_by(|a, b| a.score.total_cmp(&b.score)))
}

/// The two eyes, each moved up or down to where it looks most like the other. Patches and shifts
/// are measured in parts of the distance between them.
fn matched_eyes(grey: &GrayImage, Landmarks { right_eye, left_eye, .. }: Landmarks) -> [Point; 2] {
    let (distance, y) = (left_eye.x - right_eye.x, (right_eye.y + left_eye.y) / 2.0);
    let span = |part: f32| -((distance * part).round() as i32)..=(distance * part).round() as i32;
    let patch = |centre: Point, direction: i32| -> Vec<f32> {
        let level =
            |at: f32, offset: i32| (at.round() as i32 + offset).clamp(0, SIDE as i32 - 1) as u32;
        let row = |down| {
            span(0.35)
                .map(move |across| (level(centre.x, direction * across), level(centre.y, down)))
        };
        span(0.3).flat_map(row).map(|at| grey[at][0].into()).collect()
    };
    let eyes = |(across, down): (i32, i32)| {
        let right = Point { x: right_eye.x, y: y - (down / 2) as f32 };
        [right, Point { x: left_eye.x + across as f32, y: right.y + down as f32 }]
    };
    let shifts = span(0.15).flat_map(|across| span(0.25).map(move |down| (across, down)));
    let scored = shifts
        .map(eyes)
        .map(|[right, left]| (correlation(&patch(right, 1), &patch(left, -1)), [right, left]));
    let best = scored.filter(|fit| fit.0 >= LEAST_CORRELATION).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(eyes((0, 0)), |fit| fit.1)
}

fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let [mean_a, mean_b] = [a, b].map(|all| all.iter().sum::<f32>() / all.len() as f32);
    let terms = a.iter().zip(b).map(|(a, b)| (a - mean_a, b - mean_b));
    let [ab, aa, bb] =
        terms.fold([0.0; 3], |[ab, aa, bb], (a, b)| [ab + a * b, aa + a * a, bb + b * b]);
    ab / (aa * bb).sqrt()
}
