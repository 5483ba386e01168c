//! How the process ends: with a status, or by Ctrl-C, SIGTERM or a hang-up. The first such signal
//! asks a run to complete its output, and then ends it.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use haarscan::Stop;

/// Signals this close together are one: `timeout` signals the process and then its whole group.
const ECHO: Duration = Duration::from_millis(500);
/// A run that has not ended so long after a signal is stuck, perhaps on a reader that has stalled.
const PATIENCE: Duration = Duration::from_secs(10);

static FIRST: OnceLock<Interruption> = OnceLock::new();
/// What a signal is to stop.
static STOP: Mutex<Option<Stop>> = Mutex::new(None);

/// The context of an error in writing. Any other error means that nothing could start.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {0}")]
pub struct WriteFailed(pub String);

#[derive(Clone, Copy)]
pub enum Status {
    Success = 0,
    /// Some input or output failed, and the rest were done.
    Incomplete = 1,
    /// Nothing could start.
    Refused = 2,
    /// What shells report after Ctrl-C.
    Interrupted = 130,
}

impl Status {
    /// Leaves at once, flushing nothing and running no exit handlers. The CUDA driver's are slow,
    /// and can crash a thread that is still opening a GPU or compiling a kernel.
    pub fn exit(self) -> ! {
        #[cfg(unix)]
        // SAFETY: `_exit` may be called at any time, from any thread.
        unsafe {
            libc::_exit(self as i32)
        }
        // Windows ends the other threads before it unloads a library.
        #[cfg(not(unix))]
        std::process::exit(self as i32)
    }
}

struct Interruption {
    at: Instant,
    #[cfg_attr(not(unix), expect(dead_code))]
    is_ctrl_c: bool,
}

/// Requests `stop` at the first signal, in place of any earlier one. A later signal ends the process at once.
pub fn watch_signals(stop: Stop) -> io::Result<()> {
    let earlier = STOP.lock().unwrap_or_else(PoisonError::into_inner).replace(stop);
    if earlier.is_none() { start_watching() } else { Ok(()) }
}

#[cfg(unix)]
fn start_watching() -> io::Result<()> {
    use libc::{SIGHUP, SIGINT, SIGTERM};
    // `nohup`, and a script's `&`, shield a process by having it ignore a signal.
    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    let watcher = move || signals.forever().for_each(|signal| handle(signal == SIGINT));
    thread::Builder::new().spawn(watcher).map(drop)
}

#[cfg(not(unix))]
fn start_watching() -> io::Result<()> {
    ctrlc::set_handler(|| handle(true)).map_err(io::Error::other)
}

pub fn is_interrupted() -> bool {
    FIRST.get().is_some()
}

/// Ends the process as an interrupted one, if a signal has come.
pub fn exit_if_interrupted() {
    let Some(_first) = FIRST.get() else { return };
    // A shell stops its loop or script only if the command died of the signal. It reports 130.
    #[cfg(unix)]
    if _first.is_ctrl_c {
        signal_hook::low_level::emulate_default_handler(libc::SIGINT).ok();
    }
    Status::Interrupted.exit()
}

fn handle(is_ctrl_c: bool) {
    let stop = STOP.lock().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default();
    if FIRST.get_or_init(|| Interruption { at: Instant::now(), is_ctrl_c }).at.elapsed() > ECHO
        && stop.is_requested()
    {
        exit_if_interrupted();
    }
    stop.request();
    let give_up = || {
        thread::sleep(PATIENCE);
        exit_if_interrupted();
    };
    thread::Builder::new().spawn(give_up).ok();
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
