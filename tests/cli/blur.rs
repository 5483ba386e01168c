//! `haarscan blur` on photos, animations and pages.

use image::{DynamicImage, GenericImageView, Rgb, RgbImage};
use serde_json::json;

use crate::run::{box_record, column};
use crate::scratch::{ASTRONAUT, Scratch, blank, face, fault, sample};

/// A chequerboard of single black and white pixels, which any blur turns grey.
fn chequerboard() -> DynamicImage {
    RgbImage::from_fn(200, 160, |x, y| Rgb([255 * ((x + y) % 2) as u8; 3])).into()
}

#[test]
fn blur_hides_the_face_and_prints_nothing() {
    let scratch = Scratch::new();
    scratch.write("in/a.jpg", ASTRONAUT);
    scratch.write("in/close-up.jpg", fault("close-up.jpg"));
    assert_eq!(scratch.ok("blur in -o out").text(), "");
    assert_eq!(scratch.ok("detect in -c yunet -l").text().lines().count(), 2);
    assert_eq!(scratch.ok("detect out -c yunet -l").text(), "");
    assert_eq!(scratch.files("out"), ["a.jpg", "close-up.jpg"]);
}

#[test]
fn every_style_and_shape_covers_the_whole_box_and_changes_no_distant_pixel() {
    let scratch = Scratch::new();
    let chequerboard = chequerboard();
    scratch.save("a.png", &chequerboard);
    for [left, top, width, height] in [[60, 50, 50, 40], [-10, 140, 40, 40], [100, 100, 2, 3]] {
        scratch.write("boxes", box_record("a.png", [left, top, width, height]));
        for (style, shape) in ["blur", "pixelate", "solid"]
            .iter()
            .flat_map(|style| [(style, "ellipse"), (style, "box")])
        {
            scratch.ok(&format!(
                "blur a.png -o out.png --boxes boxes --margin 0 --style {style} --shape {shape}"
            ));
            for (x, y, pixel) in scratch.picture("out.png").pixels() {
                let within = |margin: i32| {
                    (left - margin..left + width + margin).contains(&(x as i32))
                        && (top - margin..top + height + margin).contains(&(y as i32))
                };
                let hidden = if *style == "solid" { 0..=0 } else { 100..=155 };
                assert!(!within(0) || hidden.contains(&pixel[0]), "{style} {shape} at {x}, {y}");
                assert!(
                    within(if shape == "box" { 0 } else { 17 })
                        || pixel == chequerboard.get_pixel(x, y)
                );
            }
        }
    }
}

#[test]
fn every_frame_and_page_is_blurred_and_stays_in_one_file() {
    let scratch = Scratch::new();
    for name in ["frames-late.gif", "frames-late.tif"] {
        scratch.write(&format!("in/{name}"), fault(name));
    }
    for name in ["three-frames.gif", "three-frames.png", "three-frames.webp"] {
        scratch.write(&format!("in/{name}"), sample(name));
    }
    scratch.ok("blur in -o out");
    assert_eq!(scratch.files("out"), scratch.files("in"));
    let [before, after] = ["in", "out"]
        .map(|folder| scratch.ok(&format!("detect {folder} --all-frames -c yunet")).records());
    for key in ["frame", "time", "width"] {
        assert_eq!(column(&after, key), column(&before, key));
    }
    assert!(before[2]["detections"][0].is_object());
    assert!(after.iter().all(|record| record["detections"] == json!([])));
    scratch.fails(1, "blur face.png -o out.mp4", "only from a video");
}

#[test]
fn a_resumed_run_skips_a_finished_animation_and_redoes_all_of_an_unfinished_one() {
    let scratch = Scratch::new();
    let arguments = "blur a.gif face.png -o out --records results --resume -v";
    scratch.write("a.gif", fault("frames-late.gif"));
    scratch.ok_saying(arguments, "of 4 images");
    let (copies, results) = (scratch.tree("out"), scratch.text("results"));
    scratch.ok_saying(arguments, "of 0 images");
    scratch.write("results", results.lines().next().unwrap().to_owned() + "\n");
    scratch.ok_saying(arguments, "of 4 images");
    assert!(scratch.tree("out") == copies);
    assert_eq!(scratch.text("results"), results);
    scratch.write("out/face.png", scratch.read("face.png"));
    scratch.fails(1, arguments, "in the way");
    scratch.ok_saying(&format!("{arguments} --overwrite"), "of 1 images");
    assert!(scratch.read("out/face.png") == copies["face.png"]);
    scratch.fails(2, &format!("{arguments} --style solid"), "--style was");
}

