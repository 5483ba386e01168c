//! Whom to leave visible: following the faces that a person has pointed at, along their tracks.
//!
//! Wherever it is in doubt which face is the chosen one, all that it may be are hidden.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use super::path::CLEAR;
use super::place::Place;
use super::shots::SLACK;
use crate::types::{Detection, Error, Result};

/// Two faces may be taken for each other if they are this near, in sizes, and this alike in size.
const CROSSING_DISTANCE: f64 = 0.6;
const CROSSING_RATIO: f64 = 1.4;
/// A box that scores less than this shows little of a face, if it is one at all.
const VAGUE: f64 = 0.6;
/// A face with less than this share of another's area is further away.
const FURTHER: f64 = 0.7;

/// A point on a face, by which a person chooses it. As text it is `X,Y` or `X,Y@SECONDS`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spot {
    /// The column, as records count them.
    pub x: u32,
    /// The row.
    pub y: u32,
    /// When the face is there, from the start of a video. It is 0 for a photo.
    pub seconds: f64,
}

impl Spot {
    /// Fails if a number is negative. A fraction of a pixel is dropped.
    pub fn new(x: f64, y: f64, seconds: f64) -> Result<Self> {
        match [x, y, seconds].iter().all(|number| (0.0..f64::INFINITY).contains(number)) {
            true => Ok(Self { x: x as u32, y: y as u32, seconds }),
            false => Err(Error::Settings("a point's numbers must be 0 or more".to_owned())),
        }
    }
}

impl FromStr for Spot {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (point, seconds) = text.split_once('@').unwrap_or((text, "0"));
        let (x, y) = point.split_once(',').unwrap_or_default();
        match [x, y, seconds].map(|number| number.trim().parse()) {
            [Ok(x), Ok(y), Ok(seconds)] => Self::new(x, y, seconds),
            _ => {
                Err(Error::Settings("expected X,Y or X,Y@SECONDS, such as 640,210@3.5".to_owned()))
            }
        }
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}", self.x, self.y)?;
        if self.seconds > 0.0 { write!(f, "@{}", self.seconds) } else { Ok(()) }
    }
}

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
    /// The indices of the faces that were pointed at.
    named: Vec<usize>,
}

/// Holds frames back until the last spot's time has passed, and then lets each through at once.
#[derive(Debug)]
pub struct Chooser {
    choice: Choice,
    /// The spots that have not been looked up.
    spots: Vec<Spot>,
    waiting: VecDeque<Chosen>,
    /// The chosen faces in the latest frame.
    followed: Vec<Detection>,
}

impl Chooser {
    pub fn new(choice: Choice, spots: &[Spot]) -> Self {
        Self { choice, spots: spots.to_vec(), waiting: VecDeque::new(), followed: Vec::new() }
    }

    /// Fails if there is no face at a spot.
    pub fn push(&mut self, seconds: f64, mut faces: Vec<Detection>) -> Result<()> {
        if self.choice == Choice::Only {
            faces.iter_mut().for_each(|face| face.keep = true);
        }
        if self.spots.iter().all(|spot| spot.seconds + SLACK < seconds) && !self.waiting.is_empty()
        {
            self.look_up_spots()?;
        }
        let mut frame = Chosen { faces, seconds, ..Chosen::default() };
        follow(self.choice, &mut self.followed, &mut frame, Notice::Ends);
        self.waiting.push_back(frame);
        Ok(())
    }

    /// Lets all the remaining frames come out. Fails if a spot is after their end, or has no face.
    pub fn finish(&mut self) -> Result<()> {
        let mut times = self.waiting.iter().rev().map(|frame| frame.seconds);
        let last = times.next().unwrap_or(0.0);
        let end = 2.0 * last - times.next().unwrap_or(last);
        match self.spots.iter().find(|spot| spot.seconds > end + SLACK) {
            Some(spot) => Err(Error::Image(format!("{spot} is after the end, at {end:.2} s"))),
            None if self.waiting.is_empty() => Ok(()),
            None => self.look_up_spots(),
        }
    }

    pub fn pop(&mut self) -> Option<Chosen> {
        self.waiting.pop_front_if(|_| self.spots.is_empty())
    }

