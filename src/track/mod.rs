//! Turns the boxes found in a video's frames into tracks. Nothing here knows of files or pixels.
//!
//! Frames are pushed one by one and popped after a delay, so a stream is treated just as a file is:
//!
//! 1. [`shots`] times each frame, and finds the cuts.
//! 2. [`link`] adds each box to a [`path`], which is a chain of boxes within one shot.
//! 3. A path with enough [`evidence`] is a face. It yields a box for each frame that it spans, and
//!    takes a new track number whenever the [`identity`] of the person on it changes.
//! 4. [`chooser`] looks up the faces that the user pointed at, and [`propagation`] carries that
//!    choice along their tracks.
//!
//! Times are in seconds. Distances are in *face sizes*, where a box's size is the side of a square
//! of the same area. The constants were chosen on the clips of `docs/accuracy.md`.

mod chooser;
mod evidence;
mod float_rect;
mod identity;
mod link;
mod observation;
mod occlusion;
mod path;
mod propagation;
mod shots;
mod spot;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use chooser::Chooser;
pub use evidence::INSUFFICIENT_CONFIDENCE;
use identity::TrackNumbers;
use observation::TIME_TOLERANCE;
pub use observation::{Candidate, Moment, Observation};
pub use occlusion::{gives_way, is_in_front};
pub use path::DEFAULT_HOLD;
use path::{FrameBoxes, Path};
pub use propagation::{Choice, Notice};
use shots::ShotDetector;
pub use spot::Spot;

use crate::types::Detection;

/// The least score of a box that is worth linking, even to a face that is already known.
pub const MIN_USEFUL_SCORE: f64 = 0.25;

/// Builds the tracks of one video.
#[derive(Debug, Default)]
pub struct TrackBuilder {
    /// The time for which each track is extended at both ends.
    hold: f64,
    delay: f64,
    shots: ShotDetector,
    /// The frames whose boxes have been linked, but which have not been popped.
    waiting: VecDeque<Moment>,
    /// The paths that a later box may continue.
    open: Vec<Path>,
    /// The paths that have ended, but still have boxes for frames that are waiting.
    closed: Vec<Path>,
    numbers: TrackNumbers,
    is_finished: bool,
}

impl TrackBuilder {
    /// A frame can be popped once the `delay` seconds of video after it have been pushed. Frames
    /// that are later still have no effect on its boxes.
    pub fn new(hold: f64, delay: f64) -> Self {
        Self { hold, delay, ..Self::default() }
    }

    /// The shortest delay that is enough to fill a gap, and to judge a face that has just appeared.
    pub fn min_delay(hold: f64) -> f64 {
        (path::FILLED_GAP_IN_HOLDS * hold).max(DEFAULT_HOLD)
    }

    pub fn push(&mut self, observation: Observation) {
        self.shots.push(observation);
        self.link_ready_frames();
    }

    /// Marks the end of the video, after which all the remaining frames can be popped.
    pub fn finish(&mut self) {
        self.is_finished = true;
        self.link_ready_frames();
    }

    /// The next frame and its boxes, if its delay has passed.
    pub fn pop(&mut self) -> Option<(Moment, FrameBoxes)> {
        let latest = self.waiting.back()?.start;
        let is_due = |moment: &mut Moment| {
            self.is_finished || latest - moment.start > self.delay - TIME_TOLERANCE
        };
        let now = self.waiting.pop_front_if(is_due)?;
        self.closed.retain(|path| !path.is_exhausted(&now, self.hold));
        let mut boxes = FrameBoxes::default();
        for path in self.closed.iter_mut().chain(&mut self.open) {
            path.emit_box(&now, self.hold, &mut self.numbers, &mut boxes);
        }
        boxes.faces.sort_by(Detection::order);
        // The caller may keep the boxes of a whole film, so spare capacity would add up.
        boxes.faces.shrink_to_fit();
        Some((now, boxes))
    }

    /// Links the boxes of each frame whose shot has been decided.
    fn link_ready_frames(&mut self) {
        while let Some((now, candidates)) = self.shots.pop(self.is_finished) {
            if let Some(previous) = self.waiting.back_mut() {
                previous.end = now.start;
            }
            self.open.iter_mut().for_each(|path| path.begin_frame(&now));
            let ended = self.open.extract_if(.., |path| path.has_ended(&now, self.hold));
            self.closed
                .extend(ended.filter_map(|mut path| path.is_worth_keeping().then_some(path)));
            link::link(&mut self.open, candidates, &now, self.hold);
            self.waiting.push_back(now);
        }
    }
}
