//! The review's server, through plain HTTP. `tests/page` drives the page itself.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::{Value, json};

use crate::run::{Run, Running, records, rect};
use crate::scratch::{Scratch, face};
use crate::video_tools::ffmpeg;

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

/// An edit that applies `what` to the box in [`RECORD`].
fn change(what: Value) -> Value {
    let target = json!({"x": 5, "y": 6, "width": 20, "height": 30});
    json!({"action": "change", "frames": [0, 0], "change": what, "target": target})
}

/// A review of the file `r.jsonl`, which holds this `text`.
fn with_record(text: impl AsRef<[u8]>) -> (Scratch, Server) {
    let scratch = Scratch::new();
    scratch.write("r.jsonl", text);
    let server = Server::new(&scratch, "review r.jsonl");
    (scratch, server)
}

#[test]
fn the_server_listens_on_loopback_with_a_new_secret_each_time() {
    let [(_a, first), (_b, second)] = [RECORD; 2].map(with_record);
    assert!(first.host.parse::<SocketAddr>().unwrap().ip().is_loopback());
    assert_eq!(first.root.len(), 34);
    assert_ne!(first.root, second.root);
}

#[test]
fn a_request_without_the_secret_is_refused() {
    let (_scratch, server) = with_record(RECORD);
    let wrong = format!("/{}/", "0".repeat(32));
    for root in ["/", &wrong, &server.root[..32], &format!("/x/..{}", server.root)] {
        for (method, path) in [("GET", ""), ("GET", "picture?file=0"), ("POST", "finish")] {
            let response =
                server.send(&format!("{method} {root}{path}"), &server.host_header(), "");
            response.fails(403, "the address that haarscan printed");
        }
    }
    assert_eq!(server.get("picture?file=0").status, 200);
}

#[test]
fn a_request_for_another_host_or_from_another_site_is_refused() {
    let (_scratch, server) = with_record(RECORD);
    let (own, port) = (server.host_header(), server.host.split(':').nth(1).unwrap());
    for headers in [
        format!("Host: photos.example:{port}\r\n"),
        "Host: 127.0.0.1\r\n".to_owned(),
        String::new(),
        format!("{own}Host: photos.example\r\n"),
        format!("{own}Origin: http://photos.example\r\n"),
        format!("{own}Origin: null\r\n"),
    ] {
        for request in ["GET ROOTpicture?file=0", "POST ROOTfinish"] {
            let response = server.send(&request.replace("ROOT", &server.root), &headers, "");
            assert_eq!(response.status, 403, "{headers}");
        }
    }
}

#[test]
fn only_the_pictures_that_the_records_name_are_served() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "private words");
    scratch.write("r.jsonl", RECORD.replace("face.png", "notes.txt"));
    let server = Server::new(&scratch, "review r.jsonl");
    for path in ["blank.png", "../blank.png", "%2e%2e/r.jsonl", "biome.json"] {
        assert_eq!(server.get(path).status, 404, "{path}");
    }
    assert_eq!(server.get("picture?file=blank.png").status, 400);
    server.get("picture?file=1").fails(409, "no such file");
    let text = server.get("picture?file=0");
    assert_eq!(text.status, 500);
    assert!(!text.text().contains("private"));
}

