//! A folder of blurred copies never gets an unblurred picture, and no later run undoes a correction
//! in it.

use crate::run::{Run, box_record};
use crate::scratch::{ASTRONAUT, Scratch, face, sample};

#[test]
fn a_copy_of_the_photos_is_refused_at_once_and_overwritten_without_a_trace() {
    let scratch = Scratch::with_photos();
    for (name, content) in scratch.tree("photos") {
        scratch.write(&format!("public/{name}"), content);
    }
    let run = scratch.fails(1, "blur photos -o public --records -", "may be an original");
    assert_eq!((run.text(), run.stderr.lines().count()), ("", 1));
    assert!(scratch.tree("public") == scratch.tree("photos"));
    scratch.ok("blur photos -o public --overwrite");
    scratch.ok("blur photos -o clean");
    assert!(scratch.tree("public") == scratch.tree("clean"));
}

#[test]
fn a_correction_replaces_a_copy_with_edited_tags_only_with_overwrite() {
    let scratch = Scratch::with_photos();
    scratch.ok("blur photos -o public --records faces");
    // exiftool keeps the unedited file under this name.
    std::fs::rename(scratch.path("public/a.jpg"), scratch.path("public/a.jpg_original")).unwrap();
    let tagged = [scratch.read("public/a.jpg_original"), b"Copyright".to_vec()].concat();
    scratch.write("public/a.jpg", &tagged);
    scratch.write("faces", scratch.text("faces") + &box_record("photos/a.jpg", [80, 50, 20, 20]));
    scratch.fails(1, "blur photos -o public --boxes faces", "--overwrite");
    assert!(scratch.read("public/a.jpg") == tagged);
    scratch.ok_saying("blur photos -o public --boxes faces --overwrite", "a.jpg_original");
    assert_eq!(scratch.files("public"), ["a.jpg", "a.jpg_original", "b.jpg"]);
}

#[test]
fn an_original_does_not_stay_beside_a_copy_of_another_format() {
    for (name, copies) in [("small-lossless.jxl", 1), ("two-frames.jxl", 2)] {
        let scratch = Scratch::new();
        scratch.write("photos/b.jxl", sample(name));
        scratch.fails(1, "blur photos -o photos --overwrite", "b.jxl would stay beside");
        scratch.write("public/b.jxl", sample(name));
        scratch.fails(1, "blur photos -o public", "b.jxl would stay beside its blurred copy");
        assert_eq!([scratch.files("photos"), scratch.files("public")], [["b.jxl"]; 2]);

        let arguments = "blur photos -o public --records faces --resume --overwrite";
        for _ in 0..2 {
            scratch.write("public/b.jxl", sample(name));
            scratch.ok(arguments);
            let files = scratch.files("public");
            assert_eq!(files.len(), copies);
            assert!(files.iter().all(|name| name.ends_with(".jpg")));
        }
    }
}

#[test]
fn other_pictures_among_the_copies_are_counted() {
    let scratch = Scratch::with_photos();
    scratch.ok("crop photos -o out");
    scratch.ok_saying(
        "blur photos -o out",
        "out also holds 2 pictures or videos that are not blurred",
    );

    scratch.write("site/raw/a.jpg", ASTRONAUT);
    scratch.write("site/index.html", "<p>Hello</p>");
    scratch.ok_saying(
        "blur site/raw -o site --quick",
        "1 picture or video that is not a blurred copy",
    );

    scratch.ok("blur photos -o public");
    scratch.ok("blur face.png -o public");
    scratch.write("public/b.jpg", scratch.read("photos/b.jpg"));
    scratch.write("public/.haarscan-kept/a.jpg.~1~", ASTRONAUT);
    scratch.write("public/a.nef", "raw");
    scratch.ok_saying("blur face.png -o public", "3 pictures or videos");
}

#[test]
fn a_face_that_leans_is_hidden_by_the_only_command_that_blurs() {
    let scratch = Scratch::new();
    let (upright, (sin, cos)) =
        (image::load_from_memory(ASTRONAUT).unwrap().into_rgb8(), 35_f32.to_radians().sin_cos());
    let leaning = image::RgbImage::from_fn(200, 200, |x, y| {
        let (x, y) = (x as f32 - 100.0, y as f32 - 100.0);
        upright[((224.0 + x * cos + y * sin) as u32, (120.0 - x * sin + y * cos) as u32)]
    });
    scratch.save("a.png", &leaning.into());
    scratch.fails(2, "detect a.png --blur out.png", "unexpected argument");
    scratch.ok("blur a.png -o out.png --style solid");
    assert_eq!(scratch.picture("out.png").into_rgb8()[(100, 100)].0, [0; 3]);
}

