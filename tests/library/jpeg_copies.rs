//! Checks copies of seeded JPEG files, and the pixels of rare samplings, with another decoder.

use std::iter;

use fastrand::Rng;
use haarscan::{
    Batch, Cascade, DecodeOptions, Detection, Detector, Device, Photo, Picture, Rect, Redactor,
    Settings, Shape, Source, Style, annotate,
};
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, Rgb, RgbImage};
use jpeg_encoder::{ColorType, SamplingFactor};
use libjpeg_turbo_rs::{Encoder, PixelFormat};

/// Common samplings. Each gives the blocks of each component in an MCU, across and down.
const USUAL: [[(u8, u8); 3]; 6] = [
    [(1, 1), (1, 1), (1, 1)],
    [(2, 1), (1, 1), (1, 1)],
    [(1, 2), (1, 1), (1, 1)],
    [(2, 2), (1, 1), (1, 1)],
    [(4, 1), (1, 1), (1, 1)],
    [(2, 2), (2, 1), (1, 2)],
];
const RARE: [[(u8, u8); 3]; 3] =
    [[(3, 1), (1, 1), (1, 1)], [(3, 2), (1, 1), (1, 1)], [(1, 4), (1, 2), (1, 2)]];

/// The ways in which baseline files can differ.
#[derive(Clone, Debug)]
struct Coding {
    /// The sampling factors of each component, or none for a grey file.
    factors: Vec<(u8, u8)>,
    quality: u8,
    has_optimised_codes: bool,
    has_scan_per_component: bool,
    restart_interval: u16,
    orientation: Orientation,
}

impl Coding {
    fn new(seed: u64, random: &mut Rng) -> Self {
        let factors = match random.usize(..10) {
            9 => Vec::new(),
            index => USUAL.iter().chain(&RARE).nth(index).unwrap().into(),
        };
        Self {
            has_scan_per_component: factors == USUAL[3] && random.bool(),
            factors,
            quality: random.choice([30, 75, 90, 100]).unwrap(),
            has_optimised_codes: random.bool(),
            restart_interval: random.choice([0, 0, 1, 3, 40]).unwrap(),
            orientation: Orientation::from_exif(1 + seed as u8 % 8).unwrap(),
        }
    }

    /// Encodes a file that shows as `upright` once its orientation is applied.
    fn encode(&self, upright: &RgbImage) -> Vec<u8> {
        let mut stored = DynamicImage::from(upright.clone());
        stored.apply_orientation(match self.orientation {
            Orientation::Rotate90 => Orientation::Rotate270,
            Orientation::Rotate270 => Orientation::Rotate90,
            own_inverse => own_inverse,
        });
        let tag = [self.orientation.to_exif()];
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &tag, &[0; 7]].concat();
        let (width, height) = (stored.width() as usize, stored.height() as usize);
        if self.has_scan_per_component {
            let mut file = Vec::new();
            let mut encoder = jpeg_encoder::Encoder::new(&mut file, self.quality);
            encoder.set_sampling_factor(SamplingFactor::F_2_2);
            encoder.set_optimized_huffman_tables(true);
            encoder.add_exif_metadata(&exif).unwrap();
            encoder.encode(stored.as_bytes(), width as u16, height as u16, ColorType::Rgb).unwrap();
            return file;
        }
        let grey = stored.to_luma8();
        let encoder = match self.factors.is_empty() {
            true => Encoder::new(&grey, width, height, PixelFormat::Grayscale),
            false => Encoder::new(stored.as_bytes(), width, height, PixelFormat::Rgb)
                .sampling_factors(self.factors.clone()),
        };
        let encoder = encoder.quality(self.quality).optimize_huffman(self.has_optimised_codes);
        encoder.restart_blocks(self.restart_interval).exif_data(&exif).encode().unwrap()
    }
}

