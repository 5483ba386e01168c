//! Holding back the records of a video until its copy is whole, so that none vouches for a file
//! that is not there.

use std::mem::take;

use haarscan::{Batch, Findings};

use super::work::Task;
use crate::output::Exports;

/// An image's findings, or a message for the user.
pub type Outcome = Result<Findings, String>;

pub struct Gatherer<'a> {
    exports: Option<&'a Exports>,
    batch: &'a Batch,
    /// All of one input.
    frames: Vec<(Task, Findings)>,
    /// The index of the last input that will have no copy.
    failed: Option<usize>,
}

impl<'a> Gatherer<'a> {
    pub fn new(exports: Option<&'a Exports>, batch: &'a Batch) -> Self {
        Self { exports, batch, frames: Vec::new(), failed: None }
    }

    /// Takes the next result, and gives those that are now ready.
    pub fn add(&mut self, task: Task, outcome: Outcome) -> Vec<(Task, Outcome)> {
        let (index, position) = (task.origin.index, task.origin.position);
        let is_new_input =
            self.frames.first().is_some_and(|(first, _)| first.origin.index != index);
        let mut ready = if is_new_input { self.finish() } else { Vec::new() };
        match outcome {
            _ if self.failed == Some(index) => {}
            _ if !self.exports.is_some_and(|it| it.is_part_of_whole(&task.origin)) => {
                ready.push((task, outcome))
            }
            Ok(findings) => {
                self.frames.push((task, findings));
                if position.is_some_and(|it| it.is_last) {
                    ready.extend(self.finish());
                }
            }
            Err(_) => {
                (self.frames, self.failed) = (Vec::new(), Some(index));
                ready.push((task, outcome));
            }
        }
        ready
    }

    /// Writes the copy of the frames that it holds. If that fails, the first one's record says so.
    pub fn finish(&mut self) -> Vec<(Task, Outcome)> {
        let mut frames = take(&mut self.frames);
        let Some(exports) = self.exports.filter(|_| !frames.is_empty()) else { return Vec::new() };
        let all: Vec<_> = frames.iter().map(|(task, findings)| (&task.origin, findings)).collect();
        match exports.write_whole(&all, self.batch) {
            Ok(warning) => {
                let first = &mut frames[0].1;
                if let Some(new) = warning {
                    first.warning = Some(match first.warning.take() {
                        Some(earlier) => format!("{earlier}; {new}"),
                        None => new.to_owned(),
                    });
                }
                frames.into_iter().map(|(task, findings)| (task, Ok(findings))).collect()
            }
            Err(_) if self.batch.stop.is_requested() => Vec::new(),
            Err(fault) => vec![(frames.swap_remove(0).0, Err(fault))],
        }
    }
}
