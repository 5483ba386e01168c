//! The detection options reach the detector, and bad ones stop the run before it starts.

use haarscan::{Cascade, Detector, Device, Image, Pyramid, Rect, Settings, Size};
use image::{GrayImage, Luma};
use serde_json::json;

use crate::run::rect;
use crate::scratch::{ASTRONAUT, Scratch, face};

#[test]
fn the_astronaut_is_found_where_opencv_finds_her() {
    let scratch = Scratch::new();
    scratch.write("astronaut.jpg", ASTRONAUT);
    let expected = concat!(
        r#"{"path":"astronaut.jpg","width":512,"height":512,"detections":["#,
        r#"{"x":176,"y":66,"width":96,"height":96,"neighbors":38,"score":56.38961085677147}]}"#,
        "\n",
    );
    assert_eq!(scratch.ok("detect astronaut.jpg").text(), expected);
}

#[test]
fn each_option_means_its_setting() {
    type Change = fn(&mut Settings);
    let cases: [(&str, Change); 12] = [
        ("--scale-factor 1.25", |settings| settings.scale_factor = 1.25),
        ("--min-size 50x20", |settings| settings.min_size = Size::new(50, 20)),
        ("--max-size 50", |settings| settings.max_size = Size::new(50, 50)),
        ("--equalize", |settings| settings.equalize = true),
        ("--min-score 56", |settings| settings.min_score = Some(56.0)),
        ("--largest", |settings| settings.largest = true),
        ("--roi -5,0,47,90", |settings| settings.regions = vec![Rect::new(-5, 0, 47, 90)]),
        ("--pyramid integral --pixel-step 2", |settings| {
            settings.pyramid = Pyramid::Integral { pixel_step: 2 }
        }),
        ("--pyramid features", |settings| settings.pyramid = Pyramid::Features),
        ("--mirror", |settings| settings.mirror = true),
        ("--rotate -10,10", |settings| settings.rotations = vec![-10.0, 10.0]),
        ("--thorough", |settings| *settings = Settings::thorough()),
    ];
    let scratch = Scratch::new();
    let unchanged = library_windows(|_| {});
    for (option, change) in cases {
        let found = scratch.detections(&format!("face.png --min-neighbors 0 {option}"));
        let found: Vec<_> = found.iter().map(rect).collect();
        assert_eq!(found, library_windows(change), "{option}");
        assert_ne!(found, unchanged, "{option}");
    }
}

/// The ungrouped windows that the library finds in [`face`], with settings that `change` adjusts.
fn library_windows(change: fn(&mut Settings)) -> Vec<[u32; 4]> {
    let mut settings = Settings::default();
    change(&mut settings);
    settings.min_neighbors = 0;
    let cascade = Cascade::builtin("frontalface_alt2").unwrap();
    let face = face();
    let image = Image::rgb(face.width(), face.height(), face.as_bytes()).unwrap();
    let found = Detector::new(&[cascade], &settings, Device::Cpu).unwrap().detect(image).unwrap();
    found
        .iter()
        .map(|face| [face.rect.x as u32, face.rect.y as u32, face.rect.width, face.rect.height])
        .collect()
}

#[test]
fn a_mask_selects_windows_and_must_fit() {
    let scratch = Scratch::new();
    scratch.save("left.png", &GrayImage::from_fn(110, 90, |x, _| Luma([u8::from(x < 42)])).into());
    assert_eq!(
        scratch.detections("face.png --min-neighbors 0 --mask left.png"),
        scratch.detections("face.png --min-neighbors 0 --roi 0,0,42,90"),
    );
    let run = scratch.fails(1, "detect blank.png face.png --mask left.png", "40x30");
    assert!(run.stderr.contains("110x90"));
    assert!(run.records()[1]["detections"].is_array());
}

#[test]
fn pooled_cascades_have_no_labels() {
    let found = Scratch::new().detections("face.png -c frontalface_alt -c frontalface_alt2 --pool");
    assert_eq!((found.len(), &found[0]["cascade"]), (1, &json!(null)));
}

