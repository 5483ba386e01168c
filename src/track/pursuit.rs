//! Carrying a choice along tracks, and what is sure where faces meet.
//!
//! Wherever it is in doubt which face is the chosen one, all that it may be are hidden.

use std::collections::{HashMap, HashSet};

use super::place::Place;
use super::seen::{CLEAR, Moment};
use crate::types::Detection;

/// Two faces may be taken for each other if they are this near, in sizes, and this alike in size.
const CROSSING_DISTANCE: f64 = 0.6;
const CROSSING_RATIO: f64 = 1.4;
/// They are not, if both are seen, and the chosen one has moved by less than this share of their distance.
const STEADY: f64 = 0.4;
/// A track is surely a face of its own once it has been seen clearly so many times.
const ESTABLISHED: usize = 2;
/// A face that appears may be one that was lost, if it is this near in sizes and in seconds.
const RETURN_DISTANCE: f64 = 3.0;
const RETURN_TIME: f64 = 2.0;
/// A notice is not repeated within this many seconds.
const QUIET: f64 = 1.0;
/// A box that scores less than this shows little of a face, if it is one at all.
const VAGUE: f64 = 0.5;
/// A face with less than this share of another's area is further away.
const FURTHER: f64 = 0.7;

/// What becomes of the chosen faces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    /// They stay visible, and all others are hidden.
    Keep,
    /// They are hidden, and all others stay visible.
    Only,
}

/// What a person should know of a chosen face in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    Crosses,
    Begins,
    Ends,
}

/// A frame's boxes, with `keep` set.
#[derive(Debug, Default)]
pub struct Chosen {
    pub faces: Vec<Detection>,
    pub notices: Vec<Notice>,
    pub seconds: f64,
    pub moment: Moment,
    /// The indices of the faces that were pointed at.
    pub named: Vec<usize>,
}

/// Carries a choice from frame to frame, forwards or backwards.
#[derive(Debug)]
pub struct Pursuit {
    pub choice: Choice,
    /// The notice for a track that is no longer there.
    if_lost: Option<Notice>,
    /// The chosen tracks. One may have holes, so its number stays here when it is gone.
    numbers: HashSet<u32>,
    /// The chosen faces in the latest frame.
    faces: Vec<Detection>,
    /// Where and when each of them was last seen, as long as it might return under another number.
    last_seen: Vec<(Detection, Moment)>,
    /// The tracks in the latest frame that a search has seen, and how often it has seen each clearly.
    known: HashMap<u32, usize>,
    told: Vec<(Notice, f64)>,
}

impl Pursuit {
    pub fn new(choice: Choice, if_lost: Option<Notice>) -> Self {
        let (numbers, faces, last_seen, known, told) = Default::default();
        Self { choice, if_lost, numbers, faces, last_seen, known, told }
    }

    pub fn advance(&mut self, frame: &mut Chosen) {
        let Chosen { faces, named, moment, .. } = &*frame;
        let is_gone = |before: &Detection| faces.iter().all(|face| face.track != before.track);
        let mut notices = Vec::from_iter(self.if_lost.filter(|_| self.faces.iter().any(is_gone)));
        self.numbers.extend(named.iter().filter_map(|&index| faces[index].track));
        if self.choice == Choice::Only {
            self.take_up_returns(faces, moment);
        }
        self.count_sightings(faces);
        for own in Vec::from_iter(faces.iter().filter(|face| self.has(face))) {
            let rivals = Vec::from_iter(faces.iter().filter(|other| self.is_rival(own, other)));
            notices.extend(rivals.first().and(Some(Notice::Crosses)));
            match self.choice {
                Choice::Keep => {
                    self.numbers.retain(|&it| rivals.is_empty() || own.track != Some(it))
                }
                Choice::Only => self.numbers.extend(rivals.iter().filter_map(|face| face.track)),
            }
        }

        self.faces.clear();
        for (index, face) in frame.faces.iter_mut().enumerate() {
            if self.has(face) || frame.named.contains(&index) {
                face.keep = self.choice == Choice::Keep;
                self.faces.push(*face);
            }
        }
        self.told.retain(|(_, seconds)| (frame.seconds - seconds).abs() < QUIET);
        for notice in notices {
            if self.told.iter().all(|&(told, _)| told != notice) {
                self.told.push((notice, frame.seconds));
                frame.notices.push(notice);
            }
        }
    }