#[test]
fn no_response_may_be_cached_or_load_anything_from_elsewhere() {
    let (_scratch, server) = with_record(RECORD);
    for path in ["", "main.js", "overview", "picture?file=0", "missing"] {
        let head = server.get(path).head;
        assert!(head.contains("cache-control: no-store"), "{head}");
        assert!(head.contains("content-security-policy: default-src 'self'"), "{head}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_is_started_with_an_address_that_works_once() {
    let scratch = Scratch::new();
    scratch.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" >opened\n");
    scratch.set_mode("bin/xdg-open", 0o755);
    let pipe = std::ffi::CString::new(scratch.path("opened").to_str().unwrap()).unwrap();
    // SAFETY: the name is a C string.
    assert_eq!(unsafe { libc::mkfifo(pipe.as_ptr(), 0o600) }, 0);
    let mut command = scratch.command("review r.jsonl face.png");
    let server = Server::of(Running::new(command.env("PATH", scratch.path("bin"))));
    let opened = scratch.text("opened");
    assert!(!opened.contains(server.root.trim_matches('/')));
    let request = opened.trim().replace(&format!("http://{}", server.host), "GET ");
    let first = server.send(&request, &server.host_header(), "");
    assert!(first.head.contains(&format!("location: {}", server.root)), "{}", first.head);
    assert_eq!(server.send(&request, &server.host_header(), "").status, 403);
}

#[test]
fn an_edit_keeps_unknown_fields_and_undoing_restores_every_byte() {
    let other = r#"{ "path":"blank.png",  "detections":[] }"#;
    let own = RECORD.replace("{\"path", "{\"id\": 12345678901234567890123, \"path");
    let own = own.replace("30}", "30, \"who\": {\"b\": 1.50, \"a\": \"\\u00e9\"}}");
    let text = format!("[\r\n  {own},\r\n  {other}\r\n]\r\n");
    let (scratch, server) = with_record(&text);
    let step = server.edit(change(json!({"keep": true}))).json()["step"].clone();
    let edited = r#"{"id":12345678901234567890123,"path":"face.png","detections":[{"x":5,"y":6,"width":20,"height":30,"who":{"b": 1.50, "a": "\u00e9"},"keep":true}]}"#;
    assert_eq!(scratch.text("r.jsonl"), text.replace(&own, edited));
    server.edit(json!({"action": "undo", "step": step})).json();
    assert_eq!(scratch.text("r.jsonl"), text);
}

#[test]
fn a_new_record_joins_the_others_in_their_own_form() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let new = r#"{"path":"blank.png","width":4,"height":3,"detections":[]}"#;
    for (old, expected) in [
        (Vec::new(), format!("{new}\n")),
        (format!("\u{FEFF}{RECORD}\n").into(), format!("{RECORD}\n{new}\n")),
        (utf16(&format!("\u{FEFF}{RECORD}\r\n")), format!("{RECORD}\n{new}\r\n")),
        (format!("[{RECORD}]").into(), format!("[{RECORD},\n{new}]")),
    ] {
        let scratch = Scratch::new();
        scratch.write("r.jsonl", &old);
        let server = Server::new(&scratch, "review r.jsonl blank.png");
        let edit = json!({"action": "empty", "size": {"width": 4, "height": 3}});
        server.post(&format!("edit?file={}", u8::from(!old.is_empty())), edit).json();
        assert_eq!(scratch.text("r.jsonl"), expected);
    }
}

#[test]
fn an_edit_from_a_stale_tab_loses_none_of_the_others() {
    let (scratch, server) = with_record(RECORD);
    let step = server.draw(0, 40).json()["step"].clone();
    server.edit(change(json!("delete"))).json();
    server.draw(0, 60).json();
    server.edit(change(json!({"keep": true}))).fails(409, "another tab");
    server.edit(json!({"action": "undo", "step": step})).fails(409, "another tab");
    drop(server);
    let boxes = &records(&scratch.text("r.jsonl"))[0]["detections"];
    let boxes: Vec<_> = boxes.as_array().unwrap().iter().map(rect).collect();
    assert_eq!(boxes, [[40, 2, 10, 10], [60, 2, 10, 10]]);
}

#[test]
fn no_other_run_may_write_the_records_even_after_a_save() {
    let (scratch, server) = with_record(RECORD);
    server.draw(0, 40).json();
    scratch.fails(2, "review r.jsonl --no-open", "another run is writing it");
    scratch.fails(2, "detect face.png -o r.jsonl --overwrite", "another run is writing it");
}

#[test]
#[cfg(unix)]
fn a_change_by_another_program_is_not_written_over() {
    let (scratch, server) = with_record(RECORD);
    let changed = RECORD.replace("20", "200");
    scratch.write("r.jsonl", &changed);
    server.draw(0, 40).fails(500, "cannot write r.jsonl: another program has changed it");
    assert_eq!(scratch.text("r.jsonl"), changed);
}

#[test]
fn looking_changes_no_record_and_is_remembered_until_a_new_search() {
    let scratch = Scratch::new();
    let seen = |server: &Server| server.get("overview").json()["files"][0]["seen"].clone();
    scratch.ok("detect face.png -o r.jsonl");
    Server::new(&scratch, "review r.jsonl").post("seen?file=0", json!([[0, 0]])).json();
    assert_eq!(seen(&Server::new(&scratch, "review r.jsonl")), json!([[0, 0]]));
    // This would be refused if the records had changed.
    scratch.ok("detect face.png -o r.jsonl");
    assert_eq!(seen(&Server::new(&scratch, "review r.jsonl")), json!([]));
}

#[test]
fn what_cannot_be_reviewed_is_refused_before_the_page_is_served() {
    let scratch = Scratch::new();
    scratch.write("bad.jsonl", format!("{RECORD}\n{}", RECORD.replace("\"x\"", "\"left\"")));
    for (arguments, reason) in [
        ("review r.jsonl", "r.jsonl: no such file"),
        ("review r.jsonl gone.png", "gone.png: no such file"),
        ("review face.png", "face.png: this is no file of records"),
        ("review . face.png", "this is no file of records"),
        ("review bad.jsonl", "bad.jsonl: line 2: missing field `x`"),
        ("blur - -o a.png --review", "only files and directories"),
        ("blur face.png -o - --review", "only files and directories"),
        ("blur face.png -o . --review", "give --records a file elsewhere"),
        ("blur face.png -o a.png", "--review"),
    ] {
        let run = scratch.fails(2, &format!("{arguments} --no-open"), reason);
        assert_eq!(run.text(), "");
    }
    assert_eq!(scratch.files("."), ["bad.jsonl", "blank.png", "face.png"]);
}

