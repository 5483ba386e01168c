//! Following faces through a video, and choosing whom to hide.

use haarscan::{Detector, Redactor, Style};
use image::{GenericImageView, GrayImage, imageops};
use serde_json::{Value, json};

use crate::run::{records, rect};
use crate::scratch::{Scratch, face, fault};

const HEADER: &str = "YUV4MPEG2 W400 H200 F25:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n";

/// A grey scene with a copy of the photo at each of the `corners`. The middle of each face is about
/// 45 pixels right of its corner, and as far below.
fn scene(corners: &[(i64, i64)]) -> GrayImage {
    let mut scene = GrayImage::from_pixel(400, 200, [99].into());
    corners.iter().for_each(|&(x, y)| imageops::replace(&mut scene, &face().into_luma8(), x, y));
    scene
}

/// A Y4M video of 25 frames, which `frame` draws from their numbers.
fn clip(frame: impl Fn(i64) -> GrayImage) -> Vec<u8> {
    let frames = (0..25).flat_map(|number| [b"FRAME\n".to_vec(), frame(number).into_raw()]);
    HEADER.bytes().chain(frames.flatten()).collect()
}

/// A new directory with `a.y4m`. In it, one face moves along the top and is missing from two
/// frames, while another stays at the bottom.
fn passer_by() -> Scratch {
    let scratch = Scratch::new();
    let walker = |frame| if [11, 12].contains(&frame) { (0, -99) } else { (8 * frame, 0) };
    scratch.write("a.y4m", clip(|frame| scene(&[walker(frame), (280, 105)])));
    scratch
}

/// For each frame of a copy in the solid style, whether the pixel at the given place is covered.
fn covered(copy: &[u8], place: impl Fn(usize) -> (usize, usize)) -> Vec<bool> {
    let frames = copy[HEADER.len()..].chunks(6 + 400 * 200).zip((0..).map(place));
    frames.map(|(frame, (x, y))| frame[6 + 400 * y + x] == 0).collect()
}

/// The moving face of [`passer_by`] in each record, which is the highest box.
fn walker(records: &[Value]) -> Vec<&Value> {
    let all = records.iter().map(|record| record["detections"].as_array().unwrap());
    all.map(|faces| faces.iter().min_by_key(|face| rect(face)[1]).unwrap()).collect()
}

#[test]
fn detect_numbers_each_face_and_estimates_it_where_it_was_missed() {
    let scratch = passer_by();
    for model in ["frontalface_alt2", "yunet"] {
        let plain = scratch.ok(&format!("detect a.y4m -c {model}")).records();
        let tracked = scratch.ok(&format!("detect a.y4m a.y4m -c {model} --track")).records();
        assert_eq!(tracked[..25], tracked[25..]);
        let (found, followed) = (walker(&plain), walker(&tracked));
        for frame in 0..25 {
            assert_eq!(followed[frame]["track"], followed[0]["track"], "{model}");
            let (is_missed, own) = ([11, 12].contains(&frame), rect(followed[frame]));
            assert_eq!(followed[frame]["estimated"] == true, is_missed, "{model}");
            assert!(is_missed || own == rect(found[frame]), "{model}");
            assert!((own[0] + own[2] / 2).abs_diff(8 * frame as u32 + 45) < 10, "{own:?}");
        }
        let frames = Detector::named(model).unwrap().track_video(scratch.path("a.y4m")).unwrap();
        let numbers = frames.flat_map(|frame| frame.unwrap().findings.detections);
        let own = tracked[..25].iter().flat_map(|record| record["detections"].as_array().unwrap());
        assert!(numbers.map(|face| json!(face.track)).eq(own.map(|face| face["track"].clone())));
    }
    let table = scratch.ok("detect a.y4m --track -f csv");
    assert_eq!(table.text().matches(",true\n").count(), 2);
    assert!(scratch.detections("face.png --track")[0]["track"].is_null());
    scratch.fails(2, "detect a.y4m --track -f text", "no place for tracks");
}

#[test]
fn a_chosen_face_is_kept_or_hidden_along_its_track_and_its_records_give_the_same_copy() {
    let scratch = passer_by();
    for (choice, hold) in [("keep", 0.2), ("only", 0.5)] {
        let style = format!("--style solid --hold {hold}");
        let command = format!("blur a.y4m -o b.y4m {style} --{choice} 205,45@0.8 --records found");
        assert_eq!(scratch.ok(&command).stderr, "");
        let copy = scratch.read("b.y4m");
        assert_eq!(covered(&copy, |frame| (8 * frame + 45, 45)), [choice == "only"; 25]);
        assert_eq!(covered(&copy, |_| (325, 150)), [choice == "keep"; 25]);
        let found = records(&scratch.text("found"));
        assert!(walker(&found).iter().all(|face| (face["keep"] == true) == (choice == "keep")));
        assert!(scratch.ok(&format!("blur a.y4m -o - {style} --boxes found")).stdout == copy);
        let piped = format!("blur - -o - {style} --{choice} 205,45@0.8");
        assert!(scratch.pipe(scratch.read("a.y4m"), &piped).succeeds().stdout == copy);
    }
    let mut redactor = Redactor::new(&Detector::named("yunet").unwrap());
    (redactor.style, redactor.hold) = (Style::Solid, 0.5);
    redactor.only = vec!["205,45@0.8".parse().unwrap()];
    redactor.blur_file(scratch.path("a.y4m"), scratch.path("c.y4m")).unwrap();
    assert!(scratch.read("c.y4m") == scratch.read("b.y4m"));
}

