//! Judges from all of a path's boxes whether it is a face.
//!
//! A path is a face if it passes any one of three tests:
//!
//! - Its best box reaches [`PEAK_THRESHOLD`].
//! - The mean of its best few boxes reaches [`MEAN_THRESHOLD`].
//! - Its boxes reach [`PHOTO_THRESHOLD`] for [`SUFFICIENT_DURATION`] in all.
//!
//! The first two thresholds rise by the boxes' share of the frame's size, because large false boxes
//! spoil far more of a picture than small ones do.

use super::observation::{CLEAR_CONFIDENCE, TimedBox};
use crate::types::Settings;

const PEAK_THRESHOLD: f64 = 0.7;
const MAX_PEAK_THRESHOLD: f64 = 0.85;

/// For large boxes, this threshold rises no higher than [`CLEAR_CONFIDENCE`].
const MEAN_THRESHOLD: f64 = 0.48;
/// The number of best boxes whose confidences are averaged.
const AVERAGED_BOXES: usize = 5;
/// The confidence that stands in for each of those boxes that a short path lacks.
const MISSING_CONFIDENCE: f64 = 0.3;
/// A confidence that never makes a path a face, however many boxes have it.
pub const INSUFFICIENT_CONFIDENCE: f64 = MEAN_THRESHOLD - 0.03;

/// The confidence at which a box in a still photo is hidden.
const PHOTO_THRESHOLD: f64 = Settings::SECOND_LOOK_SCORE;
/// False boxes soon vanish, so a path of any size that passes for this long is a face.
const SUFFICIENT_DURATION: f64 = 0.8;
/// The most that one box adds to that duration.
const MAX_DURATION_PER_BOX: f64 = 0.05;

#[derive(Debug, Default)]
pub struct Evidence {
    /// The highest confidences, in descending order.
    best: Vec<f64>,
    pub box_count: usize,
    /// The total time for which the boxes have reached [`PHOTO_THRESHOLD`].
    passing_duration: f64,
    /// The time of the latest box.
    latest_time: f64,
    /// The sum of the boxes' sizes, as shares of the frame's size.
    total_share: f64,
    /// The longest run of frames in which the face could have been found.
    longest_run: usize,
}

impl Evidence {
    pub fn add(&mut self, found: &TimedBox) {
        let confidence = found.candidate.confidence;
        self.best.insert(self.best.partition_point(|&best| best > confidence), confidence);
        self.best.truncate(AVERAGED_BOXES);
        self.box_count += 1;
        if confidence >= PHOTO_THRESHOLD {
            self.passing_duration +=
                MAX_DURATION_PER_BOX.min(found.moment.start - self.latest_time);
        }
        self.latest_time = found.moment.start;
        self.total_share += found.rect().share_of(found.moment.size);
        self.note_run(found.moment.run_length);
    }

    /// Notes that the path's shot has had a run of this many frames.
    pub fn note_run(&mut self, length: usize) {
        self.longest_run = self.longest_run.max(length);
    }

    pub fn best_confidence(&self) -> f64 {
        self.best[0]
    }

    /// Whether the best box would have been hidden in a photo. If such a path is not judged to be a
    /// face, it is a near miss, which a person should review.
    pub fn passes_as_photo(&self) -> bool {
        self.best_confidence() >= PHOTO_THRESHOLD
    }

    pub fn is_sufficient(&self) -> bool {
        let share = self.total_share / self.box_count as f64;
        let count = AVERAGED_BOXES.min(self.longest_run);
        let padded = self.best.iter().chain(&[MISSING_CONFIDENCE; AVERAGED_BOXES]);
        let mean = padded.take(count).sum::<f64>() / count as f64;
        // The fewer frames a shot has, the nearer its threshold is to that of a photo.
        let video_weight = (count - 1) as f64 / (AVERAGED_BOXES - 1) as f64;
        let video_threshold = CLEAR_CONFIDENCE.min(MEAN_THRESHOLD + share);
        let mean_threshold = PHOTO_THRESHOLD + (video_threshold - PHOTO_THRESHOLD) * video_weight;
        self.best_confidence() >= MAX_PEAK_THRESHOLD.min(PEAK_THRESHOLD + share)
            || mean >= mean_threshold
            || self.passing_duration >= SUFFICIENT_DURATION
    }
}