#[test]
fn absolute_paths_are_named_from_the_folder_that_the_inputs_share() {
    let scratch = Scratch::new();
    for name in ["me/x/a.png", "me/x/b.png", "me/y/a.png"] {
        scratch.save(name, &face());
    }
    for (index, (absolute, relative, expected)) in [
        (&["me/x/a.png"][..], "", &["a.png"][..]),
        (&["me/x/a.png", "me/x/b.png"], "", &["a.png", "b.png"]),
        (&["me/x", "me/y/a.png"], "", &["x/a.png", "x/b.png", "y/a.png"]),
        (&["me/x/a.png"], " blank.png", &["blank.png", "me/x/a.png"]),
    ]
    .into_iter()
    .enumerate()
    {
        let mut command = scratch.command(&format!("blur --quick -o {index}{relative}"));
        let absolute = absolute.iter().map(|name| scratch.path(name));
        Run::of(command.args(absolute)).succeeds();
        assert_eq!(scratch.files(&index.to_string()), expected);
    }
}

#[test]
fn a_search_never_replaces_a_corrected_copy_or_drops_the_added_line() {
    for resume in ["", " --resume"] {
        let scratch = Scratch::with_photos();
        scratch.ok(&format!("blur photos -o public --records faces{resume}"));
        scratch.write(
            "faces",
            scratch.text("faces") + &box_record("./photos/a.jpg", [80, 50, 20, 20]),
        );
        scratch.ok("blur photos -o public --boxes faces");
        let (copies, records) = (scratch.tree("public"), scratch.text("faces"));

        scratch.fails(2, "blur photos -o public --records faces", "faces: a file is in the way");
        let run = scratch.fails(
            1,
            "blur photos -o public",
            "a.jpg: a file is in the way: it is a corrected copy",
        );
        assert_eq!(run.stderr.lines().count(), 1);
        let again = "blur photos -o public --records faces --resume";
        assert_eq!(scratch.run(again).code, 0);
        scratch.write("photos/a.jpg", scratch.read("photos/a.jpg"));
        scratch.ok(again);
        assert!(scratch.tree("public") == copies);
        assert!(scratch.text("faces") == records);

        scratch.remove("public/a.jpg");
        scratch.remove("public/b.jpg");
        scratch.fails(1, again, "a.jpg: a new search differs from its record");
        assert_eq!(
            (scratch.files("public"), scratch.text("faces")),
            (vec!["b.jpg".into()], records)
        );
    }
}

#[test]
fn the_copy_from_before_a_correction_does_not_pass_for_it() {
    let scratch = Scratch::new();
    scratch.ok("blur face.png -o out");
    let uncorrected = scratch.read("out/face.png");
    scratch.write("boxes", box_record("face.png", [0, 0, 110, 90]));
    let arguments = "blur face.png -o out --boxes boxes --records results --resume";
    scratch.ok(arguments);
    scratch.write("out/face.png", uncorrected);
    scratch.fails(1, arguments, "it has changed");
}

#[test]
fn an_outlined_picture_does_not_count_as_the_blurred_copy() {
    let scratch = Scratch::with_photos();
    let blur = "blur photos -o out --records faces --resume";
    scratch.ok(blur);
    let copies = scratch.tree("out");
    scratch.fails(1, "detect photos --annotate out", "it is a blurred copy");
    scratch.ok("detect photos --annotate out --overwrite");
    scratch.fails(1, blur, "it is an outlined picture");
    scratch.ok(&format!("{blur} --overwrite"));
    assert!(scratch.tree("out") == copies);
}

#[test]
fn a_correction_under_another_name_warns_of_the_uncorrected_copy() {
    let scratch = Scratch::with_photos();
    scratch.ok("blur photos -o out --records faces");
    scratch.ok_saying("blur photos/a.jpg -o out --boxes faces", "1 uncorrected copy of an input");
    scratch.ok("blur photos/a.jpg -o out/a.jpg --boxes faces");
    scratch.ok("blur photos/a.jpg -o out --boxes faces");
}
