//! `--boxes` takes records that people have edited, and refuses those that may not fit their
//! inputs.

use image::GenericImageView;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::run::{box_record, column, records, rect};
use crate::scratch::{Scratch, face, fault};

#[test]
fn records_can_be_edited_and_used_as_boxes() {
    let scratch = Scratch::new();
    scratch.ok("blur face.png blank.png -o first --records boxes");
    scratch.ok("blur ./face.png blank.png -o second --boxes boxes");
    assert!(scratch.tree("first") == scratch.tree("second"));

    let pretty = serde_json::to_string_pretty(&records(&scratch.text("boxes"))).unwrap();
    let added =
        scratch.text("boxes") + "\n" + &box_record("blank.png", [1, 2, 3, 4]).replace("1,", "1.5,");
    let utf16: Vec<_> = format!("\u{FEFF}{added}")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (text, expected) in [(pretty.into_bytes(), None), (utf16, Some([1, 2, 4, 4]))] {
        scratch.write("edited", text);
        scratch.ok("blur blank.png -o third --boxes edited --records used");
        assert_eq!(records(&scratch.text("used"))[0]["detections"].get(0).map(rect), expected);
    }
}

#[test]
fn a_bad_line_stops_the_run_before_anything_is_written() {
    let scratch = Scratch::new();
    let good = box_record("face.png", [1, 2, 3, 4]);
    for (bad, cause) in [
        (good.replace("}]", "]"), "expected"),
        (good.replace("\"x\"", "\"left\""), "missing field `x`"),
        (good.replace("detections", "faces"), "missing field `detections`"),
        (good.replace(":3", ":-3"), "a box's width"),
        (good.replace(":3", ":\"3\""), "invalid type"),
    ] {
        scratch.write("boxes", format!("{good}\n{bad}{good}"));
        scratch.fails(2, "blur face.png -o out --boxes boxes", &format!("boxes: line 3: {cause}"));
        assert!(!scratch.path("out").exists());
    }
    scratch.write("boxes", good);
    scratch.fails(2, "blur face.png -o out --boxes boxes --min-score 0.5", "cannot be used with");
    scratch.fails(2, "blur face.png -o out --boxes boxes --records boxes", "is an input");
}

#[test]
fn an_input_whose_record_is_missing_or_wrong_gets_no_copy() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    let of_frames = scratch.ok("detect a.gif --all-frames");
    for (input, record, cause) in [
        ("face.png", box_record("blank.png", [1, 2, 3, 4]), "no record of it"),
        ("face.png", r#"{"path":"face.png","error":"unreadable"}"#.into(), "is an error"),
        (
            "face.png",
            r#"{"path":"face.png","width":9,"height":9,"detections":[]}"#.into(),
            "is for 9x9",
        ),
        ("face.png", box_record("face.png", [500, 2, 3, 4]), "is outside"),
        ("a.gif", box_record("a.gif", [1, 2, 3, 4]), "--all-frames"),
        (
            "face.png",
            r#"{"path":"face.png","frame":1,"detections":[]}"#.into(),
            "line 1: the file has no such frame",
        ),
        (
            "a.gif",
            of_frames.text().to_owned() + &box_record("a.gif", [1, 2, 3, 4]),
            "line 4: the record has no `frame`",
        ),
        ("a.gif", of_frames.text().lines().next().unwrap().into(), "no record of frame 1"),
    ] {
        scratch.write("boxes", record);
        scratch.fails(1, &format!("blur {input} -o out --boxes boxes"), cause);
        assert_eq!(scratch.files("out"), [""; 0], "{cause}");
    }
    scratch.write(
        "boxes",
        box_record("face.png", [1, 2, 3, 4]) + &box_record("out/face.png", [5, 6, 7, 8]),
    );
    scratch.fails(1, "blur face.png -o out --boxes boxes", "line 2: a box is for out/face.png");
    scratch.write("boxes", r#"{"path":"a.gif","frame":1,"detections":[]}"#);
    scratch
        .ok_saying("blur a.gif -o out --boxes boxes", "a.gif#0: boxes has no record of this frame");
}

#[test]
fn the_boxes_of_frames_do_not_outlive_a_later_failure_of_their_file() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    let arguments = "blur a.gif -o out --records results --resume";
    scratch.ok(arguments);
    scratch.remove("out/a.gif");
    scratch.write("out/a.gif/in the way", "");
    scratch.fails(1, arguments, "cannot write out");
    scratch.fails(1, "blur a.gif -o again --boxes results", "is an error");
    let added = box_record("a.gif", [1, 2, 3, 4]).replacen('{', r#"{"frame":1,"#, 1);
    scratch.write("results", scratch.text("results") + &added);
    scratch.fails(1, "blur a.gif -o again --boxes results", "is an error");
}

#[test]
fn a_frame_that_is_missing_from_haarscans_records_is_an_error_until_it_gets_one() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    scratch.ok("blur a.gif -o first --records whole");
    for hole in 0..3 {
        let mut lines: Vec<_> =
            scratch.text("whole").split_inclusive('\n').map(String::from).collect();
        lines.remove(hole);
        scratch.write("boxes", lines.concat());
        scratch.fails(
            1,
            "blur a.gif -o out --boxes boxes",
            &format!("boxes has no record of frame {hole}"),
        );
        assert_eq!(scratch.files("out"), [""; 0]);
        lines.push(json!({"path": "a.gif", "frame": hole, "detections": []}).to_string());
        scratch.write("boxes", lines.concat());
        scratch.ok("blur a.gif -o filled --boxes boxes");
    }
}

