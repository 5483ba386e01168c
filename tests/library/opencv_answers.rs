//! Rectangles, neighbours and scores equal OpenCV 4.14's to the bit, on each device.
//!
//! `scripts/record_opencv_answers.py` writes the cases and says what each topic aims at.

use haarscan::{Cascade, Detection, Detector, Device, Image, Rect, Settings, Size};
use image::RgbImage;
use serde::Deserialize;

/// A detection's x, y, width, height, neighbours and score.
type Row = (i32, i32, u32, u32, u32, f64);

#[derive(Deserialize)]
struct Case {
    name: String,
    cascade: Source,
    photo: String,
    crop: Option<[u32; 4]>,
    scale_factor: f64,
    min_neighbors: u32,
    min_size: [u32; 2],
    max_size: [u32; 2],
    equalize: bool,
    detections: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Builtin(String),
    Xml(String),
}

impl Case {
    fn cascade(&self) -> Cascade {
        match &self.cascade {
            Source::Builtin(name) => Cascade::builtin(name).unwrap(),
            Source::Xml(text) => Cascade::from_bytes(text.as_bytes()).unwrap(),
        }
    }

    fn settings(&self) -> Settings {
        let size = |[width, height]: [u32; 2]| Size::new(width, height);
        let mut settings = Settings::default();
        settings.scale_factor = self.scale_factor;
        settings.min_neighbors = self.min_neighbors;
        settings.min_size = size(self.min_size);
        settings.max_size = size(self.max_size);
        settings.equalize = self.equalize;
        settings
    }

    fn pixels(&self) -> RgbImage {
        let photo = image::open(format!("tests/data/photos/{}.png", self.photo)).unwrap();
        let [x, y, width, height] = self.crop.unwrap_or([0, 0, photo.width(), photo.height()]);
        photo.crop_imm(x, y, width, height).into_rgb8()
    }

    fn run(&self, device: Device) -> Vec<Row> {
        let detector = Detector::new(&[self.cascade()], &self.settings(), device).unwrap();
        detector.warm_up();
        let pixels = self.pixels();
        let image = Image::rgb(pixels.width(), pixels.height(), &pixels).unwrap();
        detector.detect(image).unwrap().into_iter().map(row).collect()
    }
}

fn row(Detection { rect, neighbors, score, .. }: Detection) -> Row {
    let Rect { x, y, width, height } = rect;
    (x, y, width, height, neighbors, score)
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by(|a, b| a.partial_cmp(b).unwrap());
    rows
}

fn check(topic: &str, device: Device) {
    let lines = std::fs::read_to_string(format!("tests/data/answers/{topic}.jsonl")).unwrap();
    let cases: Vec<Case> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(cases.iter().any(|case| !case.detections.is_empty()), "{topic} has no answers");
    for case in cases {
        assert_eq!(sorted(case.run(device)), sorted(case.detections), "{}", case.name);
    }
}

macro_rules! on_each_device {
    ($($topic:ident),*) => {$(
        mod $topic {
            #[test]
            fn cpu() {
                super::check(stringify!($topic), haarscan::Device::Cpu);
            }

            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn cuda() {
                super::check(stringify!($topic), haarscan::Device::Cuda(0));
            }
        }
    )*};
}

on_each_device!(photos, settings, node_rounding, stage_rounding, skip_rule, dropped_row, grouping);
