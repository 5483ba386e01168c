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

/// The number of images by which the workers may run ahead of one slow image, or of a slow reader.
const MAX_RESULTS_AHEAD: usize = 1024;
/// While waiting results hold more memory than this, the workers begin no more images.
const MAX_RESULT_BYTES: u64 = 64 << 20;
/// While waiting sources hold more memory than this, the feeder reads no more frames or buffers.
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

/// A worker's result for one image, with the number of bytes that the result holds.
pub struct Output<T> {
    pub value: T,
    pub bytes: u64,
}

/// The number of worker threads, and the work that they do.
pub struct WorkerPlan<N> {
    pub threads: usize,
    /// The number of threads to add once `needs_extra_threads` returns true.
    pub extra_threads: usize,
    pub needs_extra_threads: Box<dyn Fn() -> bool + Send + Sync>,
    /// Makes the function that one thread works with.
    pub new_worker: N,
}

/// The state that all the worker threads share.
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
    /// The reply that is due next, if it has been taken from `replies` already.
    next: Option<Reply<L, T>>,
    stop: Stop,
    /// This stop is requested when the results are dropped.
    abandoned: Stop,
    waiting_sources: Arc<Budget>,
    waiting_results: Arc<Budget>,
    workers: Vec<JoinHandle<()>>,
    feeder: Option<JoinHandle<()>>,
}

impl<L: Send + 'static, T: Send + 'static> Results<L, T> {
    /// Starts the workers, and a thread that reads `sources`.
    pub(super) fn start<W: FnMut(&L, Source) -> Result<Output<T>>>(
        sources: impl Iterator<Item = (L, Source)> + Send + 'static,
        plan: WorkerPlan<impl Fn() -> W + Send + Sync + 'static>,
        stop: &Stop,
    ) -> Result<Self> {
        let (job_sender, jobs) = bounded(plan.threads + plan.extra_threads);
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
                queue.serve(plan, if index == 0 { plan.extra_threads } else { 0 });
            };
            results.workers.push(thread::Builder::new().spawn(run)?);
        }
        Ok(results)
    }
}

impl<L: Send, T: Send> JobQueue<L, T> {
    /// Works until no job is left. It also starts this many `extra_threads` when they are needed.
    fn serve<W: FnMut(&L, Source) -> Result<Output<T>>>(
        &self,
        plan: &WorkerPlan<impl Fn() -> W + Sync>,
        mut extra_threads: usize,
    ) {
        let mut work = (plan.new_worker)();
        thread::scope(|scope| {
            while let Some(Job { label, source, memory, reply }) =
                self.abandoned.receive(&self.jobs)
                && !self.stop.is_requested()
            {
                let output = work(&label, source);
                drop(memory);
                let _memory =
                    self.waiting_results.charge(output.as_ref().map_or(0, |output| output.bytes));
                let result = output.map(|output| output.value);
                reply.send(Answer { label, result, _memory }).ok();
                drop(reply);
                while extra_threads > 0 && (plan.needs_extra_threads)() {
                    extra_threads -= 1;
                    // If a thread cannot be started, the run is merely slower.
                    thread::Builder::new().spawn_scoped(scope, || self.serve(plan, 0)).ok();
                }
                // A worker waits only between jobs, so that the next result is never held up.
                self.waiting_results.wait_for_room();
            }
        });
    }
}

/// Queues a job and its reply for each source, until the sources end or the results are dropped.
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

    /// Waits for the next result. If the iterator of sources has panicked, this resumes that
    /// panic.
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(reply) = self.next.take().or_else(|| self.stop.receive(&self.replies)) {
            return self.stop.receive(&reply).map(|answer| (answer.label, answer.result));
        }
        // After a stop, the feeder may still be waiting for a source, so it is not joined.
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
    fn extra_threads_start_and_the_order_holds() {
        // The jobs after the first end only when four are running at once.
        let barrier = Arc::new(Barrier::new(4));
        let new_worker = move || {
            let barrier = barrier.clone();
            move |&number: &u32, _| {
                if number > 0 {
                    barrier.wait();
                }
                Ok(Output { value: 2 * number, bytes: 0 })
            }
        };
        let plan = WorkerPlan {
            threads: 1,
            extra_threads: 3,
            needs_extra_threads: Box::new(|| true),
            new_worker,
        };
        let sources = (0..=40).map(|number| (number, Source::bytes(Vec::new())));
        let results = Results::start(sources, plan, &Stop::default()).unwrap();
        assert!(results.map(|(_, result)| result.unwrap()).eq((0..=80).step_by(2)));
    }
}
