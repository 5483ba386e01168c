//! The threads of a run, and the bounded channels between them.
//!
//! Each source gets a *slot*: a channel for its one result. The slots are queued in the order of the
//! sources, so the results come out in that order whichever worker finishes first.
//!
//! ```text
//! feeder ──(source, slot)──▶ workers ──result──▶ slot ──▶ Results::next
//!    └───────────────── the slots, in order ─────────────────▲
//! ```

use std::iter::FusedIterator;
use std::thread::{self, JoinHandle};
use std::{fmt, panic};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::{Findings, Stop};
use crate::decode::Source;
use crate::types::Result;

/// How far the workers may run ahead of one slow image, or of a slow reader. Results are small.
const MAX_RESULTS_AHEAD: usize = 1024;

type Slot<L, T> = Receiver<(L, Result<T>)>;
type Job<L, T> = (L, Source, Sender<(L, Result<T>)>);

/// The label and the result of each source of a [`Batch`](super::Batch), in the sources' order.
///
/// Dropping it waits for the images that have been begun, and begins no more. Do not wait for it on
/// a thread of rayon's global pool, which the search itself needs.
pub struct Results<L, T = Findings> {
    slots: Receiver<Slot<L, T>>,
    /// The first slot, if it has been taken from `slots` already.
    next: Option<Slot<L, T>>,
    stop: Stop,
    /// Requested when the results are dropped.
    abandoned: Stop,
    workers: Vec<JoinHandle<()>>,
    feeder: Option<JoinHandle<()>>,
}

impl<L: Send + 'static, T: Send + 'static> Results<L, T> {
    /// Starts a thread for each of `workers`, and one that reads `sources`.
    pub(super) fn start(
        sources: impl Iterator<Item = (L, Source)> + Send + 'static,
        workers: Vec<impl FnMut(&L, Source) -> Result<T> + Send + 'static>,
        stop: &Stop,
    ) -> Result<Self> {
        let (job_sender, jobs) = bounded::<Job<L, T>>(workers.len());
        let (slot_sender, slots) = bounded(MAX_RESULTS_AHEAD);
        let (stop, abandoned) = (stop.clone(), Stop::default());
        let mut results =
            Self { slots, next: None, stop, abandoned, workers: Vec::new(), feeder: None };
        for mut work in workers {
            let (jobs, stop, abandoned) =
                (jobs.clone(), results.stop.clone(), results.abandoned.clone());
            results.workers.push(thread::Builder::new().spawn(move || {
                while let Some((label, source, slot)) = abandoned.receive(&jobs)
                    && !stop.is_requested()
                {
                    let result = work(&label, source);
                    slot.send((label, result)).ok();
                }
            })?);
        }
        results.feeder =
            Some(thread::Builder::new().spawn(move || feed(sources, &job_sender, &slot_sender))?);
        Ok(results)
    }
}

fn feed<L, T>(
    sources: impl Iterator<Item = (L, Source)>,
    jobs: &Sender<Job<L, T>>,
    slots: &Sender<Slot<L, T>>,
) {
    for (label, source) in sources {
        let (slot_sender, slot) = bounded(1);
        if slots.send(slot).is_err() || jobs.send((label, source, slot_sender)).is_err() {
            break;
        }
    }
}

impl<L, T> Results<L, T> {
    /// Whether the next result is there already. If not, it is a good moment to flush any output.
    pub fn is_ready(&mut self) -> bool {
        self.next = self.next.take().or_else(|| self.slots.try_recv().ok());
        self.next.as_ref().is_some_and(|slot| !slot.is_empty())
    }
}

impl<L, T> Iterator for Results<L, T> {
    type Item = (L, Result<T>);

    /// Waits for the next result. If the iterator of sources has panicked, this does so in its place.
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(slot) = self.next.take().or_else(|| self.stop.receive(&self.slots)) {
            return self.stop.receive(&slot);
        }
        // After a stop, the feeder may still be waiting for a source, so it is left to itself.
        if !self.stop.is_requested()
            && let Some(Err(panic)) = self.feeder.take().map(JoinHandle::join)
        {
            panic::resume_unwind(panic);
        }
        None
    }
}

impl<L, T> FusedIterator for Results<L, T> {}

impl<L, T> Drop for Results<L, T> {
    fn drop(&mut self) {
        self.abandoned.request();
        for worker in self.workers.drain(..) {
            worker.join().ok();
        }
    }
}

impl<L, T> fmt::Debug for Results<L, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Results").field("threads", &self.workers.len()).finish_non_exhaustive()
    }
}