#[test]
fn faces_that_cross_are_both_hidden_and_a_warning_gives_the_time() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", clip(|frame| scene(&[(12 * frame, 50), (288 - 12 * frame, 50)])));
    for choice in ["keep", "only"] {
        let command = format!("blur a.y4m -o - --style solid --{choice} 45,95");
        let copy = scratch.ok_saying(&command, "at 0.").stdout;
        let chosen = covered(&copy, |frame| (12 * frame + 45, 95));
        let other = covered(&copy, |frame| (333 - 12 * frame, 95));
        assert_eq!((chosen[3], other[3]), (choice == "only", choice == "keep"));
        assert!(!chosen[16..].contains(&false), "{choice}");
        assert!(!other[16..].contains(&false), "{choice}");
    }
}

#[test]
fn a_kept_face_does_not_pass_its_choice_to_whoever_takes_its_place() {
    let scratch = Scratch::new();
    let first = scene(&[(150, 50)]);
    // The mirror image is lit from the other side, and passes for another person.
    let mut other = first.clone();
    let head = imageops::flip_horizontal(&*first.view(150, 50, 92, 90));
    imageops::replace(&mut other, &imageops::brighten(&head, -45), 150, 50);
    let elsewhere = imageops::brighten(&first, 60);
    let dissolve = |frame: i64| {
        let (part, mut blend) = ((frame - 12).clamp(0, 12), first.clone());
        for (own, &later) in blend.iter_mut().zip(&*elsewhere) {
            *own = ((i64::from(*own) * (12 - part) + i64::from(later) * part) / 12) as u8;
        }
        blend
    };
    let jump = |frame| if frame < 15 { first.clone() } else { other.clone() };
    for input in [clip(jump), clip(dissolve)] {
        let run = scratch.pipe(input, "blur - -o - --style solid --keep 195,95");
        let hidden = covered(&run.ends_with(0, "track ends at 0.").stdout, |_| (195, 95));
        assert!(!hidden[0], "{hidden:?}");
        assert!(!hidden[15..].contains(&false), "{hidden:?}");
    }
}

#[test]
fn a_face_in_a_photo_can_be_chosen_and_no_other_cover_touches_a_kept_one() {
    let scratch = Scratch::new();
    let photo = scene(&[(100, 50), (180, 50)]);
    scratch.save("a.png", &photo.clone().into());
    let mut copies = ["--keep 145,95", "--only 225,95"].map(|choice| {
        let options = format!("--style solid --margin 0.8 {choice} --records -");
        let record = scratch.ok(&format!("blur a.png -o b.png {options}")).json();
        let faces = record["detections"].as_array().unwrap();
        let [x, y, width, height] = rect(faces.iter().find(|face| face["keep"] == true).unwrap());
        let copy = scratch.picture("b.png").into_luma8();
        assert!(
            copy.view(x, y, width, height).pixels().eq(photo.view(x, y, width, height).pixels())
        );
        assert_eq!([copy[(x + width, 95)], copy[(225, 95)]], [[0].into(); 2]);
        copy
    });
    assert!(copies.iter_mut().all(|copy| copy[(20, 20)] == photo[(20, 20)]));
}

#[test]
fn a_choice_that_names_nobody_is_refused_and_leaves_no_copy() {
    let scratch = passer_by();
    scratch.write("a.gif", fault("frames-late.gif"));
    for (code, arguments, reason) in [
        (1, "face.png -o out/a.png --keep 105,5", "no face was found at 105,5 in its 110x90"),
        (1, "a.y4m -o out/a.y4m --only 45,45@0.8", "a.y4m: no face was found at 45,45@0.8"),
        (1, "a.y4m -o out/a.y4m --keep 45,45@9", "after the end"),
        (1, "a.gif -o out/a.jpg --keep 45,45", "into one file"),
        (2, "face.png blank.png -o out --keep 45,45", "just that one"),
        (2, "face.png -o out --keep 45,45 --only 45,45", "cannot be used with"),
        (2, "face.png -o out --keep 45", "X,Y@SECONDS"),
    ] {
        scratch.fails(code, &format!("blur {arguments}"), reason);
        assert!(!scratch.path("out").exists() || scratch.files("out").is_empty(), "{arguments}");
    }
}

#[test]
fn given_tracks_stay_as_they_were_edited_and_other_boxes_are_held() {
    let scratch = Scratch::new();
    scratch.write("a.y4m", clip(|_| scene(&[])));
    let record = |frame: u32, until: u32, x: u32, track: Option<u32>| {
        let face = json!({"x": x, "y": 20, "width": 40, "height": 40, "track": track});
        json!({"path": "a.y4m", "frame": frame, "until": until, "detections": [face]}).to_string()
    };
    let boxes = [record(0, 9, 20, Some(7)), record(12, 24, 20, Some(7)), record(10, 11, 200, None)];
    scratch.write("boxes", boxes.join("\n"));
    let hidden = |options: &str, x| {
        let command = format!("blur a.y4m -o - --style solid --boxes boxes{options}");
        let copy = scratch.ok_saying(&command, "").stdout;
        let frames = (0..).zip(covered(&copy, |_| (x, 40)));
        Vec::from_iter(frames.filter_map(|(frame, is_covered)| is_covered.then_some(frame)))
    };
    let tracked = Vec::from_iter((0..10).chain(12..25));
    assert_eq!((hidden("", 40), hidden("", 220)), (tracked.clone(), Vec::from_iter(5..17)));
    assert_eq!((hidden(" --only 40,40", 40), hidden(" --only 40,40", 220)), (tracked, vec![]));

    // A box that was copied with its number is somebody else, who must not be kept too.
    scratch.write("boxes", [record(0, 24, 20, Some(7)), record(10, 11, 200, Some(7))].join("\n"));
    assert_eq!(hidden(" --keep 40,40", 220), [10, 11]);
}
