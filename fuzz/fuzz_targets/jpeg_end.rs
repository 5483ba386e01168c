//! The check for a JPEG file that was cut short.

#![no_main]

#[path = "../../src/decode/jpeg/end.rs"]
mod jpeg_end;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if !jpeg_end::ends_early(file) {
        assert!(file.windows(2).any(|pair| pair == [0xFF, 0xD9]));
        assert!(!jpeg_end::ends_early(&[file, b"trailing data"].concat()));
    }
});
