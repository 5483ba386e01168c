//! Haar, LBP and soft cascades in OpenCV's storage: XML, YAML and JSON.

#![no_main]

use haarscan_fuzz::{check, try_cascade};

libfuzzer_sys::fuzz_target!(|file: &[u8]| check(file, try_cascade));
