//! Every kind of file gives the right upright pixels, or says why not.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat};
use jpeg_encoder::{ColorType, SamplingFactor};
use serde_json::json;

use crate::run::rect;
use crate::scratch::{ASTRONAUT, Scratch, encoded, exif, face};

fn encode_with_exif(picture: &DynamicImage, mut encoder: impl ImageEncoder, exif: Vec<u8>) {
    encoder.set_exif_metadata(exif).unwrap();
    picture.write_with_encoder(encoder).unwrap();
}

#[test]
fn lossless_formats_depths_and_alpha_give_one_result() {
    let scratch = Scratch::new();
    let face = face();
    let mut deep = face.to_rgb16();
    // Rounding, rather than keeping the high byte, would change these.
    deep.iter_mut().for_each(|sample| *sample |= 0xFF);
    let mut translucent = face.to_rgba8();
    translucent.pixels_mut().for_each(|pixel| pixel[3] = 7);
    let mut big_tiff = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new_big(&mut big_tiff).unwrap();
    encoder.write_image::<tiff::encoder::colortype::RGB8>(110, 90, face.as_bytes()).unwrap();

    scratch.write("in/big.tif", big_tiff.into_inner());
    scratch.save("in/deep.png", &deep.into());
    scratch.save("in/float.tif", &face.to_rgb32f().into());
    scratch.save("in/alpha.png", &translucent.into());
    scratch.write("in/really-png.jpg", scratch.read("face.png"));
    for name in ["in/a.bmp", "in/a.ppm", "in/a.tif", "in/a.webp"] {
        scratch.save(name, &face);
    }
    let expected = json!(scratch.detections("face.png"));
    let records = scratch.ok("detect in").records();
    assert_eq!((records.len(), expected.as_array().unwrap().len()), (9, 1));
    for record in records {
        assert_eq!(record["detections"], expected, "{}", record["path"]);
    }
}

#[test]
fn all_eight_orientations_come_upright() {
    let scratch = Scratch::new();
    let face = face();
    let stored = [
        face.clone(),
        face.fliph(),
        face.rotate180(),
        face.flipv(),
        face.rotate90().fliph(),
        face.rotate270(),
        face.rotate270().fliph(),
        face.rotate90(),
    ];
    let upright = rect(&scratch.detections("face.png")[0]);
    for (picture, tag) in stored.iter().zip(1..) {
        let [mut png, mut webp, mut jpeg] = [const { Vec::new() }; 3];
        encode_with_exif(picture, PngEncoder::new(&mut png), exif(tag));
        encode_with_exif(
            picture,
            WebPEncoder::new_lossless(&mut webp),
            [b"Exif\0\0".into(), exif(tag)].concat(),
        );
        encode_with_exif(picture, JpegEncoder::new_with_quality(&mut jpeg, 100), exif(tag));
        for lossless in [png, webp] {
            scratch.write("turned", lossless);
            assert!(scratch.pixels("turned") == face, "orientation {tag}");
        }
        scratch.write("turned", jpeg);
        let found = rect(&scratch.detections("turned")[0]);
        assert!(found.iter().zip(upright).all(|(a, b)| a.abs_diff(b) <= 2), "orientation {tag}");
    }
}

#[test]
fn every_kind_of_jpeg_shows_its_picture() {
    let scratch = Scratch::new();
    let face = face().into_rgb8();
    let inks: Vec<_> = face.pixels().flat_map(|rgb| [!rgb[0], !rgb[1], !rgb[2], 0]).collect();
    for (samples, colours, sampling, progressive) in [
        (face.as_raw(), ColorType::Rgb, SamplingFactor::R_4_2_0, true),
        (face.as_raw(), ColorType::Rgb, SamplingFactor::R_4_2_2, false),
        (face.as_raw(), ColorType::Rgb, SamplingFactor::R_4_4_0, false),
        (&inks, ColorType::Cmyk, SamplingFactor::R_4_4_4, false),
        (&inks, ColorType::CmykAsYcck, SamplingFactor::R_4_4_4, false),
    ] {
        let mut encoder = jpeg_encoder::Encoder::new_file(scratch.path("kind.jpg"), 98).unwrap();
        encoder.set_sampling_factor(sampling);
        encoder.set_progressive(progressive);
        encoder.encode(samples, 110, 90, colours).unwrap();
        let read = scratch.pixels("kind.jpg").into_bytes();
        let error: usize = read.iter().zip(&*face).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert_eq!(read.len(), face.len(), "{colours:?} {sampling:?}");
        assert!(error < 4 * read.len(), "{colours:?} {sampling:?}");
        assert_eq!(scratch.detections("kind.jpg").len(), 1, "{colours:?} {sampling:?}");
    }
}

