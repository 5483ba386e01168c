//! A limit on memory that threads share. Memory is asked for before it is needed, because a failed
//! allocation ends the whole process, and so does passing a container's limit.

use std::hint::black_box;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::container::container_limit;
use crate::types::Result;

/// Asking costs system calls, which small images should not pay for.
const MAX_UNCHECKED_BYTES: u64 = 16 << 20;
/// The allowance for stacks, tiles, records and whatever else no estimate covers.
const SPARE_BYTES: u64 = 32 << 20;
/// All budgets and caches are sized so that a run fits this much memory.
const PLANNED_BYTES: u64 = 2_000_000_000;

/// Fails unless both the system and any container would grant `bytes` now. It touches none of them.
pub fn ensure_memory(bytes: u64) -> Result<()> {
    if bytes <= MAX_UNCHECKED_BYTES {
        return Ok(());
    }
    let needed = bytes.saturating_add(SPARE_BYTES);
    let mut trial = Vec::<u8>::new();
    let refuser = if needed > container_limit() {
        "the container's limit is below"
    } else if trial.try_reserve_exact(needed.try_into().unwrap_or(usize::MAX)).is_err() {
        "the system refuses"
    } else {
        black_box(trial);
        return Ok(());
    };
    let fault = format!("out of memory: {refuser} the {} MiB needed", needed >> 20);
    Err(io::Error::new(ErrorKind::OutOfMemory, fault).into())
}

/// Shrinks the size of a budget or a cache in proportion, in a container with less memory than planned.
pub fn fit_to_container(bytes: u64) -> u64 {
    let limit = container_limit();
    if limit < PLANNED_BYTES { bytes.saturating_mul(limit) / PLANNED_BYTES } else { bytes }
}

/// Has glibc give large blocks back to the system as they are freed, if a container is small enough
/// for that to matter. It would otherwise keep 64 MiB or more for each thread.
pub fn release_freed_memory_early() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if container_limit() < 4 * PLANNED_BYTES {
        // The buffers of a 1080p image stay below these sizes, and so are still reused.
        for (option, bytes) in
            [(libc::M_MMAP_THRESHOLD, 8 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)]
        {
            // SAFETY: this takes no pointer, and may be called at any time.
            unsafe { libc::mallopt(option, bytes) };
        }
    }
}

/// Counts bytes, and makes threads wait while there are too many.
#[derive(Debug)]
pub struct Budget {
    limit: u64,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Debug, Default)]
struct State {
    used: u64,
    waiters: usize,
    is_lifted: bool,
}

/// A part of a budget, which goes back when dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
    is_elsewhere: bool,
}

impl Budget {
    /// A budget of `limit` bytes, or of fewer in a small container.
    pub fn new(limit: u64) -> Arc<Self> {
        let limit = fit_to_container(limit);
        Arc::new(Self { limit, state: Mutex::default(), released: Condvar::new() })
    }

    /// Waits until `bytes` fit, both in the budget and in what the system grants. More than the
    /// whole budget is reserved alone. Fails if the system refuses `bytes` even then.
    pub fn reserve(self: &Arc<Self>, bytes: u64) -> Result<Reservation> {
        self.reserve_if(bytes, ensure_memory)
    }

    /// Reserves memory that is not the system's to grant, such as a GPU's.
    pub fn reserve_elsewhere(self: &Arc<Self>, bytes: u64) -> Result<Reservation> {
        let mut reservation = self.reserve_if(bytes, |_| Ok(()))?;
        reservation.is_elsewhere = true;
        Ok(reservation)
    }

    fn reserve_if(
        self: &Arc<Self>,
        bytes: u64,
        is_granted: fn(u64) -> Result<()>,
    ) -> Result<Reservation> {
        let mut state = self.state();
        loop {
            // Other threads may not have allocated their parts yet, so those are asked for too.
            let total = state.used.saturating_add(bytes);
            if state.used == 0 {
                is_granted(bytes)?;
                break;
            }
            if total <= self.limit && is_granted(total).is_ok() {
                break;
            }
            state = self.wait(state);
        }
        state.used += bytes;
        Ok(Reservation { budget: self.clone(), bytes, is_elsewhere: false })
    }

    /// Counts `bytes` that are in use already, even past the limit.
    pub fn charge(self: &Arc<Self>, bytes: u64) -> Reservation {
        self.state().used += bytes;
        Reservation { budget: self.clone(), bytes, is_elsewhere: false }
    }

    /// Waits until the budget is no longer past its limit.
    pub fn wait_for_room(&self) {
        let mut state = self.state();
        while state.used > self.limit && !state.is_lifted {
            state = self.wait(state);
        }
    }

    /// Ends every [`Budget::wait_for_room`], now and later.
    pub fn lift(&self) {
        self.state().is_lifted = true;
        self.released.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.waiters += 1;
        let mut state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
        state
    }
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn is_elsewhere(&self) -> bool {
        self.is_elsewhere
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut state = self.budget.state();
        state.used -= self.bytes;
        // Waking nobody would still cost a system call, several times an image.
        if state.waiters > 0 {
            self.budget.released.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn reservations_fit_the_budget_together_or_are_alone() {
        const LIMIT: u64 = 600;
        let (budget, held) = (Budget::new(LIMIT), AtomicU64::new(0));
        thread::scope(|scope| {
            for bytes in [LIMIT / 3, LIMIT / 2, LIMIT / 2, 5 * LIMIT] {
                let (budget, held) = (&budget, &held);
                scope.spawn(move || {
                    for _ in 0..200 {
                        let _reservation = budget.reserve(bytes).unwrap();
                        let others = held.fetch_add(bytes, SeqCst);
                        assert!(others == 0 || others + bytes <= LIMIT);
                        thread::yield_now();
                        held.fetch_sub(bytes, SeqCst);
                    }
                });
            }
        });
    }

    #[test]
    fn what_no_system_has_is_refused_and_leaves_the_budget_free() {
        let budget = Budget::new(600);
        assert!(budget.reserve(u64::MAX).is_err());
        assert_eq!(budget.reserve(600).unwrap().bytes(), 600);
    }
}
