//! The many ways to write down one cascade.

use haarscan::{Cascade, Kind, Size};

use crate::samples::{LBP, NEW_LAYOUT, OLD_LAYOUT, assert_same_cascade, edited, gzipped, loaded};

#[test]
fn both_layouts_give_the_same_cascade() {
    assert_same_cascade(OLD_LAYOUT, NEW_LAYOUT);
    let summary = loaded(OLD_LAYOUT).summary();
    assert_eq!((summary.kind, summary.window), (Kind::Haar, Size::new(12, 10)));
    assert_eq!(
        [summary.stages, summary.trees, summary.features, summary.tilted_features],
        [1, 2, 3, 1]
    );
}

#[test]
fn spelling_does_not_matter() {
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " "),
        (r#"<?xml version="1.0"?>"#, ""),
        (r#" type_id="opencv-cascade-classifier""#, ""),
        ("cascade", "Gesichtszüge"),
        ("HAAR", "\n \"HAAR\" "),
        ("<opencv_storage>", "<!------ a -- licence ------><opencv_storage>"),
        ("0 5 12 5", "0 5<!-- between numbers -->12\n\t5"),
        ("<width>12", "<width>12."),
        ("<width>12", "<width>0xC"),
        ("<width>12", "<width>014"),
        (" 2.<", " +.2e1<"),
        (" 2.<", " 2<"),
        ("</width>", "</width><width>99</width><unknown/><stageNum>7</stageNum>"),
        ("</cascade>", "</cascade><second>ignored</second>"),
        ("<tilted>1", "<tilted>-7"),
        ("12 5 2.</_>", "12 5 2.</_><_>0 0 0 0 0.</_>"),
    ] {
        assert_same_cascade(edited(NEW_LAYOUT, from, to), NEW_LAYOUT);
    }
}

#[test]
fn encoding_does_not_matter() {
    let marked = format!("\u{feff}{NEW_LAYOUT}");
    assert_same_cascade(&marked, NEW_LAYOUT);
    for unit_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<u8> = marked.encode_utf16().flat_map(unit_bytes).collect();
        assert_same_cascade(utf16, NEW_LAYOUT);
    }
    assert_same_cascade([b"<!-- Castrill\xf3n -->", NEW_LAYOUT.as_bytes()].concat(), NEW_LAYOUT);
}

#[test]
fn the_format_is_known_from_the_content_whatever_the_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cascade.txt");
    let xml = loaded(NEW_LAYOUT).to_xml().unwrap();
    let nvbin = loaded(NEW_LAYOUT).to_nvbin().unwrap();
    for content in [OLD_LAYOUT.into(), gzipped(OLD_LAYOUT), gzipped(&nvbin), nvbin] {
        std::fs::write(&path, content).unwrap();
        assert_eq!(Cascade::load(&path).unwrap().to_xml().unwrap(), xml);
    }
}

#[test]
fn links_count_unless_every_tree_is_a_stump() {
    assert_same_cascade(edited(LBP, ">0 -1 0", ">-1 0 0"), LBP);
    let swapped_leaves = edited(NEW_LAYOUT, "-0.5 0.75", "0.75 -0.5");
    assert_same_cascade(edited(NEW_LAYOUT, ">0 -1 0", ">-1 0 0"), swapped_leaves);
}

#[test]
fn pattern_words_may_be_unsigned() {
    assert_same_cascade(edited(LBP, " -2 ", " 4294967294 "), LBP);
}

#[test]
fn the_old_layout_drops_what_opencv_drops() {
    for (from, to) in [
        ("12 5 2.</_>", "12 5 2.</_><_>1 1 1 1 1e-8</_>"),
        ("<left_val>0.1", "<left_node>1</left_node><left_val>0.1"),
        ("<next>-1", "<next>5"),
    ] {
        assert_same_cascade(edited(OLD_LAYOUT, from, to), OLD_LAYOUT);
    }
}
