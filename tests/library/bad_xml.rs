//! Files that are not cascades, and XML cascades with a fault.

use haarscan::{Cascade, Error};

use crate::samples::{LBP, NEW_LAYOUT, OLD_LAYOUT, assert_refused, edited, gzipped, with_trees};

#[track_caller]
fn assert_edits_refused(sample: &str, edits: &[(&str, &str, &str)]) {
    for (from, to, cause) in edits {
        assert_refused(edited(sample, from, to), cause);
    }
}

#[test]
fn other_files_are_not_cascades() {
    assert_refused("", "empty");
    assert_refused(b"\xff\xd8\xff\xe0\0\x10JFIF", "neither XML nor NVBIN");
    assert_refused("%YAML:1.0\n", "YAML and JSON are not supported");
    assert_refused(
        "<!DOCTYPE html>\n<html><br></html>",
        "line 2: not a cascade: the document is <html>",
    );
    assert_refused("<opencv_storage/>", "is empty");
    assert_refused("<opencv_storage><rows>3</rows></opencv_storage>", "<rows> is not a cascade");
    assert!(matches!(Cascade::load("no/such/file.xml"), Err(Error::Io(_))));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for file in [NEW_LAYOUT.trim().into(), OLD_LAYOUT.trim().into(), gzipped(LBP)] {
        for length in 0..file.len() {
            assert_refused(&file[..length], "");
        }
    }
    assert_refused(
        edited(NEW_LAYOUT, "</cascade>\n</opencv_storage>\n", ""),
        "line 19: the XML ends early",
    );
    assert_refused(&gzipped(LBP)[..40], "broken gzip");
}

#[test]
fn broken_xml_is_refused_with_its_line() {
    assert_edits_refused(
        NEW_LAYOUT,
        &[
            ("</height>", "</width>", "line 5: broken XML"),
            ("</height>", &format!("</a\n\u{1b}{}>", "b".repeat(9999)), "line 5: broken XML"),
            ("<height>10</height>", "", "line 3: <cascade> has no <height>"),
            ("0.25", "a quarter", "line 8: <stageThreshold> has a, which is not a number"),
            ("0.25", "0,25", "not a number"),
            ("0.25", "", "too few numbers"),
            ("0.25", "0.25 1", "too many numbers"),
            ("<width>12", "<width>12.5", "whole number"),
        ],
    );
}

#[test]
fn numbers_must_be_finite() {
    for number in ["NaN", "inf", "1e39"] {
        for place in ["0.25", "0.015", "0.75", "-1."] {
            assert_refused(edited(NEW_LAYOUT, place, number), "not a finite number");
        }
    }
}

#[test]
fn only_haar_and_lbp_features_are_taken() {
    assert_edits_refused(
        NEW_LAYOUT,
        &[
            ("HAAR", "HOG", "HOG, which is not supported"),
            ("HAAR", "haar", "not HAAR or LBP"),
            ("<maxCatCount>0", "<maxCatCount>256", "must be 0 for HAAR"),
        ],
    );
    assert_refused(edited(LBP, "256", "0"), "must be 256 for LBP");
}

#[test]
fn trees_must_be_trees() {
    assert_edits_refused(
        NEW_LAYOUT,
        &[
            ("-2 2 0.03", "-2 3 0.03", "line 10: <internalNodes> names feature 3"),
            ("-2 2 0.03", "-2 -1 0.03", "out of range"),
            ("-1 -2 2", "-1 -3 2", "names leaf 3"),
            ("-1 -2 2", "-1 -2147483648 2", "names leaf 2147483648"),
            ("0 1 1 -0.02", "0 2 1 -0.02", "stage 0: tree 1: node 0 links to node 2"),
            ("-1 -2 2", "-1 1 2", "cycle"),
            ("0 1 1 -0.02", "1 1 1 -0.02", "2 links lead to node 1"),
            ("0 1 1 -0.02", "0 -1 1 -0.02", "0 links lead to node 1"),
            (" 2 0.03", " 2", "too few numbers"),
            ("0.2 0.3", "0.2 0.3 0.4", "has 4 numbers; its tree needs 3"),
        ],
    );
    assert_edits_refused(
        OLD_LAYOUT,
        &[
            ("<right_node>1", "<right_node>0", "cycle"),
            ("<right_node>1", "<right_node>9", "out of range"),
            ("<left_val>0.1</left_val>", "", "neither <left_val> nor <left_node>"),
        ],
    );
}

#[test]
fn nothing_may_be_empty() {
    assert_refused(with_trees("", 0), "stage 0: it has no trees");
    assert_edits_refused(
        OLD_LAYOUT,
        &[
            ("<stages>", "<stages/><stages>", "no stages"),
            ("<trees>", "<trees><_/>", "tree 0: it has no nodes"),
            ("<rects>", "<rects/><rects>", "1 to 3 rectangles, not 0"),
        ],
    );
}

#[test]
fn features_must_lie_in_the_window() {
    for sample in [NEW_LAYOUT, OLD_LAYOUT] {
        assert_edits_refused(
            sample,
            &[
                ("0 5 12 5", "1 5 12 5", "the rectangle 1 5 12 5 is outside the 12x10 window"),
                ("0 5 12 5", "0 6 12 5", "outside"),
                ("0 5 12 5", "-1 5 12 5", "outside"),
                ("0 5 12 5", "12 5 0 5", "outside"),
                ("0 5 12 5", "2147483647 5 4294967295 5", "outside"),
                ("0 5 12 5", "5 5 -2 5", "out of range"),
                ("5 1 2 4", "3 1 2 4", "tilted rectangle"),
                ("5 1 2 4", "5 5 2 4", "tilted rectangle"),
                ("4 4 3 3 2.", "4 4 3 3 2.</_><_>1 1 1 1 1", "4 rectangles"),
            ],
        );
    }
    assert_edits_refused(LBP, &[("0 3 3 2", "1 3 3 2", "grid"), ("0 3 3 2", "0 4 3 2", "grid")]);
}
