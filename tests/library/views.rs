//! Mirrored and turned views, and several cascades at once, on real photos.

use haarscan::{Cascade, Detection, Detector, Device, Image, Mask, Rect, Settings, Size};
use image::imageops::{flip_horizontal, interpolate_bilinear, rotate90};
use image::{GrayImage, Luma};

/// The centre and side of a square.
#[derive(Clone, Copy, Debug)]
struct Place {
    x: f32,
    y: f32,
    side: f32,
}

const FACE: Place = Place { x: 126.0, y: 94.0, side: 94.0 };
const PROFILE: Place = Place { x: 114.0, y: 73.0, side: 57.0 };

impl Place {
    fn fits(self, found: &Detection) -> bool {
        let Rect { x, y, width, height } = found.rect;
        let [x, y, width, height] = [x as f32, y as f32, width as f32, height as f32];
        let errors = [x + width / 2.0 - self.x, y + height / 2.0 - self.y];
        let errors = errors.into_iter().chain([width - self.side, height - self.side]);
        errors.map(f32::abs).all(|error| error < self.side / 10.0)
    }

    /// Where this square is after `photo` is turned clockwise about its centre.
    fn leaning(self, photo: &GrayImage, degrees: f32) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (centre_x, centre_y) = (photo.width() as f32 / 2.0, photo.height() as f32 / 2.0);
        let (x, y) = (self.x - centre_x, self.y - centre_y);
        Self { x: centre_x + x * cos - y * sin, y: centre_y + x * sin + y * cos, ..self }
    }
}

fn photo(name: &str) -> GrayImage {
    image::open(format!("tests/data/photos/{name}.png")).unwrap().into_luma8()
}

/// The astronaut leaning clockwise, and where her face then is.
fn leaning_face(degrees: f32) -> (GrayImage, Place) {
    let upright = photo("astronaut");
    let leaning = GrayImage::from_fn(upright.width(), upright.height(), |x, y| {
        let from = Place { x: x as f32, y: y as f32, side: 1.0 }.leaning(&upright, -degrees);
        interpolate_bilinear(&upright, from.x, from.y).unwrap_or(Luma([128]))
    });
    (leaning, FACE.leaning(&upright, degrees))
}

fn borrowed(photo: &GrayImage) -> Image<'_> {
    Image::grey(photo.width(), photo.height(), photo).unwrap()
}

fn detect(names: &[&str], photo: &GrayImage, change: impl FnOnce(&mut Settings)) -> Vec<Detection> {
    let cascades: Vec<_> = names.iter().map(|name| Cascade::builtin(name).unwrap()).collect();
    let mut settings = Settings::default();
    change(&mut settings);
    Detector::new(&cascades, &settings, Device::Cpu).unwrap().detect(borrowed(photo)).unwrap()
}

fn faces(photo: &GrayImage, change: impl FnOnce(&mut Settings)) -> Vec<Detection> {
    detect(&["frontalface_alt2"], photo, change)
}

#[track_caller]
fn assert_only(found: &[Detection], place: Place) {
    assert!(matches!(found, [only] if place.fits(only)), "expected {place:?}, found {found:?}");
}

#[test]
fn a_face_that_leans_needs_its_own_angle() {
    for degrees in [30.0, -30.0] {
        let (photo, face) = leaning_face(degrees);
        let with_angle =
            |angle: f32| faces(&photo, |settings| settings.rotations = vec![angle.into()]);
        assert_only(&with_angle(degrees), face);
        assert_eq!(with_angle(-degrees), []);
    }
}

#[test]
fn a_quarter_turn_gives_the_upright_result() {
    let upright = photo("astronaut");
    let sideways = rotate90(&upright);
    assert_eq!(faces(&sideways, |_| ()), []);
    let found = faces(&sideways, |settings| settings.rotations = vec![90.0]);
    assert_only(&found, Place { x: upright.height() as f32 - FACE.y, y: FACE.x, ..FACE });
    let expected = faces(&upright, |_| ())[0];
    assert_eq!((found[0].neighbors, found[0].score), (expected.neighbors, expected.score));
}

