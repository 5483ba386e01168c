//! Haar, LBP and soft cascades as XML.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::try_cascade(file));