#[test]
fn until_holds_a_box_over_a_range_of_frames() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    let run = |frames: &str| {
        scratch.write(
            "boxes",
            box_record("a.gif", [0, 0, 9, 9]).replacen('{', &format!("{{{frames},"), 1),
        );
        scratch.run("blur a.gif -o out.gif --boxes boxes --records - --hold 0 --style solid")
    };
    let used = run(r#""frame":1,"until":2"#).ends_with(0, "a.gif#0: boxes has no record").records();
    let counts = used.iter().map(|record| record["detections"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(counts), [0, 1, 1]);
    scratch.ok("detect out.gif --all-frames --min-size 9999 --annotate f.png");
    let is_black = |frame| scratch.picture(&format!("f-00000{frame}.png")).get_pixel(4, 4)[1] < 9;
    assert_eq!([0, 1, 2].map(is_black), [false, true, true]);

    run(r#""frame":0,"until":2"#).succeeds();
    run(r#""frame":0,"until":1e15"#)
        .ends_with(1, "line 1: the file has no such frame; it has only 0 to 2");
    run(r#""frame":2,"until":1"#).ends_with(2, "line 1: `until` is before `frame`");
    run(r#""until":1"#).ends_with(2, "line 1: `until` needs a `frame`");
}

#[test]
fn a_box_for_a_path_that_is_not_an_input_blocks_each_copy_that_it_may_be_meant_for() {
    let scratch = Scratch::with_photos();
    scratch.save("backup/a.jpg", &face());
    scratch.ok("blur photos -o public --records faces");
    for (path, copies) in [
        ("out/a.jpg", &["b.jpg"][..]),
        ("public/a.jpg", &["b.jpg"]),
        ("backup/a.jpg", &["b.jpg"]),
        ("photos/A.jpeg", &["b.jpg"]),
        ("photos/aa.jpg", &[]),
    ] {
        let bare = box_record(path, [80, 50, 20, 20]);
        let sized = bare.replacen('{', r#"{"width":110,"height":90,"#, 1);
        let scored = sized.replace(r#""x":"#, r#""score":0.9,"x":"#);
        // A scored record of a file that exists may be from another search, so it is no error.
        let scored = Some(scored).filter(|_| !scratch.path(path).exists());
        for added in [bare, sized].into_iter().chain(scored) {
            scratch.write("boxes", scratch.text("faces") + &added);
            for inputs in ["photos", "photos --records used --resume", "--files-from -"] {
                let run = scratch.pipe("photos\n", &format!("blur {inputs} -o out --boxes boxes"));
                run.ends_with(1, &format!("line 3: a box is for {path}, which is not an input"));
                let written =
                    scratch.files("out").into_iter().map(|name| name.replace("photos/", ""));
                assert_eq!(Vec::from_iter(written), copies, "{added}");
                std::fs::remove_dir_all(scratch.path("out")).unwrap();
                scratch.write("used", "");
            }
            let shards = [1, 2].map(|shard| {
                scratch.run(&format!("blur photos -o out --boxes boxes --shard {shard}/2")).code
            });
            assert!(shards.contains(&1));
            assert!(!scratch.path("out/a.jpg").exists());
            std::fs::remove_dir_all(scratch.path("out")).unwrap();
        }
    }
}

#[test]
fn a_run_may_leave_out_recorded_files() {
    let scratch = Scratch::with_photos();
    scratch.save("photos/gone.jpg", &face());
    scratch.ok("blur photos -o public --records faces");
    let searched = scratch.ok("detect photos").text().to_owned();
    scratch.remove("photos/gone.jpg");
    let added =
        box_record("photos/a.jpg", [1, 2, 3, 4]) + &box_record("photos/b.jpg", [5, 6, 7, 8]);
    for records in [scratch.text("faces"), searched, String::new()] {
        scratch.write("boxes", records + &added);
        scratch.ok("blur photos/a.jpg -o some --boxes boxes");
        scratch.ok("blur photos -o all --boxes boxes");
    }
}

#[test]
fn a_photo_that_was_turned_after_its_search_gets_no_copy() {
    let scratch = Scratch::with_photos();
    scratch.write("photos/c.gif", fault("frames-late.gif"));
    scratch.ok("crop photos -o portraits --records faces --all-frames");
    let digest = |name| {
        let hash = Sha256::digest(scratch.read(&format!("photos/{name}")));
        hash.iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
    };
    let expected = json!([digest("a.jpg"), digest("b.jpg"), digest("c.gif"), null, null]);
    assert_eq!(column(&records(&scratch.text("faces")), "digest"), expected);

    scratch.save("photos/a.jpg", &face().rotate180());
    scratch.fails(
        1,
        "blur photos -o out --boxes faces",
        "a.jpg: it is not the file that its record",
    );
    assert_eq!(scratch.files("out"), ["b.jpg", "c.gif"]);

    scratch.pipe(scratch.read("photos/b.jpg"), "blur - -o a.png --records piped").succeeds();
    let from = |name| scratch.pipe(scratch.read(name), "blur - -o a.png --boxes piped");
    from("photos/b.jpg").succeeds();
    from("photos/a.jpg").ends_with(1, "it is not the file");

    let [a, b] = ["photos/a.jpg", "photos/b.jpg"].map(|name| scratch.read(name));
    scratch.pipe([&*a, &a].concat(), "blur - -o frames --records piped").succeeds();
    scratch
        .pipe([a, b].concat(), "blur - -o frames --boxes piped")
        .ends_with(1, "-#1: it is not the file");
}

#[test]
fn a_box_that_was_added_after_an_error_record_does_not_cancel_the_error() {
    let scratch = Scratch::new();
    let search = "blur face.png -o out --records faces --resume";
    scratch.write("out/face.png", "in the way");
    scratch.fails(1, search, "in the way");
    scratch.remove("out/face.png");
    let added =
        box_record("face.png", [1, 2, 3, 4]).replacen('{', r#"{"width":110,"height":90,"#, 1);
    scratch.write("faces", scratch.text("faces") + &added);
    scratch.fails(1, search, "a new search differs");
    scratch.fails(1, "blur face.png -o out --boxes faces", "is an error");
}

#[test]
fn a_record_that_was_copied_to_add_a_box_is_known_by_its_digest() {
    let scratch = Scratch::with_photos();
    scratch.ok("blur photos -o out --records faces");
    let moved = scratch.text("faces").lines().next().unwrap().replace("a.jpg", "other.jpg");
    scratch.write("boxes", scratch.text("faces") + &moved);
    scratch.ok("blur photos -o out --boxes boxes");
    scratch.write("boxes", scratch.text("faces") + &moved.replace(r#""x":"#, r#""x":1"#));
    scratch.fails(1, "blur photos -o again --boxes boxes", "a.jpg: boxes: line 3: a box is for");
    assert_eq!(scratch.files("again"), ["b.jpg"]);
}

#[test]
fn a_range_fills_a_hole_only_if_it_crosses_no_searched_frame() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    let whole = scratch.ok("blur a.gif -o first --records -").text().to_owned();
    for (kept, first, code) in [(1, 1, 0), (2, 0, 1)] {
        let range = box_record("a.gif", [0, 0, 9, 9]).replacen(
            '{',
            &format!(r#"{{"frame":{first},"until":2,"#),
            1,
        );
        scratch.write("boxes", whole.split_inclusive('\n').take(kept).collect::<String>() + &range);
        assert_eq!(scratch.run("blur a.gif -o out --boxes boxes").code, code);
    }
}