/// Seeded codings, each with an upright picture and a box in it. The box often touches an edge.
fn cases(count: u64) -> impl Iterator<Item = (Coding, RgbImage, Rect)> {
    (0..count).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let longest = random.choice([20, 150, 300]).unwrap();
        let [width, height] = [(); 2].map(|()| random.u32(1..=longest));
        let noise = random.choice([1, 10, 100]).unwrap();
        let picture = RgbImage::from_fn(width, height, |x, y| {
            Rgb([x, y, x + y].map(|ramp| 60 + (ramp / 8) as u8 + random.u8(..noise)))
        });
        let [(x, across), (y, down)] = [width, height].map(|side| {
            let length = random.u32(1..=side.min(70));
            (random.i32(-20..side as i32).clamp(0, (side - length) as i32), length)
        });
        (Coding::new(seed, &mut random), picture, Rect::new(x, y, across, down))
    })
}

fn photo(file: &[u8]) -> Photo {
    let mut options = DecodeOptions::default();
    options.picture = true;
    let photo = Photo::from_bytes(file, options).unwrap();
    assert_eq!(photo.warning(), None);
    photo
}

/// The upright pixels, as the other decoder gives them.
fn shown(file: &[u8]) -> RgbImage {
    decoded(file, PixelFormat::Rgb).into_rgb8()
}

fn decoded(file: &[u8], format: PixelFormat) -> DynamicImage {
    let image = libjpeg_turbo_rs::decompress_to(file, format).unwrap();
    assert!(image.warnings.is_empty());
    let tag = image.exif_data.as_deref().and_then(Orientation::from_exif_chunk);
    let (width, height) = (image.width as u32, image.height as u32);
    let mut pixels: DynamicImage = match format {
        PixelFormat::Rgb => RgbImage::from_raw(width, height, image.data).unwrap().into(),
        _ => GrayImage::from_raw(width, height, image.data).unwrap().into(),
    };
    pixels.apply_orientation(tag.unwrap_or(Orientation::NoTransforms));
    pixels
}

fn redactor(style: Style, shape: Shape) -> Redactor {
    let mut redactor = Redactor::new(&Detector::named("eye").unwrap());
    (redactor.style, redactor.shape, redactor.margin) = (style, shape, 0.0);
    redactor
}

fn jpeg(picture: Picture) -> Vec<u8> {
    picture.encode("copy.jpg").unwrap()
}

/// The bytes from the header of the last scan to the file's end.
fn last_scan(file: &[u8]) -> &[u8] {
    &file[file.windows(2).rposition(|marker| marker == [0xFF, 0xDA]).unwrap()..]
}