#[test]
fn hidden_and_thumbnail_folders_are_left_out_unless_asked_for() {
    let scratch = Scratch::new();
    for name in ["a.png", ".thumbnails/b.png", "@eaDir/a.png/c.png", ".trashed-d.png"] {
        scratch.save(&format!("in/{name}"), &blank());
    }
    scratch.ok_saying("blur in -o out", "3 hidden files or folders");
    assert_eq!(scratch.files("out"), ["a.png"]);
    assert_eq!(scratch.ok_saying("detect in", "3 hidden files or folders").paths(), ["in/a.png"]);
    assert_eq!(scratch.ok("detect in --hidden").paths().len(), 4);
    scratch.ok("blur in -o out --hidden");
    assert_eq!(scratch.files("out"), scratch.files("in"));
}

#[test]
fn no_thumbnail_or_trailer_is_carried_over_and_no_original_is_lost() {
    let scratch = Scratch::new();
    let thumbnail = fault("meta-dpi.jpg");
    let length = (thumbnail.len() as u16 + 8).to_be_bytes();
    scratch.write(
        "a.jpg",
        [
            &ASTRONAUT[..2],
            &[0xFF, 0xE1],
            &length,
            b"Exif\0\0",
            &thumbnail,
            &ASTRONAUT[2..],
            ASTRONAUT,
        ]
        .concat(),
    );
    scratch.ok("blur a.jpg -o out.jpg --quick");
    let copy = scratch.read("out.jpg");
    assert_eq!(copy.windows(2).filter(|marker| marker == &[0xFF, 0xD8]).count(), 1);
    assert!(copy.ends_with(&[0xFF, 0xD9]));
    scratch.fails(1, "blur face.png -o face.png", "is an input");
    assert!(scratch.picture("face.png") == face());
}

#[test]
fn a_face_that_is_drawn_in_alpha_is_hidden_too() {
    let scratch = Scratch::new();
    let grey = face().into_luma8();
    let ink = image::RgbaImage::from_fn(110, 90, |x, y| image::Rgba([0, 0, 0, !grey[(x, y)][0]]));
    scratch.save("ink.png", &ink.into());
    scratch.ok("detect ink.png --annotate before.jpg");
    scratch.ok("blur ink.png -o after.jpg");
    assert_eq!(scratch.ok("detect before.jpg after.jpg -c yunet -l").text(), "before.jpg\n");
}

#[test]
fn photos_and_frames_get_the_second_look_that_detect_can_take() {
    let scratch = Scratch::with_faults("frames-late.gif sideways.jpg dark.jpg");
    for input in ["frames-late.gif", "sideways.jpg", "dark.jpg"] {
        let last = |command: String| scratch.ok(&command).records().pop().unwrap();
        let mut hidden = last(format!("blur {input} -o out --records -"));
        let found = last(format!("detect {input} -c yunet --second-look --all-frames"));
        assert!(hidden["detections"][0]["score"].as_f64().unwrap() > 0.85, "{input}");
        for face in hidden["detections"].as_array_mut().unwrap() {
            let track = face.as_object_mut().unwrap().remove("track");
            assert_eq!(track.is_some(), input.ends_with("gif"), "{input}");
        }
        assert_eq!(hidden["detections"], found["detections"], "{input}");
    }
}

#[test]
fn quick_searches_less_and_thorough_more() {
    let scratch = Scratch::new();
    for (option, search) in
        [("--quick", "--min-score 0.5"), ("--thorough", "--second-look --thorough --min-score 0.5")]
    {
        let hidden = scratch.ok(&format!("blur face.png -o out --records - {option}")).records();
        let found = scratch.detections(&format!("face.png -c yunet {search}"));
        assert_eq!(hidden[0]["detections"].as_array(), Some(&found), "{option}");
    }
}

#[test]
fn a_long_box_gets_a_cover_of_its_own_shape() {
    let scratch = Scratch::new();
    scratch.save("a.png", &chequerboard());
    for (rect, shape) in [
        ([40, 40, 90, 30], "box"),
        ([40, 40, 59, 30], "ellipse"),
        ([40, 40, 30, 90], "ellipse"),
        ([40, 0, 90, 30], "ellipse"),
    ] {
        scratch.write("boxes", box_record("a.png", rect));
        scratch.ok("blur a.png -o usual.png --boxes boxes");
        scratch.ok(&format!("blur a.png -o chosen.png --boxes boxes --shape {shape}"));
        assert!(scratch.read("usual.png") == scratch.read("chosen.png"), "{rect:?}");
    }
}

#[test]
fn the_detections_of_the_network_and_of_a_cascade_are_hidden_together() {
    let scratch = Scratch::new();
    for effort in ["", " --quick", " --thorough"] {
        let search = format!("-c yunet -c smile --min-neighbors 1{effort}");
        scratch.ok(&format!("blur face.png -o out.png --records records {search}"));
        scratch.ok("blur face.png -o again.png --boxes records");
        assert!(scratch.read("out.png") == scratch.read("again.png"), "{effort}");
        for model in ["yunet", "smile"] {
            assert!(scratch.text("records").contains(model), "{model} {effort}");
        }
    }
}
