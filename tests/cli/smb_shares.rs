//! Outputs on SMB shares, which refuse some system calls.

use std::fs::File;
use std::process::Command;
use std::sync::LazyLock;

use crate::run::Run;
use crate::scratch::{Scratch, fault};
use crate::system::{OnSystem, compile_mock};
use crate::video_tools::clip;

/// The path of a library that, when preloaded, makes locks mandatory below any directory called
/// `share`.
static MOCK: LazyLock<String> = LazyLock::new(|| compile_mock("mock_share.rs", "libshare.so"));

/// On a share, macOS refuses the full flush that Rust asks for. This test imitates that on Linux by
/// refusing `fdatasync`.
#[test]
fn where_the_usual_flush_is_refused_fsync_stands_in() {
    let scratch = Scratch::new();
    let command = || {
        let mut command = scratch.command("blur face.png -o out --records results --resume");
        command.refusing(&[libc::SYS_fdatasync], libc::ENOTSUP);
        command
    };
    Run::of(command().refusing(&[libc::SYS_fsync], libc::EIO)).ends_with(1, "Input/output error");
    Run::of(command().refusing(&[libc::SYS_fsync], libc::ENOTSUP)).succeeds();
    scratch.remove("out/face.png");
    Run::of(&mut command()).succeeds();
    assert_eq!(scratch.files("out"), ["face.png"]);
}

fn check_mandatory_locks(scratch: &Scratch) {
    scratch.write("share/locked", "text");
    let holder = File::open(scratch.path("share/locked")).unwrap();
    holder.lock().unwrap();
    let mut reader = Command::new("head");
    Run::of(reader.arg(scratch.path("share/locked")).env("LD_PRELOAD", &*MOCK))
        .ends_with(1, "Permission denied");

    for options in ["", " --style solid", " --style solid --resume", " --style solid --resume"] {
        let mut command =
            scratch.command(&format!("blur in -o share/out -q --records share/results{options}"));
        Run::of(command.env("LD_PRELOAD", &*MOCK)).succeeds();
    }
    scratch.ok("blur in -o local --style solid");
    assert!(scratch.tree("share/out") == scratch.tree("local"));
}

#[test]
fn photos_animations_and_records_are_written_where_locks_are_mandatory() {
    let scratch = Scratch::new();
    scratch.write("in/a.gif", fault("frames-late.gif"));
    scratch.write("in/b.png", scratch.read("face.png"));
    check_mandatory_locks(&scratch);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_are_written_where_locks_are_mandatory() {
    let scratch = Scratch::new();
    scratch.write("in/notes.txt", "");
    clip(&scratch, 3, "in/a.mp4");
    check_mandatory_locks(&scratch);
}