#[test]
fn pixels_away_from_a_box_are_the_inputs() {
    let (redactor, mut compared) = (redactor(Style::Pixelate, Shape::Box), 0);
    for (coding, picture, rect) in cases(400) {
        let (file, faces) = (coding.encode(&picture), [Detection::new(rect, 1.0)]);
        let (photo, before) = (photo(&file), shown(&file));
        let untouched = jpeg(redactor.cover(&photo, &[]).unwrap());
        assert!(last_scan(&untouched) == last_scan(&file), "{coding:?}");

        // A changed MCU's chroma is blended into one more pixel, and a cover opens two more.
        let reach = 3 + 8 * coding.factors.first().map_or(1, |luma| u32::from(luma.0.max(luma.1)));
        let (x, y) = (rect.x - reach as i32, rect.y - reach as i32);
        let near = Rect::new(x, y, rect.width + 2 * reach, rect.height + 2 * reach);
        let outlined = (!coding.factors.is_empty()).then(|| annotate(&photo, &faces, &[]));
        for copy in outlined.into_iter().chain([redactor.cover(&photo, &faces).unwrap()]).map(jpeg)
        {
            let after = shown(&copy);
            assert_eq!(self::photo(&copy).size(), photo.size());
            for (x, y, pixel) in before.enumerate_pixels() {
                if !near.contains(x.into(), y.into()) {
                    assert_eq!(after[(x, y)], *pixel, "({x}, {y}) by {rect:?} in {coding:?}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 3_000_000, "{compared}");
}

/// The same coded blocks under a header of another size. `resize` takes a side of the picture and
/// that side of an MCU, and returns the new side.
fn reframed(file: &[u8], resize: impl Fn(u16, u16) -> u16) -> Vec<u8> {
    let mut file = file.to_vec();
    let frame = file.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    let factors = file[frame + 11];
    for (at, blocks) in [(frame + 5, factors & 15), (frame + 7, factors >> 4)] {
        let side = resize(u16::from_be_bytes([file[at], file[at + 1]]), 8 * u16::from(blocks));
        file[at..at + 2].copy_from_slice(&side.to_be_bytes());
    }
    file
}

/// The picture with the padding of its last MCUs in view.
fn with_padding(file: &[u8]) -> RgbImage {
    shown(&reframed(file, u16::next_multiple_of))
}

/// Files that store these pixels in whole MCUs, and that [`reframed`] can crop.
fn croppable(pixel: impl Fn(u32, u32) -> u8) -> impl Iterator<Item = (Coding, Vec<u8>)> {
    let stored = DynamicImage::from(RgbImage::from_fn(96, 96, |x, y| Rgb([pixel(x, y); 3])));
    cases(60).filter(|(coding, ..)| !coding.has_scan_per_component).map(move |(coding, ..)| {
        let mut upright = stored.clone();
        upright.apply_orientation(coding.orientation);
        let file = coding.encode(&upright.into_rgb8());
        (coding, file)
    })
}

fn uncovered_copy(file: &[u8]) -> Vec<u8> {
    jpeg(redactor(Style::Blur, Shape::Auto).cover(&photo(file), &[]).unwrap())
}

#[test]
fn the_rim_of_a_lossless_crop_is_dropped() {
    for hidden in 2..8 {
        let is_in_corner = |x: u32, y: u32| x.max(y) == 95 && x.min(y) < 20;
        for (coding, file) in croppable(|x, y| if is_in_corner(x, y) { 255 } else { 0 }) {
            let cropped = reframed(&file, |side, _| side - hidden);
            assert!(with_padding(&cropped).iter().any(|&level| level > 150));
            let brightest = *with_padding(&uncovered_copy(&cropped)).iter().max().unwrap();
            let in_view = *shown(&cropped).iter().max().unwrap();
            assert!(brightest <= in_view + 10, "{brightest} of {hidden} lines in {coding:?}");
        }
    }
}

#[test]
fn whole_blocks_of_a_rim_are_dropped_without_changing_a_pixel() {
    let pixel = |x: u32, y: u32| if x.max(y) >= 88 { 255 * (x / 2 % 2) } else { (x * y) % 60 };
    let has_room = |coding: &Coding| coding.factors.first() == Some(&(2, 2));
    let files: Vec<_> =
        croppable(|x, y| pixel(x, y) as u8).filter(|(coding, _)| has_room(coding)).collect();
    assert!(files.len() > 3);
    for (coding, file) in files {
        let cropped = reframed(&file, |side, _| side - 8);
        let copy = uncovered_copy(&cropped);
        assert!(shown(&copy) == shown(&cropped), "{coding:?}");
        assert!(with_padding(&copy).iter().all(|&level| level < 100), "{coding:?}");
    }
}

/// Photoshop pads its last blocks with a mirror image, which must not be mistaken for the rim that
/// a lossless crop leaves.
#[test]
fn mirrored_padding_changes_no_pixel() {
    for shown_lines in 1..8 {
        let edge = 88 + shown_lines;
        let reflect = |at: u32| if at < edge { at } else { (2 * edge - 1 - at).max(88) };
        let pixel = |x, y| Rng::with_seed((96 * reflect(y) + reflect(x)).into()).u8(..);
        for (coding, file) in croppable(pixel) {
            let padded = reframed(&file, |_, _| edge as u16);
            assert!(shown(&uncovered_copy(&padded)) == shown(&padded), "{edge} in {coding:?}");
        }
    }
}

/// A solid cover on a black picture must leave just black, whatever was under it.
#[test]
fn nothing_is_left_under_a_cover_nor_in_chroma_or_padding() {
    for (coding, picture, rect) in cases(400) {
        let (coding, mut random) = (Coding { quality: 100, ..coding }, Rng::with_seed(0));
        let secret = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
            let is_inside = rect.contains(x.into(), y.into());
            Rgb([255, random.u8(..), 0].map(|level| level * u8::from(is_inside)))
        });
        let file = coding.encode(&secret);
        assert!(shown(&file).iter().any(|&level| level > 60));
        for shape in [Shape::Box, Shape::Ellipse] {
            let faces = [Detection::new(rect, 1.0)];
            let copy = jpeg(redactor(Style::Solid, shape).cover(&photo(&file), &faces).unwrap());
            let pixels =
                if coding.has_scan_per_component { shown(&copy) } else { with_padding(&copy) };
            let brightest = pixels.iter().max().unwrap();
            assert!(*brightest <= 4, "{brightest} is left of {rect:?} in {coding:?}");
        }
    }
}

#[test]
fn an_encoded_copy_matches_the_pixels_of_its_picture() {
    let redactor = redactor(Style::Blur, Shape::Auto);
    let luma = |Rgb([red, green, blue]): &Rgb<u8>| {
        0.299 * f64::from(*red) + 0.587 * f64::from(*green) + 0.114 * f64::from(*blue)
    };
    for (coding, picture, rect) in cases(200) {
        let file = Coding { quality: 100, ..coding.clone() }.encode(&picture);
        let (photo, faces) = (photo(&file), [Detection::new(rect, 1.0)]);
        let outlined = (!coding.factors.is_empty()).then(|| annotate(&photo, &faces, &["a"]));
        for copy in outlined.into_iter().chain([redactor.cover(&photo, &faces).unwrap()]) {
            let expected = copy.pixels().to_rgb8();
            let found = decoded(&jpeg(copy), PixelFormat::Grayscale).into_luma8();
            assert_eq!(expected.dimensions(), found.dimensions());
            for (a, b) in iter::zip(expected.pixels().map(luma), found.as_raw()) {
                assert!((a - f64::from(*b)).abs() < 6.0, "{a} and {b} by {rect:?} in {coding:?}");
            }
        }
    }
}

#[test]
fn codes_that_lack_a_symbol_are_completed() {
    let flat = RgbImage::from_pixel(200, 200, Rgb([90, 60, 30]));
    let (coding, ..) = cases(99).find(|(coding, ..)| coding.factors == USUAL[3]).unwrap();
    let coding =
        Coding { has_optimised_codes: true, has_scan_per_component: false, quality: 90, ..coding };
    let (file, faces) = (coding.encode(&flat), [Detection::new(Rect::new(20, 20, 60, 60), 1.0)]);
    let copy = shown(&jpeg(annotate(&photo(&file), &faces, &[])));
    assert!(copy[(50, 20)][1] > 150, "{:?}", copy[(50, 20)]);
    assert_eq!(copy[(150, 150)], shown(&file)[(150, 150)]);
}

#[test]
fn only_the_tables_and_scans_of_the_input_are_copied() {
    let (coding, picture, _) = cases(1).next().unwrap();
    let file = coding.encode(&picture);
    let segment = |marker| [&[0xFF, marker, 0, 8][..], b"secret"].concat();
    let segments = [0xE0, 0xE1, 0xE2, 0xED, 0xEF, 0xFE].map(segment).concat();
    let (body, end) = file[2..].split_at(file.len() - 4);
    let unused_table = [&b"\xFF\xDB\0\x43\x03"[..], &[7; 64]].concat();
    let with_extras =
        [&file[..2], &segments, &unused_table, body, &segments, end, b"secret"].concat();
    assert!(uncovered_copy(&with_extras) == uncovered_copy(&file));
}

#[test]
fn decoding_for_a_copy_reports_the_same_faults_as_decoding_for_a_search() {
    let outcome = |file: &[u8], picture| {
        let mut options = DecodeOptions::default();
        options.picture = picture;
        Photo::from_bytes(file, options)
            .map(|photo| photo.warnings().to_vec())
            .map_err(|error| error.to_string())
    };
    for (coding, picture, _) in cases(20) {
        let file = coding.encode(&picture);
        let (body, end) = file.split_at(file.len() - 2);
        let markers = [
            &b"\xFF\xD0"[..],
            b"\xFF\xD5",
            b"\xFF\xD8",
            b"\xFF\xDC\0\x04\0\x09",
            b"\xFF\xDD\0\x02",
        ];
        for marker in markers {
            let file = [body, marker, end].concat();
            assert_eq!(outcome(&file, true), outcome(&file, false), "{marker:?} in {coding:?}");
        }
    }
}

#[test]
fn a_frame_of_no_pixels_is_refused_without_an_internal_error() {
    for (coding, picture, _) in cases(20) {
        let mut file = coding.encode(&picture);
        let frame = file.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
        file[frame + 5..frame + 7].fill(0);
        let error = Photo::from_bytes(&file, DecodeOptions::default()).unwrap_err().to_string();
        assert!(!error.contains("internal"), "{error} in {coding:?}");
    }
}

#[test]
fn missing_codes_are_the_standard_ones() {
    for (coding, picture, _) in cases(40)
        .filter(|(coding, ..)| !coding.has_optimised_codes && !coding.has_scan_per_component)
    {
        let mut file = coding.encode(&picture);
        let expected = photo(&file).picture().clone();
        while let Some(at) = file.windows(2).position(|marker| marker == [0xFF, 0xC4]) {
            file.drain(at..at + 2 + usize::from(u16::from_be_bytes([file[at + 2], file[at + 3]])));
        }
        assert!(*photo(&file).picture() == expected, "{coding:?}");
    }
}

#[test]
fn rare_samplings_get_libjpegs_pixels_in_every_coding() {
    for (index, (coding, picture, _)) in cases(240).enumerate() {
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        let encoder = Encoder::new(&picture, width, height, PixelFormat::Rgb)
            .sampling_factors(RARE[index % 3].into())
            .progressive(index % 2 == 1)
            .arithmetic(index % 4 >= 2);
        let file = encoder.quality(coding.quality).restart_blocks(coding.restart_interval).encode();
        let file = file.unwrap();
        assert!(photo(&file).picture().to_rgb8() == shown(&file), "{index}: {coding:?}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_decodes_for_copies_too_and_gives_the_cpus_bytes() {
    let portrait = image::open("assets/astronaut.jpg").unwrap().into_rgb8();
    let codings: Vec<_> = cases(40).map(|(coding, ..)| coding).collect();
    let files: Vec<_> = codings.iter().map(|coding| coding.encode(&portrait)).collect();
    let is_plain = |coding: &&Coding| {
        coding.factors.is_empty() || USUAL[..4].iter().any(|own| coding.factors == own)
    };
    let plain =
        codings.iter().filter(is_plain).filter(|coding| !coding.has_scan_per_component).count();
    for model in ["frontalface_alt2", "yunet"] {
        let copies = |device| {
            let cascades = [Cascade::builtin(model).unwrap()];
            let detector = Detector::new(&cascades, &Settings::default(), device).unwrap();
            let (mut batch, redactor) = (Batch::new(&detector), Redactor::new(&detector));
            batch.decoding.picture = true;
            let sources = files.clone().into_iter().map(|file| ((), Source::bytes(file)));
            let results = batch.search_then(sources, move |(), photo, findings| {
                assert!(!findings.detections.is_empty());
                [annotate(photo, &findings.detections, &[]), redactor.blur(photo).unwrap()]
                    .map(jpeg)
            });
            let copies: Vec<_> = results.unwrap().map(|((), copies)| copies.unwrap()).collect();
            (copies, batch.decoded_on_gpu())
        };
        assert!(copies(Device::Cuda(0)) == (copies(Device::Cpu).0, plain as u64), "{model}");
    }
}
