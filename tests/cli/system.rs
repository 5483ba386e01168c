//! Runs a command on a system that lacks something (memory, disk space, system calls or
//! permission), or with a terminal. Also compiles the mock libraries.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};

use libc::{c_int, c_long, c_ulong, sock_filter};

use crate::run::Run;

pub trait OnSystem {
    /// Makes each of these system calls fail with `error`.
    fn refusing(&mut self, calls: &[c_long], error: c_int) -> &mut Self;
    /// Limits the memory, as `ulimit -d` does.
    fn with_memory(&mut self, mebibytes: u64) -> &mut Self;
    /// Makes writing fail once a file has this many `bytes`, as on a full disk.
    fn with_file_size(&mut self, bytes: u64) -> &mut Self;
    /// Makes file permissions apply, even if the tests run as root.
    fn unprivileged(&mut self) -> &mut Self;
}

impl OnSystem for Command {
    fn refusing(&mut self, calls: &[c_long], error: c_int) -> &mut Self {
        let mut filter = seccomp_filter(calls, error);
        let (on, unused): (c_ulong, c_ulong) = (1, 0);
        // SAFETY: between fork and exec, this makes only system calls, with valid pointers.
        unsafe {
            self.pre_exec(move || {
                let program =
                    libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
                check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused))?;
                check(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program))
            })
        }
    }

    fn with_memory(&mut self, mebibytes: u64) -> &mut Self {
        let limit = libc::rlimit { rlim_cur: mebibytes << 20, rlim_max: mebibytes << 20 };
        // SAFETY: between fork and exec, this makes one system call, with a valid pointer.
        unsafe { self.pre_exec(move || check(libc::setrlimit(libc::RLIMIT_DATA, &limit))) }
    }

    fn with_file_size(&mut self, bytes: u64) -> &mut Self {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: between fork and exec, this makes only system calls, with a valid pointer.
        unsafe {
            self.pre_exec(move || {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                check(libc::setrlimit(libc::RLIMIT_FSIZE, &limit))
            })
        }
    }

    fn unprivileged(&mut self) -> &mut Self {
        const CAP_DAC_OVERRIDE: c_ulong = 1;
        // SAFETY: between fork and exec, this makes only system calls, which take no pointers.
        unsafe {
            self.pre_exec(|| match libc::geteuid() {
                0 => check(libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)),
                _ => Ok(()),
            })
        }
    }
}

fn seccomp_filter(calls: &[c_long], error: c_int) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load_call = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let skip_next_unless = |call| instruction(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 1);
    let answer = |action| instruction(libc::BPF_RET, action, 0);
    let refuse = |&call| [skip_next_unless(call), answer(libc::SECCOMP_RET_ERRNO | error as u32)];
    let refusals = calls.iter().flat_map(refuse);
    [load_call].into_iter().chain(refusals).chain([answer(libc::SECCOMP_RET_ALLOW)]).collect()
}

fn check(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// What a successful `command` prints on standard error, when that is a terminal.
pub fn terminal_messages(mut command: Command) -> String {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the call writes two new descriptors, which nothing else owns.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let mut child = command.stderr(terminal).env("TERM", "xterm").spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Once the terminal is closed, Linux ends the reading with an error.
    screen.read_to_end(&mut shown).ok();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

/// Compiles the `source` in `tests/cli` as a shared `library` in `CARGO_TARGET_TMPDIR`, and returns
/// the library's path.
pub fn compile_mock(source: &str, library: &str) -> String {
    let path = format!("{}/{library}", env!("CARGO_TARGET_TMPDIR"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-o", &path]);
    Run::of(rustc.arg(format!("tests/cli/{source}"))).succeeds();
    path
}
