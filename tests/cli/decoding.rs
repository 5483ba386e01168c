//! Every kind of file gives the right upright pixels, or says why not.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat};
use jpeg_encoder::{ColorType, SamplingFactor};
use serde_json::json;

use crate::run::rect;
use crate::scratch::{ASTRONAUT, Scratch, encoded, face};

/// The pixels as haarscan reads them: a picture in which nothing was found to blur.
fn pixels(scratch: &Scratch, name: &str) -> DynamicImage {
    scratch.ok(&format!("detect {name} --min-size 99999 --blur pixels.png"));
    scratch.picture("pixels.png")
}

pub fn exif(orientation: u8) -> Vec<u8> {
    [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]].concat()
}

fn with_exif(picture: &DynamicImage, mut encoder: impl ImageEncoder, exif: Vec<u8>) {
    encoder.set_exif_metadata(exif).unwrap();
    picture.write_with_encoder(encoder).unwrap();
}

#[test]
fn lossless_formats_depths_and_alpha_give_one_result() {
    let (scratch, face) = (Scratch::new(), face());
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
    let (scratch, face) = (Scratch::new(), face());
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
        with_exif(picture, PngEncoder::new(&mut png), exif(tag));
        with_exif(
            picture,
            WebPEncoder::new_lossless(&mut webp),
            [b"Exif\0\0".into(), exif(tag)].concat(),
        );
        with_exif(picture, JpegEncoder::new_with_quality(&mut jpeg, 100), exif(tag));
        for lossless in [png, webp] {
            scratch.write("turned", lossless);
            assert!(pixels(&scratch, "turned") == face, "orientation {tag}");
        }
        scratch.write("turned", jpeg);
        let found = rect(&scratch.detections("turned")[0]);
        assert!(found.iter().zip(upright).all(|(a, b)| a.abs_diff(b) <= 2), "orientation {tag}");
    }
}

#[test]
fn every_kind_of_jpeg_shows_its_picture() {
    let (scratch, face) = (Scratch::new(), face().into_rgb8());
    let inks: Vec<_> = face.pixels().flat_map(|it| [!it[0], !it[1], !it[2], 0]).collect();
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
        let read = pixels(&scratch, "kind.jpg").into_bytes();
        let error: usize = read.iter().zip(&*face).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(read.len() == face.len() && error < 4 * read.len(), "{colours:?} {sampling:?}");
        assert_eq!(scratch.detections("kind.jpg").len(), 1, "{colours:?} {sampling:?}");
    }
}

#[test]
fn arithmetic_coding_gives_the_same_pixels() {
    let scratch = Scratch::new();
    scratch.write("huffman.jpg", include_bytes!("../data/photos/huffman.jpg"));
    scratch.write("arithmetic.jpg", include_bytes!("../data/photos/arithmetic.jpg"));
    assert_eq!(pixels(&scratch, "arithmetic.jpg"), pixels(&scratch, "huffman.jpg"));
}

/// A little-endian TIFF of 16-bit tags and `data`, which starts at offset 8.
fn tiff(data: &[u8], tags: &[(u16, &[u16])]) -> Vec<u8> {
    let mut arrays = Vec::new();
    let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
    for &(tag, values) in tags {
        let offset = (8 + data.len() + arrays.len()) as u16;
        let value = if let [only] = values { *only } else { offset };
        directory.extend([tag, 3, values.len() as u16, 0, value, 0].map(u16::to_le_bytes).concat());
        arrays.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    let start = ((8 + data.len() + arrays.len()) as u32).to_le_bytes();
    [b"II*\0", &start[..], data, &arrays, &directory, &[0; 4]].concat()
}

#[test]
fn packed_grey_and_planar_tiles_are_assembled() {
    let scratch = Scratch::new();
    let packed: [(u16, &[u16]); 6] =
        [(256, &[3]), (257, &[2]), (258, &[4]), (262, &[1]), (273, &[8]), (279, &[4])];
    scratch.write("packed.tif", tiff(&[0x01, 0xF0, 0x23, 0x40], &packed));
    assert_eq!(pixels(&scratch, "packed.tif").as_bytes(), [0, 17, 255, 34, 51, 68]);

    // Two tiles across, of which the second holds one column. Sample = 40 * tile + row.
    let tiles: Vec<_> =
        (0..6).flat_map(|tile| (0..256).map(move |at| (40 * tile + at / 16) as u8)).collect();
    let planar: [(u16, &[u16]); 10] = [
        (256, &[17]),
        (257, &[2]),
        (258, &[8; 3]),
        (262, &[2]),
        (277, &[3]),
        (284, &[2]),
        (322, &[16]),
        (323, &[16]),
        (324, &[8, 264, 520, 776, 1032, 1288]),
        (325, &[256; 6]),
    ];
    scratch.write("planar.tif", tiff(&tiles, &planar));
    let read = pixels(&scratch, "planar.tif").into_rgb8();
    assert_eq!([read[(15, 0)].0, read[(16, 1)].0], [[0, 80, 160], [41, 121, 201]]);
}

#[test]
fn refusals_name_the_cause() {
    let scratch = Scratch::new();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", "AVIF"),
        (b"\0\0\0\x18ftypisom\0\0\0\0isommp41", "video"),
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
