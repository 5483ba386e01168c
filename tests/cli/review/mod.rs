//! The review's server, through plain HTTP. `tests/page` drives the page itself.

mod access;
mod blur;
mod edits;
mod video;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::run::{Run, Running};
use crate::scratch::Scratch;

const RECORD: &str =
    r#"{"path": "face.png", "detections": [{"x": 5, "y": 6, "width": 20, "height": 30}]}"#;

/// A running review, which is killed when this is dropped.
struct Server {
    run: Option<Running>,
    host: String,
    root: String,
}

struct Response {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Server {
    fn new(scratch: &Scratch, arguments: &str) -> Self {
        Self::of(scratch.start(&format!("{arguments} --no-open -q")))
    }

    fn of(mut run: Running) -> Self {
        let address = run.line().trim().strip_prefix("http://").unwrap().to_owned();
        let (host, root) = address.split_at(address.find('/').unwrap());
        Self { run: Some(run), host: host.to_owned(), root: root.to_owned() }
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> Response {
        let (mut stream, mut bytes) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        let length = body.len();
        let rest = format!("Connection: close\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(format!("{request} HTTP/1.1\r\n{headers}{rest}").as_bytes()).unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").unwrap();
        let head = String::from_utf8(bytes[..end].to_vec()).unwrap();
        Response { status: head[9..12].parse().unwrap(), head, body: bytes[end + 4..].to_vec() }
    }

    fn host_header(&self) -> String {
        format!("Host: {}\r\n", self.host)
    }

    fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {}{path}", self.root), &self.host_header(), "")
    }

    fn post(&self, path: &str, body: Value) -> Response {
        let headers = self.host_header() + "Content-Type: application/json\r\n";
        self.send(&format!("POST {}{path}", self.root), &headers, &body.to_string())
    }

    fn edit(&self, edit: Value) -> Response {
        self.post("edit?file=0", edit)
    }

    fn draw(&self, frame: u64, x: i32) -> Response {
        let size = json!({"width": 110, "height": 90});
        self.edit(
            json!({"action": "draw", "frame": frame, "rect": square(x), "label": "", "size": size}),
        )
    }

    fn place(&self, target: &Value, frame: u64, x: i32) {
        self.edit(json!({"action": "place", "frame": frame, "rect": square(x), "target": target}))
            .json();
    }

    fn delete(&self, target: &Value, frames: [u64; 2]) {
        self.edit(
            json!({"action": "change", "frames": frames, "change": "delete", "target": target}),
        )
        .json();
    }

    /// For each frame, the left edge of its first box, or -1 if it has none or that box is kept
    /// visible.
    fn left_edges(&self) -> Vec<i64> {
        let part = self.get("part?file=0").json();
        let boxes = part["frames"].as_array().unwrap().iter().map(|frame| &frame["boxes"][0]);
        boxes
            .map(|first| first["x"].as_i64().filter(|_| first["keep"] != true).unwrap_or(-1))
            .collect()
    }

    fn finish(mut self) -> Run {
        self.post("finish", Value::Null).json();
        self.run.take().unwrap().wait()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut run) = self.run.take() {
            run.child.kill().unwrap();
            run.wait();
        }
    }
}

impl Response {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    fn fails(&self, status: u16, reason: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        assert!(self.text().contains(reason), "{}", self.text());
    }
}

fn square(x: i32) -> Value {
    json!({"x": x, "y": 2, "width": 10, "height": 10})
}

/// A review of the file `r.jsonl`, which holds this `text`.
fn with_record(text: impl AsRef<[u8]>) -> (Scratch, Server) {
    let scratch = Scratch::new();
    scratch.write("r.jsonl", text);
    let server = Server::new(&scratch, "review r.jsonl");
    (scratch, server)
}