    fn look_up_spots(&mut self) -> Result<()> {
        if self.spots.is_empty() {
            return Ok(());
        }
        for spot in &self.spots {
            let shown =
                self.waiting.iter().rposition(|frame| frame.seconds <= spot.seconds + SLACK);
            let frame = &mut self.waiting[shown.unwrap_or(0)];
            let named = faces_at(self.choice, spot, &frame.faces);
            if named.is_empty() {
                return Err(Error::Image(format!("no face was found at {spot}")));
            }
            frame.named.extend(named);
        }
        self.spots.clear();
        let mut earlier = Vec::new();
        for frame in self.waiting.iter_mut().rev() {
            follow(self.choice, &mut earlier, frame, Notice::Begins);
        }
        for frame in &mut self.waiting {
            follow(self.choice, &mut self.followed, frame, Notice::Ends);
        }
        Ok(())
    }
}

/// Where boxes overlap at a spot, only the one whose middle is nearest is kept, but all are hidden.
fn faces_at(choice: Choice, spot: &Spot, faces: &[Detection]) -> Vec<usize> {
    let point = Place { centre: [spot.x, spot.y].map(f64::from), sides: [0.0; 2] };
    let distance = |index: &usize| point.distance(&faces[*index].rect.into());
    let there =
        (0..faces.len()).filter(|&at| faces[at].rect.contains(spot.x.into(), spot.y.into()));
    match choice {
        Choice::Keep => {
            there.min_by(|a, b| distance(a).total_cmp(&distance(b))).into_iter().collect()
        }
        Choice::Only => there.collect(),
    }
}

/// Carries the choice from the faces that were `followed` into the next `frame`, in either direction.
/// `if_lost` is the notice for a track that is not there.
fn follow(choice: Choice, followed: &mut Vec<Detection>, frame: &mut Chosen, if_lost: Notice) {
    let Chosen { faces, notices, named, .. } = frame;
    let mut notice =
        |notice| notices.extend(Some(notice).filter(|notice| !notices.contains(notice)));
    let position = |before: &Detection| {
        faces.iter().position(|face| face.track.is_some() && face.track == before.track)
    };
    let is_chosen = |face: &Detection| followed.iter().any(|before| before.track == face.track);
    let mut chosen = named.clone();
    for before in &*followed {
        let own = position(before);
        let now = own.map(|own| &faces[own]);
        let is_rival = |&index: &usize| {
            let other = &faces[index];
            let is_sure = now.is_some_and(|now| outshines(before, other) && outshines(now, other));
            let is_near = cross(before, other) || now.is_some_and(|now| cross(now, other));
            is_near && !is_sure && !is_chosen(other) && !named.contains(&index)
        };
        let rivals = Vec::from_iter((0..faces.len()).filter(is_rival));
        match (choice, own, rivals.is_empty()) {
            (_, Some(own), true) => chosen.push(own),
            // Nobody needs to hear that a face was hidden before it came into view.
            (Choice::Keep, None, _) if if_lost == Notice::Begins => {}
            (Choice::Keep, None, _) | (Choice::Only, None, true) => notice(if_lost),
            (Choice::Keep, Some(_), false) => notice(Notice::Crosses),
            (Choice::Only, _, false) => {
                notice(Notice::Crosses);
                chosen.extend(own.into_iter().chain(rivals));
            }
        }
    }
    chosen.sort_unstable();
    chosen.dedup();
    chosen.iter().for_each(|&index| faces[index].keep = choice == Choice::Keep);
    *followed = chosen.iter().map(|&index| faces[index]).collect();
}

fn cross(a: &Detection, b: &Detection) -> bool {
    let (own, other) = (Place::from(a.rect), Place::from(b.rect));
    own.distance(&other) < CROSSING_DISTANCE && own.ratio(&other) < CROSSING_RATIO
}

/// Whether `face` is seen clearly, and `other` hardly at all.
fn outshines(face: &Detection, other: &Detection) -> bool {
    is_clear(face) && other.score < VAGUE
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
    outshines(face, other) || (is_clear(face) && (other.estimated || is_further))
}
