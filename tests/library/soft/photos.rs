//! Compares random models on a photo with the slow detector in `oracle.rs`.

use std::thread;

use haarscan::{ChannelRecipe, Device, Image, Mask, Rect};
use image::{RgbImage, imageops};

use super::made_up::Model;
use super::{Found, detect, detector, on_each_device, oracle, settings};

on_each_device!(
    windows_and_suppression_match_the_oracle,
    padding_repeats_the_edge_pixels,
    the_recipe_can_be_overridden,
    grey_is_three_equal_colours,
    threads_share_a_detector_across_sizes,
);

const SCALES: u32 = 13;

fn astronaut() -> RgbImage {
    image::open("tests/data/photos/astronaut.png").unwrap().into_rgb8()
}

fn photo(width: u32, height: u32) -> RgbImage {
    imageops::thumbnail(&astronaut(), width, height)
}

fn image(photo: &RgbImage) -> Image<'_> {
    Image::rgb(photo.width(), photo.height(), photo).unwrap()
}

/// Checks that two lists hold the same windows, in any order. A failure shows only the first
/// difference, rather than thousands of windows.
#[track_caller]
fn assert_same(mut found: Vec<Found>, mut expected: Vec<Found>) {
    assert!(!expected.is_empty(), "the case tests nothing");
    for list in [&mut found, &mut expected] {
        list.sort_by_key(|&(rect, _, score)| {
            (rect.width, rect.height, rect.y, rect.x, score.to_bits())
        });
    }
    assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
}

fn windows_and_suppression_match_the_oracle(device: Device) {
    let photo = photo(163, 141);
    for (shrinkage, boxes) in [(4, false), (4, true), (3, false), (2, true)] {
        let model = Model::random(shrinkage, boxes);
        let found = |suppress| {
            detect(&detector(&model, &settings(SCALES, suppress), device), image(&photo))
        };
        let windows = oracle::windows(&model, &photo, SCALES);
        assert_same(found(true), oracle::suppressed(&windows));
        assert_same(found(false), windows);
    }
}

fn padding_repeats_the_edge_pixels(device: Device) {
    let (photo, inside) = (photo(70, 90), Rect::new(0, 0, 70, 90));
    let padded = RgbImage::from_fn(84, 104, |x, y| photo[(x.clamp(7, 76) - 7, y.clamp(7, 96) - 7)]);
    let moved_back = |(rect, neighbors, score): Found| {
        let rect = Rect { x: rect.x - 7, y: rect.y - 7, ..rect };
        let centre =
            Rect::new(rect.x + rect.width as i32 / 2, rect.y + rect.height as i32 / 2, 1, 1);
        centre.intersection(inside).and(Some((rect.intersection(inside)?, neighbors, score)))
    };
    let mut settings = settings(SCALES, false);
    settings.soft.padding = 7;
    for model in [Model::random(4, false), Model::random(4, true)] {
        let expected = oracle::windows(&model, &padded, SCALES).into_iter().filter_map(moved_back);
        assert_same(
            detect(&detector(&model, &settings, device), image(&photo)),
            expected.collect(),
        );
    }
}

fn the_recipe_can_be_overridden(device: Device) {
    let (photo, mut settings) = (photo(70, 90), settings(SCALES, false));
    for (boxes, recipe) in [(true, ChannelRecipe::Sobel), (false, ChannelRecipe::Blurred)] {
        settings.soft.recipe = Some(recipe);
        let found = detect(&detector(&Model::random(4, boxes), &settings, device), image(&photo));
        assert_same(found, oracle::windows(&Model::random(4, !boxes), &photo, SCALES));
    }
}

fn grey_is_three_equal_colours(device: Device) {
    let grey = imageops::grayscale(&photo(70, 90));
    let colour = RgbImage::from_fn(70, 90, |x, y| [grey[(x, y)][0]; 3].into());
    let detector = detector(&Model::random(4, false), &settings(SCALES, false), device);
    let found = detect(&detector, Image::grey(70, 90, &grey).unwrap());
    assert_same(found, detect(&detector, image(&colour)));
}

fn threads_share_a_detector_across_sizes(device: Device) {
    let model = Model::random(4, false);
    let detector = detector(&model, &settings(SCALES, false), device);
    let cases = [(90, 70), (40, 50), (70, 90)]
        .map(|(width, height)| photo(width, height))
        .map(|photo| (oracle::windows(&model, &photo, SCALES), photo));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for (expected, photo) in cases.iter().cycle().take(9) {
                    assert_same(detect(&detector, image(photo)), expected.clone());
                }
            });
        }
    });
}

/// The photo is large enough for the GPU to take its tiles in several passes.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_large_photo_gives_the_same_on_both_devices() {
    let photo = imageops::resize(&astronaut(), 1921, 1083, imageops::Triangle);
    for model in [Model::random(4, false), Model::random(4, true)] {
        let found = |device| detect(&detector(&model, &settings(21, false), device), image(&photo));
        assert_same(found(Device::Cuda(0)), found(Device::Cpu));
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn odd_sizes_regions_and_padding_give_the_same_on_both_devices() {
    for (shrinkage, boxes) in [(4, false), (4, true), (1, true), (5, false)] {
        let model = Model::random(shrinkage, boxes);
        // At a shrinkage of 4, lines of sums end just before, at and after the end of a warp.
        for (width, height, padding) in
            [(123, 67, 0), (127, 63, 0), (119, 61, 5), (17, 21, 41), (333, 257, 32)]
        {
            let photo = photo(width, height);
            let stripes: Vec<u8> = (0..width * height).map(|i| u8::from(i % 50 < 9)).collect();
            let mut whole = settings(SCALES, false);
            whole.soft.padding = padding;
            let (mut in_rects, mut in_mask) = (whole.clone(), whole.clone());
            in_rects.regions = vec![Rect::new(-5, -5, 40, 45), Rect::new(101, 33, 150, 17)];
            in_mask.mask = Some(Mask::new(Image::grey(width, height, &stripes).unwrap()));
            in_mask.soft.suppress = true;
            for settings in [whole, in_rects, in_mask] {
                let found = |device| detect(&detector(&model, &settings, device), image(&photo));
                assert_same(found(Device::Cuda(0)), found(Device::Cpu));
            }
        }
    }
}
