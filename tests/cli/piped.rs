//! `blur` from a pipe to a pipe, or to one file.

use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::process::Stdio;

use image::{GrayImage, imageops};

use crate::run::records;
use crate::scratch::{ASTRONAUT, Scratch, face, fault};
use crate::video_tools::{ffmpeg, probed_values};

const HEADER: &str = "YUV4MPEG2 W220 H180 F25:1 Ip A1:1 C420jpeg XCOLORRANGE=FULL\n";
const FRAME_BYTES: usize = "FRAME\n".len() + 220 * 180 * 3 / 2;

/// One grey frame of a stream, with or without the face in its corner.
fn frame(has_face: bool) -> Vec<u8> {
    let mut luma = GrayImage::from_pixel(220, 180, [99].into());
    if has_face {
        imageops::replace(&mut luma, &face().into_luma8(), 0, 0);
    }
    [b"FRAME\n", &luma.into_raw()[..], &[128; 220 * 180 / 2]].concat()
}

/// A stream of thirty frames, in which the listed frames show the face.
fn stream(with_face: &[usize]) -> Vec<u8> {
    HEADER.bytes().chain((0..30).flat_map(|number| frame(with_face.contains(&number)))).collect()
}

#[test]
fn a_picture_comes_out_as_its_file_would() {
    let scratch = Scratch::with_faults("frames-late.gif frames-late.tif size-q75.webp");
    scratch.write("a.jpg", ASTRONAUT);
    for name in ["a.jpg", "face.png", "size-q75.webp", "frames-late.gif", "frames-late.tif"] {
        scratch.ok(&format!("blur {name} -o out"));
        let expected = scratch.read(&format!("out/{name}"));
        assert!(
            scratch.pipe(scratch.read(name), "blur - -o -").succeeds().stdout == expected,
            "{name}"
        );
        assert!(scratch.ok(&format!("blur {name} -o -")).stdout == expected, "{name}");
        scratch.pipe(scratch.read(name), &format!("blur - -o piped-{name}")).succeeds();
        assert!(scratch.read(&format!("piped-{name}")) == expected, "{name}");
    }
    assert!(!scratch.path("-").exists());
}

#[test]
fn what_one_pipe_cannot_take_is_refused() {
    let scratch = Scratch::new();
    scratch.fails(2, "blur face.png blank.png -o -", "several inputs");
    scratch.fails(2, "blur face.png -o - --records -", "only one output");
    scratch.fails(2, "crop face.png -o -", "name a directory");
    scratch.fails(1, "blur face.png -o a.y4m", "only from Y4M");
    scratch
        .pipe(stream(&[]), "blur - -o a.y4m --records a --resume")
        .ends_with(2, "cannot be resumed");
    scratch.pipe(stream(&[]), "blur - -o - --hold 60").ends_with(1, "frames waiting");
    for (input, reason) in
        [(ASTRONAUT.repeat(2), "several"), (fault("anamorphic.mp4"), "Y4M"), (vec![], "empty")]
    {
        assert!(scratch.pipe(input, "blur - -o -").ends_with(1, reason).stdout.is_empty());
    }
}

#[test]
fn a_stream_is_covered_before_and_after_a_face_and_is_otherwise_unchanged() {
    let scratch = Scratch::new();
    let input = stream(&[8, 9, 17]);
    let copy =
        scratch.pipe(input.clone(), "blur - -o - --style solid --records found").succeeds().stdout;
    assert!(copy.starts_with(HEADER.as_bytes()));
    assert_eq!(copy.len(), input.len());
    let [before, after] = [&input, &copy].map(|stream| stream[HEADER.len()..].chunks(FRAME_BYTES));
    let changed = before.zip(after).enumerate().filter(|(_, (before, after))| before != after);
    assert_eq!(Vec::from_iter(changed.map(|(number, _)| number)), Vec::from_iter(3..=22));
    assert_eq!(scratch.pipe(copy.clone(), "detect - -c yunet -l").succeeds().text(), "");
    assert_eq!(records(&scratch.text("found"))[17]["time"], 0.68);

    let mut redactor = haarscan::Redactor::new(&haarscan::Detector::named("yunet").unwrap());
    redactor.style = haarscan::Style::Solid;
    let (reader, mut written) = (Cursor::new(input.clone()), Vec::new());
    redactor.blur_stream(reader, haarscan::StreamOutput::Y4m(&mut written)).unwrap();
    assert!(written == copy);

    scratch.write("a.y4m", &input);
    assert_eq!(redactor.blur_file(scratch.path("a.y4m"), scratch.path("c.y4m")).unwrap().len(), 30);
    assert!(scratch.read("c.y4m") == copy);
    scratch.ok("blur a.y4m -o b.y4m --style solid");
    assert!(scratch.read("b.y4m") == copy);
    assert!(
        scratch.pipe(input, "blur - -o - --style solid --boxes found").succeeds().stdout == copy
    );
}

