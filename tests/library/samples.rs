//! The cascades, photos and assertions that the tests share.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use haarscan::{Cascade, Detector, Device, Settings};
use image::RgbImage;

/// A cascade of a stump and a tree of two nodes, whose second node is tilted.
pub const NEW_LAYOUT: &str = include_str!("../data/cascades/new_layout.xml");

/// The same cascade as [`NEW_LAYOUT`].
pub const OLD_LAYOUT: &str = include_str!("../data/cascades/old_layout.xml");

/// A cascade of one LBP stump.
pub const LBP: &str = include_str!("../data/cascades/lbp.xml");

/// `text` with every `from` replaced by `to`. There must be at least one.
#[track_caller]
pub fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "the sample has no {from}");
    text.replace(from, to)
}

/// A cascade of the new layout whose one stage has `copies` of `tree`.
pub fn with_trees(tree: &str, copies: usize) -> String {
    let (before, rest) = NEW_LAYOUT.split_once("<weakClassifiers>").unwrap();
    let (_, after) = rest.split_once("</weakClassifiers>").unwrap();
    format!("{before}<weakClassifiers>{}</weakClassifiers>{after}", tree.repeat(copies))
}

pub const STUMP: &str =
    "<_><internalNodes>0 -1 0 0</internalNodes><leafValues>0 1</leafValues></_>";

pub fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
pub fn loaded(file: impl AsRef<[u8]>) -> Cascade {
    Cascade::from_bytes(file.as_ref()).unwrap()
}

/// Checks that two files hold the same cascade, by comparing the XML that each converts to. That
/// XML holds every bit of a cascade.
#[track_caller]
pub fn assert_same_cascade(file: impl AsRef<[u8]>, reference: impl AsRef<[u8]>) {
    assert_eq!(loaded(file).to_xml().unwrap(), loaded(reference).to_xml().unwrap());
}

#[track_caller]
pub fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    assert_fails(Cascade::from_bytes(file.as_ref()), cause);
}

/// Checks that `outcome` is an `Error::Cascade`, whose message is one short line that contains
/// `cause`.
#[track_caller]
pub fn assert_fails<T>(outcome: haarscan::Result<T>, cause: &str) {
    let Err(haarscan::Error::Cascade(message)) = outcome else {
        panic!("expected a cascade error with {cause:?}");
    };
    assert!(message.contains(cause), "expected {cause:?} in {message:?}");
    assert!(message.len() < 1000, "{message:?}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

pub const ASTRONAUT: &str = "assets/astronaut.jpg";

pub fn faces() -> Cascade {
    Cascade::builtin("frontalface_alt2").unwrap()
}

/// A made-up soft cascade, which tests gradients and lightness.
pub fn soft() -> Cascade {
    Cascade::load("tests/data/cascades/soft.xml").unwrap()
}

pub fn detector(cascade: Cascade) -> Detector {
    Detector::new(&[cascade], &Settings::default(), Device::Cpu).unwrap()
}

/// The astronaut's head and shoulders, in few enough pixels to be quick.
pub fn portrait() -> RgbImage {
    image::open(ASTRONAUT).unwrap().crop_imm(140, 20, 220, 180).thumbnail(110, 90).into_rgb8()
}
