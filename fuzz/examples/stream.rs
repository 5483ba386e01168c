//! Standard input: where each image ends, and Y4M. Only Y4M's frames are decoded.

#![no_main]

use std::io::Cursor;

use haarscan::Source;
use haarscan_fuzz::{check, options, try_stream};

libfuzzer_sys::fuzz_target!(|file: &[u8]| check(file, split));

/// The images are parts of the stream, in its order, and do not overlap.
fn split(file: &[u8]) {
    let mut options = options(file);
    options.all_frames = false;
    if file.starts_with(b"YUV4MPEG2 ") {
        return try_stream(file, options);
    }
    let mut rest = file;
    for (_, source) in Source::stream(Cursor::new(file.to_vec()), options) {
        for image in source.content() {
            assert!(!image.is_empty());
            let start = memchr::memmem::find(rest, image).expect("it is a part of the rest");
            rest = &rest[start + image.len()..];
        }
    }
}
