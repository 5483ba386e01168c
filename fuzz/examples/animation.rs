//! The frames and the metadata of GIF, PNG, WebP and JPEG XL.

#![no_main]

use haarscan::FileFormat::{self, Gif, JpegXl, Png, WebP};
use haarscan_fuzz::{check, options, try_stream};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|file: &[u8]| -> Corpus {
    if !matches!(FileFormat::from_signature(file), Some(Gif | JpegXl | Png | WebP)) {
        return Corpus::Reject;
    }
    let mut options = options(file);
    options.all_frames = true;
    check(file, |file| try_stream(file, options));
    Corpus::Keep
});
