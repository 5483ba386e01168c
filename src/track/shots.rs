//! When each frame is shown, and where the cuts are.

use std::collections::VecDeque;

use super::seen::{Candidate, Moment, Observation};
use crate::types::Thumbnail;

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
/// A dissolve is looked for over this many seconds.
const DISSOLVE: f64 = 0.4;
/// After a frame that lasts longer than this, the next says little about its boxes.
const LONG_FRAME: f64 = 0.25;

#[derive(Debug, Default)]
pub struct Shots {
    /// The frames that have not come out, with their starts.
    unsettled: VecDeque<(f64, Observation)>,
    /// The stated time and the start of the latest frame to go in.
    clock: Option<(Option<f64>, f64)>,
    /// The latest frames to come out, without the flashes.
    recent: VecDeque<(f64, Thumbnail<16>)>,
    previous: Option<Moment>,
    /// How much the last of those had changed, and whether it was in a dissolve.
    change: f64,
    is_dissolving: bool,
}

/// How a frame follows the one before it.
#[derive(PartialEq)]
enum Step {
    Plain,
    Flash,
    Cut,
}

impl Shots {
    pub fn push(&mut self, observation: Observation) {
        let start = self.clock.map_or(0.0, |(stated, start)| {
            let step = observation.seconds.zip(stated).map(|(now, before)| now - before);
            start + step.filter(|&step| step > 0.0).unwrap_or(UNTIMED_FRAME)
        });
        self.clock = Some((observation.seconds, start));
        self.unsettled.push_back((start, observation));
    }

    /// The next frame, unless it takes later ones to tell a cut from a flash.
    pub fn pop(&mut self, has_ended: bool) -> Option<(Moment, Vec<Candidate>)> {
        let (step, change) = self.next_step(has_ended)?;
        let (start, Observation { size, scene, candidates, .. }) = self.unsettled.pop_front()?;
        let was_dissolving = self.is_dissolving;
        if step != Step::Flash {
            self.change = change;
            self.remember(start, scene);
        }
        let mut now = Moment { start, end: start, run: 1, size, ..Moment::default() };
        if let Some(previous) = self.previous {
            now.frame = previous.frame + 1;
            now.shot = previous.shot + u64::from(step == Step::Cut);
            now.dissolves = previous.dissolves + u64::from(self.is_dissolving && !was_dissolving);
            if step != Step::Cut && start - previous.start <= LONG_FRAME {
                now.run += previous.run;
            }
        }
        Some((*self.previous.insert(now), candidates))
    }

    /// The step to the first unsettled frame, and the share of its scene that has changed.
    fn next_step(&self, has_ended: bool) -> Option<(Step, f64)> {
        let (&(start, ref first), &(latest, _)) = (self.unsettled.front()?, self.unsettled.back()?);
        let Some((_, before)) = self.recent.back() else { return Some((Step::Plain, 0.0)) };
        let change = first.scene.change(before, TOLERANCE);
        let limit = (self.change + SURGE).clamp(LEAST_CUT, SURE_CUT);
        // In fast motion no frame is quite like an earlier one, so a return need only halve the change.
        let returns = |(time, later): &(f64, Observation)| {
            time - start < FLASH && later.scene.change(before, TOLERANCE) < limit.min(change / 2.0)
        };
        let step = match change > limit {
            _ if first.is_page => Step::Cut,
            false => Step::Plain,
            true if self.unsettled.iter().any(returns) => Step::Flash,
            true if latest - start < FLASH && !has_ended => return None,
            true => Step::Cut,
        };
        Some((step, change))
    }

    /// In a dissolve the scene changes as much as at a cut, but by way of a blend of the two.
    fn remember(&mut self, start: f64, scene: Thumbnail<16>) {
        while self.recent.pop_front_if(|(time, _)| start - *time > DISSOLVE).is_some() {}
        self.recent.push_back((start, scene));
        let [first, middle, last] =
            [0, self.recent.len() / 2, self.recent.len() - 1].map(|index| &self.recent[index].1);
        self.is_dissolving =
            first.change(last, TOLERANCE) > LEAST_CUT && middle.is_blend_of(first, last);
    }
}
