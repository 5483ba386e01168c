//! HEIC and AVIF, through the system's libheif.

use image::codecs::png::PngDecoder;
use image::{GenericImageView, ImageDecoder};
use serde_json::json;

use crate::run::{Run, column};
use crate::samples::check_samples;
use crate::scratch::{Scratch, mean_difference, sample};
use crate::video_tools::probed_values;

#[test]
fn without_libheif_the_error_says_what_to_install() {
    let scratch = Scratch::new();
    scratch.write("a.heic", sample("large-10-bit.heic"));
    let run =
        Run::of(scratch.command("detect a.heic face.png").env("HAARSCAN_LIBHEIF", "./missing"));
    let records = run.ends_with(1, "a.heic: reading HEIC needs the library libheif").records();
    assert!(records[1]["detections"].is_array());
}

#[test]
#[ignore = "needs libheif"]
fn libheif_gives_tiles_rotation_and_deep_samples() {
    assert_eq!((check_samples("heic"), check_samples("avif")), (2, 2));
}

#[test]
#[ignore = "needs libheif"]
fn libheif_pictures_keep_their_colour_profile() {
    let scratch = Scratch::new();
    for (name, has_profile) in [
        ("large-turned-icc.heic", true),
        ("large-turned-10-bit-p3.avif", true),
        ("large-tiles.avif", false),
    ] {
        scratch.write(name, sample(name));
        scratch.pixels(name);
        let mut picture =
            PngDecoder::new(std::io::Cursor::new(scratch.read("pixels.png"))).unwrap();
        assert_eq!(picture.icc_profile().unwrap().is_some(), has_profile, "{name}");
    }
}

#[test]
#[ignore = "needs libheif"]
fn libheif_files_obey_the_limits_and_their_damage_and_further_images_are_reported() {
    let scratch = Scratch::new();
    let file = sample("large-10-bit.heic");
    scratch.write("a.heic", &file);
    scratch.ok("detect a.heic --max-pixels 17408");
    scratch.fails(1, "detect a.heic --max-pixels 17407", "--max-pixels");
    assert_eq!(scratch.pipe(file.repeat(2), "detect -").succeeds().records().len(), 2);
    scratch.write("a.heic", &file[..file.len() / 2]);
    scratch.fails(1, "detect a.heic", "cannot decode the HEIC data");
    scratch.write("a.heic", sample("two-frames.heic"));
    scratch.ok_saying("detect a.heic", "--all-frames");
    assert_eq!(scratch.ok("detect a.heic --all-frames").records()[1]["frame"], 1);
}

