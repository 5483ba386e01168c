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
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{fmt, panic};

use crossbeam_channel::{Receiver, Select, Sender, bounded};

use crate::compute::{Budget, Reservation, Stop};
use crate::detect::Findings;
use crate::media::Source;
use crate::types::Result;

/// How far the workers may run ahead of one slow image, or of a slow reader.
const MAX_RESULTS_AHEAD: usize = 1024;
/// Past this, workers begin no more images until some results have been taken.
const MAX_RESULT_BYTES: u64 = 64 << 20;
/// Past this, the feeder reads no more frames or buffers until some have been searched.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

type Reply<L, T> = Receiver<Answer<L, T>>;

struct Job<L, T> {
    label: L,
    source: Source,
    memory: Reservation,
    reply: Sender<Answer<L, T>>,
}

struct Answer<L, T> {
    label: L,
    result: Result<T>,
    _memory: Reservation,
}

/// What a worker makes of an image, and the memory that it holds.
pub struct Made<T> {
    pub value: T,
    pub bytes: u64,
}

/// How many threads work on images, and with what.
pub struct WorkerPlan<N> {
    pub threads: usize,
    /// This many more join them once `needs_helpers` says so.
    pub helpers: usize,
    pub needs_helpers: Box<dyn Fn() -> bool + Send + Sync>,
    /// Makes the function that one thread works with.
    pub new_worker: N,
}

/// What each of those threads needs to take jobs.
struct JobQueue<L, T> {
    jobs: Receiver<Job<L, T>>,
    waiting_results: Arc<Budget>,
    stop: Stop,
    abandoned: Stop,
}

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
    waiting_sources: Arc<Budget>,
    waiting_results: Arc<Budget>,
    workers: Vec<JoinHandle<()>>,
    feeder: Option<JoinHandle<()>>,
}

impl<L: Send + 'static, T: Send + 'static> Results<L, T> {
    /// Starts the workers, and a thread that reads `sources`.
    pub(super) fn start<W: FnMut(&L, Source) -> Result<Made<T>>>(
        sources: impl Iterator<Item = (L, Source)> + Send + 'static,
        plan: WorkerPlan<impl Fn() -> W + Send + Sync + 'static>,
        stop: &Stop,
    ) -> Result<Self> {
        let (job_sender, jobs) = bounded(plan.threads + plan.helpers);
        let (reply_sender, replies) = bounded(MAX_RESULTS_AHEAD);
        let waiting_sources = Budget::new(MAX_SOURCE_BYTES);
        let budget = waiting_sources.clone();
        // The feeder comes first, so that one worker is busy while the others are still being
        // started.
        let feeder = thread::Builder::new()
            .spawn(move || feed(sources, &budget, &job_sender, &reply_sender))?;
        let mut results = Self {
            replies,
            next: None,
            stop: stop.clone(),
            abandoned: Stop::default(),
            waiting_sources,
            waiting_results: Budget::new(MAX_RESULT_BYTES),
            workers: Vec::new(),
            feeder: Some(feeder),
        };
        let (stop, abandoned) = (stop.clone(), results.abandoned.clone());
        let queue =
            JobQueue { jobs, waiting_results: results.waiting_results.clone(), stop, abandoned };
        let (threads, shared) = (plan.threads, Arc::new((queue, plan)));
        for index in 0..threads {
            let shared = shared.clone();
            let run = move || {
                let (queue, plan) = &*shared;
                queue.serve(plan, if index == 0 { plan.helpers } else { 0 });
            };
            results.workers.push(thread::Builder::new().spawn(run)?);
        }
        Ok(results)
    }
}

impl<L: Send, T: Send> JobQueue<L, T> {
    /// Works until no job is left, and starts this many `helpers` when they are needed.
    fn serve<W: FnMut(&L, Source) -> Result<Made<T>>>(
        &self,
        plan: &WorkerPlan<impl Fn() -> W + Sync>,
        mut helpers: usize,
    ) {
        let mut work = (plan.new_worker)();
        thread::scope(|scope| {
            while let Some(Job { label, source, memory, reply }) =
                self.abandoned.receive(&self.jobs)
                && !self.stop.is_requested()
            {
                let made = work(&label, source);
                drop(memory);
                let _memory =
                    self.waiting_results.charge(made.as_ref().map_or(0, |made| made.bytes));
                reply.send(Answer { label, result: made.map(|made| made.value), _memory }).ok();
                drop(reply);
                while helpers > 0 && (plan.needs_helpers)() {
                    helpers -= 1;
                    // Without one the run is only slower.
                    thread::Builder::new().spawn_scoped(scope, || self.serve(plan, 0)).ok();
                }
                // Only between jobs, so that the result that is due next is never held up.
                self.waiting_results.wait_for_room();
            }
        });
    }
}

fn feed<L, T>(
    sources: impl Iterator<Item = (L, Source)>,
    budget: &Arc<Budget>,
    jobs: &Sender<Job<L, T>>,
    replies: &Sender<Reply<L, T>>,
) {
    for (label, source) in sources {
        let memory = budget.charge(source.content().iter().map(|part| part.len() as u64).sum());
        let (reply, answer) = bounded(1);
        if replies.send(answer).is_err() || jobs.send(Job { label, source, memory, reply }).is_err()
        {
            break;
        }
        budget.wait_for_room();
    }
}

impl<L, T> Results<L, T> {
    /// Whether the next result is there already. If not, it is a good moment to flush any output.
    pub fn is_ready(&mut self) -> bool {
        self.next = self.next.take().or_else(|| self.replies.try_recv().ok());
        self.next.as_ref().is_some_and(|reply| !reply.is_empty())
    }

    /// Like [`Results::is_ready`], but waits for the result until `deadline`. That lets an output
    /// for which flushing is costly gather several results first.
    pub fn is_ready_by(&mut self, deadline: Instant) -> bool {
        if !self.is_ready() && Instant::now() < deadline {
            self.next = self.next.take().or_else(|| self.replies.recv_deadline(deadline).ok());
            if let Some(reply) = &self.next {
                let mut arrival = Select::new();
                arrival.recv(reply);
                arrival.ready_deadline(deadline).ok();
            }
        }
        self.is_ready()
    }
}

impl<L, T> Iterator for Results<L, T> {
    type Item = (L, Result<T>);

    /// Waits for the next result. If the iterator of sources has panicked, this does so in its
    /// place.
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(reply) = self.next.take().or_else(|| self.stop.receive(&self.replies)) {
            return self.stop.receive(&reply).map(|answer| (answer.label, answer.result));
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
        self.waiting_sources.lift();
        self.waiting_results.lift();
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

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn helpers_join_in_and_the_order_holds() {
        // The jobs after the first end only when four are in work at once.
        let meeting = Arc::new(Barrier::new(4));
        let new_worker = move || {
            let meeting = meeting.clone();
            move |&number: &u32, _| {
                if number > 0 {
                    meeting.wait();
                }
                Ok(Made { value: 2 * number, bytes: 0 })
            }
        };
        let plan =
            WorkerPlan { threads: 1, helpers: 3, needs_helpers: Box::new(|| true), new_worker };
        let sources = (0..=40).map(|number| (number, Source::bytes(Vec::new())));
        let results = Results::start(sources, plan, &Stop::default()).unwrap();
        assert!(results.map(|(_, result)| result.unwrap()).eq((0..=80).step_by(2)));
    }
}
