//! Decides which face shows where the box of a visible face overlaps that of a hidden one.

use super::observation::CLEAR_CONFIDENCE;
use crate::types::Detection;

/// A box that scores less than this shows little of a face, if it is a face at all.
pub const DOUBTFUL_SCORE: f64 = 0.5;
/// A face with less than this share of another's area is taken to be further from the camera.
const FURTHER_AREA_RATIO: f64 = 0.7;

/// Whether a search found `face` in this very frame, and with a high score.
pub fn is_clear(face: &Detection) -> bool {
    !face.estimated && face.score >= CLEAR_CONFIDENCE
}

/// Whether `face` is surely in front of `other`, where their boxes overlap.
pub fn is_in_front(face: &Detection, other: &Detection) -> bool {
    // A small face that was found in the midst of a larger one is in front, as a baby's may be.
    let (x, y) = other.rect.centre();
    let is_smaller = (other.rect.area() as f64) < FURTHER_AREA_RATIO * face.rect.area() as f64;
    let is_further = is_smaller && !face.rect.contains(x, y);
    is_clear(face) && (other.score < DOUBTFUL_SCORE || other.estimated || is_further)
}

/// Whether a `kept` box is too doubtful to cut into the cover of a `hidden` face. Such a box may be
/// a part of the hidden head, or be behind it.
pub fn gives_way(kept: &Detection, hidden: &Detection) -> bool {
    let is_behind = kept.estimated && kept.rect.intersection(hidden.rect).is_some();
    is_clear(hidden) && (kept.score < DOUBTFUL_SCORE || is_behind)
}
