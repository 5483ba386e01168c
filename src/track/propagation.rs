//! Carries the user's choice of faces along their tracks, from one frame to the next.
//!
//! Wherever it is uncertain which face is the chosen one, every face that it might be is hidden.

use std::collections::{HashMap, HashSet};

use super::float_rect::FloatRect;
use super::observation::Moment;
use super::occlusion::{DOUBTFUL_SCORE, is_clear};
use crate::types::Detection;

/// Two faces cross, and so their tracks may be swapped, if they are within this many face sizes.
const CROSSING_DISTANCE: f64 = 0.6;
/// Faces whose sizes differ by this ratio or more are never mistaken for each other.
const MAX_SIZE_RATIO: f64 = 1.4;
/// A chosen face has not been swapped with a neighbour that is still in view, if its step since the
/// previous frame is less than this share of the distance between them.
const MAX_STEADY_STEP: f64 = 0.4;
/// A track is surely a separate face once it has been seen clearly in this many frames.
const SIGHTINGS_TO_ESTABLISH: usize = 2;
/// A new face may be a lost one returning, if it appears within this many face sizes and seconds.
const RETURN_DISTANCE: f64 = 3.0;
const RETURN_TIME: f64 = 2.0;
/// The same notice is not repeated within this many seconds.
const NOTICE_INTERVAL: f64 = 1.0;

/// What becomes of the chosen faces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    /// The chosen faces stay visible, and all others are hidden.
    Keep,
    /// The chosen faces are hidden, and all others stay visible.
    Only,
}

/// An event on a chosen face's track that the user should be warned of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    /// The face crosses another, with which it may be confused.
    Crosses,
    Begins,
    Ends,
}

/// A frame whose faces are marked with `keep` as the choice passes through it.
#[derive(Debug, Default)]
pub struct MarkedFrame {
    pub faces: Vec<Detection>,
    pub notices: Vec<Notice>,
    /// The frame's time, as a [`Spot`](super::Spot) counts it.
    pub seconds: f64,
    pub moment: Moment,
    /// The indices of the faces that the user pointed at in this frame.
    pub pointed_at: Vec<usize>,
}

/// One pass of a choice over the frames, which may be given in forward or in reverse order.
#[derive(Debug)]
pub struct Propagation {
    pub choice: Choice,
    /// The notice to give when a chosen track disappears.
    notice_if_lost: Option<Notice>,
    /// The numbers of the chosen tracks. A track may have holes, so it stays here when it is lost.
    chosen_tracks: HashSet<u32>,
    /// The chosen faces of the previous frame.
    previous_faces: Vec<Detection>,
    /// Where and when each chosen face was last found, while it might return as a new track.
    last_found: Vec<(Detection, Moment)>,
    /// The number of times that each current track has been seen clearly. A track has no entry
    /// while it has had only estimated boxes.
    sightings: HashMap<u32, usize>,
    /// The notices that were given recently, with their times.
    recent_notices: Vec<(Notice, f64)>,
}

impl Propagation {
    pub fn new(choice: Choice, notice_if_lost: Option<Notice>) -> Self {
        Self {
            choice,
            notice_if_lost,
            chosen_tracks: HashSet::new(),
            previous_faces: Vec::new(),
            last_found: Vec::new(),
            sightings: HashMap::new(),
            recent_notices: Vec::new(),
        }
    }

    /// Marks the chosen faces in the next frame, and adds any notices to it.
    pub fn advance(&mut self, frame: &mut MarkedFrame) {
        let MarkedFrame { faces, pointed_at, moment, .. } = &*frame;
        let is_lost = |previous: &Detection| faces.iter().all(|face| face.track != previous.track);
        let loss = self.notice_if_lost.filter(|_| self.previous_faces.iter().any(is_lost));
        self.chosen_tracks.extend(pointed_at.iter().filter_map(|&index| faces[index].track));
        if self.choice == Choice::Only {
            self.choose_returning_faces(faces, moment);
        }
        self.count_sightings(faces);
        let crossing = self.hide_crossing_faces(faces).then_some(Notice::Crosses);

        self.previous_faces.clear();
        for (index, face) in frame.faces.iter_mut().enumerate() {
            if self.is_chosen(face) || frame.pointed_at.contains(&index) {
                face.keep = self.choice == Choice::Keep;
                self.previous_faces.push(*face);
            }
        }
        self.recent_notices.retain(|(_, time)| (frame.seconds - time).abs() < NOTICE_INTERVAL);
        for notice in loss.into_iter().chain(crossing) {
            if self.recent_notices.iter().all(|&(recent, _)| recent != notice) {
                self.recent_notices.push((notice, frame.seconds));
                frame.notices.push(notice);
            }
        }
    }

