//! The tracker's input: the boxes that a search found in a frame, and when that frame is shown.

use super::float_rect::FloatRect;
use crate::types::{Detection, Image, Rect, Size, Thumbnail};

/// Containers round their timestamps, so times that differ by less than this count as equal.
pub const TIME_TOLERANCE: f64 = 0.0015;
/// A box with at least this confidence shows a face clearly.
pub const CLEAR_CONFIDENCE: f64 = 0.8;

/// The result of searching one frame.
#[derive(Debug)]
pub struct Observation {
    /// The frame's timestamp, if the file states one.
    pub seconds: Option<f64>,
    /// Whether the frame is a page of a document. A page always starts a new shot, however much it
    /// resembles the one before it.
    pub is_page: bool,
    pub size: Size,
    /// A thumbnail of the whole frame, which is used to find cuts.
    pub scene: Thumbnail<16>,
    pub candidates: Vec<Candidate>,
}

/// A box that may belong to a track.
#[derive(Debug)]
pub struct Candidate {
    pub detection: Detection,
    /// How likely the box is to be a face, on the network's scale. A path that has a box of
    /// confidence 1 is never dropped.
    pub confidence: f64,
    /// Whether the box must be reported unchanged, rather than smoothed.
    pub is_exact: bool,
    /// A thumbnail of the face up to its hair. It leaves out the background, which two people may
    /// share.
    pub appearance: Thumbnail<6>,
}

impl Candidate {
    /// A candidate that is certain to be a face, and whose box is exact.
    pub fn new(detection: Detection, image: Image) -> Self {
        let (rect, hair) = (detection.rect, detection.rect.height / 10);
        let head = Rect { y: rect.y - hair as i32, height: rect.height + hair, ..rect };
        Self { detection, confidence: 1.0, is_exact: true, appearance: Thumbnail::new(image, head) }
    }
}

/// A frame's position in its video. Its times always increase, even where the timestamps do not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub frame: u64,
    pub start: f64,
    /// The start of the next frame. It equals `start` until that frame arrives.
    pub end: f64,
    /// The number of cuts before this frame.
    pub shot: u64,
    /// The number of dissolves that have been noticed up to this frame.
    pub dissolves: u64,
    /// The number of frames, up to and including this one, since the last cut or long frame.
    pub run_length: usize,
    pub size: Size,
}

impl Moment {
    /// The time from the end of the earlier frame to the start of the later one. It is 0 for
    /// consecutive frames, however long they last.
    pub fn gap_to(&self, other: &Self) -> f64 {
        if self.frame < other.frame { other.start - self.end } else { self.start - other.end }
    }

    /// Whether the gap between the two frames is shorter than `seconds`.
    pub fn is_within(&self, seconds: f64, other: &Self) -> bool {
        seconds > 0.0 && self.gap_to(other) < (seconds - TIME_TOLERANCE).max(TIME_TOLERANCE)
    }
}

/// A candidate, with the frame in which it was found.
#[derive(Debug)]
pub struct TimedBox {
    pub moment: Moment,
    pub candidate: Candidate,
}

impl TimedBox {
    pub fn rect(&self) -> FloatRect {
        self.candidate.detection.rect.into()
    }
}
