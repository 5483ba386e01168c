//! The formats in which results are printed.

use serde_json::json;

use crate::run::rect;
use crate::scratch::{ASTRONAUT, Scratch, fault};

const ALL: &str = "detect face.png missing.png blank.png";

#[test]
fn json_is_an_array_of_the_lines() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&format!("{ALL} -f json")).json(), json!(scratch.run(ALL).records()));
    assert_eq!(scratch.ok_saying("detect --files-from - -f json", "no inputs").json(), json!([]));
}

#[test]
fn text_and_paths_hold_results_only() {
    let scratch = Scratch::new();
    let [x, y, width, height] = rect(&scratch.detections("face.png")[0]);
    let line = format!("{x} {y} {width} {height} face.png\n");
    for (options, expected) in [("-f text", &*line), ("-l", "face.png\n"), ("-L -0", "blank.png\0")]
    {
        assert_eq!(scratch.fails(1, &format!("{ALL} {options}"), "missing.png").text(), expected);
    }
}

#[test]
fn csv_has_a_row_for_every_image() {
    let scratch = Scratch::new();
    scratch.write("empty.png", "");
    let found = &scratch.detections("face.png")[0];
    let [x, y, width, height] = rect(found);
    let neighbors = &found["neighbors"];
    let score = &found["score"];
    let expected = format!(
        "path,frame,image_width,image_height,x,y,width,height,neighbors,score,cascade,warning,error,\
         right_eye_x,right_eye_y,left_eye_x,left_eye_y,nose_x,nose_y,mouth_right_x,mouth_right_y,\
         mouth_left_x,mouth_left_y,time,label,track,estimated\n\
         face.png,,110,90,{x},{y},{width},{height},{neighbors},{score},,,,,,,,,,,,,,,,,\n\
         blank.png,,40,30,,,,,,,,,,,,,,,,,,,,,,,\n\
         empty.png,,,,,,,,,,,,the file is empty,,,,,,,,,,,,,,\n"
    );
    assert_eq!(scratch.run("detect face.png blank.png empty.png -f csv").text(), expected);
}

#[test]
fn coco_links_annotations_to_images() {
    let scratch = Scratch::new();
    let set = scratch.run("detect blank.png missing.png face.png -f coco").json();
    assert_eq!(set["categories"], json!([{"id": 1, "name": "frontalface_alt2"}]));
    assert_eq!(
        set["images"][1],
        json!({"id": 2, "file_name": "face.png", "width": 110, "height": 90})
    );
    let [annotation] = &set["annotations"].as_array().unwrap()[..] else { panic!("{set}") };
    assert_eq!(annotation["image_id"], 2);
    assert!(annotation["segmentation"].is_array(), "pycocotools and CVAT need the key");
    assert_eq!(annotation["bbox"], json!(rect(&scratch.detections("face.png")[0])));
}

#[test]
fn several_cascades_are_told_apart_in_every_format() {
    let scratch = Scratch::new();
    let options = "face.png -c russian_plate_number -c frontalface_alt";
    let output = |more: &str| scratch.ok(&format!("detect {options} {more}"));
    assert_eq!(scratch.detections(options)[0]["cascade"], "frontalface_alt");
    assert!(output("-f text").text().ends_with(" frontalface_alt face.png\n"));
    assert!(output("-f csv").text().contains(",frontalface_alt,,"));
    assert_eq!(output("-f coco --yolo labels").json()["annotations"][0]["category_id"], 2);
    assert!(scratch.text("labels/face.txt").starts_with("1 0."));
}

#[cfg(unix)]
#[test]
fn a_files_name_cannot_inject_control_characters_or_a_formula() {
    let scratch = Scratch::new();
    let name = "=1+\"2\",\n\u{1b}[2J\u{9b}.png";
    scratch.write(name, scratch.read("face.png"));
    scratch.write("list", format!("{name}\0{name}.gone"));
    let run = |format: &str| scratch.run(&format!("detect --files0-from list -f {format}"));
    assert_eq!(run("jsonl").paths()[0], name);
    for output in [run("jsonl").text(), run("text").text(), &run("text").stderr] {
        assert!(
            output.lines().all(|line| line.contains("=1+") && !line.contains(char::is_control))
        );
    }
    let table = run("csv").stdout;
    let row = csv::Reader::from_reader(&table[..]).into_records().next().unwrap().unwrap();
    assert_eq!(row[0], format!("./{name}"));
}

#[test]
fn an_output_file_is_replaced_and_its_failure_reported() {
    let scratch = Scratch::new();
    scratch.write("results", "old ".repeat(1000));
    assert_eq!(scratch.ok("detect face.png -o results --overwrite").text(), "");
    assert_eq!(scratch.read("results"), scratch.ok("detect face.png").stdout);
    scratch.fails(1, "detect face.png -o missing/results", "cannot write missing/results");
    #[cfg(target_os = "linux")]
    scratch.fails(1, "detect face.png -o /dev/full", "No space left");
}

#[test]
fn csv_has_the_times_of_a_video_that_is_piped_or_listed() {
    let scratch = Scratch::new();
    let frames = [&b"FRAME\n"[..], &[99; 40 * 30]].concat().repeat(2);
    scratch.write("a.y4m", [&b"YUV4MPEG2 W40 H30 F25:1 Cmono\n"[..], &frames].concat());
    for (stdin, inputs) in [(scratch.read("a.y4m"), "-"), (b"a.y4m".to_vec(), "--files-from -")] {
        let run = scratch.pipe(stdin, &format!("detect {inputs} -f csv")).succeeds();
        let lines: Vec<_> = run.text().lines().collect();
        assert!(lines[0].ends_with(",time,label,track,estimated"));
        assert!(lines[2].ends_with(",0.04,,,"));
    }
}

#[test]
fn only_what_was_searched_whole_is_listed_as_having_no_face() {
    let scratch = Scratch::new();
    scratch.write("cut.jpg", &ASTRONAUT[..2000]);
    scratch.write("late.gif", fault("frames-late.gif"));
    let run = scratch
        .ok_saying("detect cut.jpg late.gif blank.png -L", "cut.jpg: the JPEG data ends early");
    assert_eq!(run.text(), "blank.png\n");
}