#[test]
fn blur_writes_no_copy_until_the_review_is_finished_and_then_from_its_edits() {
    let scratch = Scratch::new();
    let command = "blur face.png -o out --review";
    Server::new(&scratch, command).draw(0, 95).json();
    assert_eq!(scratch.files("out"), [""; 0]);
    // The review carries on after a kill, and the style of the copies may change meanwhile.
    Server::new(&scratch, &format!("{command} --style solid")).finish().succeeds();
    let copy = scratch.picture("out/face.png").into_rgb8();
    assert_eq!([copy[(100, 7)].0, copy[(42, 45)].0], [[0; 3]; 2]);
    assert_eq!(copy[(105, 85)], face().into_rgb8()[(105, 85)]);

    scratch.fails(
        2,
        &format!("{command} --thorough --no-open"),
        "into another file with --records",
    );
    let resumed = "blur face.png -o out --style solid --records out.review.jsonl --resume";
    scratch.fails(2, resumed, "--review was true");
    let afresh = format!("{command} --records new.jsonl --no-open");
    scratch.fails(1, &afresh, "it is a corrected copy");
}

#[test]
fn what_scores_just_too_little_is_suggested_and_not_hidden() {
    let scratch = Scratch::new();
    let record =
        |options: &str| scratch.ok(&format!("blur face.png -o out --records -{options}")).json();
    let (usual, strict) = (record(""), record(" --min-score 0.999"));
    assert_eq!(strict["detections"], json!([]));
    assert_eq!(rect(&strict["suggestions"][0]), rect(&usual["detections"][0]));
    assert_eq!(scratch.picture("out/face.png"), face());
}

#[test]
fn carrying_on_shows_just_the_present_inputs_and_notices_which_have_changed() {
    let scratch = Scratch::new();
    ["a", "b", "c", "d"].iter().for_each(|name| scratch.save(&format!("in/{name}.png"), &face()));
    let (command, other) = ("blur in -o in/out --review", face().fliph());
    let server = Server::new(&scratch, command);
    server.draw(0, 95).json();
    let edit = json!({"action": "draw", "frame": 0, "rect": square(5), "label": "", "size": {"width": 110, "height": 90}});
    server.post("edit?file=3", edit).json();
    server.finish().succeeds();

    scratch.save("in/a.png", &face());
    scratch.save("in/b.png", &other);
    scratch.remove("in/c.png");
    let server = Server::new(&scratch, command);
    let files = server.get("overview").json()["files"].take();
    let errors = files.as_array().unwrap().iter().map(|file| file["error"].as_str());
    assert_eq!(Vec::from_iter(errors), [None; 3]);
    server.finish().succeeds();

    let server = Server::new(&scratch, command);
    scratch.save("in/d.png", &other);
    let error = server.get("part?file=2").json()["file"]["error"].to_string();
    assert!(error.contains("it has changed since its search"), "{error}");
}

#[test]
fn a_search_that_gives_nothing_to_review_serves_no_page() {
    let scratch = Scratch::new();
    for name in ["out/face.png", "out/blank.png", "notes/a.txt"] {
        scratch.write(name, "somebody's work");
    }
    let refused = "blur face.png blank.png -o out --review --no-open";
    assert_eq!(scratch.fails(1, refused, "all 2 inputs have a file in the way").text(), "");
    let empty = "blur notes -o other --review --no-open";
    assert_eq!(scratch.ok_saying(empty, "holds no images").text(), "");
}

#[test]
fn a_file_that_failed_takes_no_box_and_gets_no_copy() {
    let scratch = Scratch::new();
    scratch.write("a.png", "not a picture");
    let server = Server::new(&scratch, "blur a.png face.png -o out --review");
    server.draw(0, 5).fails(409, "its search failed");
    server.finish().ends_with(1, "a.png");
    assert_eq!(scratch.files("out"), ["face.png"]);
}

#[test]
#[cfg(unix)]
fn a_signal_leaves_no_copy_and_the_message_says_how_to_carry_on() {
    let scratch = Scratch::new();
    let mut server = Server::of(scratch.start("blur face.png -o out --review --no-open"));
    let run = server.run.take().unwrap();
    // SAFETY: `kill` takes no pointers, and the child has not been waited for.
    unsafe { libc::kill(run.child.id() as libc::pid_t, libc::SIGTERM) };
    run.wait().ends_with(130, "in out.review.jsonl; run the same command again");
    assert_eq!(scratch.files("out"), [""; 0]);
}

