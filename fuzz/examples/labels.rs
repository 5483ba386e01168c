//! The labels that `train` and `evaluate` read: JSON lines, COCO and OpenCV's info file.

#![no_main]

use std::{env, fs, process};

use haarscan::{Error, Evaluation, Labels};

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

/// The file also stands for the detections, so that the comparison meets any boxes that are read.
fn read(file: &[u8]) {
    let path = env::temp_dir().join(format!("haarscan-fuzz-{}", process::id()));
    fs::write(&path, file).unwrap();
    match Labels::read(&path).and_then(|labels| labels.evaluate_records(&path, Evaluation::IOU)) {
        Ok(evaluation) => assert!((0.0..=1.0).contains(&evaluation.average_precision)),
        Err(Error::Labels(faults)) => assert!(!faults.is_empty()),
        Err(other) => panic!("the labels are not blamed: {other:?}"),
    }
    fs::remove_file(path).unwrap();
}
