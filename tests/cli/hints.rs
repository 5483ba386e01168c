//! Messages name the real cause of a problem, and how to solve it.

use crate::scratch::Scratch;
#[cfg(target_os = "linux")]
use crate::{run::Run, system::OnSystem};

#[test]
fn a_name_that_promises_another_format_is_worth_a_warning() {
    let scratch = Scratch::new();
    scratch.ok_saying("detect face.png --annotate out.mp4", "out.mp4 will be a directory");
    scratch.ok_saying("detect face.png -o x.csv", "say -f csv");
    assert_eq!(scratch.read("x.csv"), scratch.ok("detect face.png").stdout);
    scratch.ok("detect face.png -o x.csv -f jsonl");
}

#[test]
fn a_limit_that_cannot_matter_is_worth_a_warning() {
    let scratch = Scratch::new();
    scratch.ok_saying("detect face.png --min-score 0.9", "--min-score 0.9 has no effect");
    scratch.ok_saying("detect face.png --min-size 8", "smallest window is 20x20");
    scratch.ok_saying("detect face.png --max-size 8", "find nothing");
    scratch.ok("detect face.png --min-score 55 --min-size 20 --max-size 20");
}

#[test]
fn a_mistyped_command_gets_a_suggestion() {
    let scratch = Scratch::new();
    scratch.fails(2, "face.png", "say `haarscan detect face.png`");
    scratch.fails(2, "detect face.png -c eyes", "did you mean `eye`?");
}

#[cfg(target_os = "linux")]
#[test]
fn a_cascade_completes_to_built_in_names_and_files() {
    let scratch = Scratch::new();
    scratch.write("lbp_mine.xml", "");
    let script = scratch.ok("completions bash").text().to_owned()
        + "COMP_WORDS=(haarscan detect -c lbp_); COMP_CWORD=3; _haarscan haarscan lbp_ -c
           echo ${COMPREPLY[@]}";
    let mut bash = std::process::Command::new("bash");
    let run = Run::of(bash.args(["-c", &script]).current_dir(scratch.path("")));
    assert!(run.text().contains("lbp_frontalface"));
    assert!(run.text().contains("lbp_mine.xml"));
    assert!(scratch.ok("completions zsh").text().contains("; _files}"));
    assert!(scratch.ok("completions fish").text().contains("-r -F -a \"frontalface"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_refused_as_standard_input() {
    let terminal = std::fs::File::open("/dev/ptmx").unwrap();
    Run::of(Scratch::new().command("detect -").stdin(terminal)).ends_with(2, "pipe an image");
}

#[cfg(target_os = "linux")]
#[test]
fn threads_that_cannot_start_are_named_as_the_cause() {
    let scratch = Scratch::new();
    let mut command = scratch.command("detect face.png");
    let run = Run::of(command.refusing(&[libc::SYS_clone, libc::SYS_clone3], libc::EAGAIN));
    run.ends_with(2, "cannot start threads (-j asks for fewer)");
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_directory_is_named_as_the_cause() {
    let scratch = Scratch::new();
    scratch.write("archive/results", "");
    let arguments = "detect face.png -o archive/results --resume";
    scratch.ok(arguments);
    scratch.set_mode("archive", 0o555);
    let run = Run::of(scratch.command(arguments).unprivileged());
    scratch.set_mode("archive", 0o755);
    assert!(
        run.ends_with(1, "cannot make a file in ").stderr.contains("archive: Permission denied")
    );
}
