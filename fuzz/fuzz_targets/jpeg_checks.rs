//! The checks for a JPEG file that is cut short or damaged.

#![no_main]

#[path = "../../src/decode/jpeg/end.rs"]
mod end;
#[path = "../../src/decode/jpeg/frame.rs"]
mod frame;
#[path = "../../src/decode/jpeg/huffman.rs"]
mod huffman;
#[path = "../../src/decode/jpeg/restarts.rs"]
mod restarts;
#[path = "../../src/decode/jpeg/scans.rs"]
mod scans;
#[path = "../../src/decode/jpeg/segments.rs"]
#[expect(dead_code, reason = "some markers are only for the GPU's decoder")]
mod segments;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    std::hint::black_box((restarts::has_wrong_restart(file), scans::has_damaged_scan(file)));
    if !end::ends_early(file) {
        assert!(file.windows(2).any(|pair| pair == [0xFF, 0xD9]));
        assert!(!end::ends_early(&[file, b"trailing data"].concat()));
    }
});
