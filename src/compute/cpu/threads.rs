//! The threads that a search scans with, and the caller's means to cancel it.

use std::cell::RefCell;
use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::compute::Stop;
use crate::types::Result;

thread_local!(static CURRENT: RefCell<Control> = RefCell::default());

/// Threads for [detectors](crate::Detector::with_threads) to scan with. Clones share the threads,
/// which end when the last clone is dropped.
///
/// A process that forks needs these: rayon's global pool cannot be started again in the child.
#[derive(Clone, Debug)]
pub struct Threads(Arc<ThreadPool>);

impl Threads {
    /// Starts `count` threads.
    pub fn new(count: NonZero<usize>) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(count.get()).build();
        Ok(Self(pool.map_err(io::Error::other)?.into()))
    }

    /// The number of threads.
    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }
}

/// The threads and the stop request that the caller of a search has chosen.
#[derive(Clone, Default)]
pub struct Control {
    /// With `None`, rayon's current pool is used.
    pub threads: Option<Threads>,
    pub stop: Option<Stop>,
}

impl Control {
    /// The control of the search that this thread is running.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Runs `search` on this thread, with `self` as [`Control::current`] until it returns.
    pub fn run<T>(&self, search: impl FnOnce() -> T) -> T {
        struct Restore(Control);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Restore(CURRENT.replace(self.clone()));
        search()
    }

    /// Whether just one thread was chosen, in which case it is quicker to scan on the caller's own.
    pub fn has_one_thread(&self) -> bool {
        self.threads.as_ref().is_some_and(|threads| threads.count() == 1)
    }

    /// Fails once the search is cancelled.
    pub fn check(&self) -> Result<()> {
        self.stop.as_ref().map_or(Ok(()), Stop::check)
    }
}

/// How many threads the system lets this process run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `work` in the search's chosen pool of threads, if it has one. Every parallel iterator of a
/// search must run within this function.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match Control::current().threads {
        Some(Threads(pool)) => pool.install(work),
        None => work(),
    }
}
