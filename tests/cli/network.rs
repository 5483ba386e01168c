//! `-c yunet`, and its landmarks in each output.

use image::GenericImageView;
use serde_json::{Value, json};

use crate::scratch::{Scratch, face};

const YUNET: &[u8] = include_bytes!("../../assets/networks/yunet.onnx");

fn landmarks(scratch: &Scratch, photo: &str) -> [[f64; 2]; 5] {
    let found = scratch.detections(&format!("{photo} -c yunet"));
    serde_json::from_value(found[0]["landmarks"].clone()).unwrap()
}

#[test]
fn a_file_gives_what_the_built_in_network_does() {
    let scratch = Scratch::new();
    scratch.write("mine.onnx", YUNET);
    let found = scratch.detections("face.png -c yunet");
    assert_eq!((found.len(), &found), (1, &scratch.detections("face.png --model mine.onnx")));
    assert!(scratch.ok("info mine.onnx").text().contains("weights   53104"));
    assert!(scratch.ok("info").text().contains("\nyunet "));
    assert_eq!(scratch.detections("face.png")[0]["landmarks"], Value::Null);
}

#[test]
fn a_file_that_is_not_the_network_is_a_usage_error() {
    let scratch = Scratch::new();
    scratch.write("cut.onnx", &YUNET[..100_000]);
    scratch.write("zoo.onnx", "version https://git-lfs.github.com/spec/v1\nsize 232589\n");
    scratch.fails(2, "detect face.png -c cut.onnx", "cut.onnx: the ONNX file is cut short");
    scratch.fails(2, "detect face.png -c zoo.onnx", "zoo.onnx: this is a Git LFS pointer");
    scratch.fails(2, "detect face.png -c yunet.onnx", "say `yunet`");
    scratch.fails(2, "detect face.png -c yunet --min-score 55", "from 0 to 1");
    scratch.fails(2, "convert yunet x.xml", "a neural network cannot be converted");
}

#[test]
fn thorough_is_mirror_and_double() {
    let scratch = Scratch::new();
    let thorough = scratch.detections("face.png -c yunet --thorough");
    assert_eq!(thorough, scratch.detections("face.png -c yunet --mirror --double"));
    assert_ne!(thorough, scratch.detections("face.png -c yunet --mirror"));
}

#[test]
fn csv_has_a_column_for_each_coordinate() {
    let scratch = Scratch::new();
    let run = scratch.fails(1, "detect face.png blank.png gone.png -c yunet -f csv", "gone.png");
    let mut table = csv::Reader::from_reader(&run.stdout[..]);
    assert_eq!(
        [12, 13, 22].map(|index| table.headers().unwrap()[index].to_owned()),
        ["error", "right_eye_x", "mouth_left_y"]
    );
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    let cells = |row: usize| rows[row].iter().skip(13).flat_map(str::parse).collect::<Vec<f64>>();
    assert_eq!(cells(0), landmarks(&scratch, "face.png").as_flattened());
    assert_eq!((rows.len(), cells(1), cells(2)), (3, vec![], vec![]));
}

#[test]
fn coco_has_keypoints_and_leaves_out_those_beyond_the_image() {
    let scratch = Scratch::new();
    scratch.save("cut.png", &face().crop_imm(0, 0, 110, 58));
    let set = scratch.ok("detect face.png cut.png -c yunet -f coco").json();
    assert_eq!(set["categories"][0]["keypoints"][2], "nose");
    for (index, (photo, height)) in [("face.png", 90.0), ("cut.png", 58.0)].into_iter().enumerate()
    {
        let points = landmarks(&scratch, photo);
        let keypoint = |[x, y]: [f64; 2]| {
            if y < height { [json!(x), json!(y), json!(2)] } else { [0; 3].map(Value::from) }
        };
        assert_eq!(set["annotations"][index]["keypoints"], json!(points.map(keypoint).concat()));
        assert_eq!(set["annotations"][index]["num_keypoints"], [5, 3][index]);
    }
}

#[test]
fn an_annotated_picture_has_a_dot_on_each_landmark() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -c yunet --annotate out.png");
    for [x, y] in landmarks(&scratch, "face.png") {
        assert_eq!(scratch.picture("out.png").get_pixel(x as u32, y as u32).0, [0, 255, 0, 255]);
    }
}

#[test]
fn a_run_resumes_only_if_double_is_unchanged() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png -c yunet -o results --resume");
    scratch.ok("detect face.png blank.png -c yunet -o results --resume");
    assert_eq!(scratch.read("results"), scratch.ok("detect face.png blank.png -c yunet").stdout);
    scratch.fails(2, "detect face.png -c yunet -o results --resume --double", "--double was false");
}

#[test]
fn beside_the_network_pooled_cascades_are_one_class_with_no_keypoints() {
    let scratch = Scratch::new();
    let models = "-c frontalface_alt -c yunet -c frontalface_alt2 --pool";
    let set = scratch.ok(&format!("detect face.png {models} -f coco")).json();
    assert_eq!(set["categories"][0], json!({"id": 1, "name": "frontalface_alt+frontalface_alt2"}));
    assert_eq!(set["categories"][1]["keypoints"][2], "nose");
    let annotations = set["annotations"].as_array().unwrap();
    let mut kinds: Vec<_> = (annotations.iter())
        .map(|found| (found["category_id"].as_u64(), found["keypoints"].is_array()))
        .collect();
    kinds.sort();
    assert_eq!(kinds, [(Some(1), false), (Some(2), true)]);
}