#[test]
fn a_frame_comes_out_once_three_times_the_hold_has_followed_it() {
    let scratch = Scratch::new();
    for (hold, following) in [(0.2, 15), (0.0, 5)] {
        let mut command = scratch.command(&format!("blur - -o - --hold {hold}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        input.write_all(&[HEADER.into(), frame(true).repeat(following)].concat()).unwrap();
        output.read_line(&mut String::new()).unwrap();
        for _ in 0..20 {
            input.write_all(&frame(true)).unwrap();
            output.read_exact(&mut [0; FRAME_BYTES]).unwrap();
        }
        drop(input);
        assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), following * FRAME_BYTES);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_stream_that_breaks_off_keeps_its_whole_frames_and_one_with_none_gives_no_file() {
    let scratch = Scratch::new();
    let input = stream(&[29]);
    scratch.pipe(&input[..input.len() - 1], "blur - -o a.y4m").ends_with(1, "ends early");
    assert!(scratch.read("a.y4m") == input[..input.len() - FRAME_BYTES]);
    scratch.pipe(HEADER, "blur - -o b.y4m").ends_with(1, "no frames");
    assert!(!scratch.path("b.y4m").exists());
    scratch.write("c.y4m", "somebody's own");
    scratch.pipe(input, "blur - -o c.y4m").ends_with(1, "in the way");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_encodes_a_stream_of_any_sampling_to_the_frames_of_its_file() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", stream(&[2, 3, 12]));
    for format in ["yuv420p", "yuv422p10le", "gray"] {
        ffmpeg(&scratch, &format!("-r 30000/1001 -i a.y4m -pix_fmt {format} -strict -1 b.y4m"));
        scratch.pipe(scratch.read("b.y4m"), "blur - -o piped.mp4 --style solid").succeeds();
        let entries = "stream=pix_fmt,r_frame_rate,nb_frames";
        assert_eq!(
            probed_values(&scratch, "piped.mp4", entries).replace('j', ""),
            "yuv420p,30000/1001,30"
        );
        scratch.ok("blur b.y4m -o file.mp4 --style solid");
        let [piped, file] = ["piped", "file"].map(|name| {
            ffmpeg(
                &scratch,
                &format!("-i {name}.mp4 -vf crop=2:2:44:44 -pix_fmt gray -f rawvideo middle"),
            );
            Vec::from_iter(scratch.read("middle").into_iter().map(|level| level < 30))
        });
        assert_eq!(piped, file, "{format}");
        assert!(piped.contains(&true), "{format}");
        assert!(piped.contains(&false), "{format}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_completes_the_recording_of_a_stream_after_a_signal() {
    let scratch = Scratch::new();
    let mut command = scratch.command("blur - -o a.mp4 --records -");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(&stream(&[5])).unwrap();
    let mut lines = BufReader::new(output).lines();
    // Only 15 records come now, because the other 15 frames wait for later ones.
    lines.nth(14).unwrap().unwrap();
    // SAFETY: `kill` takes no pointers, and the process is one that this test has started.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    crate::run::Run::from(child.wait_with_output().unwrap()).ends_with(130, "interrupted");
    assert_eq!(probed_values(&scratch, "a.mp4", "stream=nb_frames"), "30");
}

#[test]
fn the_copy_of_a_y4m_file_is_whole_or_not_made() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", stream(&[3]));
    scratch.ok("blur a.y4m -o b.y4m --records found");
    let (copy, found) = (scratch.read("b.y4m"), scratch.text("found"));
    let later = r#"{"path": "a.y4m", "frame": 30, "detections": []}"#;
    for (boxes, reason) in [
        (found.replace(found.lines().nth(20).unwrap(), ""), "no record of frame 20"),
        (found + later, "no such frame"),
    ] {
        scratch.write("boxes", boxes);
        scratch.fails(1, "blur a.y4m -o b.y4m --boxes boxes --style solid", reason);
        assert!(scratch.read("b.y4m") == copy);
    }
}
