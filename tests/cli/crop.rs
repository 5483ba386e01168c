//! `haarscan crop`.

use image::{DynamicImage, GenericImageView, Rgb, RgbImage, Rgba};
use serde_json::{Value, json};

use crate::run::{box_record, rect};
use crate::scratch::{ASTRONAUT, Scratch, face, fault, mean_difference};

const WHITE: Rgba<u8> = Rgba([255; 4]);

/// A picture with no white in it, whose red and green are each pixel's column and row.
fn chart(width: u32, height: u32) -> DynamicImage {
    RgbImage::from_fn(width, height, |x, y| Rgb([x as u8, y as u8, 0])).into()
}

/// The record of one face in `a.png`, with its landmarks.
fn with_landmarks([x, y, width, height]: [u32; 4], landmarks: [[f64; 2]; 5]) -> String {
    let face = json!({"x": x, "y": y, "width": width, "height": height, "landmarks": landmarks});
    json!({"path": "a.png", "detections": [face]}).to_string()
}

/// The number of white pixels, which in a portrait of a [`chart`] can only be padding.
fn padding(portrait: &DynamicImage) -> usize {
    portrait.pixels().filter(|(.., pixel)| *pixel == WHITE).count()
}

/// The landmarks of the first face in a file of records.
fn landmarks(scratch: &Scratch, records: &str) -> [[f64; 2]; 5] {
    let record: Value = serde_json::from_str(&scratch.text(records)).unwrap();
    serde_json::from_value(record["detections"][0]["landmarks"].clone()).unwrap()
}

/// The angle of the line from the right eye to the left, in degrees clockwise.
fn lean([right, left, ..]: [[f64; 2]; 5]) -> f64 {
    (left[1] - right[1]).atan2(left[0] - right[0]).to_degrees()
}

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
        assert!((y + height / 2).abs_diff(size[1] / 2) <= size[1] / 20, "{option}");
        assert!(y > height / 4, "{option}");
    }
    scratch.write("close-up.jpg", fault("close-up.jpg"));
    scratch.ok("crop close-up.jpg -o out");
    assert_eq!(scratch.picture("out/close-up.jpg-1.jpg").dimensions(), (256, 256));
    scratch.fails(2, "crop a.jpg -o out --size 0", "from 1 to 4096");
}

#[test]
fn a_portrait_at_an_edge_is_shifted_then_loses_margin_and_only_then_is_padded() {
    let scratch = Scratch::new();
    scratch.write("boxes", box_record("face.png", [0, 70, 20, 20]));
    scratch.ok("crop face.png -o out --boxes boxes --margin 0.5 --size 40");
    assert!(scratch.picture("out/face.png-1.png") == face().crop_imm(0, 50, 40, 40));

    scratch.write("boxes", box_record("face.png", [15, 5, 80, 80]));
    scratch.ok("crop face.png -o out --boxes boxes --margin 0.5 --size 90");
    assert!(scratch.picture("out/face.png-1.png") == face().crop_imm(10, 0, 90, 90));

    scratch.ok("crop face.png -o out --boxes boxes --margin 0.5 --size 160x80");
    let padded = scratch.picture("out/face.png-1.png");
    assert!(padded.crop_imm(25, 0, 110, 80) == face().crop_imm(0, 5, 110, 80));
    assert_eq!(padded.get_pixel(20, 40), WHITE);
}

#[test]
fn a_tight_head_shot_is_not_padded() {
    let scratch = Scratch::with_faults("tight.jpg");
    for options in ["", " --align", " --size 350x450", " --size 350x450 --align"] {
        scratch.ok(&format!("crop tight.jpg --largest -o out.png{options}"));
        assert!(padding(&scratch.picture("out.png")) < 20, "{options}");
    }
}

#[test]
fn a_turned_portrait_near_a_corner_shows_its_face_and_no_padding() {
    let scratch = Scratch::new();
    scratch.save("a.png", &chart(200, 150));
    for degrees in [5.0_f64, -30.0, 45.0, 90.0, 160.0, 180.0, -100.0] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let mut eyes = [[32.0, 34.0]; 5];
        eyes[1] = [32.0 + 10.0 * cos, 34.0 + 10.0 * sin];
        scratch.write("boxes", with_landmarks([12, 12, 40, 44], eyes));
        for size in ["64", "60x80"] {
            scratch
                .ok(&format!("crop a.png -o out --boxes boxes --align --margin 1 --size {size}"));
            let portrait = scratch.picture("out/a.png-1.png");
            assert_eq!(padding(&portrait), 0, "{degrees} {size}");
            let shows = |[x, y]: [u8; 2]| {
                portrait
                    .pixels()
                    .any(|(.., seen)| seen[0].abs_diff(x).max(seen[1].abs_diff(y)) <= 1)
            };
            let edges = [[13, 34], [51, 34], [32, 14], [32, 54]];
            assert_eq!(edges.map(shows), [true; 4], "{degrees} {size}");
        }
    }
}

