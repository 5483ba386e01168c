//! From the boxes in timed frames to tracks. Nothing here knows of files or pixels.
//!
//! Frames go in one by one and come out a little later, so a stream is followed just as a file is.
//! [`shots`] finds the cuts, [`link`] gives each box to a [`path`], and a path with enough
//! [`evidence`] gives a box for each frame that it passes, with the number of its [`identity`]. [`choice`]
//! and [`pursuit`] then mark whom to leave visible.
//!
//! The constants here were chosen on the clips of `docs/accuracy.md`.

mod choice;
mod evidence;
mod identity;
mod link;
mod path;
mod place;
mod pursuit;
mod seen;
mod shots;
mod spot;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use choice::Chooser;
pub use evidence::TOO_WEAK;
use identity::Numbers;
pub use path::USUAL_HOLD;
use path::{Boxes, Path};
pub use pursuit::{Choice, Notice, gives_way, is_in_front};
use seen::SLACK;
pub use seen::{Candidate, Moment, Observation};
use shots::Shots;
pub use spot::Spot;

use crate::types::Detection;

/// A weaker box is of no use even to follow a face that is known.
pub const WEAKEST: f64 = 0.25;

/// Makes tracks of the boxes of one video.
#[derive(Debug)]
pub struct Tracks {
    hold: f64,
    delay: f64,
    shots: Shots,
    /// The frames that have been linked, but have not come out.
    waiting: VecDeque<Moment>,
    /// The paths that a later box may continue, and those that have ended but are still to come out.
    open: Vec<Path>,
    closed: Vec<Path>,
    numbers: Numbers,
    has_ended: bool,
}

impl Tracks {
    /// A frame comes out once those of `delay` seconds after it have gone in. Only they can bear on it.
    pub fn new(hold: f64, delay: f64) -> Self {
        let (shots, waiting, open, closed, numbers, has_ended) = Default::default();
        Self { hold, delay, shots, waiting, open, closed, numbers, has_ended }
    }

    /// The delay that it takes to fill a gap, and to judge a face that has just appeared.
    pub fn least_delay(hold: f64) -> f64 {
        (path::FILLED_HOLDS * hold).max(USUAL_HOLD)
    }

    pub fn push(&mut self, observation: Observation) {
        self.shots.push(observation);
        self.link_settled();
    }

    /// Lets all the remaining frames come out.
    pub fn finish(&mut self) {
        self.has_ended = true;
        self.link_settled();
    }

    /// The next frame and its boxes, if it is due.
    pub fn pop(&mut self) -> Option<(Moment, Boxes)> {
        let latest = self.waiting.back()?.start;
        let is_due =
            |moment: &mut Moment| self.has_ended || latest - moment.start > self.delay - SLACK;
        let now = self.waiting.pop_front_if(is_due)?;
        self.closed.retain(|path| !path.is_over(&now, self.hold));
        let mut boxes = Boxes::default();
        for path in self.closed.iter_mut().chain(&mut self.open) {
            path.advance(&now, self.hold, &mut self.numbers, &mut boxes);
        }
        boxes.faces.sort_by(Detection::order);
        // The caller may keep the boxes of a whole film.
        boxes.faces.shrink_to_fit();
        Some((now, boxes))
    }

    fn link_settled(&mut self) {
        while let Some((now, candidates)) = self.shots.pop(self.has_ended) {
            if let Some(previous) = self.waiting.back_mut() {
                previous.end = now.start;
            }
            self.open.iter_mut().for_each(|path| path.note(&now));
            let ended = self.open.extract_if(.., |path| path.has_ended(&now, self.hold));
            self.closed.extend(ended.filter_map(|mut path| path.is_of_interest().then_some(path)));
            link::link(&mut self.open, candidates, &now, self.hold);
            self.waiting.push_back(now);
        }
    }
}
