//! ONNX. A network that is accepted runs with every cell as a candidate.

#![no_main]

use haarscan_fuzz::{check, try_cascade};

libfuzzer_sys::fuzz_target!(|file: &[u8]| check(file, try_cascade));
