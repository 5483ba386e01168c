//! Runs that are ended from outside, while they wait for more input.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};

use crate::run::{Run, Running};
use crate::scratch::Scratch;

/// Starts `command`, and waits until it has answered one path. It inherits `action` as its handling
/// of SIGHUP, SIGINT and SIGTERM.
fn start_waiting(command: &mut Command, action: libc::sighandler_t) -> Running {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            for signal in [SIGHUP, SIGINT, SIGTERM] {
                libc::signal(signal, action);
            }
            Ok(())
        })
    };
    let mut run = Running::new(command.process_group(0));
    run.ask("face.png");
    run
}

/// Signals the run's whole process group, as a terminal does.
fn signal(run: &Running, signal: c_int) {
    // SAFETY: `killpg` takes no pointers, and the group is that of a child that has not been waited
    // for.
    assert_eq!(unsafe { libc::killpg(run.child.id() as libc::pid_t, signal) }, 0);
}

#[test]
fn ctrl_c_completes_the_output_and_then_kills_the_process() {
    let scratch = Scratch::new();
    let run = start_waiting(&mut scratch.command("detect --files-from - -f json"), libc::SIG_DFL);
    signal(&run, SIGINT);
    let run = run.wait();
    assert!(run.json().is_array(), "{}", run.stderr);
    assert!(run.stderr.contains("interrupted"), "{}", run.stderr);
    assert_eq!(run.status.signal(), Some(SIGINT));
}

#[test]
fn ctrl_c_ends_a_shell_loop_and_the_shell_sees_130() {
    let scratch = Scratch::new();
    let in_bash = |script| {
        let mut bash = Command::new("bash");
        bash.args(["-c", script, env!("CARGO_BIN_EXE_haarscan")]).current_dir(scratch.path(""));
        let run = start_waiting(&mut bash, libc::SIG_DFL);
        signal(&run, SIGINT);
        run.wait()
    };
    let looped = in_bash(r#"for _ in 1; do "$0" detect --files-from - -l; echo next; done"#);
    assert_eq!(looped.text(), "face.png\n");
    let trapped = in_bash(r#"trap : INT; "$0" detect --files-from - -l; echo $?"#);
    assert_eq!(trapped.text(), "face.png\n130\n");
}

#[test]
fn the_two_signals_of_timeout_leave_the_output_well_formed() {
    let scratch = Scratch::new();
    for (format, sent) in [("json", SIGTERM), ("coco", SIGTERM), ("coco", SIGHUP)].repeat(5) {
        let mut command = scratch.command(&format!("detect --files-from - -f {format}"));
        let mut run = start_waiting(&mut command, libc::SIG_DFL);
        run.send(&"face.png\n".repeat(500));
        (0..2).for_each(|_| signal(&run, sent));
        assert!(!run.wait().ends_with(130, "interrupted").json().is_null());
    }
}

#[test]
fn an_ignored_signal_stays_ignored_as_nohup_needs() {
    let scratch = Scratch::new();
    let mut run = start_waiting(&mut scratch.command("detect --files-from -"), libc::SIG_IGN);
    for sent in [SIGHUP, SIGINT, SIGTERM] {
        signal(&run, sent);
        run.ask("face.png");
    }
    assert_eq!(run.finish().succeeds().records().len(), 4);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let mut command = scratch.command("detect --files-from -");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"face.png\n").unwrap();
    assert!(BufReader::new(child.stdout.take().unwrap()).lines().next().is_some());
    while stdin.write_all(b"blank.png\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_closed_pipe_is_a_failure_if_it_leaves_pictures_unwritten() {
    let scratch = Scratch::new();
    (0..200)
        .for_each(|number| scratch.write(&format!("in/{number}.png"), scratch.read("face.png")));
    let run = |arguments| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Run::of(scratch.command(arguments).stdout(writer))
    };
    run("detect in --annotate out").ends_with(1, "outputs still to write");
    run("detect face.png --annotate one").succeeds();
    assert_eq!(scratch.files("one"), ["face.png"]);
}
