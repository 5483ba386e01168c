//! `--resume` keeps the good records of an earlier run, if that had the same settings.

use std::fs;

use serde_json::Value;

use crate::run::{paths, records};
use crate::scratch::Scratch;

#[test]
fn good_records_stay_while_errors_and_a_torn_line_are_done_again() {
    let scratch = Scratch::new();
    let arguments = "detect late.png face.png blank.png -o results --resume";
    scratch.fails(1, arguments, "late.png");
    let first = scratch.text("results");
    scratch.write("results", &first[..first.len() - 9]);
    scratch.write("late.png", scratch.read("blank.png"));
    fs::remove_file(scratch.path("face.png")).unwrap();
    scratch.ok(arguments);
    let second = scratch.text("results");
    assert_eq!(paths(&second), ["face.png", "late.png", "blank.png"]);
    assert!(records(&second).iter().all(|record| record["detections"].is_array()));
}

#[test]
fn other_settings_are_refused() {
    let scratch = Scratch::new();
    let resume =
        |options: &str| format!("detect face.png blank.png -o results --resume -c my.xml{options}");
    scratch.ok("convert frontalface_alt my.xml");
    scratch.ok(&resume("").replace(" blank.png", ""));
    let before = scratch.text("results");
    scratch.fails(2, &resume(" --min-neighbors 5"), "--min-neighbors was 3 and is now 5");
    scratch.fails(2, &resume(" --annotate out"), "--annotate");
    assert_eq!(scratch.text("results"), before);
    scratch.ok(&resume(" --min-neighbors 3 -j 1 -d auto"));
    scratch.ok("convert eye my.xml --force");
    scratch.fails(2, &resume(""), "--cascade");
}

#[test]
fn a_plain_run_can_be_resumed_only_with_its_own_settings() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -o results --resume");
    scratch.ok("detect face.png -o results --min-neighbors 1");
    let resume = "detect face.png blank.png -o results --resume";
    scratch.fails(2, resume, "it was made with other settings");
    scratch.ok_saying(&format!("{resume} --min-neighbors 1"), "results.resume is missing");
    assert_eq!(paths(&scratch.text("results")), ["face.png", "blank.png"]);
}

#[test]
fn a_file_that_holds_no_records_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("notes/diary", "Dear diary");
    scratch.fails(2, "detect face.png -o notes/diary --resume", "line 1");
    assert_eq!(scratch.text("notes/diary"), "Dear diary");
    assert_eq!(scratch.files("notes"), ["diary"]);
}

#[test]
fn a_setting_that_was_not_stored_counts_as_its_default() {
    let scratch = Scratch::new();
    let arguments = "detect face.png -o results --resume";
    scratch.ok(arguments);
    let stored: Value = serde_json::from_str(&scratch.text("results.resume")).unwrap();
    let store_without = |option: &str| {
        let mut older = stored.clone();
        older["settings"].as_object_mut().unwrap().remove(option).unwrap();
        scratch.write("results.resume", older.to_string());
    };
    for option in stored["settings"].as_object().unwrap().keys() {
        store_without(option);
        scratch.ok(arguments);
    }
    scratch.fails(2, &format!("{arguments} --yolo out"), r#"--yolo was null and is now "out""#);
}

#[test]
fn the_records_of_release_1_0_are_trusted() {
    let scratch = Scratch::new();
    // A search would find the face, so this record can only have been kept.
    let record = "{\"path\":\"face.png\",\"width\":110,\"height\":90,\"detections\":[]}\n";
    let plain = include_str!("../data/release-1.0.resume");
    // That release's `detect` could also blur.
    for settings in [plain, &plain.replace(r#""blur":null"#, r#""blur":"public""#)] {
        scratch.write("results", record);
        scratch.write("results.resume", settings);
        for _ in 0..2 {
            scratch.ok("detect face.png blank.png -o results --resume");
            assert_eq!(
                scratch.text("results"),
                [record, scratch.ok("detect blank.png").text()].concat()
            );
        }
    }
}

#[test]
fn a_blur_of_release_1_1_resumes_with_the_same_options_only() {
    let usual = include_str!("../data/release-1.1.resume");
    let quick = usual.replace("0.46", "0.5").replace(r#""double":true"#, r#""double":false"#);
    let runs = [
        ("", usual.to_owned()),
        ("--quick", quick.replace(r#""mirror":true"#, r#""mirror":false"#)),
        ("--thorough", usual.replace("[0.5,false,false]", "[0.46,true,true]")),
        ("--min-score 0.3", usual.replace("0.46", "0.3").replace("0.5", "0.3")),
        ("--shape box", usual.replace("ellipse", "box")),
    ];
    for (earlier_options, settings) in &runs {
        for (now, _) in &runs {
            let scratch = Scratch::new();
            scratch.write("results", "{\"path\":\"old.png\",\"detections\":[]}\n");
            scratch.write("results.resume", settings);
            let job = "blur blank.png -o copies --style solid --hold 1";
            let command = format!("{job} --records results --resume {now}");
            match now == earlier_options {
                true if *now == "--quick" => scratch.ok(&command),
                true => scratch.ok_saying(command.trim_end(), "release 1.1 began this run"),
                false => scratch.fails(2, command.trim_end(), "made with other settings"),
            };
        }
    }
}

#[cfg(unix)]
#[test]
fn a_second_run_at_once_is_refused() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -o results --resume");
    let first_run = fs::File::open(scratch.path("results")).unwrap();
    first_run.lock().unwrap();
    scratch.fails(2, "detect face.png blank.png -o results --resume", "another run");
    assert_eq!(paths(&scratch.text("results")), ["face.png"]);
}

#[cfg(unix)]
#[test]
fn private_results_stay_private() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -o results --resume");
    scratch.set_mode("results", 0o600);
    scratch.ok("detect face.png blank.png -o results --resume");
    assert_eq!(scratch.mode("results"), 0o600);
}
