//! Following what was found from frame to frame.

use std::collections::VecDeque;
use std::time::Duration;
use std::{iter, mem};

use super::{Findings, Frame};
use crate::media::{Photo, Position, Warning};
use crate::track::{Candidate, Choice, Chooser, DEFAULT_HOLD, Notice, Observation, TrackBuilder};
use crate::types::{Rect, Result, Thumbnail};

/// What a [`Tracker`] needs to know of one frame. It holds no pixels, and any thread may make it.
#[derive(Debug)]
pub struct Sighting {
    /// Its detections have moved to `seen`.
    frame: Frame,
    pub(crate) seen: Observation,
}

impl Sighting {
    /// Of the `findings` in the `photo` that is at this `position` of its video.
    pub fn new(photo: &Photo, position: Position, mut findings: Findings) -> Self {
        let (image, size, time) = (photo.image(), findings.size, position.time);
        let detections = mem::take(&mut findings.detections).into_iter();
        let candidates = detections.map(|detection| Candidate::new(detection, image)).collect();
        let scene = Thumbnail::new(image, Rect::covering(size));
        let seen = Observation { seconds: time, is_page: false, size, scene, candidates };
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
    tracks: TrackBuilder,
    chooser: Chooser,
    /// The frames whose boxes are in `tracks`, and those whose boxes are in `chooser`.
    untracked: VecDeque<Frame>,
    unchosen: VecDeque<Frame>,
}

impl Default for Tracker {
    fn default() -> Self {
        Self::new(DEFAULT_HOLD, 0.0, Chooser::new(Choice::Keep, &[]))
    }
}

impl Tracker {
    /// Frames wait for `delay` seconds, or for as long as the `hold` and the `chooser` need.
    pub(crate) fn new(hold: f64, delay: f64, chooser: Chooser) -> Self {
        let tracks = TrackBuilder::new(hold, delay.max(TrackBuilder::min_delay(hold)));
        Self { tracks, chooser, untracked: VecDeque::new(), unchosen: VecDeque::new() }
    }

    /// Takes the next frame, and returns the earlier ones that are now complete.
    pub fn push(&mut self, sighting: Sighting) -> Vec<Frame> {
        self.try_push(sighting).expect("only a chosen face can be missing")
    }

    /// Returns the rest of the frames.
    pub fn finish(self) -> Vec<Frame> {
        self.try_finish().expect("only a chosen face can be missing")
    }

    pub(crate) fn try_push(&mut self, Sighting { frame, seen }: Sighting) -> Result<Vec<Frame>> {
        self.untracked.push_back(frame);
        self.tracks.push(seen);
        self.choose().map(|()| self.completed())
    }

    pub(crate) fn try_finish(mut self) -> Result<Vec<Frame>> {
        self.tracks.finish();
        self.choose().and_then(|()| self.chooser.finish()).map(|()| self.completed())
    }

    fn choose(&mut self) -> Result<()> {
        while let Some((moment, boxes)) = self.tracks.pop()
            && let Some(mut frame) = self.untracked.pop_front()
        {
            frame.findings.detections = boxes.faces;
            frame.findings.suggest(boxes.near_misses);
            let faces = mem::take(&mut frame.findings.detections);
            // Pages have no times, so they count as a second each.
            self.chooser.push(frame.time.unwrap_or(frame.number as f64), moment, faces)?;
            self.unchosen.push_back(frame);
        }
        Ok(())
    }

    fn completed(&mut self) -> Vec<Frame> {
        let next = || {
            let (chosen, mut frame) = (self.chooser.pop()?, self.unchosen.pop_front()?);
            let time = Duration::try_from_secs_f64(chosen.seconds).unwrap_or_default();
            for notice in chosen.notices {
                frame.findings.warn(Some(match notice {
                    Notice::Crosses => Warning::FacesCross(time),
                    Notice::Begins => Warning::TrackBegins(time),
                    Notice::Ends => Warning::TrackEnds(time),
                }));
            }
            frame.findings.detections = chosen.faces;
            Some(frame)
        };
        iter::from_fn(next).collect()
    }
}
