//! Plans for the image sizes seen last.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::types::{Result, Size};

/// Enough for a few cameras in both orientations, and a bound for a folder where no two match.
const SIZES_KEPT: usize = 16;

pub struct Recent<T>(Mutex<VecDeque<(Size, Arc<T>)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    /// `make` runs outside the lock, so one new size does not hold up the other threads.
    pub fn get_or_make(&self, size: Size, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = entries().iter().find(|(known, _)| *known == size) {
            return Ok(known.clone());
        }
        let made = Arc::new(make()?);
        let mut entries = entries();
        entries.retain(|(known, _)| *known != size);
        entries.truncate(SIZES_KEPT - 1);
        entries.push_front((size, made.clone()));
        Ok(made)
    }
}
