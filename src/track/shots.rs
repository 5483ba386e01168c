//! When each frame is shown, and where the cuts are.

use std::collections::VecDeque;

use super::{Candidate, Sighting};
use crate::types::{Size, Thumbnail};

/// Containers round their times, so two that differ by less than this are the same.
pub const SLACK: f64 = 0.0015;
/// How long browsers show a frame that states no duration.
const UNTIMED_FRAME: f64 = 0.1;
/// There is a cut where the share of a scene that changes is so much more than in the frame before,
/// which it is not in a fast pan. A smaller share than the least is never a cut.
const SURGE: f64 = 0.08;
const LEAST_CUT: f64 = 0.33;
const SURE_CUT: f64 = 0.6;
/// The levels by which a part of the same scene may differ.
const TOLERANCE: u8 = 5;
/// If a scene returns within this time, it was lit by a flash and not cut.
const FLASH: f64 = 0.1;
/// After a frame that lasts longer than this, the next says little about its boxes.
const LONG_FRAME: f64 = 0.25;

/// A frame's place in its video. Times are in seconds, and rise even where the stated ones do not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub frame: u64,
    pub start: f64,
    /// The start of the next frame, once that has come.
    pub end: f64,
    pub shot: u64,
    /// How many frames of its shot have come in quick succession, up to this one.
    pub run: usize,
    pub size: Size,
}

impl Moment {
    /// The time between two frames. It is 0 for neighbours, however long they last.
    pub fn pause(&self, other: &Self) -> f64 {
        if self.frame < other.frame { other.start - self.end } else { self.start - other.end }
    }

    /// Whether the two frames are nearer than `seconds`.
    pub fn is_within(&self, seconds: f64, other: &Self) -> bool {
        seconds > 0.0 && self.pause(other) < (seconds - SLACK).max(SLACK)
    }
}

#[derive(Debug, Default)]
pub struct Shots {
    /// The frames that have not come out, with their starts.
    unsettled: VecDeque<(f64, Sighting)>,
    /// The stated time and the start of the latest frame to go in.
    clock: Option<(Option<f64>, f64)>,
    previous: Option<Previous>,
}

/// The latest frame to come out.
#[derive(Debug)]
struct Previous {
    moment: Moment,
    /// Its scene, or for a flash the one before, and how much that had changed.
    scene: Thumbnail<16>,
    change: f64,
}

impl Shots {
    pub fn push(&mut self, sighting: Sighting) {
        let start = self.clock.map_or(0.0, |(stated, start)| {
            let step = sighting.seconds.zip(stated).map(|(now, before)| now - before);
            start + step.filter(|&step| step > 0.0).unwrap_or(UNTIMED_FRAME)
        });
        self.clock = Some((sighting.seconds, start));
        self.unsettled.push_back((start, sighting));
    }

    /// The next frame, unless it takes later ones to tell a cut from a flash.
    pub fn pop(&mut self, has_ended: bool) -> Option<(Moment, Vec<Candidate>)> {
        let (&(start, ref first), &(latest, _)) = (self.unsettled.front()?, self.unsettled.back()?);
        let moment = Moment { start, end: start, run: 1, size: first.size, ..Moment::default() };
        let mut now = Previous { moment, scene: first.scene.clone(), change: 0.0 };
        if let Some(previous) = &self.previous {
            let change = |later: &Sighting| later.scene.change(&previous.scene, TOLERANCE);
            now.change = change(first);
            let limit = (previous.change + SURGE).clamp(LEAST_CUT, SURE_CUT);
            let mut is_cut = first.is_page || now.change > limit;
            let mut soon = self.unsettled.iter().take_while(|(later, _)| later - start < FLASH);
            if is_cut
                && soon.any(|(_, later)| {
                    !later.is_page && change(later) < now.change.min(2.0 * limit) / 2.0
                })
            {
                (is_cut, now.scene, now.change) = (false, previous.scene.clone(), previous.change);
            } else if is_cut && latest - start < FLASH && !has_ended {
                return None;
            }
            now.moment.frame = previous.moment.frame + 1;
            now.moment.shot = previous.moment.shot + u64::from(is_cut);
            if !is_cut && start - previous.moment.start <= LONG_FRAME {
                now.moment.run += previous.moment.run;
            }
        }
        let (_, Sighting { candidates, .. }) = self.unsettled.pop_front()?;
        Some((self.previous.insert(now).moment, candidates))
    }
}