/// The minor version of libheif, which haarscan's message gives when libheif refuses a file.
fn libheif_version(scratch: &Scratch) -> u32 {
    scratch.write("cut.heic", &sample("large-10-bit.heic")[..100]);
    let message = scratch.fails(1, "detect cut.heic", "libheif 1.").stderr;
    message.split_once("libheif 1.").unwrap().1.split('.').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs libheif"]
fn libheif_reads_what_its_version_can_and_only_damage_gives_a_warning() {
    let scratch =
        Scratch::with_faults("bad-properties.heic range-mismatch.heic ios18.heic plain.png");
    let version = libheif_version(&scratch);
    assert_eq!(scratch.detections("range-mismatch.heic").len(), 1);
    match version {
        ..19 => _ = scratch.fails(1, "detect bad-properties.heic", "cannot decode"),
        _ => assert_eq!(
            scratch.ok_saying("detect bad-properties.heic", "damaged").records()[0]["width"],
            512
        ),
    }
    match version {
        ..18 => {
            _ = scratch.fails(1, "detect ios18.heic", "a newer libheif, 1.18 or later, reads it")
        }
        _ => assert!(
            mean_difference(&scratch.pixels("ios18.heic"), &scratch.picture("plain.png")) < 3.0
        ),
    }
}

#[test]
#[ignore = "needs libheif"]
fn libheif_adds_no_size_limit_of_its_own() {
    let scratch = Scratch::with_faults("100mp-10bit.heic");
    assert_eq!(scratch.ok("detect 100mp-10bit.heic --min-size 9000").records()[0]["width"], 11648);
    scratch.fails(1, "detect 100mp-10bit.heic --max-pixels 100000000", "--max-pixels");
}

#[test]
#[ignore = "needs libheif"]
fn libheif_pictures_of_hdr_are_in_srgb() {
    let scratch = Scratch::with_faults("pq.heic");
    let picture = scratch.pixels("pq.heic");
    assert_eq!([30, 96, 160].map(|x| picture.get_pixel(x, 30)[1]), [28, 63, 100]);
    let mut file = PngDecoder::new(std::io::Cursor::new(scratch.read("pixels.png"))).unwrap();
    assert_eq!(file.icc_profile().unwrap(), None);
}

#[test]
#[ignore = "needs libheif"]
fn libheif_grey_and_alpha_of_limited_range_are_stretched() {
    let scratch = Scratch::with_faults("grey-limited.avif limited-alpha.avif plain.png");
    let mut grey = scratch.picture("plain.png").into_rgb8();
    for image::Rgb(rgb) in grey.pixels_mut() {
        let [red, green, blue] = rgb.map(f32::from);
        rgb.fill((0.299 * red + 0.587 * green + 0.114 * blue).round() as u8);
    }
    assert!(mean_difference(&scratch.pixels("grey-limited.avif"), &grey.into()) < 4.0);
    let cutout = scratch.pixels("limited-alpha.avif");
    assert_eq!([10, 48, 100].map(|x| cutout.get_pixel(x, 40)[3]), [0, 127, 255]);
}

#[test]
#[ignore = "needs ffmpeg and libheif"]
fn ffmpeg_and_libheif_give_an_animated_avif_as_any_animation() {
    let scratch = Scratch::with_faults("animated.avif animated-alpha.avif turned-alpha.avif");
    assert_eq!(scratch.ok_saying("detect animated.avif", "--all-frames").records().len(), 1);
    let frames = scratch.ok("detect animated.avif --all-frames").records();
    assert_eq!(column(&frames, "time"), json!([0.0, 0.1, 0.2, 0.3, 0.4]));
    let piped = scratch.pipe(scratch.read("animated.avif"), "detect - --all-frames").succeeds();
    assert_eq!(piped.records()[4]["detections"], frames[4]["detections"]);

    scratch.ok("blur animated.avif -o out");
    assert_eq!(scratch.files("out").len(), 5);
    scratch.ok("blur animated.avif -o a.gif");
    let frames = scratch.ok("detect a.gif --all-frames -c yunet").records();
    assert_eq!(column(&frames, "detections"), json!([[], [], [], [], []]));

    // This animation's frames equal the still image, and its last frame lasts longer than the
    // others.
    scratch.ok(
        "blur animated-alpha.avif -o a.png -c lbp_frontalface --min-size 999 --metadata rights",
    );
    let (frame, still) = (scratch.picture("a.png"), scratch.pixels("turned-alpha.avif"));
    assert_eq!([4, 16, 40].map(|y| frame.get_pixel(20, y)[3]), [255, 255, 128]);
    assert!(mean_difference(&frame, &still) < 5.0);
    assert_eq!(
        probed_values(&scratch, "a.png", "packet=duration_time"),
        "0.100000 0.100000 1.000000"
    );
    assert!(scratch.read("a.png").windows(9).any(|text| text == b"An author"));
}

#[test]
#[ignore = "needs libheif"]
fn libheif_alpha_is_cropped_and_turned_with_its_colours() {
    let cutout = Scratch::with_faults("turned-alpha.avif").pixels("turned-alpha.avif");
    assert_eq!(cutout.dimensions(), (40, 56));
    assert_eq!([4, 30, 34, 46, 50].map(|y| cutout.get_pixel(20, y)[3]), [255, 255, 128, 128, 0]);
}
