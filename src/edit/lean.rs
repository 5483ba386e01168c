//! Measures how far a face leans.
//!
//! The network's landmarks show only about a sixth of a face's real lean, but its score is highest
//! when the face is upright. So the face is searched at many angles, which gives a rough lean. That
//! is then refined by matching one eye with the mirror image of the other.

use std::f64::consts::TAU;

use image::{DynamicImage, GrayImage};

use super::portrait::{View, centre, eye_angle};
use crate::detect::Detector;
use crate::types::{Detection, Image, Landmarks, Point, Rect, Result, Size};

/// The side of each rotated view of the face, in pixels.
const SIDE: u32 = 160;
/// The longer side of the face's box in those views.
const FACE_SIDE: f64 = 64.0;
/// The number of views in a full turn, which puts them 15° apart.
const VIEWS: i32 = 24;
/// The lean is a weighted mean over this many views to each side of the upright one.
const NEIGHBOURS: i32 = 4;
/// Hardly any face scores this much on its side or upside down. If the first view does, the views
/// beyond its neighbours are not searched.
const SURELY_UPRIGHT: f64 = 0.9;
/// Most faces are upright, so a view that is more than two steps away must score this much, and
/// beat the near ones by this lead. Otherwise a blurred face would be turned over by chance.
const MIN_SCORE_TO_TURN: f64 = 0.85;
const LEAD_TO_TURN: f64 = 0.02;
/// In the mean, a view weighs e times as much as one whose score is lower by this much.
const SCORE_SCALE: f64 = 0.025;
/// A match between the eyes is ignored if its correlation is below this, as it is in a profile.
const MIN_CORRELATION: f32 = 0.5;

/// Measures landmarks that lean as `face` really does, or returns its own if it is not found again.
/// `network` should report even doubtful faces.
pub fn leaning_landmarks(
    photo: &DynamicImage,
    face: &Detection,
    network: &Detector,
) -> Result<Option<Landmarks>> {
    // All views are made from one small copy, so that a large face is shrunk only once.
    let scale = f64::from(face.rect.width.max(face.rect.height)) / FACE_SIDE;
    let copy = View::at(centre(face.rect), scale, 0.0, Size::new(2 * SIDE, 2 * SIDE)).render(photo);
    let view = |angle| View::at([SIDE.into(); 2], 1.0, angle, Size::new(SIDE, SIDE)).render(&copy);
    let landmarks_in =
        |view: &_| central_face(view, network).map(|face| face.and_then(|face| face.landmarks));
    let in_photo = |point, angle| in_photo(point, centre(face.rect), scale, angle);

    let Some(lean) = rough_lean(face.landmarks.map_or(0.0, eye_angle), view, network)? else {
        return Ok(face.landmarks);
    };
    let upright = view(lean);
    let Some(mut found) = landmarks_in(&upright)? else { return Ok(face.landmarks) };
    [found.right_eye, found.left_eye] = matched_eyes(&upright.into_luma8(), found);
    let mut points = found.points().map(|point| in_photo(point, lean));

    // Matching the eyes has refined the lean, so the nose and the mouth are found again at the new
    // angle. Otherwise they would tilt a fit to all five points.
    let lean = lean + eye_angle(found);
    if let Some(level) = landmarks_in(&view(lean))? {
        points[2..].copy_from_slice(&level.points().map(|point| in_photo(point, lean))[2..]);
    }
    Ok(Some(points.into()))
}

