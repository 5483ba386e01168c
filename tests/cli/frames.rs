//! Animations, pages, and several images in a row.

use image::{ImageFormat, Rgb};
use serde_json::json;

use crate::run::{column, rect};
use crate::scratch::{ASTRONAUT, Scratch, blank, encoded, face, fault, mean_difference, sample};

#[test]
fn later_frames_get_a_warning_or_records() {
    let scratch = Scratch::new();
    for name in ["frames-late.gif", "frames-late.tif"] {
        scratch.write(name, fault(name));
        let first = scratch.ok_saying(&format!("detect {name}"), "--all-frames").records();
        assert_eq!(first.len(), 1);
        assert!(first[0]["warning"].is_string());
        assert!(first[0]["frame"].is_null());
        let all = scratch.ok(&format!("detect {name} --all-frames")).records();
        assert_eq!(column(&all, "frame"), json!([0, 1, 2]));
        assert_eq!(rect(&all[1]["detections"][0]), [31, 29, 60, 60]);
        let piped = scratch.pipe(fault(name), "detect - --all-frames").succeeds().records();
        assert_eq!(column(&piped, "detections"), column(&all, "detections"));
    }
    assert_eq!(
        scratch.ok("detect face.png --all-frames").text(),
        scratch.ok("detect face.png").text()
    );
}

#[test]
fn each_frame_is_what_a_viewer_shows_at_its_time() {
    let scratch = Scratch::new();
    let first = image::load_from_memory(&sample("palette.png")).unwrap();
    for extension in ["gif", "png", "webp"] {
        scratch.write("a", sample(&format!("three-frames.{extension}")));
        scratch.ok_saying("detect a", "--all-frames");
        let records = scratch.ok("detect a --all-frames --annotate out.png").records();
        assert_eq!(column(&records, "time"), json!([0.0, 0.1, 0.35]), "{extension}");
        let [_, second, third] =
            [0, 1, 2].map(|frame| scratch.picture(&format!("out-00000{frame}.png")).into_rgb8());
        assert!(mean_difference(&scratch.picture("out-000000.png"), &first) < 0.01, "{extension}");
        let is_near = |a: Rgb<u8>, b: [u8; 3]| a.0.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= 1);
        assert!(is_near(second[(5, 5)], [255, 0, 0]));
        assert!(is_near(third[(21, 11)], [0, 0, 255]));
        assert!(is_near(third[(5, 5)], first.to_rgb8()[(5, 5)].0), "{extension}");
        scratch.fails(1, "detect a --all-frames --max-pixels 998", "--max-pixels");
    }
    scratch.write("a", sample("two-frames.jxl"));
    scratch.ok_saying("detect a", "--all-frames");
    assert_eq!(column(&scratch.ok("detect a --all-frames").records(), "time"), json!([0.0, 0.25]));
}

#[test]
fn a_cut_animation_gives_its_frames_and_a_warning() {
    let scratch = Scratch::new();
    for extension in ["gif", "png", "webp"] {
        let file = sample(&format!("three-frames.{extension}"));
        scratch.write("a", &file[..file.len() - 30]);
        let records =
            scratch.ok_saying("detect a --all-frames", "a#1: this is the last frame").records();
        assert_eq!(records.len(), 2, "{extension}");
    }
}

#[test]
fn frames_are_limited_in_number() {
    let scratch = Scratch::new();
    let frame = b",\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0";
    scratch.write(
        "a.gif",
        [&b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0"[..], &frame.repeat(65_537), b";"].concat(),
    );
    scratch.fails(
        1,
        "detect a.gif --all-frames -l",
        "a.gif#65536: the file has more than the 65536 frames",
    );
}

#[test]
fn each_image_on_standard_input_gets_a_record() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let scratch = Scratch::new();
    for format in [Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP] {
        let image = encoded(&face(), format);
        let alone = &scratch.pipe(&*image, "detect -").succeeds().records()[0];
        let stream = [&image[..], &image, &encoded(&blank(), Jpeg), b"\r\n", &image].concat();
        let records = scratch.pipe(stream, "detect -").succeeds().records();
        let found = &alone["detections"];
        assert_eq!(column(&records, "detections"), json!([found, found, [], found]), "{format:?}");
        assert!(alone["frame"].is_null());
        assert_eq!(column(&records, "frame"), json!([0, 1, 2, 3]));
    }
    let records = scratch.pipe([&ASTRONAUT[..30_000], ASTRONAUT].concat(), "detect - -q").records();
    assert_eq!(column(&records, "warning"), json!(["the JPEG data ends early", null]));
    scratch.write("a.mjpeg", ASTRONAUT.repeat(2));
    assert_eq!(scratch.ok("detect a.mjpeg").records().len(), 2);
}

