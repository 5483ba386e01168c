//! `blur --review`, which searches, waits for the review, and then writes the copies.

use serde_json::json;

use super::{Server, square};
use crate::run::rect;
use crate::scratch::{Scratch, face};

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
