//! The threads of a run, and the bounded channels between them.
//!
//! Each source gets a *reply* channel for its one result. The replies are queued in the order of
//! the sources, so the results come out in that order whichever worker finishes first.
//!
//! ```text
//! feeder ──(source, reply)──▶ workers ──result──▶ reply ──▶ Results::next
//!    └───────────────── the replies, in order ───────────────────▲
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

type Reply<L, T> = Receiver<(L, Result<T>)>;
type Job<L, T> = (L, Source, Sender<(L, Result<T>)>);

/// The label and the result of each source of a [`Batch`](super::Batch), in the sources' order.
///
/// Dropping it waits for the images that have been begun, and begins no more. It does not wait for
/// the iterator of sources, which has a thread of its own and may yield one more.
///
/// Do not wait for a result on a thread of rayon's global pool, which the search itself needs.
pub struct Results<L, T = Findings> {
    replies: Receiver<Reply<L, T>>,
    /// The first reply, if it has been taken from `replies` already.
    next: Option<Reply<L, T>>,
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
        let (reply_sender, replies) = bounded(MAX_RESULTS_AHEAD);
        // The feeder comes first, so that one worker is busy while the others are still being
        // started.
        let feeder =
            thread::Builder::new().spawn(move || feed(sources, &job_sender, &reply_sender))?;
        let (stop, abandoned) = (stop.clone(), Stop::default());
        let mut results = Self {
            replies,
            next: None,
            stop,
            abandoned,
            workers: Vec::new(),
            feeder: Some(feeder),
        };
        for mut work in workers {
            let (jobs, stop, abandoned) =
                (jobs.clone(), results.stop.clone(), results.abandoned.clone());
            results.workers.push(thread::Builder::new().spawn(move || {
                while let Some((label, source, reply)) = abandoned.receive(&jobs)
                    && !stop.is_requested()
                {
                    let result = work(&label, source);
                    reply.send((label, result)).ok();
                }
            })?);
        }
        Ok(results)
    }
}

fn feed<L, T>(
    sources: impl Iterator<Item = (L, Source)>,
    jobs: &Sender<Job<L, T>>,
    replies: &Sender<Reply<L, T>>,
) {
    for (label, source) in sources {
        let (reply_sender, reply) = bounded(1);
        if replies.send(reply).is_err() || jobs.send((label, source, reply_sender)).is_err() {
            break;
        }
    }
}

impl<L, T> Results<L, T> {
    /// Whether the next result is there already. If not, it is a good moment to flush any output.
    pub fn is_ready(&mut self) -> bool {
        self.next = self.next.take().or_else(|| self.replies.try_recv().ok());
        self.next.as_ref().is_some_and(|reply| !reply.is_empty())
    }
}

impl<L, T> Iterator for Results<L, T> {
    type Item = (L, Result<T>);

    /// Waits for the next result. If the iterator of sources has panicked, this does so in its
    /// place.
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(reply) = self.next.take().or_else(|| self.stop.receive(&self.replies)) {
            return self.stop.receive(&reply);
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
