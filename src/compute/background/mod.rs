//! Slow preparation that pays only in a long run.

#[cfg(target_os = "linux")]
mod at_exit;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A value that another thread makes, once callers have been asking for it for a while.
///
/// Dropping it does not wait for that thread.
pub struct Background<T> {
    value: Arc<OnceLock<T>>,
    delay: Duration,
    first_asked: OnceLock<Instant>,
    task: Mutex<Option<Task>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

type Task = Box<dyn FnOnce() + Send>;

impl<T: Send + Sync + 'static> Background<T> {
    pub fn new(delay: Duration, make: impl FnOnce() -> T + Send + 'static) -> Self {
        #[cfg(target_os = "linux")]
        at_exit::watch_this_thread();
        let value = Arc::new(OnceLock::new());
        let slot = value.clone();
        let task: Task = Box::new(move || _ = slot.set(make()));
        let (task, thread) = (Mutex::new(Some(task)), Mutex::default());
        Self { value, delay, first_asked: OnceLock::new(), task, thread }
    }
}

impl<T> Background<T> {
    /// The value, if it is ready.
    pub fn poll(&self) -> Option<&T> {
        let value = self.value.get();
        if value.is_none() && self.first_asked.get_or_init(Instant::now).elapsed() > self.delay {
            self.begin();
        }
        value
    }

    /// Has the value made at once. `None` if no thread could make it.
    pub fn wait(&self) -> Option<&T> {
        self.begin();
        // The lock is held until the thread ends, so that other callers wait too.
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        thread.take().map(JoinHandle::join);
        self.value.get()
    }

    fn begin(&self) {
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(task) = task.take() {
            let thread = thread::Builder::new().spawn(task).ok();
            *self.thread.lock().unwrap_or_else(PoisonError::into_inner) = thread;
        }
    }
}

#[cfg(target_os = "linux")]
impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let thread = self.thread.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        thread.into_iter().for_each(at_exit::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_run_never_starts_the_work() {
        let (done, was_done) = std::sync::mpsc::channel();
        let background = Background::new(Duration::MAX, move || done.send(()).unwrap());
        assert_eq!(background.poll(), None);
        drop(background);
        assert!(was_done.recv().is_err());
    }

    #[test]
    fn a_long_run_gets_the_value() {
        let background = Background::new(Duration::ZERO, || 7);
        assert_eq!(std::iter::repeat_with(|| background.poll()).flatten().next(), Some(&7));
    }

    #[test]
    fn dropping_does_not_wait_for_the_work() {
        let (finish, may_finish) = std::sync::mpsc::channel();
        let background = Background::new(Duration::ZERO, move || {
            may_finish.recv_timeout(Duration::from_secs(60))
        });
        background.begin();
        drop(background);
        assert!(finish.send(()).is_ok(), "the task had ended when `drop` returned");
    }

    #[test]
    fn waiting_skips_the_delay() {
        assert_eq!(Background::new(Duration::MAX, || 7).wait(), Some(&7));
    }
}
