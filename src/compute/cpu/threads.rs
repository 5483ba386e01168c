//! The threads that a search scans with, if they are not those of rayon's current pool.

use std::cell::RefCell;
use std::io;
use std::num::NonZero;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::types::Result;

thread_local!(static CHOSEN: RefCell<Option<Threads>> = const { RefCell::new(None) });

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

/// Runs `search` on this thread, with `threads` for whatever it does [`in_parallel`].
pub fn with<T>(threads: Option<&Threads>, search: impl FnOnce() -> T) -> T {
    struct Restore(Option<Threads>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CHOSEN.set(self.0.take());
        }
    }
    let _outer = Restore(CHOSEN.replace(threads.cloned()));
    search()
}

/// Every parallel iterator of a search must run within such `work`.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match CHOSEN.with_borrow(Clone::clone) {
        Some(Threads(pool)) => pool.install(work),
        None => work(),
    }
}

/// Whether just one thread was chosen. The caller's own is then the quicker.
pub fn is_single() -> bool {
    CHOSEN.with_borrow(|chosen| chosen.as_ref().is_some_and(|threads| threads.count() == 1))
}
