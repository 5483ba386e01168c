//! What is kept from one image to the next: values that are slow to make, and working memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::types::Result;

/// The most entries in a cache. This is enough for the image sizes of a few cameras in both
/// orientations, and bounds the memory for a folder whose images all differ in size.
const CAPACITY: usize = 16;

/// A cache that forgets the least recently used entry. The most recently used one is at the front.
pub struct Cache<K, V>(Mutex<VecDeque<(K, LazyValue<V>)>>);

/// A value with a lock of its own, so that making it holds up only the threads that want it.
type LazyValue<V> = Arc<Mutex<Option<Arc<V>>>>;

/// A key that equals only clones of its `Arc`, and so is quick to compare.
pub struct ByAddress<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Cache<K, V> {
    /// Gives the value for `key`, and calls `make` if there is none. An error is not cached.
    ///
    /// `make` must not wait on rayon: its thread could meanwhile steal a job that wants this key.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let lazy_value = self.lazy_value(key);
        let mut value = lazy_value.lock().unwrap_or_else(PoisonError::into_inner);
        match &*value {
            Some(known) => Ok(known.clone()),
            None => Ok(value.insert(Arc::new(make()?)).clone()),
        }
    }

    fn lazy_value(&self, key: K) -> LazyValue<V> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries.iter().position(|(known, _)| *known == key);
        let entry = known.and_then(|index| entries.remove(index));
        entries.truncate(CAPACITY - 1);
        entries.push_front(entry.unwrap_or_else(|| (key, LazyValue::default())));
        entries[0].1.clone()
    }
}

/// A store of idle values for reuse. It never holds more than were once in use at the same time.
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// Takes the value that was put back last, as that is the likeliest to be in the CPU's cache.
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;
    use crate::types::Error;

    #[test]
    fn threads_that_want_one_value_make_it_once() {
        let (cache, made) = (Cache::default(), AtomicUsize::new(0));
        let make = || {
            thread::yield_now();
            Ok(made.fetch_add(1, SeqCst))
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(*cache.get_or_make("key", make).unwrap(), 0));
            }
        });
        assert_eq!(made.into_inner(), 1);
    }

    #[test]
    fn the_key_that_was_used_longest_ago_is_forgotten() {
        let cache = Cache::default();
        let get = |key, value| *cache.get_or_make(key, || Ok(value)).unwrap();
        for key in (0..CAPACITY).chain([0, CAPACITY]) {
            get(key, "old");
        }
        assert_eq!([get(0, "new"), get(1, "new")], ["old", "new"]);
    }

    #[test]
    fn a_failure_is_tried_again() {
        let cache = Cache::default();
        assert!(cache.get_or_make(0, || Err(Error::Device("busy".to_owned()))).is_err());
        assert_eq!(*cache.get_or_make(0, || Ok(7)).unwrap(), 7);
    }
}
