//! ONNX. A network that is accepted runs with every cell as a candidate.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::try_cascade(file));
