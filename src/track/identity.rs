//! Telling when the face on a path has become another person's, and numbering the people.

use std::collections::HashMap;

use super::seen::Seen;
use crate::types::Thumbnail;

/// The levels by which a patch of the same face may differ.
const TOLERANCE: u8 = 5;
/// A face is another's if its look changes by so much more than it has lately, or by the second share.
const SURGE: f64 = 0.2;
const SURE_CHANGE: f64 = 0.4;
/// What is remembered, at each box, of how much the look changed before.
const MEMORY: f64 = 0.8;
/// A dissolve is noticed only once it is under way, so the number changes this many seconds sooner.
const DISSOLVE_LEAD: f64 = 0.4;

/// What is known of the person on a path.
#[derive(Debug)]
pub struct Identity {
    look: Thumbnail<6>,
    /// How much the look has lately changed from one box to the next.
    liveliness: f64,
    dissolves: u64,
}

impl Identity {
    /// Of the first of the `boxes`, which are a path's from there on.
    pub fn new(boxes: &[&Seen]) -> Self {
        let look = boxes[0].candidate.look.clone();
        Self { look, liveliness: SURGE / 2.0, dissolves: dissolves(boxes) }
    }

    /// Whether the first of the `boxes` is still this person. Something may pass in front of a face,
    /// so it is enough that one of them looks as the face did.
    pub fn goes_on(&mut self, boxes: &[&Seen]) -> bool {
        let limit = SURE_CHANGE.min(self.liveliness + SURGE);
        let change = |seen: &Seen| seen.candidate.look.change(&self.look, TOLERANCE);
        let (first, fits) = (change(boxes[0]), boxes.iter().any(|seen| change(seen) <= limit));
        if first <= limit {
            self.look = boxes[0].candidate.look.clone();
            self.liveliness = first.max(MEMORY * self.liveliness);
        }
        fits && dissolves(boxes) == self.dissolves
    }
}

fn dissolves(boxes: &[&Seen]) -> u64 {
    let end = boxes[0].moment.start + DISSOLVE_LEAD;
    boxes.iter().rfind(|seen| seen.moment.start <= end).map_or(0, |seen| seen.moment.dissolves)
}

/// Numbers the tracks from 1, in the order in which they come out.
#[derive(Debug, Default)]
pub struct Numbers {
    last: u32,
    last_near_miss: u32,
    /// The numbers that given boxes came with are replaced too, so that none is used twice.
    given: HashMap<u32, u32>,
}

impl Numbers {
    pub fn next_near_miss(&mut self) -> u32 {
        self.last_near_miss = self.last_near_miss.wrapping_add(1);
        self.last_near_miss
    }

    pub fn next(&mut self, given: Option<u32>) -> u32 {
        let mut fresh = || {
            self.last = self.last.wrapping_add(1);
            self.last
        };
        match given {
            Some(given) => *self.given.entry(given).or_insert_with(fresh),
            None => fresh(),
        }
    }
}
