//! `train` and `evaluate`, on made-up photos of rings.

use std::ops::Range;

use fastrand::Rng;
use image::{DynamicImage, GrayImage};
use serde_json::{Value, json};

use crate::scratch::Scratch;

/// A photo of noise and of rectangles of all shades, with a ring in the given square. A `side` of 0
/// gives no ring.
fn photo(rng: &mut Rng, [left, top, side]: [u32; 3]) -> DynamicImage {
    let clutter: Vec<_> =
        (0..12).map(|_| ([90, 70, 30, 30].map(|most| rng.u32(..most)), rng.u8(..))).collect();
    let radius = f64::from(side) / 2.0;
    let pixel = |x: u32, y: u32| {
        let offset = |at: u32, start: u32| f64::from(at) - f64::from(start) + 0.5 - radius;
        let covering = clutter.iter().find(|([a, b, width, height], _)| {
            (*a..a + width).contains(&x) && (*b..b + height).contains(&y)
        });
        [match offset(x, left).hypot(offset(y, top)) / radius {
            ..0.6 => 220,
            ..1.0 => 20,
            _ => covering.map_or_else(|| rng.u8(90..150), |(_, shade)| *shade),
        }]
        .into()
    };
    GrayImage::from_fn(100, 80, pixel).into()
}

/// Saves a photo for each of the `numbers` in a `folder`, with an info file. Returns their boxes.
fn rings(scratch: &Scratch, folder: &str, numbers: Range<u64>) -> Vec<(String, [u32; 4])> {
    let ring = |number| {
        let (name, rng) = (format!("ring {number}.png"), &mut Rng::with_seed(number));
        let [x, y, side] = [0..70, 0..50, 18..28].map(|range| rng.u32(range));
        scratch.save(&format!("{folder}/{name}"), &photo(rng, [x, y, side]));
        (name, [x, y, side, side])
    };
    let boxes: Vec<_> = numbers.map(ring).collect();
    let line =
        |(name, [x, y, side, _]): &(String, [u32; 4])| format!("{name} 1 {x} {y} {side} {side}\n");
    scratch.write(&format!("{folder}/info.txt"), boxes.iter().map(line).collect::<String>());
    boxes
}

fn with_rings() -> Scratch {
    let scratch = Scratch::new();
    rings(&scratch, "set", 0..25);
    rings(&scratch, "other", 100..120);
    scratch
}

/// Checks that the options in the `detect` line that `train` printed find the rings in new photos.
fn assert_finds_other_rings(scratch: &Scratch, printed: &str) {
    let options = printed.split_once("detect PHOTOS ").unwrap().1.trim();
    let outcome = scratch.ok(&format!("evaluate other/info.txt --json {options}")).json();
    assert!(outcome["found"].as_u64().unwrap() >= 17, "{outcome}");
    assert!(outcome["false"].as_u64().unwrap() <= 3, "{outcome}");
}

#[test]
fn a_cascade_of_either_kind_finds_its_object_in_other_photos() {
    let scratch = with_rings();
    for (features, file) in [("haar", "rings.nvbin"), ("lbp", "rings.xml")] {
        let run = scratch.run(&format!("train set/info.txt -o {file} --features {features}"));
        assert!(run.stderr.starts_with("stage 1: "), "{}", run.stderr);
        assert!(run.text().contains("of 5 objects in 5 photos"), "{}", run.text());
        assert_finds_other_rings(&scratch, run.text());
    }
}

#[test]
fn cut_outs_and_backgrounds_give_a_cascade() {
    let scratch = with_rings();
    for number in 0..20 {
        let rng = &mut Rng::with_seed(number);
        let side = rng.u32(18..28);
        let ring = photo(rng, [20, 20, side]).crop_imm(20, 20, side, side);
        scratch.save(&format!("rings/{number}.png"), &ring);
        scratch.save(&format!("scenes/{number}.png"), &photo(rng, [0; 3]));
    }
    scratch.fails(2, "train rings -o rings.xml", "needs --backgrounds");
    let run = scratch.ok("train -q rings --backgrounds scenes -o rings.xml");
    assert_finds_other_rings(&scratch, run.text());
}

