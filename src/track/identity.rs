//! Notices when a path passes from one person's face to another's, and numbers the tracks.
//!
//! A *change* here is the share of a face's thumbnail that differs between two boxes.

use std::collections::HashMap;

use super::observation::TimedBox;
use crate::types::Thumbnail;

/// The number of levels by which a patch of the thumbnail may differ and still count as unchanged.
const LEVEL_TOLERANCE: u8 = 5;
/// A face is somebody else's if its change exceeds the recent change by more than this.
const MAX_CHANGE_INCREASE: f64 = 0.2;
/// A face is somebody else's if its change exceeds this, whatever the recent change has been.
const MAX_CHANGE: f64 = 0.4;
/// The factor by which the recent change decays with each box.
const CHANGE_DECAY: f64 = 0.8;
/// A dissolve is noticed only once it is under way, so the track changes this many seconds sooner.
const DISSOLVE_LEAD: f64 = 0.4;

/// What is known of the person on a path.
///
/// Its methods take `upcoming`, which is the path's current box and those that follow it shortly.
#[derive(Debug)]
pub struct Identity {
    appearance: Thumbnail<6>,
    /// A decaying maximum of the change from one box to the next.
    recent_change: f64,
    dissolves: u64,
}

impl Identity {
    /// The identity of the person in the current box.
    pub fn new(upcoming: &[&TimedBox]) -> Self {
        Self {
            appearance: upcoming[0].candidate.appearance.clone(),
            recent_change: MAX_CHANGE_INCREASE / 2.0,
            dissolves: dissolve_count(upcoming),
        }
    }

    /// Whether the current box still shows this person. Something may briefly pass in front of a
    /// face, so it is enough that any upcoming box matches. The stored appearance is updated only
    /// if the current box matches.
    pub fn continues_in(&mut self, upcoming: &[&TimedBox]) -> bool {
        let limit = MAX_CHANGE.min(self.recent_change + MAX_CHANGE_INCREASE);
        let change =
            |found: &TimedBox| found.candidate.appearance.change(&self.appearance, LEVEL_TOLERANCE);
        let current_change = change(upcoming[0]);
        let any_matches = upcoming.iter().any(|found| change(found) <= limit);
        if current_change <= limit {
            self.appearance = upcoming[0].candidate.appearance.clone();
            self.recent_change = current_change.max(CHANGE_DECAY * self.recent_change);
        }
        any_matches && dissolve_count(upcoming) == self.dissolves
    }
}

/// The number of dissolves that have been noticed by [`DISSOLVE_LEAD`] after the current box.
fn dissolve_count(upcoming: &[&TimedBox]) -> u64 {
    let end = upcoming[0].moment.start + DISSOLVE_LEAD;
    let last = upcoming.iter().rfind(|found| found.moment.start <= end);
    last.map_or(0, |found| found.moment.dissolves)
}

/// Numbers the tracks from 1, in the order in which they first appear in the output. Near misses
/// have a sequence of their own.
#[derive(Debug, Default)]
pub struct TrackNumbers {
    last: u32,
    last_near_miss: u32,
    /// The new number of each track that the caller supplied. Those tracks are renumbered too, so
    /// that no number is used twice.
    renumbered: HashMap<u32, u32>,
}

impl TrackNumbers {
    pub fn next_near_miss(&mut self) -> u32 {
        self.last_near_miss = self.last_near_miss.wrapping_add(1);
        self.last_near_miss
    }

    /// An unused number, or the one that already replaces the `given` track's number.
    pub fn next(&mut self, given: Option<u32>) -> u32 {
        let mut unused = || {
            self.last = self.last.wrapping_add(1);
            self.last
        };
        match given {
            Some(given) => *self.renumbered.entry(given).or_insert_with(unused),
            None => unused(),
        }
    }
}