/// The angle around which the network scores a `view` highest, starting from a `guess`. Returns
/// `None` if no view near that angle shows a face.
fn rough_lean(
    guess: f64,
    view: impl Fn(f64) -> DynamicImage,
    network: &Detector,
) -> Result<Option<f64>> {
    let angle = |step: i32| guess + f64::from(step) * TAU / f64::from(VIEWS);
    let index = |step: i32| step.rem_euclid(VIEWS) as usize;
    // Making a view costs more than searching it, so only the first quarter turn is rendered.
    // The other views are those, turned by right angles.
    let first_quarter: Vec<_> = (0..VIEWS / 4).map(angle).map(view).collect();
    let view = |index: usize| {
        let first = &first_quarter[index % first_quarter.len()];
        match index / first_quarter.len() {
            0 => first.clone(),
            1 => first.rotate270(),
            2 => first.rotate180(),
            _ => first.rotate90(),
        }
    };
    let mut scores = [0.0; VIEWS as usize];
    for step in -NEIGHBOURS..VIEWS - NEIGHBOURS {
        if step <= NEIGHBOURS || scores[0] < SURELY_UPRIGHT {
            let found = central_face(&view(index(step)), network)?;
            scores[index(step)] = found.map_or(0.0, |face| face.score);
        }
    }
    let score = |step| scores[index(step)];

    // An upright face scores well at the next angles too, and a chance likeness seldom does.
    let support = |step: i32| (score(step - 1) + score(step) + score(step + 1)) / 3.0;
    let to_beat = (-2..=2).map(support).fold(0.0, f64::max) + LEAD_TO_TURN;
    let upright = (3..VIEWS - 2)
        .filter(|&step| score(step) >= MIN_SCORE_TO_TURN && support(step) > to_beat)
        .max_by(|&a, &b| support(a).total_cmp(&support(b)))
        .unwrap_or(0);

    let (mut weighted_angles, mut weights) = (0.0, 0.0);
    for step in (upright - NEIGHBOURS..=upright + NEIGHBOURS).filter(|&step| score(step) > 0.0) {
        let weight = libm::exp(score(step) / SCORE_SCALE);
        weighted_angles += weight * angle(step);
        weights += weight;
    }
    Ok((weights > 0.0).then(|| weighted_angles / weights))
}

/// Where a `point` of the view at this `centre`, `scale` and `angle` lies in the photo, to a tenth
/// of a pixel.
fn in_photo(point: Point, centre: [f64; 2], scale: f64, angle: f64) -> [f32; 2] {
    let [across, down] =
        [point.x, point.y].map(|at| (f64::from(at) - f64::from(SIDE) / 2.0) * scale);
    let (sin, cos) = libm::sincos(angle);
    [centre[0] + across * cos - down * sin, centre[1] + across * sin + down * cos]
        .map(|at| (at * 10.0).round() as f32 / 10.0)
}

/// The best face in the middle of a view.
fn central_face(view: &DynamicImage, network: &Detector) -> Result<Option<Detection>> {
    let faces = network.detect(Image::try_from(view)?)?;
    let middle = Rect::new(SIDE as i32 / 3, SIDE as i32 / 3, SIDE / 3, SIDE / 3);
    let is_central = |face: &Detection| middle.contains(face.rect.centre().0, face.rect.centre().1);
    Ok(faces.into_iter().filter(is_central).max_by(|a, b| a.score.total_cmp(&b.score)))
}

/// The two eyes, shifted to where each looks most like the other's mirror image. The sizes of the
/// patches and of the shifts are fractions of the distance between the eyes.
fn matched_eyes(grey: &GrayImage, Landmarks { right_eye, left_eye, .. }: Landmarks) -> [Point; 2] {
    let (distance, y) = (left_eye.x - right_eye.x, (right_eye.y + left_eye.y) / 2.0);
    let span = |part: f32| -((distance * part).round() as i32)..=(distance * part).round() as i32;
    let patch = |centre: Point, direction: i32| -> Vec<f32> {
        let pixel =
            |at: f32, offset: i32| (at.round() as i32 + offset).clamp(0, SIDE as i32 - 1) as u32;
        let row = |down| {
            span(0.35)
                .map(move |across| (pixel(centre.x, direction * across), pixel(centre.y, down)))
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
    let best = scored.filter(|fit| fit.0 >= MIN_CORRELATION).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(eyes((0, 0)), |fit| fit.1)
}

/// Pearson's correlation of two patches.
fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let [mean_a, mean_b] = [a, b].map(|all| all.iter().sum::<f32>() / all.len() as f32);
    let terms = a.iter().zip(b).map(|(a, b)| (a - mean_a, b - mean_b));
    let [ab, aa, bb] =
        terms.fold([0.0; 3], |[ab, aa, bb], (a, b)| [ab + a * b, aa + a * a, bb + b * b]);
    ab / (aa * bb).sqrt()
}
