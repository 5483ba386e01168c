//! Models and settings that cannot run.

use haarscan::{Cascade, Detector, Device, Error, Image, Kind, Pyramid, Settings, Size};

use super::by_hand::WHITE;
use super::made_up::{Model, Node};
use super::{detect, detector, settings};
use crate::samples::{assert_fails, assert_refused, edited, gzipped};

fn sample() -> Model {
    Model::with_trees(vec![WHITE.stump(-1.0, 1.5)])
}

#[test]
fn a_model_is_known_by_its_content_and_cannot_be_converted() {
    let xml = edited(&Model::random(4, false).xml(), "ICF", "HOG6MagLuv");
    let cascade = Cascade::from_bytes(&gzipped(xml)).unwrap();
    let summary = cascade.summary();
    assert_eq!((summary.kind, summary.window), (Kind::Soft, Size::new(32, 48)));
    assert_eq!((summary.stages, summary.trees, summary.features), (3, 208, 624));
    assert_fails(cascade.to_xml(), "soft cascade cannot be converted");
    assert_fails(cascade.to_nvbin(), "soft cascade cannot be converted");
}

#[test]
fn a_malformed_model_is_refused_with_the_cause() {
    for (from, to, cause) in [
        ("BOOST", "FOREST", "<stageType> is not BOOST"),
        ("<width>40", "<width>513", "<width> is 513; it must be from 1 to 512"),
        ("<shrinkage>4", "<shrinkage>0", "<shrinkage> is 0"),
        ("<scale>-2", "<scale>40", "<scale> is 40"),
        ("<weaks>1", "<weaks>2", "<weaks> is 2, but the number of trees is 1"),
        (" 0 0 2 1000", "", "<internalNodes> has too few numbers"),
        (" 0 0 2 1000", " 0 0 2 1000 0 0 2 1000", "<internalNodes> has too many numbers"),
        (" 0 0 2 1000", " 0 0 3 1000", "names feature 3, but the last is 2"),
        (" 0 0 2 1000", " 0 0 -1 1000", "has -1, which is out of range"),
        (" 0 0 2 1000", " 0 0 2 nan", "not a finite number"),
        ("1.5 1.5", "1.5", "<leafValues> has too few numbers"),
        ("1.5 1.5", "1.5 1e99", "not a finite number"),
        ("<channel>7", "<channel>10", "<channel> is 10; it must be from 0 to 9"),
        ("<rect>0 0 2 2", "<rect>0 0 0 2", "<rect> is empty"),
        ("<rect>0 0 2 2", "<rect>0 1 2 2", "leaves the octave's window of 2x2 cells"),
        ("<rect>0 0 2 2", "<rect>-1 0 2 2", "leaves the octave's window"),
        ("<rect>0 0 2 2", "<rect>2147483647 0 2147483647 2", "leaves the octave's window"),
    ] {
        assert_refused(edited(&sample().xml(), from, to), cause);
    }
    assert_refused(Model { octaves: Vec::new(), ..sample() }.xml(), "<octaves> is empty");
    assert_refused(Model::with_trees(vec![WHITE.stump(0.0, 1.0); 8193]).xml(), "the limit");
}

#[test]
fn models_at_the_limits_run() {
    let white = [255; 220 * 220];
    for (side, shrinkage, exponent, cells) in
        [(1, 16, 8, 16), (512, 1, -8, 2), (512, 1, 8, 1 << 17)]
    {
        for vote in [3e38, 1e-30] {
            let node = Node { channel: 7, edges: [0, 0, cells, cells], threshold: -3e38 };
            let octaves = vec![(exponent, vec![node.stump(-vote, vote); 3])];
            let model = Model { window: [side; 2], shrinkage, boxes: false, octaves };
            let detector = detector(&model, &settings(2, true), Device::Cpu);
            let (.., score) = detect(&detector, Image::grey(220, 220, &white).unwrap())[0];
            assert!((score / (3.0 * vote) - 1.0).abs() < 1e-6, "{score}");
        }
    }
}

#[test]
fn settings_that_cannot_apply_are_refused() {
    let refusal = |cascades: &[Cascade], change: fn(&mut Settings)| {
        let mut settings = Settings::default();
        change(&mut settings);
        match Detector::new(cascades, &settings, Device::Cpu) {
            Err(Error::Settings(message)) => message,
            _ => panic!("expected a settings error"),
        }
    };
    let soft = [sample().cascade()];
    assert!(refusal(&soft, |settings| settings.equalize = true).contains("equalising"));
    assert!(refusal(&soft, |settings| settings.mirror = true).contains("mirroring"));
    assert!(refusal(&soft, |settings| settings.rotations = vec![10.0]).contains("rotating"));
    assert!(
        refusal(&soft, |settings| settings.pyramid = Pyramid::Integral { pixel_step: 1 })
            .contains("pyramid")
    );
    assert!(refusal(&soft, |settings| settings.soft.scales = 0).contains("from 1 to 500"));
    assert!(refusal(&soft, |settings| settings.soft.scales = 501).contains("from 1 to 500"));
    assert!(refusal(&soft, |settings| settings.soft.padding = u32::MAX).contains("at most 1024"));
}
