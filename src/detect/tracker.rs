//! [`Tracker`], which follows detections from frame to frame.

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
    /// The frame, without its detections, which are in `observation`.
    frame: Frame,
    pub(crate) observation: Observation,
}

impl Sighting {
    /// Records the `findings` in `photo`, which is the frame at this `position` of its video.
    pub fn new(photo: &Photo, position: Position, mut findings: Findings) -> Self {
        let (image, size, time) = (photo.image(), findings.size, position.time);
        let detections = mem::take(&mut findings.detections).into_iter();
        let candidates = detections.map(|detection| Candidate::new(detection, image)).collect();
        let scene = Thumbnail::new(image, Rect::covering(size));
        let observation = Observation { seconds: time, is_page: false, size, scene, candidates };
        Self { frame: Frame { number: position.frame, time, findings }, observation }
    }
}

/// Gives each detection in a video its [`track`](crate::Detection::track), as
/// `haarscan detect --track` does. It also adds [`estimated`](crate::Detection::estimated)
/// detections in short gaps and at the ends of tracks.
///
/// Frames go in one by one, and come out 0.6 seconds of the video later.
/// [`Detector::track_video`](super::Detector::track_video) does all this for a file.
#[derive(Debug)]
pub struct Tracker {
    tracks: TrackBuilder,
    chooser: Chooser,
    /// The frames whose boxes are waiting in `tracks`.
    untracked: VecDeque<Frame>,
    /// The frames whose boxes are waiting in `chooser`.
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

    /// Like [`Tracker::push`], for a tracker with chosen faces, which fails if one is not found.
    pub(crate) fn try_push(
        &mut self,
        Sighting { frame, observation }: Sighting,
    ) -> Result<Vec<Frame>> {
        self.untracked.push_back(frame);
        self.tracks.push(observation);
        self.feed_chooser().map(|()| self.take_completed())
    }

    pub(crate) fn try_finish(mut self) -> Result<Vec<Frame>> {
        self.tracks.finish();
        self.feed_chooser().and_then(|()| self.chooser.finish()).map(|()| self.take_completed())
    }

    /// Passes each frame whose tracks are complete on to the chooser.
    fn feed_chooser(&mut self) -> Result<()> {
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

    /// Takes the frames that the chooser has finished with, and turns its notices into warnings.
    fn take_completed(&mut self) -> Vec<Frame> {
        let next = || {
            let (marked, mut frame) = (self.chooser.pop()?, self.unchosen.pop_front()?);
            let time = Duration::try_from_secs_f64(marked.seconds).unwrap_or_default();
            for notice in marked.notices {
                frame.findings.warn(Some(match notice {
                    Notice::Crosses => Warning::FacesCross(time),
                    Notice::Begins => Warning::TrackBegins(time),
                    Notice::Ends => Warning::TrackEnds(time),
                }));
            }
            frame.findings.detections = marked.faces;
            Some(frame)
        };
        iter::from_fn(next).collect()
    }
}
