//! Makes and inspects videos with the ffmpeg and ffprobe on the PATH.

use std::process::Command;

use image::DynamicImage;

use crate::scratch::Scratch;

/// Runs ffmpeg in the scratch directory. The `arguments` are split at spaces.
pub fn ffmpeg(scratch: &Scratch, arguments: &str) {
    let mut command = Command::new("ffmpeg");
    command.args("-v error -y".split(' ').chain(arguments.split(' ')));
    assert!(command.current_dir(scratch.path("")).status().unwrap().success(), "{arguments}");
}

/// What ffprobe prints for the `entries` of a file. More options may follow in `entries`, after
/// spaces.
pub fn ffprobe(scratch: &Scratch, name: &str, entries: &str) -> String {
    let mut command = Command::new("ffprobe");
    command.args(["-v", "error", "-show_data_hash", "md5", "-of", "compact", "-show_entries"]);
    let output = command.args(entries.split(' ')).arg(scratch.path(name)).output().unwrap();
    assert!(output.status.success(), "{name}: {entries}");
    assert!(!output.stdout.is_empty(), "{name}: {entries}");
    String::from_utf8(output.stdout).unwrap()
}

/// Only the values that [`ffprobe`] prints, with commas within a stream and spaces between streams.
pub fn probed_values(scratch: &Scratch, name: &str, entries: &str) -> String {
    let shown = ffprobe(scratch, name, entries);
    let lines = shown.lines().filter(|line| !line.starts_with("program")).map(|line| {
        Vec::from_iter(line.split('|').filter_map(|field| Some(field.split_once('=')?.1))).join(",")
    });
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" ")
}

/// The first frame, as ffmpeg shows it.
pub fn first_frame(scratch: &Scratch, name: &str) -> DynamicImage {
    ffmpeg(
        scratch,
        &format!("-i {name} -frames:v 1 -sws_flags accurate_rnd -pix_fmt rgb24 frame.png"),
    );
    scratch.picture("frame.png")
}

/// Puts a script in place of ffmpeg and of ffprobe, and returns a PATH that finds the scripts
/// first.
///
/// Each script appends its name to the file `started`, and then runs the shell code `line`, in
/// which `PROGRAM` stands for the real program.
#[cfg(target_os = "linux")]
pub fn wrap_ffmpeg(scratch: &Scratch, line: &str) -> String {
    let path = std::env::var("PATH").unwrap();
    for program in ["ffmpeg", "ffprobe"] {
        let script = format!("#!/bin/sh\necho {program} >>started\nPATH='{path}'\n{line}\n");
        scratch.write(&format!("bin/{program}"), script.replace("PROGRAM", program));
        scratch.set_mode(&format!("bin/{program}"), 0o755);
    }
    format!("{}:{path}", scratch.path("bin").display())
}

/// Makes a video of `face.png` at 25 frames a second. `rest` has more options and the name of the
/// output.
pub fn clip(scratch: &Scratch, frames: u32, rest: &str) {
    ffmpeg(scratch, &format!("-loop 1 -i face.png -frames:v {frames} -pix_fmt yuv420p {rest}"));
}

/// Marks an MP4 or QuickTime video to be shown a quarter turn clockwise. This edits the track's
/// matrix, because ffmpeg's option for it differs between versions.
pub fn turn_clockwise(scratch: &Scratch, name: &str) {
    let mut file = scratch.read(name);
    let matrix = file.windows(4).position(|bytes| bytes == b"tkhd").unwrap() + 44;
    file[matrix..][..20]
        .copy_from_slice(&[0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes).concat());
    scratch.write(name, file);
}
