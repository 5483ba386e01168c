//! How a review opens a file of records, and saves edits in it.

use serde_json::{Value, json};

use super::{RECORD, Server, with_record};
use crate::run::{records, rect};
use crate::scratch::Scratch;

/// An edit that applies `what` to the box in [`RECORD`].
fn change(what: Value) -> Value {
    let target = json!({"x": 5, "y": 6, "width": 20, "height": 30});
    json!({"action": "change", "frames": [0, 0], "change": what, "target": target})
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
