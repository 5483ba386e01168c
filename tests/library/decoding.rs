//! Files and bytes give the pixels that the command searches, or an error that says why not.

use std::fs;
use std::io::{Cursor, ErrorKind, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use haarscan::{DecodeOptions, Decoder, Error, FileFormat, Photo, PixelFormat, Rect, Source};
use image::ImageFormat;

use crate::samples::{ASTRONAUT, detector, faces, portrait, soft};

#[test]
fn a_path_and_its_bytes_give_the_commands_record() {
    let detector = detector(faces());
    let (options, bytes) = (detector.decode_options(), fs::read(ASTRONAUT).unwrap());
    for photo in [Photo::open(ASTRONAUT, options), Photo::from_bytes(&bytes, options)] {
        let [face] = detector.detect(photo.unwrap().image()).unwrap()[..] else {
            panic!("not one face")
        };
        assert_eq!(
            (face.rect, face.neighbors, face.score),
            (Rect::new(176, 66, 96, 96), 38, 56.38961085677147)
        );
    }
}

#[test]
fn colour_is_decoded_for_the_cascade_or_the_picture_that_needs_it() {
    let open = |options| Photo::open(ASTRONAUT, options).unwrap();
    let mut options = detector(faces()).decode_options();
    let (grey, colour) = (open(options), open(detector(soft()).decode_options()));
    assert_eq!(
        [grey.image().format(), colour.image().format()],
        [PixelFormat::Grey, PixelFormat::Rgb]
    );

    options.picture = true;
    let both = open(options);
    assert!(both.image().rows().eq(grey.image().rows()));
    assert!(both.picture() == colour.picture());
}

#[test]
fn a_cut_jpeg_gives_pixels_and_a_warning() {
    let bytes = fs::read(ASTRONAUT).unwrap();
    let decode = |bytes| Photo::from_bytes(bytes, DecodeOptions::default()).unwrap();
    assert_eq!(decode(&bytes).warning(), None);
    assert_eq!(decode(&bytes[..30_000]).warning(), Some("the JPEG data ends early"));
}

#[test]
fn errors_keep_their_kind_and_name_the_file() {
    let mut options = DecodeOptions::default();
    options.max_pixels = 512 * 512 - 1;
    let errors = ["missing.jpg", "Cargo.toml", ASTRONAUT].map(|path| {
        let error = Photo::open(path, options).unwrap_err();
        assert!(error.to_string().starts_with(&format!("{path}: ")), "{error}");
        error
    });
    let [Error::Io(missing), Error::Decode(_), Error::TooManyPixels(_)] = &errors else {
        panic!("{errors:?}")
    };
    assert_eq!(missing.kind(), ErrorKind::NotFound);
}

#[test]
fn an_image_too_large_to_search_is_refused_whatever_the_limit() {
    let mut options = DecodeOptions::default();
    options.max_pixels = u64::MAX;
    let refused = Photo::from_bytes(b"P5 100000 100000 255 ", options);
    assert!(matches!(refused, Err(Error::Image(_))), "{refused:?}");
}

#[test]
fn each_format_is_known_by_its_extension_and_its_signature() {
    for (extension, format) in [
        ("bmp", FileFormat::Bmp),
        ("GIF", FileFormat::Gif),
        ("jpeg", FileFormat::Jpeg),
        ("png", FileFormat::Png),
        ("ppm", FileFormat::Pnm),
        ("Tif", FileFormat::Tiff),
        ("webp", FileFormat::WebP),
    ] {
        let mut file = Cursor::new(Vec::new());
        portrait().write_to(&mut file, ImageFormat::from_extension(extension).unwrap()).unwrap();
        assert_eq!(FileFormat::from_extension(format!("a.{extension}")), Some(format));
        assert_eq!(FileFormat::from_signature(file.get_ref()), Some(format));
        let photo = Photo::from_bytes(file.get_ref(), DecodeOptions::default()).unwrap();
        assert_eq!(photo.image().size().to_string(), "110x90", "{format}");
    }
}

#[test]
fn a_reader_that_fails_between_frames_is_not_taken_to_have_ended() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(b"YUV4MPEG2 W2 H1 Cmono\nFRAME\n\x01\x02").unwrap();
    gzip.flush().unwrap();
    let (unfinished, options) = (Cursor::new(gzip.get_ref().clone()), DecodeOptions::default());
    let sources = Source::stream(GzDecoder::new(unfinished), options);
    let decoded = sources.map(|(_, source)| Decoder::new(options).decode(source).is_ok());
    assert_eq!(decoded.collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_stream_holds_one_image_or_numbered_frames() {
    let options = DecodeOptions::default();
    let read = |bytes: &[u8]| -> Vec<_> {
        let decode = |source| match Decoder::new(options).decode(source) {
            Ok(photo) => format!("{:?}", photo.picture().as_bytes()),
            Err(error) => error.to_string(),
        };
        let sources = Source::stream(Cursor::new(bytes.to_vec()), options);
        sources
            .map(|(at, source)| {
                format!("{:?} {}", at.map(|position| position.frame), decode(source))
            })
            .collect()
    };
    let video = b"YUV4MPEG2 W2 H1 Cmono\nFRAME\n\x01\x02FRAME\n\x03\x04";
    let cut = "Some(1) cannot decode the Y4M data: the stream ends early";
    assert_eq!(read(b"P5 2 1 255 \x07\x08"), ["None [7, 8]"]);
    assert_eq!(read(b""), ["None the file is empty"]);
    assert_eq!(read(video), ["Some(0) [1, 2]", "Some(1) [3, 4]"]);
    for missing in 1..8 {
        assert_eq!(read(&video[..video.len() - missing]), ["Some(0) [1, 2]", cut]);
    }
}
