//! `--resume`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;
use std::{fs, thread};

use crate::scratch::{Scratch, paths, records};

#[test]
fn killed_at_random_moments_it_ends_with_one_record_and_picture_a_file() {
    let scratch = Scratch::new();
    let (face, blank) = (scratch.read("face.png"), scratch.read("blank.png"));
    let names: Vec<_> =
        (0..2000).map(|number| format!("{}/{number:04}.png", number / 500)).collect();
    for (number, name) in names.iter().enumerate() {
        scratch.write(&format!("in/{name}"), if number % 20 == 0 { &face } else { &blank });
    }
    let arguments = "detect in -o results --resume --annotate out -j 4";
    let written = || fs::read_to_string(scratch.path("results")).unwrap_or_default();
    let mut kills_midway = 0;
    for round in 0..24 {
        let mut child = scratch.command(arguments).spawn().unwrap();
        // Every other kill comes during start-up, while the file is being rewritten.
        let goal = if round % 2 == 0 { written().len() + 1 } else { 0 };
        while written().len() < goal && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        let longest = if round % 2 == 0 { 5_000 } else { 60_000 };
        thread::sleep(Duration::from_micros(RandomState::new().hash_one(round) % longest));
        child.kill().unwrap();
        child.wait().unwrap();
        let written = written();
        let done = paths(&written[..written.rfind('\n').unwrap_or(0)]);
        assert!(done.iter().all(|path| scratch.path(&path.replacen("in", "out", 1)).exists()));
        kills_midway += usize::from((1..2000).contains(&done.len()));
    }
    assert!(kills_midway > 0, "no kill came in the middle of the run");
    scratch.ok(arguments);
    assert!(scratch.read("results") == scratch.ok("detect in").stdout);
    assert_eq!(scratch.files("out"), names);
}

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
    scratch.ok(&resume(" --shard 1/2"));
    let before = scratch.text("results");
    scratch.fails(2, &resume(" --min-neighbors 5"), "--min-neighbors was 3 and is now 5");
    scratch.fails(2, &resume(" --annotate out"), "--annotate");
    assert_eq!(scratch.text("results"), before);
    scratch.ok(&resume(" --min-neighbors 3 -j 1 -d auto"));
    scratch.ok("convert eye my.xml --force");
    scratch.fails(2, &resume(""), "--cascade");
}

#[test]
fn a_plain_run_leaves_no_settings_to_trust() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -o results --resume");
    scratch.ok("detect face.png -o results --min-neighbors 1");
    scratch.fails(0, "detect face.png blank.png -o results --resume", "results.resume is missing");
    assert_eq!(paths(&scratch.text("results")), ["face.png", "blank.png"]);
}

#[test]
fn a_file_of_anything_else_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("notes/diary", "Dear diary");
    scratch.fails(2, "detect face.png -o notes/diary --resume", "line 1");
    assert_eq!(scratch.text("notes/diary"), "Dear diary");
    assert_eq!(scratch.files("notes"), ["diary"]);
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
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    scratch.ok("detect face.png -o results --resume");
    fs::set_permissions(scratch.path("results"), fs::Permissions::from_mode(0o600)).unwrap();
    scratch.ok("detect face.png blank.png -o results --resume");
    assert_eq!(scratch.path("results").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
