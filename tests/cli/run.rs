//! Talks to a running command, and checks and parses what a finished one printed.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Output, Stdio};

use serde_json::{Value, json};

/// A command that is still running, with pipes for its three streams.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
    printed: String,
}

/// A command that has ended, and what it printed.
pub struct Run {
    pub status: ExitStatus,
    /// The exit code, or -1 if a signal killed the process.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child, printed: String::new() }
    }

    pub fn send(&mut self, line: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a line of input, and waits for the next line of output.
    pub fn ask(&mut self, line: &str) -> &str {
        self.send(line);
        self.line()
    }

    /// Waits for the next line of output.
    #[track_caller]
    pub fn line(&mut self) -> &str {
        let start = self.printed.len();
        assert!(self.stdout.read_line(&mut self.printed).unwrap() > 0, "the output has ended");
        &self.printed[start..]
    }

    /// Closes the command's input, and waits for the command to end.
    pub fn finish(mut self) -> Run {
        drop(self.child.stdin.take());
        self.wait()
    }

    /// Waits for the command to end, and leaves its input open until its output closes.
    pub fn wait(mut self) -> Run {
        self.stdout.read_to_string(&mut self.printed).unwrap();
        Output { stdout: self.printed.into(), ..self.child.wait_with_output().unwrap() }.into()
    }
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let stderr = String::from_utf8(stderr).unwrap();
        Self { status, code: status.code().unwrap_or(-1), stdout, stderr }
    }
}

impl Run {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Checks that the command ended with `code`, and that its standard error contains `reason`.
    /// After a usage error (code 2), its standard output must also be empty.
    #[track_caller]
    pub fn ends_with(self, code: i32, reason: &str) -> Self {
        let Self { status, stderr, .. } = &self;
        assert_eq!(self.code, code, "expected `{reason}`, but got {status}: {stderr}");
        assert!(stderr.contains(reason), "expected `{reason}` in: {stderr}");
        assert!(code != 2 || self.stdout.is_empty(), "{reason}");
        self
    }

    /// Checks that the command succeeded, and printed nothing on standard error.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!((self.code, self.stderr.as_str()), (0, ""));
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    pub fn records(&self) -> Vec<Value> {
        records(self.text())
    }

    pub fn paths(&self) -> Vec<String> {
        paths(self.text())
    }
}

pub fn records(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn paths(lines: &str) -> Vec<String> {
    records(lines).iter().map(|record| slashed(record["path"].as_str().unwrap())).collect()
}

/// A detection's x, y, width and height.
pub fn rect(detection: &Value) -> [u32; 4] {
    ["x", "y", "width", "height"].map(|field| detection[field].as_u64().unwrap() as u32)
}

/// The value of `key` in each record, as a JSON array.
pub fn column(records: &[Value], key: &str) -> Value {
    records.iter().map(|record| record[key].clone()).collect()
}

/// A line of records that gives `path` one box, from its x, y, width and height.
pub fn box_record(path: &str, [x, y, width, height]: [i32; 4]) -> String {
    json!({"path": path, "detections": [{"x": x, "y": y, "width": width, "height": height}]})
        .to_string()
        + "\n"
}

/// The `path` with forward slashes, on any system.
pub fn slashed(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}
