//! The neural detector's search.

use haarscan::{
    Cascade, Detection, Detector, Device, Image, Kind, Landmarks, Mask, PixelFormat, Point, Rect,
    Settings, Size,
};
use image::imageops::{self, FilterType};
use image::{GrayImage, Luma, RgbImage};

use crate::samples::{ASTRONAUT, portrait};

fn yunet() -> Cascade {
    Cascade::builtin("yunet").unwrap()
}

fn search(image: Image, change: impl FnOnce(&mut Settings)) -> Vec<Detection> {
    let mut settings = Settings::default();
    change(&mut settings);
    Detector::new(&[yunet()], &settings, Device::Cpu).unwrap().detect(image).unwrap()
}

fn faces(photo: &RgbImage, change: impl FnOnce(&mut Settings)) -> Vec<Detection> {
    search(photo.try_into().unwrap(), change)
}

/// The portrait, resized so that its face is about this wide. In the original, the face is 45
/// pixels wide.
fn resized(face_width: u32) -> RgbImage {
    imageops::resize(&portrait(), 110 * face_width / 45, 90 * face_width / 45, FilterType::Triangle)
}

/// Checks that there is one face, and that `to_portrait` takes its landmarks to where the
/// astronaut's eyes, nose and mouth are in the portrait.
#[track_caller]
fn assert_astronaut(found: &[Detection], to_portrait: impl Fn(Point) -> (f32, f32)) {
    assert_eq!(found.len(), 1, "{found:?}");
    let expected = [(31.5, 41.0), (53.0, 42.0), (42.0, 53.0), (32.0, 62.0), (51.0, 62.5)];
    for (point, (x, y)) in found[0].landmarks.unwrap().points().into_iter().zip(expected) {
        assert!(found[0].rect.contains(point.x as i64, point.y as i64), "{found:?}");
        let seen = to_portrait(point);
        assert!((seen.0 - x).hypot(seen.1 - y) < 4.0, "{seen:?} is not ({x}, {y})");
    }
}

#[test]
fn the_network_is_listed_apart_from_the_cascades() {
    assert!(Cascade::builtin_network_names().eq(["yunet"]));
    let summary = yunet().summary();
    assert_eq!((summary.kind, summary.layers, summary.weights), (Kind::Neural, 35, 53_104));
    assert!(yunet().to_xml().unwrap_err().to_string().contains("network cannot be converted"));
    assert_eq!(Landmarks::NAMES[0], "right_eye");
}

#[test]
fn a_face_of_any_size_is_found_once() {
    for width in [32, 45, 300, 700] {
        let scale = 45.0 / width as f32;
        assert_astronaut(&faces(&resized(width), |_| ()), |point| {
            (point.x * scale, point.y * scale)
        });
    }
}

#[test]
fn thorough_settings_put_landmarks_in_the_same_places() {
    let thorough = faces(&portrait(), |settings| *settings = yunet().thorough_settings().unwrap());
    assert_astronaut(&thorough, |point| (point.x, point.y));
    assert!(thorough[0].neighbors > 2 * faces(&portrait(), |_| ())[0].neighbors);
}

#[test]
fn a_turned_face_keeps_its_own_right_and_left() {
    let turned = imageops::rotate90(&portrait());
    for mirror in [false, true] {
        let found = faces(&turned, |settings| {
            (settings.rotations, settings.mirror) = (vec![90.0, 180.0], mirror)
        });
        assert_astronaut(&found, |point| (point.y, 90.0 - point.x));
        assert!(found[0].rect.width > found[0].rect.height);
    }
}

#[test]
fn asking_for_tiny_faces_finds_them() {
    let photo = image::open(ASTRONAUT).unwrap().thumbnail(44, 44).into_rgb8();
    assert_eq!(faces(&photo, |_| ()), []);
    let found = faces(&photo, |settings| settings.min_size = Size::new(5, 5));
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(found[0].rect.width < 10, "{found:?}");
    assert!(found[0].rect.contains(19, 10), "{found:?}");
}

/// A photo with a large face on the left, and a small one on the right.
fn pair() -> RgbImage {
    let mut photo = RgbImage::new(1100, 300);
    imageops::replace(&mut photo, &resized(130), 0, 0);
    imageops::replace(&mut photo, &resized(40), 900, 150);
    photo
}

#[test]
fn limits_and_regions_choose_among_the_faces() {
    let (photo, side) = (pair(), Size::new(100, 100));
    let [large, small] = faces(&photo, |_| ())[..] else { panic!("there are not two faces") };
    assert_eq!(faces(&photo, |settings| settings.largest = true), [large]);
    assert_eq!(
        faces(&photo, |settings| settings.regions = vec![Rect::new(930, 190, 20, 20)]),
        [small]
    );
    assert_eq!(faces(&photo, |settings| settings.regions = vec![Rect::new(2000, 0, 20, 20)]), []);
    let left = GrayImage::from_fn(1100, 300, |x, _| Luma([u8::from(x < 200)]));
    assert_eq!(
        faces(&photo, |settings| settings.mask = Some(Mask::new((&left).try_into().unwrap()))),
        [large]
    );
    let best = if large.score > small.score { large } else { small };
    assert_eq!(faces(&photo, |settings| settings.min_score = Some(best.score)), [best]);
    assert!(
        faces(&photo, |settings| settings.min_score = Some(0.0))
            .iter()
            .any(|face| face.score < 0.1)
    );

    let is_only = |face: Detection, found: Vec<Detection>| {
        let (x, y) = face.rect.centre();
        found.len() == 1 && found[0].rect.contains(x, y)
    };
    assert!(is_only(large, faces(&photo, |settings| settings.min_size = side)));
    assert!(is_only(small, faces(&photo, |settings| settings.max_size = side)));
}

#[test]
fn the_layout_of_the_pixels_does_not_matter() {
    let photo = portrait();
    let bgra: Vec<_> = photo.pixels().flat_map(|rgb| [rgb[2], rgb[1], rgb[0], 7]).collect();
    let image = Image::new(110, 90, PixelFormat::Bgra, &bgra).unwrap();
    assert_eq!(search(image, |_| ()), faces(&photo, |_| ()));
}

#[test]
fn an_image_too_small_for_a_face_has_none() {
    for (width, height) in [(0, 0), (1, 1), (3, 3), (5000, 1), (2, 700), (700, 3)] {
        let pixels = vec![90; (width * height) as usize];
        let image = Image::grey(width, height, &pixels).unwrap();
        assert_eq!(search(image, |settings| *settings = yunet().thorough_settings().unwrap()), []);
    }
}

#[test]
fn a_cascades_settings_are_refused() {
    let error = Detector::new(&[yunet()], &Settings::thorough(), Device::Cpu).unwrap_err();
    assert_eq!(error.to_string(), "the scale factor does not apply to neural networks");
}
