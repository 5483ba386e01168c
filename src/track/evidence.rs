//! Judging by all its boxes whether a path is a face.

use super::seen::{CLEAR, Seen};
use crate::types::Settings;

/// A path is a face if its best box reaches the first bar, or the mean of its best few the second.
/// Both rise by the box's share of the frame's size, since large false boxes do nearly all the damage.
const BEST_BAR: f64 = 0.7;
const MEAN_BAR: f64 = 0.48;
const BEST_FEW: usize = 5;
/// The first rises no higher than this, and the second no higher than [`CLEAR`].
const CERTAIN: f64 = 0.85;
/// What counts for each of the best few that a short path lacks.
const UNSEEN: f64 = 0.3;
/// Any number of boxes with this confidence is too little.
pub const TOO_WEAK: f64 = MEAN_BAR - 0.03;

/// The bar for a frame that has no neighbours, and so is judged as a photo is.
const PHOTO_BAR: f64 = Settings::SECOND_LOOK_SCORE;
/// A path of any size is a face once it has reached that for so many seconds, as false ones soon pass.
const LASTING: f64 = 0.8;
/// No box counts for more of them than this.
const LONGEST_STEP: f64 = 0.05;

#[derive(Debug, Default)]
pub struct Evidence {
    /// The highest confidences, from the best down.
    best: Vec<f64>,
    pub count: usize,
    /// The seconds for which it would have been hidden in a photo, and the time of its latest box.
    passed: f64,
    latest: f64,
    /// The sum of the boxes' sizes, as shares of the frame's.
    sizes: f64,
    /// The number of frames in which it could have been seen, as far as that matters.
    pub chances: usize,
}

impl Evidence {
    pub fn add(&mut self, seen: &Seen) {
        let confidence = seen.candidate.confidence;
        self.best.insert(self.best.partition_point(|&best| best > confidence), confidence);
        self.best.truncate(BEST_FEW);
        self.count += 1;
        if confidence >= PHOTO_BAR {
            self.passed += LONGEST_STEP.min(seen.moment.start - self.latest);
        }
        self.latest = seen.moment.start;
        self.sizes += seen.place().share_of(seen.moment.size);
        self.chances = self.chances.max(seen.moment.run);
    }

    pub fn best(&self) -> f64 {
        self.best[0]
    }

    /// Whether a person should have a look at it: in a photo, its best box would have been hidden.
    pub fn is_near(&self) -> bool {
        self.best() >= PHOTO_BAR
    }

    pub fn is_enough(&self) -> bool {
        let (few, share) = (BEST_FEW.min(self.chances), self.sizes / self.count as f64);
        let mean = self.best.iter().chain(&[UNSEEN; BEST_FEW]).take(few).sum::<f64>() / few as f64;
        // The fewer frames a shot has, the more it is judged as a photo is.
        let as_video = (few - 1) as f64 / (BEST_FEW - 1) as f64;
        let mean_bar = PHOTO_BAR + (CLEAR.min(MEAN_BAR + share) - PHOTO_BAR) * as_video;
        self.best() >= CERTAIN.min(BEST_BAR + share) || mean >= mean_bar || self.passed >= LASTING
    }
}
