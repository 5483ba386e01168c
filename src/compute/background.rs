//! Slow preparation that runs in the background, and only if a run is long enough to repay it.

use std::cell::RefCell;
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The number of background tasks at work. It covers the whole process, because any task may hold
/// the CUDA driver's single lock.
static RUNNING_TASKS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static DISPOSALS: RefCell<Vec<Disposal>> = RefCell::default());

/// A value that another thread makes, once callers have been asking for it for longer than a delay.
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
    /// The value, if it is ready. Starts making it if the delay since the first call has passed.
    pub fn poll(&self) -> Option<&T> {
        let value = self.value.get();
        if value.is_none() && self.first_asked.get_or_init(Instant::now).elapsed() > self.delay {
            self.begin();
        }
        value
    }

    /// Starts making the value at once, and waits for it. Gives `None` if no thread could make it.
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

    /// Waits for the thread. The lock is held meanwhile, so that other callers wait too.
    fn finish(&self) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        thread.take().map(JoinHandle::join);
    }
}

/// Waits for the thread, since the CUDA driver can crash a process that exits while another thread
/// is inside the driver.
impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.finish();
    }
}

/// A guard that counts as one running task while it exists.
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
    /// The process that started the thread. A forked child lacks the thread, and must not wait for
    /// it.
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
