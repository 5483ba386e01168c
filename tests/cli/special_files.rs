//! Outputs that go to pipes and devices, which are written to and never replaced.

use std::fs::{self, File};
use std::os::unix::fs::FileTypeExt;
use std::process::Command;
use std::thread;

use crate::run::Run;
use crate::scratch::{Scratch, fault};
use crate::video_tools::clip;

/// Runs [`check_pipe_equals_file`] on a command. In its `arguments`, `@` stands for the output.
fn check_command(scratch: &Scratch, arguments: &str, extension: &str) {
    check_pipe_equals_file(scratch, extension, |name| {
        _ = scratch.ok(&arguments.replace('@', name))
    });
}

/// Checks that `write` gives a named pipe the bytes that it gives a file.
fn check_pipe_equals_file(scratch: &Scratch, extension: &str, write: impl Fn(&str)) {
    let [pipe, file] = ["pipe", "file"].map(|stem| format!("{stem}.{extension}"));
    Run::of(Command::new("mkfifo").arg(scratch.path(&pipe))).succeeds();
    let path = scratch.path(&pipe);
    let reader = thread::spawn(move || fs::read(path).unwrap());
    write(&pipe);
    write(&file);
    assert!(scratch.path(&pipe).metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap() == scratch.read(&file), "{extension}");
}

#[test]
fn a_named_pipe_takes_any_output() {
    let scratch = Scratch::new();
    scratch.write("a.tif", fault("frames-late.tif"));
    check_command(&scratch, "detect face.png -o @", "jsonl");
    check_command(&scratch, "detect face.png --annotate @", "png");
    check_command(&scratch, "blur face.png -o @ --overwrite", "jpg");
    check_command(&scratch, "blur a.tif -o @ --quick", "tif");
    check_command(&scratch, "convert eye @", "nvbin");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_go_to_a_named_pipe() {
    let scratch = Scratch::new();
    clip(&scratch, 3, "a.mp4");
    check_command(&scratch, "blur a.mp4 -o @", "mp4");
}

#[test]
fn a_file_that_the_shell_appends_to_is_appended_to() {
    let scratch = Scratch::new();
    scratch.write("all.txt", "earlier\n");
    let script = r#"{ "$0" detect face.png -o /dev/stdout; "$0" detect face.png -o /dev/fd/3 3>&1; echo later; } >>all.txt"#;
    let mut shell = Command::new("sh");
    Run::of(
        shell.args(["-c", script, env!("CARGO_BIN_EXE_haarscan")]).current_dir(scratch.path("")),
    )
    .succeeds();
    let record = scratch.ok("detect face.png").text().to_owned();
    assert_eq!(scratch.text("all.txt"), format!("earlier\n{record}{record}later\n"));
    scratch.fails(2, "detect face.png -o /dev/stdout --resume", "--resume needs an output file");
}

#[test]
fn a_device_with_no_extension_takes_one_picture_in_its_inputs_format() {
    let scratch = Scratch::new();
    scratch.ok("blur face.png -o copy.png");
    assert!(scratch.ok("blur face.png -o /dev/stdout").stdout == scratch.read("copy.png"));
    scratch.ok("detect face.png --annotate /dev/null");
    scratch.fails(2, "blur face.png blank.png -o /dev/stdout", "several inputs");
    scratch.write("a.gif", fault("frames-late.gif"));
    scratch.fails(1, "detect a.gif --all-frames --annotate /dev/null", "it takes one picture");

    let input = File::options().append(true).open(scratch.path("face.png")).unwrap();
    Run::of(scratch.command("blur face.png -o /dev/stdout").stdout(input))
        .ends_with(1, "is an input");
}

#[test]
fn the_library_writes_a_format_that_needs_seeking_to_a_pipe() {
    let scratch = Scratch::new();
    scratch.write("a.tif", fault("frames-late.tif"));
    let redactor = haarscan::Redactor::new(&haarscan::Detector::named("yunet").unwrap());
    check_pipe_equals_file(&scratch, "tif", |name| {
        redactor.blur_file(scratch.path("a.tif"), scratch.path(name)).unwrap();
    });
}
