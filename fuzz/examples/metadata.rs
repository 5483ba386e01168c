//! The tags that a copy may keep, and the properties of a HEIC or AVIF file.

#![no_main]

use std::io::Cursor;

use haarscan::fuzzing::{Properties, Tags, video_tags};
use haarscan_fuzz::check;
use image::DynamicImage;
use image::metadata::Orientation;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file, copy_tags);
    check(file, apply_properties);
});

/// The tags that a copy is given must read back without changing again.
fn copy_tags(block: &[u8]) {
    let report = serde_json::from_slice(block).unwrap_or_default();
    let mut tags = video_tags::for_pictures(&video_tags::read(&report));
    tags.add_exif(block);
    tags.add_exif_box(block);
    tags.add_xmp(block);
    tags.add_iptc(block);

    let (Ok(exif), Ok(xmp)) = (tags.exif(Orientation::NoTransforms), tags.xmp()) else { return };
    let mut copy = Tags::default();
    copy.add_exif(exif.as_deref().unwrap_or_default());
    copy.add_xmp(xmp.unwrap_or_default().as_bytes());
    assert_eq!(copy.exif(Orientation::NoTransforms).unwrap(), exif);
    copy.xmp().unwrap();
}

fn apply_properties(file: &[u8]) {
    let Ok(properties) = Properties::read(&mut Cursor::new(file)) else { return };
    for id in 1..=3 {
        properties.is_alpha(id);
        let mut pixels = DynamicImage::new_luma8(7, 5);
        properties.transforms(id).into_iter().for_each(|transform| transform.apply(&mut pixels));
        assert!(pixels.width().min(pixels.height()) > 0);
    }
}