#[test]
fn fine_detail_is_averaged_when_a_portrait_shrinks() {
    let scratch = Scratch::new();
    scratch
        .save("a.png", &RgbImage::from_fn(500, 500, |x, _| Rgb([255 * (x % 2) as u8; 3])).into());
    scratch.write("boxes", box_record("a.png", [100, 100, 250, 250]));
    scratch.ok("crop a.png -o out --boxes boxes --size 31");
    assert!(
        scratch
            .picture("out/a.png-1.png")
            .as_bytes()
            .iter()
            .all(|level| (120..=135).contains(level))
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
    assert!(
        mean_difference(&portrait(face().rotate90(), [25, 20], [[50, 30], [50, 50]]), &upright)
            < 0.5
    );

    scratch.write("boxes", box_record("blank.png", [5, 5, 20, 20]));
    scratch.ok_saying("crop blank.png -o out --boxes boxes --align", "not levelled");
    scratch.fails(2, "crop face.png -o out --align -c frontalface_alt2", "aligning needs the eyes");
}

#[test]
fn the_landmarks_of_a_leaning_face_give_its_angle() {
    let scratch = Scratch::new();
    let photo = image::load_from_memory(ASTRONAUT).unwrap().into_rgb8();
    let measured_lean = |degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let turned = RgbImage::from_fn(220, 220, |x, y| {
            let [x, y] = [x, y].map(|coordinate| f64::from(coordinate) - 110.0);
            photo[((224.0 + x * cos + y * sin) as u32, (120.0 - x * sin + y * cos) as u32)]
        });
        scratch.save("a.png", &turned.into());
        scratch.ok("crop a.png -o out --align --records found");
        lean(landmarks(&scratch, "found"))
    };
    let upright = measured_lean(0.0);
    for degrees in [-25.0, 10.0, 38.0] {
        assert!((measured_lean(degrees) - upright - degrees).abs() < 3.0, "{degrees}");
    }
}

#[test]
fn a_sideways_face_is_turned_upright() {
    let scratch = Scratch::with_faults("sideways.jpg");
    scratch.ok("crop sideways.jpg -o out --align --records found");
    let lean = lean(landmarks(&scratch, "found"));
    assert!((lean - 93.0).abs() < 3.0, "{lean}");
}

#[test]
fn a_bare_box_gives_the_same_portrait_at_each_right_angle() {
    let scratch = Scratch::new();
    let (mut photo, mut face) = (image::load_from_memory(ASTRONAUT).unwrap(), [180, 66, 89, 108]);
    let mut portraits = Vec::new();
    for _ in 0..4 {
        scratch.save("a.bmp", &photo);
        scratch.write("boxes", box_record("a.bmp", face));
        scratch.ok("crop a.bmp -o out --boxes boxes --align --size 60x90 --overwrite");
        portraits.push(scratch.picture("out/a.bmp-1.bmp"));
        let [x, y, width, height] = face;
        (photo, face) = (photo.rotate90(), [512 - y - height, x, height, width]);
    }
    for (turns, portrait) in portraits.iter().enumerate() {
        let difference = mean_difference(portrait, &portraits[0]);
        assert!(difference < 8.0, "{turns}: {difference}");
    }
}

#[test]
fn a_group_is_one_picture_with_every_face_in_view() {
    let scratch = Scratch::new();
    let photo = chart(200, 100);
    scratch.save("a.png", &photo);
    let group = |faces: &[_], options: &str| {
        let records: Vec<_> = faces.iter().map(|&face| box_record("a.png", face)).collect();
        scratch.write("boxes", records.concat());
        scratch.ok(&format!("crop a.png -o out --group --boxes boxes {options}"));
        scratch.picture("out/a.png")
    };
    let pair = [[100, 40, 20, 20], [160, 40, 20, 20]];
    assert!(group(&pair, "--margin 0.5 --size 100x50") == photo.crop_imm(90, 25, 100, 50));
    assert!(group(&pair, "--margin 4 --size 100") == photo.crop_imm(90, 0, 100, 100));
    assert_eq!(scratch.files("out"), ["a.png"]);

    let small = group(&[[50, 40, 10, 10]], "--size 60");
    assert!(small == photo.crop_imm(25, 15, 60, 60), "a small face is not enlarged");

    let far_apart = group(&[[10, 10, 20, 20], [100, 40, 20, 20]], "--size 110");
    assert!(far_apart.crop_imm(0, 5, 110, 100) == photo.crop_imm(10, 0, 110, 100));
    assert_eq!([0, 109].map(|y| far_apart.get_pixel(50, y)), [WHITE; 2]);
}

#[test]
fn a_group_with_no_face_is_the_middle_of_the_photo() {
    let scratch = Scratch::new();
    scratch.save("a.png", &chart(200, 100));
    scratch.ok("crop a.png -o thumb.png --group --size 100");
    assert!(scratch.picture("thumb.png") == chart(200, 100).crop_imm(50, 0, 100, 100));
}

/// Where ArcFace expects the five landmarks, in a portrait of 112x112 pixels.
const TEMPLATE: [[f64; 2]; 5] = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
];

