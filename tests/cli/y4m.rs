//! Y4M streams on standard input, or in files.

use image::{GenericImageView, Rgba};
use serde_json::json;

use crate::scratch::{Scratch, face};

/// A Y4M stream with a frame for each of the `lumas`, whose chroma is red all over. `widen` gives
/// the bytes that store one sample.
fn stream(format: &str, lumas: &[&[u8]], widen: fn(u8) -> Vec<u8>) -> Vec<u8> {
    let mut stream = format!("YUV4MPEG2 W110 H90 F25:1 Ip C{format}\n").into_bytes();
    for luma in lumas {
        stream.extend(b"FRAME\n");
        stream.extend(
            [luma, &[90; 55 * 45][..], &[240; 55 * 45]].concat().into_iter().flat_map(widen),
        );
    }
    stream
}

#[test]
fn each_frame_gives_a_record_from_its_luma() {
    let scratch = Scratch::new();
    let grey = face().grayscale();
    scratch.save("grey.png", &grey);
    let lumas = [&[81; 110 * 90], grey.as_bytes()];
    let expected = [
        json!({"path": "-", "frame": 0, "time": 0.0, "width": 110, "height": 90, "detections": []}),
        json!({"path": "-", "frame": 1, "time": 0.04, "width": 110, "height": 90, "detections": scratch.detections("grey.png")}),
    ];
    let ten_bits = |sample| (u16::from(sample) << 2 | 3).to_le_bytes().into();
    for stream in
        [stream("420jpeg", &lumas, |sample| vec![sample]), stream("420p10", &lumas, ten_bits)]
    {
        let run = scratch.pipe(stream, "detect - --annotate out --crop crops");
        assert_eq!((run.code, run.records()), (0, expected.to_vec()));
        assert_eq!(scratch.files("out"), ["stdin-000000.jpg", "stdin-000001.jpg"]);
        assert_eq!(scratch.files("crops"), ["stdin-000001.jpg-1.jpg"]);
        let Rgba([red, green, blue, _]) =
            scratch.picture("out/stdin-000000.jpg").get_pixel(109, 89);
        assert!(red > 250);
        assert!(green < 5);
        assert!(blue < 5);
    }
}

#[test]
fn a_stream_cut_within_a_frame_is_an_error() {
    let mut stream = stream("420", &[&[0; 110 * 90][..]; 2], |sample| vec![sample]);
    stream.pop();
    let run = Scratch::new().pipe(stream, "detect -");
    let error = "cannot decode the Y4M data: the stream ends early";
    assert_eq!(
        (run.code, &run.records()[1..]),
        (1, &[json!({"path": "-", "frame": 1, "error": error})][..])
    );
}

#[test]
fn huge_frames_are_refused_from_the_header() {
    for size in ["W100000 H100000", "W4294967297 H1"] {
        let run = Scratch::new().pipe(format!("YUV4MPEG2 {size} C420\n"), "detect -");
        assert_eq!(run.code, 1, "{}", run.stderr);
        assert!(run.stderr.contains("--max-pixels"), "{}", run.stderr);
    }
}

#[test]
fn a_named_stream_is_a_video_and_may_be_cut() {
    let scratch = Scratch::new();
    let stream = stream("420", &[&[0; 110 * 90][..]; 3], |sample| vec![sample]);
    scratch.write("a.y4m", &stream[..stream.len() - 1]);
    let records = scratch.ok_saying("detect a.y4m", "a.y4m#1: this is the last frame").records();
    assert_eq!((records.len(), &records[1]["time"]), (2, &json!(0.04)));
}

#[test]
fn a_shorter_video_leaves_none_of_the_earlier_frames() {
    let scratch = Scratch::new();
    let grey = face().grayscale();
    let run = |frames| {
        let stream = stream("420", &vec![grey.as_bytes(); frames], |sample| vec![sample]);
        scratch.pipe(stream, "detect - --annotate out --crop out --yolo out").succeeds();
        scratch.files("out")
    };
    scratch.write("out/stdin-202412.jpg", "somebody's own");
    let of_two = run(2);
    assert_eq!((of_two.len(), run(5).len()), (7, 16));
    assert_eq!(run(2), of_two);
}

#[test]
fn a_frame_with_no_pixels_has_no_faces() {
    for size in ["W0 H3", "W3 H0"] {
        let run = Scratch::new().pipe(format!("YUV4MPEG2 {size}\nFRAME\n"), "detect - -c yunet");
        assert_eq!(run.succeeds().records()[0]["detections"], json!([]));
    }
}

#[test]
fn a_video_with_no_frames_is_not_passed_over_in_silence() {
    let scratch = Scratch::new();
    let header = "YUV4MPEG2 W3 H3\n";
    scratch.pipe(header, "detect -").ends_with(0, "has no frames");
    scratch.write("a.y4m", header);
    scratch.fails(1, "detect a.y4m", "a.y4m: the file has no frames");
}
