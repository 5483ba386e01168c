//! From the boxes in timed frames to tracks. Nothing here knows of files or pixels.
//!
//! Frames go in one by one and come out a little later, so a stream is followed just as a file is.
//! [`shots`] finds the cuts, [`link`] gives each box to a [`path`], and a path that is judged to be
//! a face gives a box for each frame that it passes. [`choice`] then marks whom to leave visible.
//! The numbers here were chosen on the clips of `docs/accuracy.md`.

mod choice;
mod link;
mod path;
mod place;
mod shots;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};

pub use choice::{Choice, Chooser, Notice, Spot, is_in_front};
use path::Path;
use shots::{Moment, Shots};

use crate::types::{Detection, Image, Rect, Size, Thumbnail};

/// The default for how long a track is carried on at each end, in seconds.
pub const USUAL_HOLD: f64 = 0.2;
/// A weaker box is of no use even to follow a face that is known.
pub const WEAKEST: f64 = 0.25;

/// What a search gave for one frame.
#[derive(Debug)]
pub struct Sighting {
    pub seconds: Option<f64>,
    /// Whether it has nothing to do with the frames around it, however alike they look.
    pub is_page: bool,
    pub size: Size,
    pub scene: Thumbnail<16>,
    pub candidates: Vec<Candidate>,
}

/// A box that may belong to a track.
#[derive(Debug)]
pub struct Candidate {
    pub detection: Detection,
    /// How likely it is to be a face, on the network's scale. With 1, its track is never dropped.
    pub confidence: f64,
    /// Whether it must come out just as it is, and not smoothed.
    pub is_exact: bool,
    /// The head, with its hair and its collar.
    pub look: Thumbnail<6>,
}

impl Candidate {
    /// One that is certain and exact.
    pub fn new(detection: Detection, image: Image) -> Self {
        let Rect { x, y, width, height } = detection.rect;
        let (left, top) = (x - (width / 4) as i32, y - (height / 3) as i32);
        let look = Thumbnail::new(image, Rect::new(left, top, width + width / 2, 2 * height));
        Self { detection, confidence: 1.0, is_exact: true, look }
    }
}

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

    pub fn push(&mut self, sighting: Sighting) {
        self.shots.push(sighting);
        self.link_settled();
    }

    /// Lets all the remaining frames come out.
    pub fn finish(&mut self) {
        self.has_ended = true;
        self.link_settled();
    }

    /// The boxes of the next frame, if it is due.
    pub fn pop(&mut self) -> Option<Vec<Detection>> {
        let latest = self.waiting.back()?.start;
        let is_due = |moment: &mut Moment| {
            self.has_ended || latest - moment.start > self.delay - shots::SLACK
        };
        let now = self.waiting.pop_front_if(is_due)?;
        self.closed.retain(|path| !path.is_over(&now, self.hold));
        let paths = self.closed.iter_mut().chain(&mut self.open);
        let mut faces = Vec::from_iter(
            paths.filter_map(|path| path.advance(&now, self.hold, &mut self.numbers)),
        );
        faces.sort_by(Detection::order);
        // The caller may keep the boxes of a whole film.
        faces.shrink_to_fit();
        Some(faces)
    }

    fn link_settled(&mut self) {
        while let Some((now, candidates)) = self.shots.pop(self.has_ended) {
            if let Some(previous) = self.waiting.back_mut() {
                previous.end = now.start;
            }
            self.open.iter_mut().for_each(|path| path.note(&now));
            let ended = self.open.extract_if(.., |path| path.has_ended(&now, self.hold));
            self.closed.extend(ended.filter_map(|mut path| path.judge().then_some(path)));
            link::link(&mut self.open, candidates, &now, self.hold);
            self.waiting.push_back(now);
        }
    }
}

/// Numbers the tracks from 1, in the order in which they come out.
#[derive(Debug, Default)]
struct Numbers {
    last: u32,
    /// The numbers that given boxes came with are replaced too, so that none is used twice.
    given: HashMap<u32, u32>,
}

impl Numbers {
    fn next(&mut self, given: Option<u32>) -> u32 {
        let mut fresh = || {
            self.last = self.last.wrapping_add(1);
            self.last
        };
        match given {
            Some(given) => *self.given.entry(given).or_insert_with(fresh),
            None => fresh(),
        }
    }
}
