//! The threads that a search scans with, and the request that stops them.

use std::cell::RefCell;
use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::compute::Stop;
use crate::types::Result;

thread_local!(static CHOSEN: RefCell<Control> = RefCell::default());

/// Threads for [detectors](crate::Detector::with_threads) to scan with. Clones share them, and they
/// end with the last.
///
/// A process that forks needs these: rayon's global pool cannot be started again in the child.
#[derive(Clone, Debug)]
pub struct Threads(Arc<ThreadPool>);

impl Threads {
    /// Starts this many.
    pub fn new(count: NonZero<usize>) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(count.get()).build();
        Ok(Self(pool.map_err(io::Error::other)?.into()))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }
}

/// What the caller of a search has chosen.
#[derive(Clone, Default)]
pub struct Control {
    /// Without these, rayon's current pool serves.
    pub threads: Option<Threads>,
    pub stop: Option<Stop>,
}

impl Control {
    /// That of the search which this thread is running.
    pub fn current() -> Self {
        CHOSEN.with_borrow(Clone::clone)
    }

    /// Runs `search` on this thread, where it is [`Control::current`] meanwhile.
    pub fn run<T>(&self, search: impl FnOnce() -> T) -> T {
        struct Restore(Control);
        impl Drop for Restore {
            fn drop(&mut self) {
                CHOSEN.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Restore(CHOSEN.replace(self.clone()));
        search()
    }

    /// Whether just one thread was chosen. The caller's own is then the quicker.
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

/// Every parallel iterator of a search must run within such `work`.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match Control::current().threads {
        Some(Threads(pool)) => pool.install(work),
        None => work(),
    }
}
