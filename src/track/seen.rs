//! What a search saw, and when.

use super::place::Place;
use crate::types::{Detection, Image, Rect, Size, Thumbnail};

/// Containers round their times, so two that differ by less than this are the same.
pub const SLACK: f64 = 0.0015;
/// A box with this confidence shows a face clearly.
pub const CLEAR: f64 = 0.8;

/// What a search gave for one frame.
#[derive(Debug)]
pub struct Observation {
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
    /// The face up to its hair, without the background that two people may share.
    pub look: Thumbnail<6>,
}

impl Candidate {
    /// One that is certain and exact.
    pub fn new(detection: Detection, image: Image) -> Self {
        let (rect, hair) = (detection.rect, detection.rect.height / 10);
        let head = Rect { y: rect.y - hair as i32, height: rect.height + hair, ..rect };
        Self { detection, confidence: 1.0, is_exact: true, look: Thumbnail::new(image, head) }
    }
}

/// A frame's place in its video. Times are in seconds, and rise even where the stated ones do not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub frame: u64,
    pub start: f64,
    /// The start of the next frame, once that has come.
    pub end: f64,
    /// The number of cuts before it, and that of dissolves.
    pub shot: u64,
    pub dissolves: u64,
    /// How many frames of its shot have come in quick succession, up to this one.
    pub run: usize,
    pub size: Size,
}

impl Moment {
    /// The time between two frames. It is 0 for neighbours, however long they last.
    pub fn pause(&self, other: &Self) -> f64 {
        if self.frame < other.frame { other.start - self.end } else { self.start - other.end }
    }

    /// Whether the two frames are nearer than `seconds`.
    pub fn is_within(&self, seconds: f64, other: &Self) -> bool {
        seconds > 0.0 && self.pause(other) < (seconds - SLACK).max(SLACK)
    }
}

/// A box in its frame.
#[derive(Debug)]
pub struct Seen {
    pub moment: Moment,
    pub candidate: Candidate,
}

impl Seen {
    pub fn place(&self) -> Place {
        self.candidate.detection.rect.into()
    }
}
