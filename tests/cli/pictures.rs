//! Pictures and labels: what they show, what they are called, and what they never replace.

use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageEncoder, Rgba};

use crate::run::rect;
use crate::scratch::{Scratch, blank, exif, face};

#[test]
fn annotating_outlines_in_colour_and_changes_nothing_else() {
    let scratch = Scratch::new();
    let grey = face().grayscale();
    scratch.save("grey.png", &grey);
    let [left, top, width, height] = rect(&scratch.detections("grey.png --annotate out.png")[0]);
    let (right, bottom) = (left + width - 1, top + height - 1);
    for (x, y, pixel) in scratch.picture("out.png").pixels() {
        let inside = (left..=right).contains(&x) && (top..=bottom).contains(&y);
        let on_line = inside && (x == left || x == right || y == top || y == bottom);
        assert_eq!(pixel, if on_line { Rgba([0, 255, 0, 255]) } else { grey.get_pixel(x, y) });
    }
}

#[test]
fn blurring_hides_a_face_of_any_size() {
    let scratch = Scratch::new();
    for (scale, limit) in [(1, ""), (8, " --min-size 200")] {
        let photo = face().resize(110 * scale, 90 * scale, image::imageops::Triangle);
        scratch.save("photo.png", &photo);
        assert_eq!(scratch.detections(&format!("photo.png{limit}")).len(), 1);
        scratch.ok(&format!("blur photo.png -o out.png -c frontalface_alt2 --shape box{limit}"));
        assert_eq!(scratch.detections(&format!("out.png{limit}")).len(), 0);
        let corner =
            |picture: &DynamicImage| picture.crop_imm(85 * scale, 0, 25 * scale, 90 * scale);
        assert!(corner(&scratch.picture("out.png")) == corner(&photo));
    }
}

#[test]
fn crops_hold_the_detection_and_its_margin() {
    let scratch = Scratch::new();
    let [x, y, width, height] = rect(&scratch.detections("face.png --crop tight")[0]);
    assert!(scratch.picture("tight/face.png-1.png") == face().crop_imm(x, y, width, height));
    scratch.ok("detect face.png --crop wide --crop-margin 4");
    assert!(scratch.picture("wide/face.png-1.png") == face());
}

#[test]
fn a_later_run_leaves_none_of_the_earlier_crops() {
    let scratch = Scratch::new();
    let windows = scratch.detections("face.png --crop out --min-neighbors 0").len();
    assert!(windows > 1);
    assert_eq!(scratch.files("out").len(), windows);
    scratch.ok("detect face.png --crop out");
    assert_eq!(scratch.files("out"), ["face.png-1.png"]);
}

#[test]
fn labels_are_centres_and_sizes_as_parts_of_the_image() {
    let scratch = Scratch::new();
    let [x, y, width, height] =
        rect(&scratch.detections("face.png blank.png --yolo out")[0]).map(f64::from);
    let expected =
        [0.0, (x + width / 2.0) / 110.0, (y + height / 2.0) / 90.0, width / 110.0, height / 90.0];
    let label: Vec<f64> =
        scratch.text("out/face.txt").split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!(label.len(), 5);
    assert!(label.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6));
    assert_eq!(scratch.text("out/blank.txt"), "");
}

#[test]
fn a_copy_keeps_the_profile_and_is_upright_unless_it_keeps_the_blocks() {
    let scratch = Scratch::new();
    let mut jpeg = Vec::new();
    let profile = [&[0; 16][..], b"RGB ", &[7; 200]].concat();
    let mut encoder = JpegEncoder::new(&mut jpeg);
    encoder.set_exif_metadata(exif(6)).unwrap();
    encoder.set_icc_profile(profile.clone()).unwrap();
    face().rotate270().write_with_encoder(encoder).unwrap();
    scratch.write("phone.jpg", jpeg);
    for (options, size, exif) in
        [("", (90, 110), Some(exif(6))), (" --quality 90", (110, 90), None)]
    {
        scratch.ok(&format!("blur phone.jpg -o out.jpg --quick{options}"));
        let mut written = JpegDecoder::new(std::io::Cursor::new(scratch.read("out.jpg"))).unwrap();
        assert_eq!(written.dimensions(), size);
        assert_eq!(written.icc_profile().unwrap().as_ref(), Some(&profile));
        assert_eq!(written.exif_metadata().unwrap(), exif);
    }
}