#[test]
fn arcface_puts_given_landmarks_on_the_template_and_black_beyond_the_photo() {
    let scratch = Scratch::new();
    scratch.save("a.png", &chart(250, 200));
    // The face is on its side, and twice the template's size.
    let in_photo = |[u, v]: [f64; 2]| [240.0 - 2.0 * v, 2.0 * u - 10.0];
    scratch.write("boxes", with_landmarks([50, 50, 100, 100], TEMPLATE.map(in_photo)));
    scratch.ok("crop a.png -o out --boxes boxes --arcface");
    let expected = RgbImage::from_fn(112, 112, |u, v| match u {
        5..105 => Rgb([240 - 2 * v as u8, 2 * u as u8 - 10, 0]),
        _ => Rgb([0; 3]),
    });
    assert!(scratch.picture("out/a.png-1.png") == expected.into());

    scratch.write("boxes", with_landmarks([50, 50, 100, 100], [[60.0; 2]; 5]));
    scratch.fails(1, "crop a.png -o out --boxes boxes --arcface", "do not outline a face");
}

#[test]
fn arcface_gives_a_sideways_face_as_it_does_the_upright_one() {
    let scratch = Scratch::with_faults("sideways.jpg");
    scratch.write("a.jpg", ASTRONAUT);
    scratch.ok("crop a.jpg --arcface --largest -o a.png");
    scratch.ok("crop sideways.jpg --arcface --largest -o b.png");
    let difference = mean_difference(&scratch.picture("a.png"), &scratch.picture("b.png"));
    assert!(difference < 15.0, "{difference}");
}

#[test]
fn arcface_warns_of_a_box_with_no_face() {
    let scratch = Scratch::new();
    scratch.write("boxes", box_record("blank.png", [5, 5, 20, 20]));
    scratch.ok_saying("crop blank.png -o out --boxes boxes --arcface", "not levelled");
    assert_eq!(scratch.picture("out/blank.png-1.png").dimensions(), (112, 112));
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    let scratch = Scratch::new();
    for options in [
        "--group --align",
        "--group --largest",
        "--arcface --group",
        "--arcface --size 112",
        "--arcface --margin 0.35",
    ] {
        scratch.fails(2, &format!("crop face.png -o out {options}"), "cannot be used with");
    }
    scratch.fails(2, "crop face.png -o out --arcface -c frontalface_alt2", "needs the eyes");
}

#[test]
fn the_only_picture_can_be_given_a_name_or_a_pipe() {
    let scratch = Scratch::new();
    for (option, name) in [("--largest", "out/face.png-1.png"), ("--group", "out/face.png")] {
        scratch.ok(&format!("crop face.png {option} -o out"));
        scratch.ok(&format!("crop face.png {option} -o one.png"));
        assert!(scratch.read("one.png") == scratch.read(name), "{option}");
        let piped = scratch.ok(&format!("crop face.png {option} -o -"));
        assert!(piped.stdout == scratch.read(name), "{option}");
    }
}

#[test]
fn one_output_file_is_refused_unless_there_is_exactly_one_picture() {
    let scratch = Scratch::with_faults("hdr-hlg.mov");
    let before = scratch.files(".");
    scratch.fails(2, "crop face.png -o a.jpg", "add --largest or --group");
    scratch.fails(2, "crop face.png blank.png --largest -o a.jpg", "several inputs");
    scratch.fails(2, "crop . --group -o a.jpg", "several inputs");
    scratch.fails(2, "crop face.png --largest --all-frames -o a.jpg", "each frame");
    scratch.fails(2, "crop hdr-hlg.mov --group -o a.jpg", "each frame");
    scratch.fails(2, "crop face.png --largest -o a.heic", "does not write this format");
    scratch.fails(1, "crop face.png --largest -o face.png", "is an input");
    scratch.fails(1, "crop blank.png --largest -o a.jpg", "blank.png: no face was found");
    assert_eq!(scratch.files("."), before);
}

#[test]
fn a_resume_takes_group_and_arcface_as_off_if_its_stored_settings_lack_them() {
    let scratch = Scratch::new();
    let arguments = "crop face.png blank.png -o out --records found --resume";
    scratch.ok(arguments);
    let mut stored: Value = serde_json::from_str(&scratch.text("found.resume")).unwrap();
    for option in ["group", "arcface"] {
        stored["settings"].as_object_mut().unwrap().remove(option).unwrap();
    }
    scratch.write("found.resume", stored.to_string());
    for option in ["--group", "--arcface"] {
        scratch.fails(2, &format!("{arguments} {option}"), &format!("{option} was false"));
    }
    scratch.ok(arguments);
}

#[test]
fn a_resume_makes_the_missing_group_of_a_photo_with_no_face() {
    let scratch = Scratch::new();
    let arguments = "crop face.png blank.png -o out --group --records found --resume";
    scratch.ok(arguments);
    scratch.remove("out/blank.png");
    scratch.ok(arguments);
    assert_eq!(scratch.files("out"), ["blank.png", "face.png"]);
}
