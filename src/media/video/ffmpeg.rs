//! Running the `ffmpeg` and `ffprobe` on the PATH, as processes that never outlive their owner.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use serde_json::Value;

use crate::media::DecodeOptions;
use crate::types::{Error, Result};

/// The demuxers that are allowed, whose files hold their own frames. Others, such as playlists,
/// name more files to open.
const DEMUXERS: &str = "asf,avi,dv,flv,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,\
                        mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,yuv4mpegpipe";

/// Parts of the messages that ffmpeg prints when the system refuses it memory or a thread. It may
/// then drop frames and exit with 0, or try again for ever, so these words are the only sure sign.
const SHORTAGES: [&str; 4] = [
    // The "t" ends both "Cannot" and "Could not".
    "t allocate memory",
    "Failed to allocate",
    "get_buffer() failed",
    "pthread_create",
];

/// A running `ffmpeg` or `ffprobe`, which is killed when this is dropped.
pub struct Process {
    name: &'static str,
    /// The thread that reads the log shares the child, so that it can kill it at the first
    /// shortage.
    child: Arc<Mutex<Child>>,
    shortage: Arc<OnceLock<String>>,
    pub output: Box<dyn Read + Send>,
    /// The lines of the log, each marked with its level, such as `[error]`.
    pub log: Receiver<String>,
}

/// The filter that converts pixel formats. Without these flags, its colours are off by up to 3
/// levels.
pub const EXACT_SCALER: &str = "scale=flags=accurate_rnd+full_chroma_int";

fn program(name: &str, log_level: &str) -> Command {
    let mut command = Command::new(name);
    command.env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1").stdin(Stdio::null());
    command.args(["-loglevel", &format!("repeat+level+{log_level}")]);
    command
}

pub fn command(log_level: &str) -> Command {
    let mut command = program("ffmpeg", log_level);
    command.args(["-nostdin", "-nostats"]);
    command
}

/// A command for ffprobe, which is told to decode only key frames.
pub fn probe_command(options: DecodeOptions, log_level: &str) -> Command {
    // With this limit on memory, ffprobe can report the size of a huge frame but cannot decode it.
    let max_bytes = options.max_pixels.saturating_mul(8).clamp(256 << 20, i32::MAX as u64);
    let mut command = program("ffprobe", log_level);
    command.args(["-max_alloc", &max_bytes.to_string(), "-skip_frame", "nokey"]);
    command
}

/// The arguments that make ffmpeg open the file at `path`, and forbid it to open any other.
pub fn input(path: &Path) -> Vec<OsString> {
    let options = ["-protocol_whitelist", "file", "-format_whitelist", DEMUXERS, "-i"];
    options.into_iter().map(Into::into).chain([url(path)]).collect()
}

/// The `file:` URL of `path`. The prefix stops ffmpeg from taking a name for an option or another
/// protocol.
pub fn url(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

impl Process {
    /// Starts ffmpeg, and also returns the pipe to its standard input.
    pub fn start_with_input(mut command: Command) -> Result<(Self, ChildStdin)> {
        command.stdin(Stdio::piped());
        let ffmpeg = Self::start("ffmpeg", command)?;
        let input = lock(&ffmpeg.child).stdin.take().expect("it was asked to be a pipe");
        Ok((ffmpeg, input))
    }

    pub fn start(name: &'static str, mut command: Command) -> Result<Self> {
        let (output, child_end) = channel_for_frames()?;
        command.stdout(child_end).stderr(Stdio::piped());
        tie_to_this_process(&mut command);
        let ((child_sender, started), (log_sender, log)) = (mpsc::channel(), mpsc::channel());
        let shortage = Arc::new(OnceLock::new());
        let first_shortage = shortage.clone();
        // Linux kills the child when the thread that started it ends, so it is started by the
        // thread that reads its whole log.
        thread::Builder::new().spawn(move || {
            let mut child = command.spawn();
            // The command holds a copy of the output's writing end, which would keep it open.
            drop(command);
            let stderr = child.as_mut().ok().and_then(|child| child.stderr.take());
            let child = child.map(|child| Arc::new(Mutex::new(child)));
            let running = child.as_ref().ok().cloned();
            child_sender.send(child).ok();
            let lines = stderr.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n'));
            for line in lines.map_while(io::Result::ok) {
                // On Windows, the lines end with a carriage return too.
                let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(&line));
                // ffprobe is refused the memory for a huge frame on purpose.
                if name == "ffmpeg" && SHORTAGES.iter().any(|words| line.contains(words)) {
                    first_shortage.set(error_message(&line).unwrap_or(&line).to_owned()).ok();
                    running.inspect(|child| _ = lock(child).kill());
                    return;
                }
                log_sender.send(line.into_owned()).ok();
            }
        })?;
        let child =
            started.recv().map_err(io::Error::other)?.map_err(|cause| match cause.kind() {
                ErrorKind::NotFound => Error::MissingProgram(name),
                _ => Error::Ffmpeg(format!("cannot start {name}: {cause}")),
            })?;
        Ok(Self { name, child, shortage, output, log })
    }

    /// Fails if the log has so far reported a shortage, after which no frame can be trusted.
    pub fn check(&self) -> Result<()> {
        self.shortage.get().map_or(Ok(()), |words| {
            Err(Error::Ffmpeg(format!("ffmpeg was refused memory or a thread, and says: {words}")))
        })
    }

    /// Waits for the process to exit, and fails if it was killed or met a shortage. Call this only
    /// after the log has ended.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        let status = lock(&self.child).wait()?;
        self.check()?;
        match status.code() {
            None => Err(Error::Ffmpeg(format!("{} was stopped ({status})", self.name))),
            Some(_) => Ok(status),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        child.kill().ok();
        child.wait().ok();
    }
}

