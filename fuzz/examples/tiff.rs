//! TIFF: its pages, its pixels, and its length in a stream.

#![no_main]

use haarscan::FileFormat;
use haarscan_fuzz::{check, options, try_image, try_stream};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|file: &[u8]| -> Corpus {
    if FileFormat::from_signature(file) != Some(FileFormat::Tiff) {
        return Corpus::Reject;
    }
    check(file, |file| match options(file) {
        options if options.all_frames => try_stream(file, options),
        _ => try_image(file),
    });
    Corpus::Keep
});
