//! Sample files from common encoders decode to the pictures that they were made from.

use std::fs;

use crate::run::rect;
use crate::scratch::{ASTRONAUT, Scratch, fault, mean_difference, sample};

/// Compares each sample `NAME-*` that has this `extension` with its original, `NAME.png`. Returns
/// how many were compared.
pub fn check_samples(extension: &str) -> usize {
    let scratch = Scratch::new();
    let files = fs::read_dir("tests/data/formats").unwrap();
    let mut names: Vec<_> =
        files.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names
        .retain(|name| name.ends_with(extension) && !name.contains("frames") && name.contains('-'));
    for name in &names {
        scratch.write(name, sample(name));
        let original = sample(&format!("{}.png", name.split('-').next().unwrap()));
        let error =
            mean_difference(&scratch.pixels(name), &image::load_from_memory(&original).unwrap());
        let tolerance = match extension {
            // The original of a JPEG sample is libjpeg's decoding of it.
            "jpg" => 0.05,
            "tif" if !name.contains("jpeg") && !name.contains("ycbcr") => 0.0,
            _ => 4.0,
        };
        assert!(error <= tolerance, "{name}: {error}");
    }
    names.len()
}

#[test]
fn tiffs_of_every_layout_depth_and_compression_are_read() {
    assert_eq!(check_samples("tif"), 13);
}

#[test]
fn jpegs_of_rare_samplings_are_read() {
    assert_eq!(check_samples("jpg"), 4);
}

#[test]
fn lossless_and_turned_jpeg_xl_files_are_read() {
    assert_eq!(check_samples("jxl"), 2);
}

#[test]
fn awkward_files_give_the_face_that_opencv_finds() {
    let scratch = Scratch::new();
    let (small, large) = (([120, 140], [31, 29, 60, 60]), ([480, 560], [112, 115, 256, 256]));
    for (name, (size, face)) in [
        ("exif-after-idat.png", small),
        ("exif-two-blocks.jpg", small),
        ("jpeg-3x1.jpg", small),
        ("tiff-g3.tif", large),
        ("tiff-grey-alpha.tif", small),
        ("tiff-grey-float.tif", small),
        ("tiff-lsb-raw.tif", large),
        ("tiff-palette.tif", small),
        ("tiff-planar-tiled-16.tif", small),
        ("tiff-tiled-lzw.tif", small),
        ("tiff-ycbcr-jpeg.tif", small),
    ] {
        scratch.write(name, fault(name));
        let record = &scratch.ok(&format!("detect {name}")).records()[0];
        let faces: Vec<_> = record["detections"].as_array().unwrap().iter().map(rect).collect();
        assert_eq!(record["width"], size[0], "{record}");
        assert_eq!(record["height"], size[1], "{record}");
        assert_eq!(faces, [face], "{record}");
    }
}

#[test]
fn a_cascade_in_yaml_or_json_equals_the_one_in_xml() {
    let scratch = Scratch::new();
    let yaml = String::from_utf8(fault("cascade.yml")).unwrap();
    let quoted = yaml.split_once("---").unwrap().1.split_inclusive([' ', '\n']).map(|word| {
        let key = word.trim_end().strip_suffix(':');
        key.map_or(word.to_owned(), |key| format!("\"{key}\": "))
    });
    let json = quoted.collect::<String>().replace("BOOST", "\"BOOST\"").replace("LBP", "\"LBP\"");
    scratch.write("a.jpg", ASTRONAUT);
    scratch.ok("convert lbp_frontalface expected.xml");
    for text in [
        format!("{{\n// A comment\n{json}}}"),
        format!("\u{FEFF}{}", yaml.replace('\n', "\r\n")),
        yaml.replace("cascade:", "cascade: !!opencv-cascade-classifier").replace("th: 24", "th:24"),
        yaml.replace("%YAML:1.0\n---", "# Trained in Zürich").replace('\n', "\r"),
        yaml.clone(),
    ] {
        scratch.write("cascade.txt", text);
        scratch.ok("convert cascade.txt read.xml --force");
        assert!(scratch.read("read.xml") == scratch.read("expected.xml"));
    }
    assert_eq!(rect(&scratch.detections("a.jpg -c cascade.txt")[0]), [171, 65, 102, 102]);

    scratch.write("cascade.txt", yaml.replacen("stageThreshold: -0.48", "stageThreshold: x", 1));
    scratch.fails(2, "detect a.jpg -c cascade.txt", "line 11: <stageThreshold>");
    scratch.write("cascade.txt", &yaml[..yaml.len() / 2]);
    scratch.fails(2, "detect a.jpg -c cascade.txt", "broken YAML");
    scratch.write("cascade.txt", format!("{{\"a\":[{}]}}", "1,".repeat(3_000_000)));
    scratch.fails(2, "detect a.jpg -c cascade.txt", "over 3000000 words and punctuation marks");
}
