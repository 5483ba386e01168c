//! The search that `blur` makes: turned, dark and doubtful faces, crowds, and models together.

use haarscan::{Cascade, Detection, Detector, Device, Image, Rect, Settings, Size};
use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};

use crate::samples::{ASTRONAUT, portrait};

fn detect(models: &[&str], settings: &Settings, device: Device, image: Image) -> Vec<Detection> {
    let models: Vec<_> = models.iter().map(|name| Cascade::builtin(name).unwrap()).collect();
    Detector::new(&models, settings, device).unwrap().detect(image).unwrap()
}

fn second_look() -> Settings {
    Settings::default().with_second_look(true)
}

fn faces(photo: &RgbImage) -> Vec<Detection> {
    detect(&["yunet"], &second_look(), Device::Cpu, photo.try_into().unwrap())
}

/// The astronaut's head in a square, of which her face is about half.
fn head(side: u32) -> RgbImage {
    let photo = image::open(ASTRONAUT).unwrap().crop_imm(135, 25, 180, 180);
    photo.resize_exact(side, side, FilterType::Triangle).into_rgb8()
}

fn turned(photo: &RgbImage, quarters: usize) -> RgbImage {
    (0..quarters).fold(photo.clone(), |photo, _| imageops::rotate90(&photo))
}

fn darkened(mut photo: RgbImage) -> RgbImage {
    photo.iter_mut().for_each(|sample| *sample /= 16);
    photo
}

/// A grey photo with each of the `pictures` centred on its point.
fn collage(pictures: &[(RgbImage, i64, i64)]) -> RgbImage {
    let mut photo = RgbImage::from_pixel(640, 400, Rgb([120; 3]));
    for (picture, x, y) in pictures {
        let half = i64::from(picture.width() / 2);
        imageops::replace(&mut photo, picture, x - half, y - half);
    }
    photo
}

fn crowd(side: u32, columns: u32, rows: u32) -> RgbImage {
    let head = head(side);
    RgbImage::from_fn(side * columns, side * rows, |x, y| head[(x % side, y % side)])
}

fn is_found(faces: &[Detection], x: i64, y: i64) -> bool {
    faces.iter().any(|face| face.rect.contains(x, y))
}

#[test]
fn a_face_at_any_right_angle_has_its_eyes_where_they_are() {
    for quarters in 0..4 {
        for photo in [head(90), head(400), darkened(head(200))] {
            let found = faces(&turned(&photo, quarters));
            assert_eq!(found.len(), 1, "{quarters} quarters of {}", photo.width());
            let eyes = found[0].landmarks.unwrap();
            let across = eyes.left_eye.x - eyes.right_eye.x;
            let down = eyes.left_eye.y - eyes.right_eye.y;
            let seen = (down.atan2(across).to_degrees() / 90.0).round().rem_euclid(4.0);
            assert_eq!(seen as usize, quarters);
        }
    }
}

#[test]
fn faces_at_all_angles_are_found_in_one_photo() {
    let heads = [0, 1, 2, 3].map(|n| (turned(&head(100), n), 80 + 160 * n as i64, 200));
    let found = faces(&collage(&heads));
    assert_eq!(heads.map(|(_, x, y)| is_found(&found, x, y)), [true; 4]);
}

#[test]
fn a_turned_photo_is_searched_for_its_small_faces_too() {
    let heads =
        |quarters| [(100, 150), (30, 450)].map(|(side, x)| (turned(&head(side), quarters), x, 200));
    for quarters in 1..4 {
        assert!(is_found(&faces(&collage(&heads(quarters))), 450, 200), "{quarters}");
    }
}

#[test]
fn a_dark_face_is_found_beside_a_lamp_and_among_hot_pixels() {
    let mut photo = darkened(collage(&[(head(100), 150, 200)]));
    imageops::replace(&mut photo, &RgbImage::from_pixel(300, 400, Rgb([255; 3])), 340, 0);
    photo.pixels_mut().step_by(301).for_each(|pixel| *pixel = Rgb([255; 3]));
    assert!(is_found(&faces(&photo), 150, 200));
}

#[test]
fn a_face_that_fills_the_photo_is_found() {
    let photo = imageops::crop_imm(&head(1200), 300, 280, 600, 700).to_image();
    assert!(is_found(&faces(&photo), 300, 350));
}

#[test]
fn every_face_of_a_crowd_of_thousands_is_found_once() {
    for quarters in [0, 1] {
        let found = faces(&turned(&crowd(24, 50, 50), quarters));
        let clear = found.iter().filter(|face| face.score > 0.75);
        assert_eq!(clear.count(), 2500, "{quarters}");
    }
}

#[test]
fn noise_and_images_too_small_for_a_face_have_none() {
    let noise: Vec<_> = (0..1u32 << 18).map(|n| (n.wrapping_pow(3) >> 9) as u8).collect();
    for (width, height) in [(0, 0), (1, 1), (3, 3), (5000, 1), (2, 700), (700, 3), (512, 512)] {
        let image = Image::grey(width, height, &noise[..(width * height) as usize]).unwrap();
        assert_eq!(detect(&["yunet"], &second_look(), Device::Cpu, image), []);
    }
}

#[test]
fn limits_and_regions_choose_among_the_faces() {
    let photo = collage(&[(turned(&head(240), 1), 150, 200), (turned(&head(70), 1), 550, 200)]);
    let (side, region) = (Size::new(70, 70), Rect::new(520, 170, 60, 60));
    for (settings, x) in [
        (second_look().with_min_size(side), 150),
        (second_look().with_max_size(side), 550),
        (second_look().with_regions(&[region]), 550),
    ] {
        let found = detect(&["yunet"], &settings, Device::Cpu, (&photo).try_into().unwrap());
        assert_eq!(Vec::from_iter(found.iter().map(|face| face.rect.contains(x, 200))), [true]);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_gives_the_same_faces() {
    let photos = [crowd(24, 50, 50), crowd(70, 19, 9), turned(&darkened(head(333)), 3), head(9)];
    for photo in photos.map(DynamicImage::from) {
        for photo in [photo.grayscale(), photo] {
            let on = |device| {
                detect(&["yunet", "eye"], &second_look(), device, (&photo).try_into().unwrap())
            };
            assert_eq!(on(Device::Cuda(0)), on(Device::Cpu));
        }
    }
}

#[test]
fn models_together_each_take_the_settings_that_apply() {
    let photo = portrait();
    let search = |models: &[&str], settings: Settings| {
        detect(models, &settings, Device::Cpu, (&photo).try_into().unwrap())
    };
    // The rotations apply only to the cascades, and the minimum score only to the network.
    let for_cascades = Settings::default().with_min_neighbors(1).with_rotations(&[-10.0]);
    let for_network = second_look().with_min_score(0.9);
    let for_all = for_cascades.clone().with_second_look(true).with_min_score(0.9);
    let models = ["lbp_frontalface", "yunet", "frontalface_alt2", "smile"];
    let together = search(&models, for_all);
    for (index, model) in models.into_iter().enumerate() {
        let settings = if model == "yunet" { &for_network } else { &for_cascades };
        let mut alone = search(&[model], settings.clone());
        alone.iter_mut().for_each(|found| found.cascade = index);
        let own = together.iter().filter(|found| found.cascade == index);
        assert_ne!(alone, [], "{model}");
        assert_eq!(Vec::from_iter(own.copied()), alone, "{model}");
    }
}
