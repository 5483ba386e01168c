//! Only one run at a time writes a file of results, even on a file system without locks.

use std::time::Duration;
use std::{fs, thread};

use crate::run::{Run, Running, paths};
use crate::scratch::Scratch;
use crate::system::OnSystem;

/// Sends one path to `run`, which reads a list, and waits until its record is in `results`.
fn after_first_record(scratch: &Scratch, mut run: Running) -> Running {
    run.send("face.png");
    while !fs::read(scratch.path("results")).is_ok_and(|bytes| bytes.ends_with(b"\n")) {
        assert!(run.child.try_wait().unwrap().is_none(), "{}", run.finish().stderr);
        thread::sleep(Duration::from_millis(1));
    }
    run
}

#[test]
fn a_second_writer_is_refused_with_or_without_resume() {
    for first in ["", " --resume"] {
        let scratch = Scratch::new();
        let run = after_first_record(
            &scratch,
            scratch.start(&format!("detect --files-from - -o results{first}")),
        );
        scratch.link("link", "results");
        for second in ["results", "results --resume", "link --overwrite"] {
            scratch.fails(2, &format!("detect blank.png -o {second}"), "another run is writing it");
        }
        run.finish().succeeds();
        assert_eq!(paths(&scratch.text("results")), ["face.png"]);
    }
}

#[test]
fn the_locked_file_is_open_for_writing_as_nfs_demands() {
    let scratch = Scratch::new();
    let run =
        after_first_record(&scratch, scratch.start("detect --files-from - -o results --resume"));
    let results = scratch.path("results").canonicalize().unwrap();
    let descriptors = fs::read_dir(format!("/proc/{}/fd", run.child.id())).unwrap().flatten();
    let of_results =
        descriptors.filter(|link| link.path().read_link().is_ok_and(|target| target == results));
    // The permissions of a link in `/proc/PID/fd` show the mode that its file was opened in.
    let are_read_only: Vec<_> =
        of_results.map(|link| link.metadata().unwrap().permissions().readonly()).collect();
    assert_eq!(are_read_only, [false]);
    run.finish().succeeds();
}

#[test]
fn without_locks_a_lock_file_keeps_others_out() {
    let scratch = Scratch::new();
    let start = || {
        let mut command = scratch.command("detect --files-from - -o results --resume");
        Running::new(command.refusing(&[libc::SYS_flock], libc::ENOLCK))
    };
    let first = after_first_record(&scratch, start());
    start().finish().ends_with(2, "if none is running, remove");
    first.finish().ends_with(0, "cannot lock results");
    start().finish().ends_with(0, "cannot lock results");
    assert_eq!(paths(&scratch.text("results")), ["face.png"]);
}

#[test]
fn each_of_several_simultaneous_runs_either_writes_or_is_refused() {
    let scratch = Scratch::new();
    (0..200)
        .for_each(|number| scratch.write(&format!("in/{number}.png"), scratch.read("blank.png")));
    let whole = scratch.ok("detect in").stdout;
    for _ in 0..8 {
        let runs =
            [(); 4].map(|()| scratch.start("detect in -o results --resume")).map(Running::finish);
        assert!(runs.iter().any(|run| run.code == 0));
        for run in runs {
            if run.code == 0 {
                run.succeeds()
            } else {
                run.ends_with(2, "another run is writing it")
            };
        }
        assert!(scratch.read("results") == whole);
        scratch.write("results", &whole[..whole.len() / 2]);
    }
}

#[test]
fn an_output_that_has_not_reached_the_disk_gets_no_good_record() {
    let scratch = Scratch::new();
    let mut command = scratch.command("detect face.png --annotate out");
    let run = Run::of(command.refusing(&[libc::SYS_fdatasync], libc::EIO));
    assert!(run.ends_with(1, "cannot write out/face.png").records()[0]["error"].is_string());
    assert_eq!(scratch.files("out"), [""; 0]);
}