#[test]
fn an_option_for_another_kind_of_cascade_is_refused_even_at_its_default() {
    let scratch = Scratch::new();
    scratch.write("soft.xml", include_str!("../data/cascades/soft.xml"));
    let staged = "--scale-factor=1.1 --min-neighbors=3 --equalize --pyramid=image --pixel-step=1 \
                  --mirror --rotate=0 --thorough --pool";
    let soft = "--scales=55 --channels=sobel --pad=0 --no-suppress";
    let grey = "--scale-factor=1.1 --min-neighbors=3 --equalize --pyramid=image --pool";
    for (options, cascade, kind) in [
        (staged, "soft.xml", "soft"),
        (soft, "eye", "Haar"),
        ("--double --second-look", "eye", "Haar"),
        (grey, "yunet", "neural networks"),
        (soft, "yunet", "neural networks"),
    ] {
        for option in options.split_whitespace() {
            let reason = format!("{} does not apply to {kind}", option.split('=').next().unwrap());
            scratch.fails(2, &format!("detect face.png -c {cascade} {option}"), &reason);
        }
    }
    scratch.ok(&format!("detect face.png -c soft.xml {soft}"));
    scratch.ok(&format!("detect face.png -c eye -c soft.xml -c yunet {grey} {soft} --double"));
    scratch.fails(2, "detect face.png -c eye -c yunet --pad=0", "--pad does not apply");
}

#[test]
fn an_empty_device_variable_counts_as_unset() {
    let scratch = Scratch::new();
    let run = scratch.command("detect face.png").env("HAARSCAN_DEVICE", "").output().unwrap();
    assert_eq!(run.stdout, scratch.ok("detect face.png").stdout);
}

#[test]
fn an_image_thinner_than_the_window_has_nothing_in_any_view() {
    let scratch = Scratch::new();
    scratch.save("thin.png", &image::DynamicImage::new_luma8(1, 100_000));
    assert!(scratch.detections("thin.png --thorough").is_empty());
}

#[test]
fn a_usage_error_leaves_earlier_results_alone() {
    let scratch = Scratch::new();
    scratch.write("results", "earlier");
    scratch.write("empty.xml", "");
    for (options, reason) in [
        ("-c haarcascade_eye.xml", "`eye`"),
        ("-c lbpcascade_frontalface", "`lbp_frontalface`"),
        ("-c nose", "haarscan info"),
        ("-c empty.xml", "empty.xml: "),
        ("-c missing.xml", "missing.xml: "),
        ("--scale-factor 1", "scale factor"),
        ("--min-size 3x", "WxH"),
        ("--roi 1,2,3", "X,Y,W,H"),
        ("--mask empty.xml", "empty.xml: "),
        ("--pixel-step 2", "--pyramid integral"),
        ("--pyramid features -c lbp_frontalface", "LBP cascade cannot be scaled"),
        ("--no-suppress", "does not apply"),
        ("--shard 0/2", "from 1 to N"),
        ("-d cuda:99", "haarscan: error: "),
        ("-d gpu", "cuda:N"),
        ("-j 0", "--jobs"),
        ("-0", "--files-with"),
        ("-l -f csv", "cannot be used with"),
        ("-f csv --resume", "JSON lines"),
        ("--files-from missing.txt", "missing.txt: "),
        ("--files-from results", "the output is an input"),
        ("blank.png --annotate one.jpg", "name a directory"),
        ("--blur out", "unexpected argument"),
        ("--crop out --crop-margin 5", "from 0 to 4"),
        ("--annotate out.avif", "does not write"),
        ("- -", "only once"),
    ] {
        scratch.fails(2, &format!("detect face.png -o results {options}"), reason);
    }
    assert_eq!(scratch.text("results"), "earlier");
    scratch.fails(2, "detect . -o face.png", "--annotate");
}