fn cascade(scratch: &Scratch, arguments: &str) -> Vec<u8> {
    scratch.ok(&format!("train -q {arguments} --stages 3 -o rings.xml"));
    scratch.read("rings.xml")
}

#[test]
fn only_the_seed_changes_the_cascade_and_not_the_threads_or_the_form_of_the_labels() {
    let scratch = Scratch::new();
    let boxes = rings(&scratch, "set", 0..25);
    let expected = cascade(&scratch, "set/info.txt -j 1");
    assert!(scratch.ok("info rings.xml").text().contains("stages    3"));
    assert_ne!(cascade(&scratch, "set/info.txt --seed 1"), expected);

    let info = scratch.text("set/info.txt").replace("ring ", "set\\ring ").replace('\n', "\r\n");
    scratch.write("windows.txt", format!("\u{feff}{info}\r\n"));
    let record = |(name, [x, y, width, height]): &(String, [u32; 4])| {
        let detections = json!([{"x": x, "y": y, "width": width, "height": height}]);
        format!("{}\n", json!({"path": format!("set/{name}"), "detections": detections}))
    };
    scratch.write("set/labels.jsonl", boxes.iter().map(record).collect::<String>());
    let (images, mut annotations): (Vec<_>, Vec<_>) = (boxes.iter().enumerate())
        .map(|(id, (name, bbox))| {
            (
                json!({"id": id, "file_name": name}),
                json!({"image_id": id, "category_id": 1, "bbox": bbox}),
            )
        })
        .unzip();
    annotations.push(json!({"image_id": 0, "category_id": 2, "bbox": [1.5, 2.5, 9.25, 9.0]}));
    let categories = json!([{"id": 1, "name": "ring"}, {"id": 2, "name": "dot"}]);
    let coco = json!({"images": images, "annotations": annotations, "categories": categories});
    scratch.write("coco.json", coco.to_string());
    scratch.fails(
        2,
        "train coco.json -o rings.xml",
        r#"the classes are "dot", "ring"; choose one"#,
    );
    for labels in ["windows.txt -j 3", "set/labels.jsonl", "coco.json --label ring --images set"] {
        assert!(cascade(&scratch, labels) == expected, "{labels}");
    }
}

fn assert_trains_as_the_cpu(device: &str) {
    let scratch = with_rings();
    let [on_cpu, on_device] = ["cpu", device].map(|device| {
        scratch.ok(&format!("train -q set/info.txt -o rings.xml -d {device}"));
        scratch.read("rings.xml")
    });
    assert!(on_cpu == on_device);
}

