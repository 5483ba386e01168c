//! Slow preparation that pays only in a long run.

use std::cell::RefCell;
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Counted for the whole process, because any task may hold the CUDA driver's one lock.
static RUNNING_TASKS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static DISPOSALS: RefCell<Vec<Disposal>> = RefCell::default());

/// A value that another thread makes, once callers have been asking for it for a while.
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
        self.finish();
        self.value.get()
    }

    fn begin(&self) {
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(task) = task.take() {
            let running = Running::new();
            let thread = thread::Builder::new().spawn(move || {
                task();
                drop(running);
            });
            *self.thread.lock().unwrap_or_else(PoisonError::into_inner) = thread.ok();
        }
    }

    /// The lock is held until the thread ends, so that other callers wait too.
    fn finish(&self) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        thread.take().map(JoinHandle::join);
    }
}

/// The CUDA driver can crash a process that exits while another thread is inside it.
impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Counts as one running task while it exists.
struct Running;

impl Running {
    fn new() -> Self {
        RUNNING_TASKS.fetch_add(1, Ordering::SeqCst);
        Self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING_TASKS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Drops `value`, on another thread if any [`Background`] is at work.
///
/// Even a value that owns no `Background` might have to wait for one: the CUDA driver frees nothing
/// while it compiles a kernel.
pub fn drop_without_waiting(value: impl Send + 'static) {
    if RUNNING_TASKS.load(Ordering::SeqCst) > 0
        && let Ok(thread) = thread::Builder::new().spawn(move || drop(value))
        && cfg!(target_os = "linux")
    {
        let disposal = Disposal { process: process::id(), thread };
        let _ = DISPOSALS.try_with(|disposals| {
            disposals.borrow_mut().retain(Disposal::is_running);
            disposals.borrow_mut().push(disposal);
        });
    }
}

/// A thread that is dropping a value. The thread that started it waits for it before it ends.
///
/// On Linux, `exit` runs the CUDA driver's destructors while other threads carry on, which can
/// crash one that is inside the driver. Only thread-local destructors are sure to run before those.
struct Disposal {
    /// In a forked child the thread is gone, and would never finish.
    process: u32,
    thread: JoinHandle<()>,
}

impl Disposal {
    fn is_running(&self) -> bool {
        self.process == process::id() && !self.thread.is_finished()
    }
}

impl Drop for Disposal {
    fn drop(&mut self) {
        while self.is_running() {
            thread::sleep(Duration::from_millis(5));
        }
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

    #[cfg(target_os = "linux")]
    #[test]
    fn a_thread_that_drops_a_busy_value_ends_after_the_work() {
        let (done, was_done) = std::sync::mpsc::channel();
        let busy = Background::new(Duration::MAX, move || {
            thread::sleep(Duration::from_millis(300));
            done.send(()).unwrap();
        });
        busy.begin();
        thread::spawn(|| drop_without_waiting(busy)).join().unwrap();
        assert!(was_done.try_recv().is_ok());
    }

    #[test]
    fn waiting_skips_the_delay() {
        assert_eq!(Background::new(Duration::MAX, || 7).wait(), Some(&7));
    }
}