    fn count_sightings(&mut self, faces: &[Detection]) {
        let count = |face: &Detection| {
            let before = self.known.get(&face.track?).copied().or((!face.estimated).then_some(0))?;
            Some((face.track?, before + usize::from(is_clear(face))))
        };
        self.known = faces.iter().filter_map(count).collect();
    }

    fn clear_sightings(&self, face: &Detection) -> usize {
        face.track.and_then(|number| self.known.get(&number)).copied().unwrap_or(0)
    }

    fn has(&self, face: &Detection) -> bool {
        face.track.is_some_and(|number| self.numbers.contains(&number))
    }

    /// Whether the chosen face `own` may be taken for `other`, or has been since the frame before.
    fn is_rival(&self, own: &Detection, other: &Detection) -> bool {
        let before = self.faces.iter().find(|before| before.track == own.track).unwrap_or(own);
        // A box that flares up on a face may be a part of it, and cannot have come from elsewhere.
        let is_new = self.clear_sightings(other) < ESTABLISHED;
        let [from, to, beside] = [before, own, other].map(|face| Place::from(face.rect));
        let is_apart = !other.estimated && to.distance(&from) < STEADY * to.distance(&beside);
        let is_sure =
            is_clear(before) && is_clear(own) && (is_new || is_apart || other.score < VAGUE);
        match own.track == other.track {
            // Somebody has copied a box in the records, with its number.
            true => own.rect != other.rect,
            false => (cross(before, other) || cross(own, other)) && !is_sure && !self.has(other),
        }
    }

    /// Chooses each new track that is near where a chosen one has been lost.
    fn take_up_returns(&mut self, faces: &[Detection], now: &Moment) {
        let seen = || faces.iter().filter(|face| !face.estimated);
        self.last_seen.retain(|(lost, then)| {
            then.shot == now.shot
                && (now.start - then.start).abs() <= RETURN_TIME
                && seen().all(|face| face.track != lost.track)
        });
        for (number, face) in faces.iter().filter_map(|face| Some((face.track?, face))) {
            let is_near = |(lost, _): &(Detection, _)| are_near(lost, face, RETURN_DISTANCE);
            if !self.known.contains_key(&number) && self.last_seen.iter().any(is_near) {
                self.numbers.insert(number);
            }
        }
        // Vague boxes come and go all over a crowd, and would pass the choice on to everybody.
        let was_clear = |face: &Detection| self.clear_sightings(face) > 0;
        let chosen =
            seen().filter(|face| self.has(face) && (face.score >= VAGUE || was_clear(face)));
        let chosen = Vec::from_iter(chosen.map(|face| (*face, *now)));
        self.last_seen.extend(chosen);
    }
}

fn cross(a: &Detection, b: &Detection) -> bool {
    are_near(a, b, CROSSING_DISTANCE)
}

/// Whether two faces are alike in size, and within so many of those `sizes`.
fn are_near(a: &Detection, b: &Detection, sizes: f64) -> bool {
    let (own, other) = (Place::from(a.rect), Place::from(b.rect));
    own.distance(&other) < sizes && own.ratio(&other) < CROSSING_RATIO
}

fn is_clear(face: &Detection) -> bool {
    !face.estimated && face.score >= CLEAR
}

/// Whether `face` is surely in front of `other`, where their boxes overlap.
pub fn is_in_front(face: &Detection, other: &Detection) -> bool {
    // A small face that was seen amid a larger one is before it, as a baby's may be.
    let (x, y) = other.rect.centre();
    let is_further =
        (other.rect.area() as f64) < FURTHER * face.rect.area() as f64 && !face.rect.contains(x, y);
    is_clear(face) && (other.score < VAGUE || other.estimated || is_further)
}

/// Whether a `kept` box is too doubtful to cut into the cover of a `hidden` face. It may be a part of
/// that same head, or be behind it.
pub fn gives_way(kept: &Detection, hidden: &Detection) -> bool {
    let is_behind = kept.estimated && kept.rect.intersection(hidden.rect).is_some();
    is_clear(hidden) && (kept.score < VAGUE || is_behind)
}