fn lock(child: &Mutex<Child>) -> MutexGuard<'_, Child> {
    child.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The text of a `line` of the log, if it reports an error or corrupt data.
pub fn error_message(line: &str) -> Option<&str> {
    let after = |level| line.split_once(level).map(|(_, text)| text.trim());
    let corruption = || after("[warning]").filter(|text| text.contains("corrupt"));
    after("[error]").or_else(|| after("[fatal]")).or_else(corruption)
}

/// Gives the child its own process group, so that it misses a Ctrl-C, which would make a video seem
/// to end. On Linux, the child is killed when this process dies. Delegated it ends at its next
/// write.
fn tie_to_this_process(command: &mut Command) {
    cfg_select! {
        unix => {
            use std::os::unix::process::CommandExt;
            command.process_group(0);
            // SAFETY: `prctl` is a plain system call, which may be made between fork and exec.
            #[cfg(target_os = "linux")]
            unsafe {
                command.pre_exec(|| {
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    Ok(())
                });
            }
        }
        windows => {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
        }
    }
}

/// Creates the channel for the child's output. On Unix it is a socket with a large buffer, which
/// takes half as much time in the kernel as a pipe.
fn channel_for_frames() -> io::Result<(Box<dyn Read + Send>, Stdio)> {
    cfg_select! {
        unix => {
            use std::os::fd::{AsRawFd, OwnedFd};
            let (reader, writer) = std::os::unix::net::UnixStream::pair()?;
            let bytes: libc::c_int = 4 << 20;
            let (value, length) = ((&raw const bytes).cast(), size_of_val(&bytes) as _);
            // SAFETY: the socket is open, and the value has that length. A refusal costs only time.
            unsafe { libc::setsockopt(writer.as_raw_fd(), libc::SOL_SOCKET, libc::SO_SNDBUF, value, length) };
            Ok((Box::new(reader), OwnedFd::from(writer).into()))
        }
        _ => {
            let (reader, writer) = io::pipe()?;
            Ok((Box::new(reader), writer.into()))
        }
    }
}

/// The items of an array in ffprobe's report. ffprobe leaves out whatever it does not know, so a
/// missing array counts as empty.
pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string in ffprobe's report, which is empty if it is missing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A whole number in ffprobe's report, which is 0 if it is missing.
pub fn number(value: &Value) -> u32 {
    value.as_u64().map_or(0, |number| number.try_into().unwrap_or(u32::MAX))
}

/// Parses `a/b` or `a:b`. Returns `None` if either part is 0.
pub fn fraction(value: &Value) -> Option<(u32, u32)> {
    let (numerator, denominator) = text(value).split_once(['/', ':'])?;
    let positive = |part: &str| part.parse().ok().filter(|&number| number > 0);
    positive(numerator).zip(positive(denominator))
}
