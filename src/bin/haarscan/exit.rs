//! How the process ends: with an exit status, or by Ctrl-C, SIGTERM or a hang-up. The first signal
//! asks the run to stop and complete its output, after which the process ends.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use haarscan::Stop;

/// Signals this close together count as one, because `timeout` signals the process and then its
/// whole group.
const SAME_SIGNAL_WITHIN: Duration = Duration::from_millis(500);
/// A run that has not ended this long after a signal is taken to be stuck, perhaps on a reader that
/// has stalled, and is ended by force.
const GRACE_PERIOD: Duration = Duration::from_secs(10);

static FIRST_SIGNAL: OnceLock<Interruption> = OnceLock::new();
/// The current job's [`Stop`], which a signal requests.
static STOP: Mutex<Option<Stop>> = Mutex::new(None);

/// The context that marks an error as a failed write, which gives the status
/// [`Status::Incomplete`]. Any other error gives [`Status::Refused`].
#[derive(Debug, thiserror::Error)]
#[error("cannot write {0}")]
pub struct WriteFailed(pub String);

#[derive(Clone, Copy)]
pub enum Status {
    Success = 0,
    /// Some input or output failed, but the rest were done.
    Incomplete = 1,
    /// The command could not start.
    Refused = 2,
    /// A signal stopped the command. Shells report this number after Ctrl-C.
    Interrupted = 130,
}

impl Status {
    /// Ends the process at once, without flushing or running exit handlers. The CUDA driver's
    /// handlers are slow, and can crash a thread that is still opening a GPU or compiling a kernel.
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

/// Makes a signal request `stop`, which replaces the one given to any earlier call. A second signal
/// ends the process at once.
pub fn watch_signals(stop: Stop) -> io::Result<()> {
    let earlier = STOP.lock().unwrap_or_else(PoisonError::into_inner).replace(stop);
    if earlier.is_none() { start_watching() } else { Ok(()) }
}

#[cfg(unix)]
fn start_watching() -> io::Result<()> {
    use libc::{SIGHUP, SIGINT, SIGTERM};
    // A signal that is being ignored stays so, since `nohup` and a script's `&` rely on that.
    let watched = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(watched)?;
    let watcher = move || signals.forever().for_each(|signal| handle(signal == SIGINT));
    thread::Builder::new().spawn(watcher).map(drop)
}

#[cfg(not(unix))]
fn start_watching() -> io::Result<()> {
    ctrlc::set_handler(|| handle(true)).map_err(io::Error::other)
}

pub fn is_interrupted() -> bool {
    FIRST_SIGNAL.get().is_some()
}

/// If a signal has come, ends the process with the status of an interrupted one.
pub fn exit_if_interrupted() {
    let Some(_first) = FIRST_SIGNAL.get() else { return };
    // A shell stops its loop or script only if the command was killed by the signal. The shell
    // still reports 130.
    #[cfg(unix)]
    if _first.is_ctrl_c {
        signal_hook::low_level::emulate_default_handler(libc::SIGINT).ok();
    }
    Status::Interrupted.exit()
}

fn handle(is_ctrl_c: bool) {
    let stop = STOP.lock().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default();
    if FIRST_SIGNAL.get_or_init(|| Interruption { at: Instant::now(), is_ctrl_c }).at.elapsed()
        > SAME_SIGNAL_WITHIN
        && stop.is_requested()
    {
        exit_if_interrupted();
    }
    stop.request();
    let give_up = || {
        thread::sleep(GRACE_PERIOD);
        exit_if_interrupted();
    };
    thread::Builder::new().spawn(give_up).ok();
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`. Given no new action, the call only reads the
    // current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
