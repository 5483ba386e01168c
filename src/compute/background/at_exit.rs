//! Keeps the process from exiting under a thread that nobody is left to join.
//!
//! On Linux, `exit` runs the CUDA driver's destructors while other threads carry on, which can
//! crash one that is inside the driver. Windows ends those threads first, and macOS has no CUDA.
//!
//! An `atexit` handler cannot prevent that: the newest handlers run first, and the driver adds its
//! own as it goes. But before any of them, `exit` runs the thread-local destructors of the thread
//! that called it. So the wait is in a thread-local of the two threads that are likely to: the main
//! one, and the one that left a thread behind.

use std::process;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Each with the ID of its process. In a child of that, the thread is gone and would never finish.
static ABANDONED: Mutex<Vec<(u32, JoinHandle<()>)>> = Mutex::new(Vec::new());

/// Waits for the abandoned threads when it is dropped.
struct Waiter;

thread_local!(static WAITER: Waiter = const { Waiter });

/// The loader calls this on the main thread, which may otherwise never enter the library.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = wait_when_this_thread_ends;

extern "C" fn wait_when_this_thread_ends() {
    WAITER.try_with(|_| ()).ok();
}

/// Returns at once, but neither the calling thread nor the main one will end before `thread` has.
pub fn wait_for(thread: JoinHandle<()>) {
    let mut abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
    abandoned.retain(|(_, thread)| !thread.is_finished());
    abandoned.push((process::id(), thread));
    wait_when_this_thread_ends();
}

impl Drop for Waiter {
    fn drop(&mut self) {
        // Only one thread could join a handle, and both may have to wait. So they poll.
        let is_busy = || {
            let abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
            abandoned.iter().any(|(owner, thread)| *owner == process::id() && !thread.is_finished())
        };
        while is_busy() {
            thread::sleep(Duration::from_millis(5));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, stdout};
    use std::process::Command;
    use std::sync::mpsc;
    use std::time::Duration;
    use std::{env, process, thread};

    const EXIT_FROM: &str = "HAARSCAN_TEST_EXIT_FROM";

    /// Abandons a thread, from one that never ends by itself.
    fn abandon_and_exit(exits_itself: bool) {
        let (abandoned, was_abandoned) = mpsc::channel();
        thread::spawn(move || {
            super::wait_for(thread::spawn(|| {
                thread::sleep(Duration::from_millis(300));
                stdout().write_all(b"the work is done\n").unwrap();
            }));
            if exits_itself {
                process::exit(0);
            }
            abandoned.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        was_abandoned.recv().unwrap();
    }

    /// Runs itself in other processes, to see them exit.
    #[test]
    fn an_abandoned_thread_ends_before_the_process() {
        if let Ok(thread) = env::var(EXIT_FROM) {
            return abandon_and_exit(thread == "worker");
        }
        for thread in ["main", "worker"] {
            let mut child = Command::new(env::current_exe().unwrap());
            let output =
                child.arg("an_abandoned_thread_ends").env(EXIT_FROM, thread).output().unwrap();
            assert!(output.status.success(), "{thread}");
            assert!(
                String::from_utf8(output.stdout).unwrap().contains("the work is done"),
                "{thread}"
            );
        }
    }
}
