//! Surviving `fork`. A child has none of its parent's threads, may find their locks held for ever,
//! and cannot use a GPU driver that the parent has started.

use std::mem;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use haarscan::{Device, Threads};
use pyo3::prelude::*;

use crate::errors::{DeviceError, exception};

/// The forks between the first process and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);
static MAY_HAVE_STARTED_GPU: AtomicBool = AtomicBool::new(false);
static HAS_INHERITED_GPU: AtomicBool = AtomicBool::new(false);

/// Python calls this in each child.
#[pyfunction]
pub fn note_fork() {
    GENERATION.fetch_add(1, Relaxed);
    HAS_INHERITED_GPU.store(MAY_HAVE_STARTED_GPU.load(Relaxed), Relaxed);
}

/// A value that only the process which made it may use or drop.
pub struct Owned<T> {
    generation: u32,
    value: Option<T>,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Self {
        Self { generation: GENERATION.load(Relaxed), value: Some(value) }
    }

    /// `None` in a child.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.generation == GENERATION.load(Relaxed))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            mem::forget(self.value.take());
        }
    }
}

/// A value that each process makes for itself.
pub struct PerProcess<T>(Mutex<Option<Owned<Arc<T>>>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Threads that come at once may each call `make`, and then all get the first result.
    pub fn get_or_make(&self, py: Python, make: impl FnOnce() -> PyResult<T>) -> PyResult<Arc<T>> {
        let known = || self.lock(py).as_ref()?.get().cloned();
        if let Some(known) = known() {
            return Ok(known);
        }
        let made = Arc::new(make()?);
        Ok(known().unwrap_or_else(|| {
            *self.lock(py) = Some(Owned::new(made.clone()));
            made
        }))
    }

    pub fn clear(&self, py: Python) {
        self.lock(py).take();
    }

    /// A fork needs the GIL too, so it never finds this lock held.
    fn lock(&self, _: Python) -> MutexGuard<'_, Option<Owned<Arc<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// This process's pool of that many threads, which all detectors share.
pub fn threads(py: Python, count: NonZero<usize>) -> PyResult<Threads> {
    static POOLS: PerProcess<Mutex<Vec<Threads>>> = PerProcess::new();
    let pools = POOLS.get_or_make(py, || Ok(Mutex::default()))?;
    let mut pools = pools.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = pools.iter().find(|pool| pool.count() == count.get()) {
        return Ok(known.clone());
    }
    let started = Threads::new(count).map_err(exception)?;
    pools.push(started.clone());
    Ok(started)
}

/// The device that this process is about to search on, if `wanted` was asked for.
pub fn claim(wanted: Device) -> PyResult<Device> {
    match wanted {
        Device::Cpu => Ok(wanted),
        _ if !HAS_INHERITED_GPU.load(Relaxed) => {
            MAY_HAVE_STARTED_GPU.store(true, Relaxed);
            Ok(wanted)
        }
        Device::Auto => Ok(Device::Cpu),
        _ => Err(DeviceError::new_err(format!(
            "{wanted} cannot be used in a process that was forked after a GPU may have been \
             started; start it with multiprocessing's spawn or forkserver"
        ))),
    }
}