#[test]
fn arithmetic_coding_gives_the_same_pixels() {
    let scratch = Scratch::new();
    scratch.write("huffman.jpg", include_bytes!("../data/photos/huffman.jpg"));
    scratch.write("arithmetic.jpg", include_bytes!("../data/photos/arithmetic.jpg"));
    assert_eq!(scratch.pixels("arithmetic.jpg"), scratch.pixels("huffman.jpg"));
}

#[test]
fn orientation_is_found_wherever_pillow_finds_it() {
    let scratch = Scratch::new();
    let turned = face().rotate270();
    let xmp = "<rdf:Description tiff:Orientation=\"6\"/>";
    let digits: String =
        [b"Exif\0\0".into(), exif(6)].concat().iter().map(|byte| format!("{byte:02x}")).collect();
    for (keyword, text) in [
        ("Raw profile type exif", &*format!("\nexif\n 32\n{digits}\n")),
        ("XML:com.adobe.xmp", xmp),
    ] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 90, 110);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_ztxt_chunk(keyword.into(), text.into()).unwrap();
        encoder.write_header().unwrap().write_image_data(turned.as_bytes()).unwrap();
        scratch.write("a.png", file);
        assert!(scratch.pixels("a.png") == face(), "{keyword}");
    }
    let (jpeg, mut long, mut cut) = (encoded(&turned, ImageFormat::Jpeg), exif(6), exif(6));
    // One block has a 32-bit orientation, and the other claims more entries than it has.
    (long[12], cut[8]) = (4, 9);
    for body in [
        [b"http://ns.adobe.com/xap/1.0/\0", xmp.as_bytes()].concat(),
        [b"Exif\0\0".into(), long].concat(),
        [b"Exif\0\xFF".into(), cut].concat(),
    ] {
        scratch.write(
            "a.jpg",
            [&jpeg[..2], &[0xFF, 0xE1, 0, body.len() as u8 + 2], &body, &jpeg[2..]].concat(),
        );
        assert_eq!(scratch.pixels("a.jpg").width(), 110, "{body:?}");
    }
}

/// The manual lists these formats, because OpenCV gives other pixels for them.
#[test]
fn samples_of_other_ranges_are_scaled_to_white() {
    let scratch = Scratch::new();
    let header = [58, 0, 54, 40, 2, 1, 16 << 16 | 1, 0, 4, 0, 0, 0, 0].map(u32::to_le_bytes);
    for (file, expected) in [
        (b"P5 2 1 100 \x64\x14".to_vec(), &[255, 51][..]),
        (b"P5 2 1 1023 \x03\xFF\x01\x00".to_vec(), &[255, 64]),
        ([b"BM", header.as_flattened(), b"\xFF\x7F\x1F\0"].concat(), &[255, 255, 255, 0, 0, 255]),
    ] {
        scratch.write("a", file);
        assert_eq!(scratch.pixels("a").as_bytes(), expected);
    }
}

#[test]
fn refusals_name_the_cause() {
    let scratch = Scratch::new();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", "AVIF"),
        (b"\0\0\0\x18ftypisom\0\0\0\0isommp41", "video"),
        (b"FUJIFILMCCD-RAW 0201", "raw files"),
        (b"\xFF\x0A\xFA", "JPEG XL"),
        (&ASTRONAUT[..300], "JPEG data: it ends"),
        (&scratch.read("face.png")[..2000], "PNG"),
        (b"P5 100000 100000 255 ", "100000x100000, more than the 268435456 pixels"),
    ] {
        scratch.write("in/photo.heic", bytes);
        let run = scratch.fails(1, "detect in", cause);
        assert!(run.records()[0]["error"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn the_pixel_limit_is_on_area_alone() {
    let scratch = Scratch::new();
    scratch.write("wide.jpg", encoded(&DynamicImage::new_luma8(40_000, 2), ImageFormat::Jpeg));
    assert_eq!(scratch.ok("detect wide.jpg --max-pixels 80000").records()[0]["width"], 40_000);
    scratch.fails(1, "detect wide.jpg --max-pixels 79999", "--max-pixels");
}
