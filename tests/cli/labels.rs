//! `--label` names classes in every output.

use image::GenericImageView;
use serde_json::json;

use crate::run::rect;
use crate::scratch::{Scratch, face};

#[test]
fn every_format_of_results_has_the_labels() {
    let scratch = Scratch::new();
    let two = "detect face.png -c frontalface_alt2 -c frontalface_alt";
    let found = &scratch.detections("face.png --label Gesicht")[0];
    assert_eq!(found["label"], "Gesicht");
    assert!(found["cascade"].is_null());
    assert!(
        scratch.ok("detect face.png --label face -f text").text().ends_with(" face face.png\n")
    );
    let table = scratch.ok("detect face.png blank.png --label =1+1 -f csv");
    assert!(table.text().contains(",'=1+1,,\n"));

    let names =
        |labels| scratch.ok(&format!("{two} {labels} -f coco")).json()["categories"].clone();
    assert_eq!(
        names("--label a --label b"),
        json!([{"id": 1, "name": "a"}, {"id": 2, "name": "b"}])
    );
    assert_eq!(names("--label a --label a"), json!([{"id": 1, "name": "a"}]));
    assert_eq!(names("--label a --pool"), json!([{"id": 1, "name": "a"}]));
    scratch.fails(2, &format!("{two} --label a"), "once for each -c");
}

#[test]
fn yolo_labels_come_with_a_data_yaml() {
    let scratch = Scratch::new();
    scratch.save("set/images/train/a.png", &face());
    scratch.ok("detect set/images/train --yolo set/labels/train --label no");
    let images = json!("../../images/train");
    let expected = format!("train: {images}\nval: {images}\nnames:\n  0: \"no\"\n");
    assert_eq!(scratch.text("set/labels/train/data.yaml"), expected);
    scratch.ok_saying("detect set/images --yolo elsewhere --label face", "Ultralytics will look");
}

#[test]
fn a_caption_grows_with_the_picture() {
    let scratch = Scratch::new();
    for (scale, line) in [(1, 14), (20, 44)] {
        let photo = face().resize(110 * scale, 90 * scale, image::imageops::Nearest);
        scratch.save("a.bmp", &photo);
        let options = format!("a.bmp --min-size {} --annotate out.bmp --label face", 40 * scale);
        let [x, y, ..] = rect(&scratch.detections(&options)[0]);
        let caption = scratch.picture("out.bmp").crop_imm(x, y - line, 2 * line, line);
        assert!(caption.pixels().all(|(.., pixel)| pixel[0] == 0 && pixel[2] == 0));
        assert!(caption.pixels().any(|(.., pixel)| pixel[1] < 128));
        assert_eq!(caption.get_pixel(0, 0)[1], 255);
    }
}

#[test]
fn characters_that_yaml_refuses_are_escaped() {
    let scratch = Scratch::new();
    scratch.save("\u{9b}/images/a.png", &face());
    scratch.ok_saying(
        "detect \u{9b}/images --yolo labels --label é\u{85}\u{7f}\u{2028}\u{ffff}",
        "Ultralytics",
    );
    let text = scratch.text("labels/data.yaml");
    assert!(text.starts_with(r#"train: "../\u009b/images""#), "{text}");
    assert!(text.ends_with("0: \"é\\u0085\\u007f\\u2028\\uffff\"\n"), "{text}");
}
