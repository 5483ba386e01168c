//! Searching the frames of a video for faces to hide, and following them.
//!
//! A second look costs three times a plain search, and a track needs only a few. So most frames
//! get just a glance, whose weak boxes carry each track from one second look to the next.

use super::{Effort, Redactor};
use crate::batch::{Batch, Results};
use crate::detect::{Detector, Findings, Frame, Sighting, Tracker, numbered_error};
use crate::media::{Photo, Position, Source, Video};
use crate::track::{Candidate, INSUFFICIENT_CONFIDENCE, MIN_USEFUL_SCORE};
use crate::types::{Detection, Result, Settings};

/// In a file, a face is hidden from its first weak box if it becomes clear within this many seconds.
const FILE_DELAY: f64 = 10.0;
/// The seconds from one second look to the next, less a little for times that are rounded.
const LOOK_INTERVAL: f64 = 0.095;

/// The boxes to hide in a frame, or `None` to have it searched.
pub trait GivenBoxes:
    Fn(&Photo, Position) -> Result<Option<Findings>> + Send + Sync + 'static
{
}

impl<F: Fn(&Photo, Position) -> Result<Option<Findings>> + Send + Sync + 'static> GivenBoxes for F {}

impl Redactor {
    /// What to hide in each frame of `video`, for [`CopyPlan::write`](super::CopyPlan::write). It works on
    /// the threads of `batch`, and asks `given` for each frame's boxes before it searches that.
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

    /// Starts to search `frames`. Each result's label says whether it had a second look.
    pub(super) fn sightings(
        &self,
        batch: &Batch,
        frames: impl Iterator<Item = (Position, Source)> + Send + 'static,
        given: impl GivenBoxes,
    ) -> Result<Results<(Position, bool), Sighting>> {
        // What only a second look finds must be seen again before its hold runs out.
        let interval =
            if self.effort == Effort::Usual { self.hold.min(LOOK_INTERVAL) } else { 0.0 };
        let mut looked = f64::NEG_INFINITY;
        let labelled = frames.map(move |(position, source)| {
            let is_glance =
                position.time.is_some_and(|time| time > looked && time - looked < interval);
            looked = position.time.filter(|_| !is_glance).unwrap_or(looked);
            ((position, !is_glance), source)
        });
        let redactor = self.clone();
        batch.run(labelled, move |worker, &(position, is_careful), source| {
            worker.with_photo(source, |photo| {
                let mut sighting = match given(photo, position)? {
                    Some(findings) => {
                        Detection::check_inside(&findings.detections, findings.size)?;
                        Sighting::new(photo, position, findings)
                    }
                    None => redactor.sight(photo, position, is_careful)?,
                };
                sighting.seen.is_page = position.time.is_none();
                Ok(sighting)
            })
        })
    }

    fn sight(&self, photo: &Photo, position: Position, is_careful: bool) -> Result<Sighting> {
        // The largest of many weak boxes is seldom a face, and a page has no neighbours to judge by.
        let takes_weak = !self.detector.settings().largest && position.time.is_some();
        let detector = self.frame_detector(takes_weak, is_careful)?;
        let mut sighting = Sighting::new(photo, position, self.search(photo, detector)?);
        for Candidate { detection, confidence, is_exact, .. } in &mut sighting.seen.candidates {
            let is_judged = takes_weak && self.detector.cascades()[detection.cascade].is_network();
            *is_exact = false;
            *confidence = match self.detector.settings().min_score {
                None if is_judged => detection.score,
                Some(least) if is_judged && detection.score < least => {
                    detection.score.min(INSUFFICIENT_CONFIDENCE)
                }
                _ => 1.0,
            };
        }
        Ok(sighting)
    }

    fn frame_detector(&self, takes_weak: bool, is_careful: bool) -> Result<Detector> {
        let detector = self.hiding_detector()?;
        let mut settings: Settings = detector.settings().clone();
        if takes_weak && self.uses_network() {
            settings.min_score =
                Some(settings.min_score.map_or(MIN_USEFUL_SCORE, |own| own.min(MIN_USEFUL_SCORE)));
            (settings.brighten, settings.second_look) =
                (settings.second_look, settings.second_look && is_careful);
        }
        detector.with_settings(&settings)
    }
}
