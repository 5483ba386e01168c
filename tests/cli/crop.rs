//! `haarscan crop`.

use image::{GenericImageView, Rgb, RgbImage, Rgba};
use serde_json::json;

use crate::boxes::line;
use crate::run::rect;
use crate::samples::distance;
use crate::scratch::{ASTRONAUT, Scratch, face, fault};

#[test]
fn a_portrait_has_the_size_asked_and_the_face_in_its_middle() {
    let scratch = Scratch::new();
    scratch.write("a.jpg", ASTRONAUT);
    for (option, size) in
        [("", [256, 256]), (" --size 90x150", [90, 150]), (" --size 301x100", [301, 100])]
    {
        assert_eq!(scratch.ok(&format!("crop a.jpg -o out{option}")).text(), "");
        assert_eq!(scratch.picture("out/a.jpg-1.jpg").dimensions(), size.into());
        let [_, y, _, height] = rect(&scratch.detections("out/a.jpg-1.jpg -c yunet")[0]);
        assert!(
            (y + height / 2).abs_diff(size[1] / 2) <= size[1] / 20 && y > height / 4,
            "{option}"
        );
    }
    scratch.write("close-up.jpg", fault("close-up.jpg"));
    scratch.ok("crop close-up.jpg -o out");
    assert_eq!(scratch.picture("out/close-up.jpg-1.jpg").dimensions(), (256, 256));
    scratch.fails(2, "crop a.jpg -o out --size 0", "from 1 to 4096");
}

#[test]
fn at_the_edge_it_is_shifted_and_then_padded() {
    let scratch = Scratch::new();
    scratch.write("boxes", line("face.png", [0, 70, 20, 20]));
    scratch.ok("crop face.png -o out --boxes boxes --margin 0.5 --size 40");
    assert!(scratch.picture("out/face.png-1.png") == face().crop_imm(0, 50, 40, 40));

    scratch.write("boxes", line("face.png", [15, 5, 80, 80]));
    scratch.ok("crop face.png -o out --boxes boxes --margin 0.5 --size 160");
    let padded = scratch.picture("out/face.png-1.png");
    assert!(
        padded.crop_imm(25, 35, 110, 90) == face() && padded.get_pixel(20, 80) == Rgba([255; 4])
    );
}

#[test]
fn fine_detail_is_averaged_when_it_shrinks() {
    let scratch = Scratch::new();
    scratch
        .save("a.png", &RgbImage::from_fn(500, 500, |x, _| Rgb([255 * (x % 2) as u8; 3])).into());
    scratch.write("boxes", line("a.png", [100, 100, 250, 250]));
    scratch.ok("crop a.png -o out --boxes boxes --size 31");
    assert!(
        scratch.picture("out/a.png-1.png").as_bytes().iter().all(|it| (120..=135).contains(it))
    );
}

#[test]
fn aligning_makes_the_eyes_level() {
    let scratch = Scratch::new();
    let portrait = |photo, [x, y]: [u32; 2], eyes: [[u32; 2]; 2]| {
        scratch.save("a.png", &photo);
        let landmarks = [eyes[0], eyes[1], eyes[0], eyes[0], eyes[0]];
        let face = json!({"x": x, "y": y, "width": 40, "height": 40, "landmarks": landmarks});
        scratch.write("boxes", json!({"path": "a.png", "detections": [face]}).to_string());
        scratch.ok("crop a.png -o out --boxes boxes --align --size 60 --margin 0.25");
        scratch.picture("out/a.png-1.png")
    };
    let upright = portrait(face(), [20, 25], [[30, 40], [50, 40]]);
    assert!(distance(&portrait(face().rotate90(), [25, 20], [[50, 30], [50, 50]]), &upright) < 0.5);

    scratch.write("boxes", line("blank.png", [5, 5, 20, 20]));
    scratch.fails(0, "crop blank.png -o out --boxes boxes --align", "not levelled");
    scratch.fails(2, "crop face.png -o out --align -c frontalface_alt2", "aligning needs the eyes");
}

#[test]
fn a_face_that_really_leans_comes_out_as_an_upright_one_does() {
    let (scratch, photo) =
        (Scratch::new(), image::load_from_memory(ASTRONAUT).unwrap().into_rgb8());
    let lean = |degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let turned = RgbImage::from_fn(220, 220, |x, y| {
            let [x, y] = [x, y].map(|it| f64::from(it) - 110.0);
            photo[((224.0 + x * cos + y * sin) as u32, (120.0 - x * sin + y * cos) as u32)]
        });
        scratch.save("a.png", &turned.into());
        scratch.ok("crop a.png -o out --align --records found");
        let eyes = &crate::run::records(&scratch.text("found"))[0]["detections"][0]["landmarks"];
        let [across, down] =
            [0, 1].map(|it| eyes[1][it].as_f64().unwrap() - eyes[0][it].as_f64().unwrap());
        down.atan2(across).to_degrees()
    };
    let upright = lean(0.0);
    for degrees in [-25.0, 10.0, 38.0] {
        assert!((lean(degrees) - upright - degrees).abs() < 3.0, "{degrees}");
    }
}
