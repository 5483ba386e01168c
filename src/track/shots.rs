//! Works out when each frame is shown, and finds the cuts and the dissolves.
//!
//! A *change* here is the share of the scene's thumbnail that differs between two frames.

use std::collections::VecDeque;

use super::observation::{Candidate, Moment, Observation};
use crate::types::Thumbnail;

/// The seconds for which browsers show a frame that states no duration.
const UNTIMED_FRAME: f64 = 0.1;
/// A frame is a cut if its change exceeds the previous frame's change by this much. A fast pan
/// changes every frame by about the same amount, and so is not taken for a cut.
const CUT_INCREASE: f64 = 0.08;
/// A change of no more than this is never a cut.
const MIN_CUT_CHANGE: f64 = 0.33;
/// A change of more than this is a cut or a flash, whatever the previous frame's change was.
const CERTAIN_CUT_CHANGE: f64 = 0.6;
/// The number of levels by which a patch of the thumbnail may differ and still count as unchanged.
const LEVEL_TOLERANCE: u8 = 5;
/// If a scene returns within this many seconds, it was lit by a flash rather than cut.
const FLASH_DURATION: f64 = 0.1;
/// The seconds of video over which a dissolve is looked for.
const DISSOLVE_SPAN: f64 = 0.4;
/// A frame that lasts more than this many seconds ends a run of frames, because the next frame says
/// little about its boxes.
const LONG_FRAME: f64 = 0.25;

#[derive(Debug, Default)]
pub struct ShotDetector {
    /// The frames that have been pushed but not popped, with their start times.
    pending: VecDeque<(f64, Observation)>,
    /// The timestamp and the start time of the frame that was pushed last.
    clock: Option<(Option<f64>, f64)>,
    /// The start times and scenes of the frames that were popped most recently, except flashes.
    recent: VecDeque<(f64, Thumbnail<16>)>,
    /// The frame that was popped last.
    previous: Option<Moment>,
    /// The change of the last frame in `recent`.
    previous_change: f64,
    /// Whether the frames in `recent` are a dissolve.
    is_dissolving: bool,
}

/// How a frame follows the one before it.
#[derive(PartialEq)]
enum Transition {
    Continuous,
    Flash,
    Cut,
}

impl ShotDetector {
    pub fn push(&mut self, observation: Observation) {
        let start = self.clock.map_or(0.0, |(stated, start)| {
            let step = observation.seconds.zip(stated).map(|(now, before)| now - before);
            start + step.filter(|&step| step > 0.0).unwrap_or(UNTIMED_FRAME)
        });
        self.clock = Some((observation.seconds, start));
        self.pending.push_back((start, observation));
    }

    /// The next frame, unless later frames are still needed to tell a cut from a flash.
    pub fn pop(&mut self, is_finished: bool) -> Option<(Moment, Vec<Candidate>)> {
        let (transition, change) = self.next_transition(is_finished)?;
        let (start, Observation { size, scene, candidates, .. }) = self.pending.pop_front()?;
        let was_dissolving = self.is_dissolving;
        if transition != Transition::Flash {
            self.previous_change = change;
            self.remember(start, scene);
        }
        let mut now = Moment { start, end: start, run_length: 1, size, ..Moment::default() };
        if let Some(previous) = self.previous {
            now.frame = previous.frame + 1;
            now.shot = previous.shot + u64::from(transition == Transition::Cut);
            now.dissolves = previous.dissolves + u64::from(self.is_dissolving && !was_dissolving);
            if transition != Transition::Cut && start - previous.start <= LONG_FRAME {
                now.run_length += previous.run_length;
            }
        }
        Some((*self.previous.insert(now), candidates))
    }

    /// The transition to the first pending frame, and that frame's change.
    fn next_transition(&self, is_finished: bool) -> Option<(Transition, f64)> {
        let (&(start, ref first), &(latest, _)) = (self.pending.front()?, self.pending.back()?);
        let Some((_, before)) = self.recent.back() else {
            return Some((Transition::Continuous, 0.0));
        };
        let change = first.scene.change(before, LEVEL_TOLERANCE);
        let limit = (self.previous_change + CUT_INCREASE).clamp(MIN_CUT_CHANGE, CERTAIN_CUT_CHANGE);
        // In fast motion no frame is quite like an earlier one, so the old scene counts as having
        // returned if the change from it falls by half.
        let returns = |(time, later): &(f64, Observation)| {
            time - start < FLASH_DURATION
                && later.scene.change(before, LEVEL_TOLERANCE) < limit.min(change / 2.0)
        };
        let transition = match change > limit {
            _ if first.is_page => Transition::Cut,
            false => Transition::Continuous,
            true if self.pending.iter().any(returns) => Transition::Flash,
            true if latest - start < FLASH_DURATION && !is_finished => return None,
            true => Transition::Cut,
        };
        Some((transition, change))
    }

    /// Adds a frame to `recent`, and looks for a dissolve there. In a dissolve the scene changes as
    /// much as at a cut, but passes through a blend of the old scene and the new.
    fn remember(&mut self, start: f64, scene: Thumbnail<16>) {
        while self.recent.pop_front_if(|(time, _)| start - *time > DISSOLVE_SPAN).is_some() {}
        self.recent.push_back((start, scene));
        let [first, middle, last] =
            [0, self.recent.len() / 2, self.recent.len() - 1].map(|index| &self.recent[index].1);
        self.is_dissolving =
            first.change(last, LEVEL_TOLERANCE) > MIN_CUT_CHANGE && middle.is_blend_of(first, last);
    }
}