#[test]
#[ignore = "needs OpenCL"]
fn opencl_trains_the_same_cascade() {
    assert_trains_as_the_cpu("opencl");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_trains_the_same_cascade() {
    assert_trains_as_the_cpu("cuda");
}

#[test]
fn each_fault_of_a_set_is_named_with_its_line() {
    let scratch = with_rings();
    let info = scratch.text("set/info.txt");
    scratch.write("set/broken.png", "no picture");
    scratch.save("set/flat.png", &GrayImage::new(100, 80).into());
    let many = |line: &str| format!("{info}{}", line.repeat(20));
    for (text, reason) in [
        (format!("{info}lost.png 0"), "line 26: set/lost.png: no such photo"),
        (format!("{info}broken.png 0"), "line 26: set/broken.png: "),
        (format!("{info}flat.png 2 1 1 9 9"), "line 26: a count of 2 needs 8 numbers, not 4"),
        (
            format!("{info}flat.png 1 1 1 0 9"),
            "line 26: set/flat.png: the 0x9 box at 1, 1 has no area",
        ),
        (format!("{info}flat.png 1 100 0 20 20"), "is outside the photo, which is 100x80"),
        (
            many("flat.png 1 9 9 20 20\n"),
            "line 26: set/flat.png: the 20x20 box at 9, 9 is too flat",
        ),
        (many("flat.png 1 0 0 90 20\n"), "differs too much in shape"),
        (many("flat.png 1 0 0 3 3\n"), "too small"),
        (
            info.lines().take(9).map(|line| format!("{line}\n")).collect(),
            "too few objects: it has 9",
        ),
        (String::new(), "no photo has a box"),
    ] {
        scratch.write("set/faulty.txt", text);
        let run = scratch.run("train set/faulty.txt -o rings.xml");
        assert_eq!(run.code, 2, "{reason}");
        assert!(run.stderr.replace('\\', "/").contains(reason), "{reason}: {}", run.stderr);
    }
    assert!(!scratch.path("rings.xml").exists());
}

#[test]
fn an_output_that_cannot_be_saved_is_refused_before_the_work() {
    let scratch = with_rings();
    scratch.write("mine.xml", "somebody's work");
    scratch.fails(2, "train set/info.txt -o mine.xml", "--overwrite replaces it");
    scratch.fails(2, "train set/info.txt -o rings.txt", "must end in .xml or .nvbin");
    scratch.fails(2, "train set/info.txt -o rings.nvbin --features lbp", "NVBIN cannot hold");
}

#[test]
fn too_many_labels_are_refused_before_they_are_read() {
    let scratch = Scratch::new();
    let photos = "a.jpg 0\n".repeat(2_000_001);
    let boxes = format!("a.jpg 2000000{}", " 0 0 9 9".repeat(2_000_000));
    for labels in [photos, boxes, "{}".repeat(2_000_001)] {
        scratch.write("labels", labels);
        scratch.fails(2, "train labels -o a.xml", "labels: it has over 2000000 photos and boxes");
    }
}

#[test]
fn training_ends_when_the_background_runs_out() {
    let scratch = with_rings();
    let run = scratch.run("train set/info.txt -o rings.xml --stages 50");
    assert_eq!(run.code, 0);
    assert!(run.stderr.contains("too little background is left"), "{}", run.stderr);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_the_stages_so_far() {
    use std::io::{self, BufRead, BufReader, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::process::Stdio;

    let scratch = with_rings();
    let mut command = scratch.command("train set/info.txt -o rings.xml");
    // The standard output is filled first, so the command cannot end before the signal comes.
    let (mut full, mut reader) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 64]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    let mut child = command.stdout(OwnedFd::from(full)).stderr(Stdio::piped()).spawn().unwrap();
    drop(command);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().starts_with("stage 1: ")).unwrap().unwrap();
    // SAFETY: `kill` takes no pointers, and the child has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) }, 0);
    io::copy(&mut reader, &mut io::sink()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    scratch.ok("detect other -c rings.xml");
}

#[test]
fn each_row_of_an_evaluation_is_what_detect_finds_with_that_threshold() {
    let scratch = with_rings();
    scratch.ok("train -q set/info.txt -o rings.xml --stages 3");
    scratch.ok("detect face.png blank.png -c yunet -o faces.jsonl");
    let counts = |row: &Value| (row["found"].clone(), row["false"].clone());
    for (labels, search, option) in [
        ("other/info.txt", "-c rings.xml", "--min-neighbors"),
        ("other/info.txt", "-c rings.xml --largest", "--min-neighbors"),
        ("faces.jsonl", "-c yunet", "--min-score"),
    ] {
        let evaluation = scratch.ok(&format!("evaluate {labels} {search} --json")).json();
        let photos = if labels == "faces.jsonl" { "face.png blank.png" } else { "other" };
        let recorded = |options: String| {
            scratch.ok(&format!("detect {photos} {search}{options} -o found.jsonl --overwrite"));
            scratch.ok(&format!("evaluate {labels} --records found.jsonl --json")).json()
        };
        let as_given = recorded(String::new());
        assert_eq!(counts(&evaluation), counts(&as_given));
        assert_eq!(evaluation["average_precision"], as_given["average_precision"]);
        let rows = evaluation["rows"].as_array().unwrap();
        assert!(rows.len() >= 2, "{evaluation}");
        for row in rows.iter().step_by(rows.len() / 2) {
            let threshold = row["threshold"].as_f64().unwrap();
            assert_eq!(counts(row), counts(&recorded(format!(" {option} {threshold}"))));
        }
    }
}

#[test]
fn records_must_cover_the_labelled_photos() {
    let scratch = with_rings();
    let reason = "other/info.txt has no record of it";
    scratch.fails(2, "evaluate set/info.txt --records other/info.txt", reason);
}
