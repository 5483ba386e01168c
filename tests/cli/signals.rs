//! Runs that are ended from outside, while they wait for more input.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::scratch::Scratch;

/// A run that has been given one path, and has printed `lines` lines for it.
fn waiting(
    scratch: &Scratch,
    format: &str,
    lines: usize,
) -> (Child, ChildStdin, BufReader<ChildStdout>) {
    let mut command = scratch.command(&format!("detect --files-from - -f {format}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    stdin.write_all(b"face.png\n").unwrap();
    let mut stdout = BufReader::new(stdout);
    assert_eq!(stdout.by_ref().lines().take(lines).count(), lines);
    (child, stdin, stdout)
}

#[test]
fn ctrl_c_completes_the_output() {
    let scratch = Scratch::new();
    let (mut child, _stdin, mut stdout) = waiting(&scratch, "json", 1);
    let kill = Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status();
    assert!(kill.unwrap().success());
    let mut array = "[".to_owned();
    stdout.read_to_string(&mut array).unwrap();
    assert!(serde_json::from_str::<Vec<serde_json::Value>>(&array).is_ok(), "{array}");
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let (child, mut stdin, stdout) = waiting(&scratch, "jsonl", 1);
    drop(stdout);
    while stdin.write_all(b"blank.png\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
