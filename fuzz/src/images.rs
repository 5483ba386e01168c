//! What must hold for any file that is offered as an image.

use std::io::Cursor;

use haarscan::{DecodeOptions, Decoder, Photo, Result, Source};

/// Larger images and more frames would only slow the fuzzer down.
const MAX_PIXELS: u64 = 1 << 16;
const MAX_FRAMES: usize = 8;

/// The file's length chooses them, so that any file can meet all of them and still be a valid one.
pub fn options(file: &[u8]) -> DecodeOptions {
    let mut options = DecodeOptions::default();
    [options.colour, options.picture, options.all_frames] =
        [1, 2, 4].map(|bit| file.len() & bit == 0);
    options.max_pixels = MAX_PIXELS;
    options
}

/// As a file with one image.
pub fn try_image(file: &[u8]) {
    check(Photo::from_bytes(file, options(file)));
}

/// As standard input, with its frames in order. Only Y4M may have none, which is a warning.
pub fn try_stream(file: &[u8], options: DecodeOptions) {
    let (sources, mut decoder) =
        (Source::stream(Cursor::new(file.to_vec()), options), Decoder::new(options));
    let mut count = 0;
    for (position, source) in sources.take(MAX_FRAMES) {
        assert_eq!(position.map_or(0, |position| position.frame), count);
        assert!(position.and_then(|position| position.time).is_none_or(f64::is_finite));
        check(decoder.decode(source));
        count += 1;
    }
    assert!(count > 0 || file.starts_with(b"YUV4MPEG2 "), "neither an image nor an error");
}

/// The file is refused with a cause, or else its pixels can be searched and shown.
fn check(decoded: Result<Photo>) {
    match decoded {
        Ok(photo) => {
            let (size, picture) = (photo.image().size(), photo.picture());
            assert_eq!((size.width, size.height), (picture.width(), picture.height()));
            assert!(u64::from(size.width) * u64::from(size.height) <= MAX_PIXELS);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}