#[test]
fn every_kind_of_pixel_can_be_written_in_every_format() {
    let scratch = Scratch::new();
    let face = face();
    let kinds = [face.grayscale(), face.to_luma_alpha8().into(), face.to_rgba8().into(), face];
    for kind in kinds {
        scratch.save("in.png", &kind);
        for extension in ["bmp", "gif", "jpg", "png", "ppm", "tif", "webp"] {
            scratch.ok(&format!("blur in.png -o out.{extension} --quick"));
            assert_eq!(scratch.picture(&format!("out.{extension}")).dimensions(), (110, 90));
        }
    }
}

#[test]
fn outputs_keep_their_inputs_paths() {
    let scratch = Scratch::new();
    for name in ["in/a/x.jpg", "in/b/x.jpg", "in/b/x.png"] {
        scratch.save(name, &face());
    }
    scratch.ok("detect in --annotate one --crop crops");
    assert_eq!(scratch.files("one"), ["a/x.jpg", "b/x.jpg", "b/x.png"]);
    assert_eq!(scratch.files("crops"), ["a/x.jpg-1.jpg", "b/x.jpg-1.jpg", "b/x.png-1.png"]);
    scratch.ok("detect in/a/../a ./in/b/x.jpg --annotate several");
    assert_eq!(scratch.files("several"), ["in/a/a/x.jpg", "in/b/x.jpg"]);
}

#[test]
fn a_collision_is_the_later_images_error_in_any_shard() {
    let scratch = Scratch::new();
    scratch.save("in/x.jpg", &face());
    scratch.save("in/x.png", &blank());
    let run = scratch.fails(1, "detect in --yolo out", "x.txt is already an output of");
    assert!(run.records()[0]["detections"].is_array());
    assert!(run.records()[1]["error"].is_string());
    scratch.remove("out/x.txt");
    let mut codes =
        [3, 2, 1].map(|shard| scratch.run(&format!("detect in --yolo out --shard {shard}/3")).code);
    codes.sort();
    assert_eq!(codes, [0, 0, 1]);
    assert_eq!(scratch.text("out/x.txt").lines().count(), 1);
}

#[test]
fn inputs_are_never_overwritten() {
    let scratch = Scratch::new();
    for name in ["in/x.png", "in/x.png-1.png"] {
        scratch.save(name, &face());
    }
    for options in [
        "in --annotate in",
        "in --annotate ./in/../in",
        "in --crop in",
        "in/x.png --annotate in/x.png",
    ] {
        scratch.fails(1, &format!("detect {options}"), "is an input");
        assert!(scratch.picture("in/x.png") == face());
        assert!(scratch.picture("in/x.png-1.png") == face());
    }
}

#[test]
fn the_output_directory_is_not_searched() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        assert_eq!(scratch.ok("detect . --annotate out").paths(), ["./blank.png", "./face.png"]);
    }
}

#[test]
fn photos_beside_their_labels_are_searched() {
    let scratch = Scratch::new();
    scratch.write("in/set/a.png", scratch.read("face.png"));
    assert_eq!(scratch.ok("detect in --yolo in/set").records().len(), 1);
}

#[test]
fn results_replace_no_photo_and_no_label_replaces_them() {
    let scratch = Scratch::new();
    scratch.write("photo", scratch.read("face.png"));
    scratch.write("list", "photo");
    scratch.fails(2, "detect --files-from list -o photo", "--annotate");
    assert_eq!(scratch.read("photo"), scratch.read("face.png"));
    scratch.fails(1, "detect face.png --yolo out -o out/face.txt", "the file of results");
    assert!(scratch.text("out/face.txt").starts_with("{\"path\""));
}

#[test]
fn output_directories_exist_from_the_start() {
    let scratch = Scratch::new();
    scratch.ok("detect blank.png --crop out -o out/results");
    assert_eq!(scratch.files("out"), ["results"]);
}

#[test]
fn a_picture_that_cannot_be_written_is_an_error_and_leaves_nothing() {
    let scratch = Scratch::new();
    scratch.write("out/face.png/in-the-way", "");
    let run = scratch.fails(1, "detect face.png blank.png --annotate out", "cannot write out");
    assert!(run.records()[0]["error"].is_string());
    assert_eq!(scratch.files("out"), ["blank.png", "face.png/in-the-way"]);
}