#[test]
fn a_profile_is_found_facing_either_way() {
    let facing_right = photo("camera");
    let facing_left = flip_horizontal(&facing_right);
    let mirrored = Place { x: facing_right.width() as f32 - PROFILE.x, ..PROFILE };
    let profiles =
        |photo, mirror| detect(&["profileface"], photo, |settings| settings.mirror = mirror);
    let (right, left) = (profiles(&facing_right, true), profiles(&facing_left, true));
    assert_only(&right, PROFILE);
    assert_only(&left, mirrored);
    assert_eq!((right[0].neighbors, right[0].score), (left[0].neighbors, left[0].score));
    // The cascade was trained on faces that look left.
    assert!(profiles(&facing_right, false).iter().all(|face| face.score < 0.0));
    assert!(right[0].score > 0.0);
}

#[test]
fn the_preset_finds_a_face_that_the_default_misses() {
    let thorough = |photo| faces(photo, |settings| *settings = Settings::thorough());
    let (upright, (leaning, face)) = (photo("astronaut"), leaning_face(25.0));
    assert_eq!(faces(&leaning, |_| ()), []);
    assert_only(&thorough(&leaning), face);
    assert_only(&thorough(&upright), FACE);
}

#[test]
fn each_cascade_finds_what_it_would_alone() {
    let (photo, names) = (photo("astronaut"), ["eye", "lbp_frontalface", "frontalface_alt2"]);
    let mirror = |settings: &mut Settings| settings.mirror = true;
    let together = detect(&names, &photo, mirror);
    for (index, name) in names.into_iter().enumerate() {
        let mut alone = detect(&[name], &photo, mirror);
        alone.iter_mut().for_each(|found| found.cascade = index);
        let labelled: Vec<_> =
            together.iter().copied().filter(|found| found.cascade == index).collect();
        assert!(!alone.is_empty(), "{name}");
        assert_eq!(labelled, alone, "{name}");
    }
}

#[test]
fn pooled_cascades_add_up_their_windows() {
    let (photo, names) = (photo("astronaut"), ["lbp_frontalface", "frontalface_alt2"]);
    let [lbp, haar] = detect(&names, &photo, |_| ())[..] else { panic!("expected a face each") };
    let pooled = detect(&names, &photo, |settings| settings.pool = true);
    assert_only(&pooled, FACE);
    assert!(pooled[0].neighbors >= lbp.neighbors + haar.neighbors);
    assert_eq!((pooled[0].cascade, pooled[0].score), (1, haar.score));
}

/// The raw windows of five views, most of them from turned ones.
fn windows(photo: &GrayImage, change: impl FnOnce(&mut Settings)) -> Vec<Detection> {
    faces(photo, |settings| {
        (settings.mirror, settings.rotations, settings.min_neighbors) =
            (true, vec![10.0, 25.0, 90.0], 0);
        change(settings);
    })
}

/// The detections that `keep` picks from `all`. It must pick some, but not every one.
#[track_caller]
fn part_of(all: &[Detection], keep: impl Fn(Rect) -> bool) -> Vec<Detection> {
    let part: Vec<_> = all.iter().copied().filter(|found| keep(found.rect)).collect();
    assert!((1..all.len()).contains(&part.len()), "{} of {} are kept", part.len(), all.len());
    part
}

#[test]
fn regions_hold_in_every_view() {
    let (photo, face) = leaning_face(15.0);
    let region = Rect::new(face.x as i32, face.y as i32 - 20, 30, 40);
    let has = |x: i32, y: i32| region.intersection(Rect::new(x, y, 1, 1)).is_some();
    let expected = part_of(&windows(&photo, |_| ()), |rect| {
        has(rect.x + rect.width as i32 / 2, rect.y + rect.height as i32 / 2)
    });
    assert_eq!(windows(&photo, |settings| settings.regions = vec![region]), expected);

    let (width, height) = photo.dimensions();
    let mask = GrayImage::from_fn(width, height, |x, y| Luma([has(x as i32, y as i32).into()]));
    assert_eq!(
        windows(&photo, |settings| settings.mask = Some(Mask::new(borrowed(&mask)))),
        expected
    );
}

#[test]
fn size_limits_hold_in_every_view() {
    let (photo, _) = leaning_face(15.0);
    let expected = part_of(&windows(&photo, |_| ()), |rect| (85..=105).contains(&rect.width));
    let limits = (Size::new(85, 85), Size::new(105, 105));
    assert_eq!(
        windows(&photo, |settings| (settings.min_size, settings.max_size) = limits),
        expected
    );
}
