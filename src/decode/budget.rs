//! A limit on the memory of the images in flight.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// Keeps a run under 2 GB, yet lets a dozen threads make pictures of 12-megapixel photos.
const BYTES: u64 = 3 << 29;

/// The memory that all threads' images share.
#[derive(Default)]
pub struct Budget {
    used: Mutex<u64>,
    released: Condvar,
}

/// A part of the budget, which goes back when dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Budget {
    /// Waits until `bytes` are free. An image larger than the whole budget runs alone.
    pub(super) fn reserve(self: &Arc<Self>, bytes: u64) -> Reservation {
        let bytes = bytes.min(BYTES);
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let used = self.released.wait_while(used, |used| *used + bytes > BYTES);
        *used.unwrap_or_else(PoisonError::into_inner) += bytes;
        Reservation { budget: self.clone(), bytes }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *self.budget.used.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.released.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn reservations_never_add_up_to_more_than_the_budget() {
        let (budget, held) = (Arc::new(Budget::default()), AtomicU64::new(0));
        thread::scope(|scope| {
            for bytes in [BYTES / 3, BYTES / 2, BYTES / 2, 5 * BYTES] {
                let (budget, held) = (&budget, &held);
                scope.spawn(move || {
                    for _ in 0..200 {
                        let reservation = budget.reserve(bytes);
                        assert!(
                            held.fetch_add(reservation.bytes, SeqCst) + reservation.bytes <= BYTES
                        );
                        thread::yield_now();
                        held.fetch_sub(reservation.bytes, SeqCst);
                    }
                });
            }
        });
    }
}
