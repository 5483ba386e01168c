//! Makes the process wait, as it exits, for background threads whose owners are gone.
//!
//! On Linux, `exit` runs the CUDA driver's destructors while other threads carry on, which can
//! crash one that is inside the driver. Windows ends those threads first, and macOS has no CUDA.
//!
//! `exit` runs the thread-local destructors of its own thread, and then the `atexit` handlers from
//! the newest to the oldest. So the wait is in both places. A thread-local of the main thread comes
//! before all of the driver's handlers. For programs whose main thread never used this module,
//! a new handler comes before those that the driver has registered so far.

use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

static ABANDONED: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

struct Watch;

thread_local!(static WATCH: Watch = const { Watch });

/// If this is the main thread, makes it wait for abandoned threads before any `atexit` handler
/// runs.
pub fn watch_this_thread() {
    // SAFETY: these calls have no preconditions.
    if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() } {
        WATCH.try_with(|_| ()).ok();
    }
}

/// Returns at once, and joins `thread` when the process exits.
pub fn join(thread: JoinHandle<()>) {
    if thread.is_finished() {
        return;
    }
    let mut abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
    abandoned.retain(|thread| !thread.is_finished());
    abandoned.push(thread);
    watch_this_thread();
    // SAFETY: the handler does not unwind, and may be called any number of times.
    unsafe { libc::atexit(join_all) };
}

extern "C" fn join_all() {
    let next = || ABANDONED.lock().unwrap_or_else(PoisonError::into_inner).pop();
    while let Some(thread) = next() {
        thread.join().ok();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        join_all();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, stdout};
    use std::process::Command;
    use std::time::Duration;
    use std::{env, thread};

    const IS_CHILD: &str = "HAARSCAN_TEST_AT_EXIT";

    /// Runs itself in a second process, which abandons a thread and exits.
    #[test]
    fn an_abandoned_thread_ends_before_the_process() {
        if env::var_os(IS_CHILD).is_some() {
            return super::join(thread::spawn(|| {
                thread::sleep(Duration::from_millis(300));
                stdout().write_all(b"the work is done\n").unwrap();
            }));
        }
        let mut child = Command::new(env::current_exe().unwrap());
        let output = child.arg("an_abandoned_thread_ends").env(IS_CHILD, "").output().unwrap();
        assert!(output.status.success());
        assert!(String::from_utf8(output.stdout).unwrap().contains("the work is done"));
    }
}
