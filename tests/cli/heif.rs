//! HEIC and AVIF, through the system's libheif.

use image::ImageDecoder;
use image::codecs::png::PngDecoder;

use crate::run::Run;
use crate::samples::check_samples;
use crate::scratch::{Scratch, sample};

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
fn libheif_files_keep_the_limits_and_tell_of_damage_and_more_images() {
    let (scratch, file) = (Scratch::new(), sample("large-10-bit.heic"));
    scratch.write("a.heic", &file);
    scratch.ok("detect a.heic --max-pixels 17408");
    scratch.fails(1, "detect a.heic --max-pixels 17407", "--max-pixels");
    assert_eq!(scratch.pipe(file.repeat(2), "detect -").succeeds().records().len(), 2);
    scratch.write("a.heic", &file[..file.len() / 2]);
    scratch.fails(1, "detect a.heic", "cannot decode the HEIC data");
    scratch.write("a.heic", sample("two-frames.heic"));
    scratch.fails(0, "detect a.heic", "--all-frames");
    assert_eq!(scratch.ok("detect a.heic --all-frames").records()[1]["frame"], 1);
}
