//! OpenCV's recorded answers for cascades whose thresholds lie on a window's value, or next to it.
//!
//! A wrong rounding changes these answers, whereas photos and random cascades seldom come so close.
//! The recorders in `scripts/` say what each topic aims at.

use std::sync::Arc;

use serde::Deserialize;

use super::files::from_xml;
use super::search::{LoadedCascades, Search};
use super::{Backend, Rules};
use crate::types::{Detection, Image, Pyramid, Rect, Settings, Size};

const TOPICS: [(&str, Pyramid); 6] = [
    ("node_rounding", Pyramid::Image),
    ("stage_rounding", Pyramid::Image),
    ("skip_rule", Pyramid::Image),
    ("scaled_node_rounding", Pyramid::Features),
    ("scaled_stage_rounding", Pyramid::Features),
    ("scaled_flat_windows", Pyramid::Features),
];

#[derive(Deserialize)]
struct Case {
    name: String,
    cascade: Source,
    photo: String,
    crop: Option<[u32; 4]>,
    scale_factor: f64,
    min_size: [u32; 2],
    max_size: [u32; 2],
    /// Rows of x, y, width and height. OpenCV 4 adds the neighbours and the score.
    detections: Vec<Vec<f64>>,
}

#[derive(Deserialize)]
struct Source {
    xml: String,
}

/// Checks the back end that `open` makes on every case.
pub fn assert_equals_opencv(open: impl Fn(&[Rules]) -> Box<dyn Backend>) {
    for (topic, pyramid) in TOPICS {
        let lines = std::fs::read_to_string(format!("tests/data/answers/{topic}.jsonl")).unwrap();
        assert!(!lines.is_empty(), "{topic} has no cases");
        for line in lines.lines() {
            let case: Case = serde_json::from_str(line).unwrap();
            let columns = if pyramid == Pyramid::Features { 4 } else { 6 };
            let row =
                |Detection { rect: Rect { x, y, width, height }, neighbors, score, .. }| {
                    [x.into(), y.into(), width.into(), height.into(), neighbors.into(), score]
                        [..columns]
                        .to_vec()
                };
            let found = case.detect(pyramid, &open).into_iter().map(row).collect();
            assert_eq!(sorted(found), sorted(case.detections), "{topic}: {}", case.name);
        }
    }
}

impl Case {
    fn detect(
        &self,
        pyramid: Pyramid,
        open: impl Fn(&[Rules]) -> Box<dyn Backend>,
    ) -> Vec<Detection> {
        let rules = vec![Rules::new(from_xml(&self.cascade.xml), pyramid).unwrap()];
        let [min_size, max_size] =
            [self.min_size, self.max_size].map(|[width, height]| Size::new(width, height));
        let scale_factor = self.scale_factor;
        let settings = Settings {
            pyramid,
            scale_factor,
            min_size,
            max_size,
            min_neighbors: 0,
            ..Settings::default()
        };

        let photo = image::open(format!("tests/data/photos/{}.png", self.photo)).unwrap();
        let [x, y, width, height] = self.crop.unwrap_or([0, 0, photo.width(), photo.height()]);
        let pixels = photo.crop_imm(x, y, width, height).into_rgb8();
        let loaded = Arc::new(LoadedCascades { backend: open(&rules), rules });
        let search = Search::new(loaded, Size::new(width, height), &settings).unwrap();
        search.run(Image::rgb(width, height, &pixels).unwrap().into()).unwrap()
    }
}

fn sorted(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    rows.sort_by(|a, b| a.partial_cmp(b).unwrap());
    rows
}

#[test]
fn the_reference_equals_opencv() {
    assert_equals_opencv(|rules| Box::new(super::reference::Reference(rules.to_vec())));
}
