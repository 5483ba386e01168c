//! Working memory kept between images.

use std::sync::{Mutex, PoisonError};

/// Idle values. There are never more of them than were once in use at the same time.
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// The value that was put back last, as it is the likeliest to be in a cache.
    pub fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn put(&self, value: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(value);
    }

    /// Lends `work` an idle value, or else a `new` one, and keeps it for the next caller.
    #[inline]
    pub fn lend<U>(&self, new: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> U) -> U {
        let mut value = self.take().unwrap_or_else(new);
        let outcome = work(&mut value);
        self.put(value);
        outcome
    }
}