#[test]
fn a_jpeg_xl_on_standard_input_ends_where_its_frames_do() {
    let scratch = Scratch::new();
    for name in ["small-lossless.jxl", "small-turned.jxl", "two-frames.jxl"] {
        let image = sample(name);
        let boxes = b"\0\0\0\x0CJXL \r\n\x87\n\0\0\0\x14ftypjxl \0\0\0\0jxl \0\0\0\x08xml ";
        let length = (8 + image.len() as u32).to_be_bytes();
        let boxed = if image[0] == 0xFF {
            [&boxes[..], &length, b"jxlc", &image].concat()
        } else {
            image.clone()
        };
        let stream = [&image[..], &image, &boxed, &boxed, ASTRONAUT].concat();
        let records = scratch.pipe(stream, "detect - -q").succeeds().records();
        assert_eq!(column(&records, "width"), json!([37, 37, 37, 37, 512]), "{name}");
    }
}

#[test]
fn a_header_with_no_image_gets_an_error_record_and_the_stream_goes_on() {
    let stream = [&b"II*\0\0\0\0\0"[..], ASTRONAUT].concat();
    let records = Scratch::new().pipe(stream, "detect -").ends_with(1, "TIFF").records();
    assert_eq!(column(&records, "width"), json!([null, 512]));
}

#[test]
fn images_are_found_amid_other_data() {
    use ImageFormat::{Bmp, Jpeg, Png, Pnm, Tiff};
    let scratch = Scratch::new();
    let first = encoded(&blank(), Jpeg);
    let exif = b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0 P5 BM ";
    for format in [Bmp, Png, Pnm, Tiff] {
        let rest = [&first[..], exif, &encoded(&face(), format)].concat();
        scratch.pipe(&*rest, "detect -").ends_with(0, "not searched");
        let records = scratch.pipe([&first[..], &rest].concat(), "detect -").succeeds().records();
        assert_eq!(records.len(), 3, "{format:?}");
        assert_eq!(records[2]["width"], face().width(), "{format:?}");
    }
    scratch.pipe([&first[..], exif].concat(), "detect -").succeeds();
}

#[test]
fn what_a_camera_appends_is_no_second_image() {
    let scratch = Scratch::new();
    let preview = encoded(&blank(), ImageFormat::Jpeg);
    let entries =
        [[0; 4], [0, preview.len() as u32, 0, 0]].map(|entry| entry.map(u32::to_le_bytes).concat());
    let index = [
        &b"MPF\0II*\0\x08\0\0\0\x01\0\x02\xB0\x07\0\x20\0\0\0\x1A\0\0\0\0\0\0\0"[..],
        &entries.concat(),
    ]
    .concat();
    let photo =
        [&[0xFF, 0xD8, 0xFF, 0xE2, 0, index.len() as u8 + 2][..], &index, &ASTRONAUT[2..]].concat();
    let widths = |parts: &[&[u8]]| {
        column(&scratch.pipe(parts.concat(), "detect -").succeeds().records(), "width")
    };
    assert_eq!(widths(&[&photo, &preview, b"\0\0\0\x18ftypmp42 and a video"]), json!([512]));
    assert_eq!(widths(&[&photo, &preview, &photo, &preview]), json!([512, 512]));
    assert_eq!(widths(&[&photo, ASTRONAUT]), json!([512, 512]));
    scratch
        .pipe([ASTRONAUT, b"a trailer", &preview].concat(), "detect -")
        .ends_with(0, "not searched");
}

#[test]
fn two_inputs_never_share_the_pictures_of_their_frames() {
    let scratch = Scratch::new();
    scratch.write("in/a.gif", fault("frames-late.gif"));
    scratch.write("in/a.tif", fault("frames-late.tif"));
    scratch.fails(1, "detect in --all-frames --yolo out", "already an output of in");
    scratch.ok("detect in --all-frames --crop in");
    assert_eq!(scratch.ok("detect in --all-frames --crop in").records().len(), 6);
}

#[test]
fn resuming_follows_a_file_whose_frames_change() {
    let scratch = Scratch::new();
    let three = fault("frames-late.gif");
    for file in [&three, &sample("two-frames.jxl"), &scratch.read("face.png"), &three] {
        scratch.write("a", file);
        scratch.ok("detect a --all-frames -o results --resume");
        assert_eq!(scratch.text("results"), scratch.ok("detect a --all-frames").text());
    }
    scratch.fails(2, "detect a -o results --resume", "--all-frames was true");
}
