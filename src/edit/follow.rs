//! Searches the frames of a video for faces to hide, and tracks them.
//!
//! A second look costs three times as much as a plain search, and a track needs only a few of them.
//! So most frames get just the plain search, whose weak boxes carry each track from one second look
//! to the next.

use super::{Effort, Redactor};
use crate::batch::{Batch, Results};
use crate::detect::{Detector, Findings, Frame, Sighting, Tracker, numbered_error};
use crate::media::{Photo, Position, Source, Video};
use crate::track::{Candidate, INSUFFICIENT_CONFIDENCE, MIN_USEFUL_SCORE};
use crate::types::{Detection, Result};

/// The seconds that the tracker looks ahead in a file. A face is hidden from its first weak box
/// onwards if it becomes clear within this time.
const FILE_DELAY: f64 = 10.0;
/// The seconds between second looks. It is a little under a tenth, to allow for rounded timestamps.
const SECOND_LOOK_INTERVAL: f64 = 0.095;

/// A function that returns the boxes to hide in a frame, or `None` to have that frame searched.
pub trait GivenBoxes:
    Fn(&Photo, Position) -> Result<Option<Findings>> + Send + Sync + 'static
{
}

impl<F: Fn(&Photo, Position) -> Result<Option<Findings>> + Send + Sync + 'static> GivenBoxes for F {}

impl Redactor {
    /// Finds what to hide in each frame of `video`, for
    /// [`CopyPlan::write`](super::CopyPlan::write). It works on the threads of `batch`, and
    /// searches only the frames that have no `given` boxes.
    pub fn follow(
        &self,
        batch: &Batch,
        video: &Video,
        given: impl GivenBoxes,
    ) -> Result<Vec<Frame>> {
        self.check().and(batch.stop.check())?;
        let (mut tracker, mut frames) = (self.tracker(FILE_DELAY), Vec::new());
        for ((position, _), sighting) in self.sightings(batch, video.frames()?, given)? {
            let sighting = sighting.map_err(|error| numbered_error(position, error))?;
            frames.extend(tracker.try_push(sighting)?);
        }
        batch.stop.check()?;
        frames.extend(tracker.try_finish()?);
        Ok(frames)
    }

    pub(super) fn tracker(&self, delay: f64) -> Tracker {
        Tracker::new(self.hold, delay, self.chooser())
    }

    /// Starts to search `frames`. Each result is labelled with its frame's position, and with
    /// whether that frame was due a second look.
    pub(super) fn sightings(
        &self,
        batch: &Batch,
        frames: impl Iterator<Item = (Position, Source)> + Send + 'static,
        given: impl GivenBoxes,
    ) -> Result<Results<(Position, bool), Sighting>> {
        // A face that only a second look finds must be found again before its hold runs out.
        let interval =
            if self.effort == Effort::Usual { self.hold.min(SECOND_LOOK_INTERVAL) } else { 0.0 };
        let mut last_look = f64::NEG_INFINITY;
        let labelled = frames.map(move |(position, source)| {
            let is_too_soon = |time: f64| time > last_look && time - last_look < interval;
            let is_look_due = !position.time.is_some_and(is_too_soon);
            last_look = position.time.filter(|_| is_look_due).unwrap_or(last_look);
            ((position, is_look_due), source)
        });
        let redactor = self.clone();
        batch.run(labelled, move |worker, &(position, is_look_due), source| {
            worker.with_photo(source, |photo| {
                let mut sighting = match given(photo, position)? {
                    Some(findings) => {
                        Detection::check_inside(&findings.detections, findings.size)?;
                        Sighting::new(photo, position, findings)
                    }
                    None => redactor.search_frame(photo, position, is_look_due)?,
                };
                sighting.observation.is_page = position.time.is_none();
                Ok(sighting)
            })
        })
    }

    /// Searches one frame, and gives each box the confidence by which its track is judged.
    fn search_frame(
        &self,
        photo: &Photo,
        position: Position,
        is_look_due: bool,
    ) -> Result<Sighting> {
        // Weak boxes are no use with `largest`, since the largest of them is seldom a face. Nor are
        // they on a page, which has no neighbouring frames to confirm them.
        let keeps_weak_boxes = !self.detector.settings().largest && position.time.is_some();
        let detector = self.frame_detector(keeps_weak_boxes, is_look_due)?;
        let mut sighting = Sighting::new(photo, position, self.search(photo, detector)?);
        for Candidate { detection, confidence, is_exact, .. } in
            &mut sighting.observation.candidates
        {
            let is_judged_by_track =
                keeps_weak_boxes && self.detector.cascades()[detection.cascade].is_network();
            *is_exact = false;
            // With the user's own `min_score`, a track is a face exactly if some box reaches that.
            *confidence = match self.detector.settings().min_score {
                None if is_judged_by_track => detection.score,
                Some(least) if is_judged_by_track && detection.score < least => {
                    detection.score.min(INSUFFICIENT_CONFIDENCE)
                }
                _ => 1.0,
            };
        }
        Ok(sighting)
    }

    fn frame_detector(&self, keeps_weak_boxes: bool, is_look_due: bool) -> Result<Detector> {
        let detector = self.hiding_detector()?;
        let mut settings = detector.settings().clone();
        if keeps_weak_boxes && self.uses_network() {
            settings.min_score =
                Some(settings.min_score.map_or(MIN_USEFUL_SCORE, |own| own.min(MIN_USEFUL_SCORE)));
            // A frame that skips the second look is still brightened as the others are.
            settings.brighten = settings.second_look;
            settings.second_look &= is_look_due;
        }
        detector.with_settings(&settings)
    }
}
