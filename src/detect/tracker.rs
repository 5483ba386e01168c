//! Following what was found from frame to frame.

use std::collections::VecDeque;
use std::{iter, mem};

use super::{Findings, Frame};
use crate::media::{Photo, Position};
use crate::track::{self, Candidate, Tracks, USUAL_HOLD};
use crate::types::{Rect, Thumbnail};

/// What a [`Tracker`] needs to know of one frame. It holds no pixels, and any thread may make it.
#[derive(Debug)]
pub struct Sighting {
    /// Its detections have moved to `seen`.
    frame: Frame,
    pub(crate) seen: track::Sighting,
}

impl Sighting {
    /// Of the `findings` in the `photo` that is at this `position` of its video.
    pub fn new(photo: &Photo, position: Position, mut findings: Findings) -> Self {
        let (image, size, time) = (photo.image(), findings.size, position.time);
        let detections = mem::take(&mut findings.detections).into_iter();
        let candidates = detections.map(|detection| Candidate::new(detection, image)).collect();
        let scene = Thumbnail::new(image, Rect::covering(size));
        let seen = track::Sighting { seconds: time, is_page: false, size, scene, candidates };
        Self { frame: Frame { number: position.frame, time, findings }, seen }
    }
}

/// Gives each detection in a video its [`track`](crate::Detection::track), as `haarscan detect --track` does,
/// and adds [`estimated`](crate::Detection::estimated) ones in short gaps and at the ends of tracks.
///
/// Frames go in one by one, and come out 0.6 seconds of the video later.
/// [`Detector::track_video`](super::Detector::track_video) does all this for a file.
#[derive(Debug)]
pub struct Tracker {
    tracks: Tracks,
    /// The frames whose boxes are in `tracks`.
    waiting: VecDeque<Frame>,
}

impl Default for Tracker {
    fn default() -> Self {
        Self::new(USUAL_HOLD, 0.0)
    }
}

impl Tracker {
    /// Frames wait for `delay` seconds, or for as long as the `hold` needs.
    pub(crate) fn new(hold: f64, delay: f64) -> Self {
        let tracks = Tracks::new(hold, delay.max(Tracks::least_delay(hold)));
        Self { tracks, waiting: VecDeque::new() }
    }

    /// Takes the next frame, and returns the earlier ones that are now complete.
    pub fn push(&mut self, Sighting { frame, seen }: Sighting) -> Vec<Frame> {
        self.waiting.push_back(frame);
        self.tracks.push(seen);
        self.completed()
    }

    /// Returns the rest of the frames.
    pub fn finish(mut self) -> Vec<Frame> {
        self.tracks.finish();
        self.completed()
    }

    fn completed(&mut self) -> Vec<Frame> {
        let next = || {
            let (faces, mut frame) = (self.tracks.pop()?, self.waiting.pop_front()?);
            frame.findings.detections = faces;
            Some(frame)
        };
        iter::from_fn(next).collect()
    }
}
