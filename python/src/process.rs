//! Keeps the module working after `fork`. A child has none of its parent's threads, may find their
//! locks held for ever, and cannot use a GPU driver that the parent has started.

use std::mem;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use haarscan::{Device, Threads};
use pyo3::prelude::*;

use crate::errors::{DeviceError, exception};

/// The number of forks between the first process and this one.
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
pub struct ProcessOwned<T> {
    generation: u32,
    value: Option<T>,
}

impl<T> ProcessOwned<T> {
    pub fn new(value: T) -> Self {
        Self { generation: GENERATION.load(Relaxed), value: Some(value) }
    }

    /// The value, or `None` in a forked child.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.generation == GENERATION.load(Relaxed))
    }
}

impl<T> Drop for ProcessOwned<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            mem::forget(self.value.take());
        }
    }
}

/// A value that each process makes for itself.
pub struct PerProcess<T>(Mutex<Option<ProcessOwned<Arc<T>>>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Returns this process's value, which `make` creates if there is none yet. Concurrent callers
    /// may each run `make`, but they all get the first result.
    pub fn get_or_make(&self, py: Python, make: impl FnOnce() -> PyResult<T>) -> PyResult<Arc<T>> {
        let known = || self.lock(py).as_ref()?.get().cloned();
        if let Some(known) = known() {
            return Ok(known);
        }
        let made = Arc::new(make()?);
        Ok(known().unwrap_or_else(|| {
            *self.lock(py) = Some(ProcessOwned::new(made.clone()));
            made
        }))
    }

    pub fn clear(&self, py: Python) {
        self.lock(py).take();
    }

    /// Locking requires the GIL. So does a fork, which therefore never finds this lock held.
    fn lock(&self, _: Python) -> MutexGuard<'_, Option<ProcessOwned<Arc<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// This process's pool of `count` threads, which all detectors share.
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

/// Returns the device to use for `wanted`, and notes if a GPU may be started. In a child whose
/// parent may have started one, `auto` becomes the CPU, and asking for a GPU is an error.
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