/// A review of a video of nine frames. The path of the video is added to each of the `records`.
fn with_frames(records: &[Value]) -> (Scratch, Server) {
    let scratch = Scratch::new();
    let frame = format!("FRAME\n{}", "a".repeat(128 * 16));
    scratch.write("a.y4m", "YUV4MPEG2 W128 H16 F25:1 Cmono\n".to_owned() + &frame.repeat(9));
    let line = |record: &Value| record.to_string().replacen('{', r#"{"path":"a.y4m","#, 1);
    scratch.write("r.jsonl", Vec::from_iter(records.iter().map(line)).join("\n"));
    let server = Server::new(&scratch, "review r.jsonl a.y4m");
    while server.get("summary?file=0").json()["is_counting"] == true {}
    (scratch, server)
}

fn tracked(x: i32, keep: bool) -> Value {
    json!({"x": x, "y": 2, "width": 10, "height": 10, "track": 1, "keep": keep})
}

#[test]
fn a_track_is_filled_in_between_the_boxes_that_were_placed() {
    let ((_scratch, server), target) = (with_frames(&[]), tracked(0, false));
    server.draw(1, 0).json();
    server.place(&target, 7, 60);
    assert_eq!(server.left_edges(), [-1, 0, 10, 20, 30, 40, 50, 60, -1]);
    server.place(&target, 3, 100);
    assert_eq!(server.left_edges(), [-1, 0, 50, 100, 90, 80, 70, 60, -1]);
    server.delete(&target, [5, 5]);
    server.place(&target, 4, 20);
    assert_eq!(server.left_edges(), [-1, 0, 50, 100, 20, -1, 70, 60, -1]);
}

#[test]
fn a_gap_between_a_kept_box_and_a_hidden_one_is_hidden() {
    let record = |frame, keep| json!({"frame": frame, "detections": [tracked(5, keep)]});
    let (_scratch, server) = with_frames(&[record(0, true), record(6, false)]);
    server.place(&tracked(5, true), 2, 5);
    assert_eq!(server.left_edges(), [-1, 5, 5, 5, 5, 5, 5, -1, -1]);
}

#[test]
fn an_edit_in_a_range_of_frames_leaves_the_others_covered() {
    let (scratch, server) =
        with_frames(&[json!({"frame": 1, "until": 7, "detections": [square(5)]})]);
    server.delete(&square(5), [3, 3]);
    server.place(&square(5), 6, 40);
    assert_eq!(server.left_edges(), [-1, 5, 5, -1, 5, 5, 40, 5, -1]);
    assert_eq!(scratch.run("blur a.y4m -o b.y4m --boxes r.jsonl").code, 0);
}

#[test]
fn records_that_stop_early_do_not_pass_for_the_whole_video() {
    let record = |frame| json!({"frame": frame, "width": 128, "height": 16, "detections": []});
    assert_eq!(with_frames(&[record(0), record(1), record(2)]).1.left_edges().len(), 9);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_gives_the_same_frames_after_a_seek_as_from_the_start() {
    let scratch = Scratch::new();
    let source = "-f lavfi -i testsrc2=s=64x48:r=10:d=16 -f lavfi -i sine=d=16";
    ffmpeg(&scratch, &format!("{source} -c:v libx264 -x264-params open-gop=1:keyint=25 a.mp4"));
    ffmpeg(&scratch, "-i a.mp4 -c copy a.ts -c copy a.h264 -c copy -output_ts_offset 7 a.mkv");
    ffmpeg(&scratch, "-ss 1.25 -i a.mp4 -c copy trimmed.mp4");
    ffmpeg(&scratch, &format!("{source} -c:v mpeg4 -bf 2 a.avi"));
    scratch.write("joined.ts", scratch.read("a.ts").repeat(2));
    let mut options = haarscan::DecodeOptions::default();
    options.colour = true;
    for name in ["a.mp4", "a.ts", "a.h264", "a.mkv", "trimmed.mp4", "a.avi", "joined.ts"] {
        let video = haarscan::Video::open(scratch.path(name), options).unwrap();
        let facts = |(position, source): (haarscan::Position, haarscan::Source)| {
            (position, source.content().concat())
        };
        let all: Vec<_> = video.frames().unwrap().map(facts).collect();
        let times: Vec<_> = all.iter().map(|(at, _)| at.time.unwrap_or(f64::NAN)).collect();
        for first in [1, 49, 124, all.len() - 1] {
            let rest: Vec<_> = video.frames_from(first, &times).unwrap().map(facts).collect();
            assert!(rest == all[first..], "{name} from frame {first}");
        }
    }
}