    fn count_sightings(&mut self, faces: &[Detection]) {
        let count = |face: &Detection| {
            let track = face.track?;
            let before = self.sightings.get(&track).copied().or((!face.estimated).then_some(0))?;
            Some((track, before + usize::from(is_clear(face))))
        };
        self.sightings = faces.iter().filter_map(count).collect();
    }

    fn clear_sightings(&self, face: &Detection) -> usize {
        face.track.and_then(|track| self.sightings.get(&track)).copied().unwrap_or(0)
    }

    fn is_chosen(&self, face: &Detection) -> bool {
        face.track.is_some_and(|track| self.chosen_tracks.contains(&track))
    }

    /// Wherever a chosen face may be confused with another, changes the choice so that both are
    /// hidden. Returns whether there was any such crossing.
    fn hide_crossing_faces(&mut self, faces: &[Detection]) -> bool {
        let mut has_crossing = false;
        for chosen in Vec::from_iter(faces.iter().filter(|face| self.is_chosen(face))) {
            let others =
                Vec::from_iter(faces.iter().filter(|other| self.may_confuse(chosen, other)));
            if others.is_empty() {
                continue;
            }
            has_crossing = true;
            match self.choice {
                Choice::Keep => self.chosen_tracks.retain(|&track| chosen.track != Some(track)),
                Choice::Only => {
                    self.chosen_tracks.extend(others.iter().filter_map(|other| other.track))
                }
            }
        }
        has_crossing
    }

    /// Whether the `chosen` face may be confused with `other`, now or since the previous frame.
    fn may_confuse(&self, chosen: &Detection, other: &Detection) -> bool {
        if chosen.track == other.track {
            // Two boxes share a track only if somebody has copied one in the records.
            return chosen.rect != other.rect;
        }
        let previous = self.previous_faces.iter().find(|previous| previous.track == chosen.track);
        let previous = previous.unwrap_or(chosen);
        // A box that suddenly appears on a face may be a part of it, and is not a passer-by.
        let is_new = self.clear_sightings(other) < SIGHTINGS_TO_ESTABLISH;
        let [from, to, beside] = [previous, chosen, other].map(|face| FloatRect::from(face.rect));
        let is_steady =
            !other.estimated && to.distance(&from) < MAX_STEADY_STEP * to.distance(&beside);
        let is_unmistakable = is_clear(previous)
            && is_clear(chosen)
            && (is_new || is_steady || other.score < DOUBTFUL_SCORE);
        let crosses = |face: &Detection| are_near_and_alike(face, other, CROSSING_DISTANCE);
        (crosses(previous) || crosses(chosen)) && !is_unmistakable && !self.is_chosen(other)
    }

    /// Chooses each new track that appears near where a chosen one was lost.
    fn choose_returning_faces(&mut self, faces: &[Detection], now: &Moment) {
        let found = || faces.iter().filter(|face| !face.estimated);
        self.last_found.retain(|(lost, then)| {
            then.shot == now.shot
                && (now.start - then.start).abs() <= RETURN_TIME
                && found().all(|face| face.track != lost.track)
        });
        for (track, face) in faces.iter().filter_map(|face| Some((face.track?, face))) {
            let is_near =
                |(lost, _): &(Detection, _)| are_near_and_alike(lost, face, RETURN_DISTANCE);
            if !self.sightings.contains_key(&track) && self.last_found.iter().any(is_near) {
                self.chosen_tracks.insert(track);
            }
        }
        // Doubtful boxes come and go all over a crowd, and would pass the choice on to everybody.
        let is_credible =
            |face: &Detection| face.score >= DOUBTFUL_SCORE || self.clear_sightings(face) > 0;
        let chosen = found().filter(|face| self.is_chosen(face) && is_credible(face));
        let chosen = Vec::from_iter(chosen.map(|face| (*face, *now)));
        self.last_found.extend(chosen);
    }
}

/// Whether two faces are alike in size, and less than `distance` face sizes apart.
fn are_near_and_alike(a: &Detection, b: &Detection, distance: f64) -> bool {
    let (a, b) = (FloatRect::from(a.rect), FloatRect::from(b.rect));
    a.distance(&b) < distance && a.size_ratio(&b) < MAX_SIZE_RATIO
}
