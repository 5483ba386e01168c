//! The same pixels give the same results, however they lie in memory.

use haarscan::{Detector, Device, Error, Image, Mask, PixelFormat, Settings};
use image::{DynamicImage, RgbImage};

use crate::samples::{detector, faces, portrait, soft};

/// Each colour format, with the offsets of red, green and blue within a pixel.
const COLOUR_FORMATS: [(PixelFormat, [usize; 3]); 4] = [
    (PixelFormat::Rgb, [0, 1, 2]),
    (PixelFormat::Rgba, [0, 1, 2]),
    (PixelFormat::Bgr, [2, 1, 0]),
    (PixelFormat::Bgra, [2, 1, 0]),
];
const GREY_FORMATS: [(PixelFormat, [usize; 3]); 2] =
    [(PixelFormat::Grey, [0; 3]), (PixelFormat::GreyAlpha, [0; 3])];

/// The bytes of `photo` in this format and stride. Alpha and the gaps between rows hold noise, and
/// the bytes end with the last pixel.
fn laid_out(photo: &RgbImage, format: PixelFormat, order: [usize; 3], stride: usize) -> Vec<u8> {
    let start = |x: u32, y: u32| y as usize * stride + x as usize * format.bytes_per_pixel();
    let length = start(photo.width(), photo.height() - 1);
    let mut bytes: Vec<u8> = (0..length).map(|at| (at * 167) as u8).collect();
    for (x, y, pixel) in photo.enumerate_pixels() {
        order.iter().zip(pixel.0).for_each(|(at, sample)| bytes[start(x, y) + at] = sample);
    }
    bytes
}

fn every_layout_gives_one_result(device: Device) {
    let (colour, grey) = (portrait(), DynamicImage::from(portrait()).grayscale().into_rgb8());
    for cascade in [faces(), soft()] {
        let detector = Detector::new(&[cascade], &Settings::default(), device).unwrap();
        for (photo, formats) in [(&colour, &COLOUR_FORMATS[..]), (&grey, &GREY_FORMATS[..])] {
            let expected = detector.detect(Image::rgb(110, 90, photo).unwrap()).unwrap();
            assert!(!expected.is_empty());
            for (&(format, order), gap) in
                formats.iter().flat_map(|layout| [(layout, 0), (layout, 7)])
            {
                let stride = 110 * format.bytes_per_pixel() + gap;
                let bytes = laid_out(photo, format, order, stride);
                let image = Image::strided(110, 90, format, stride, &bytes).unwrap();
                assert_eq!(detector.detect(image).unwrap(), expected, "{image:?}");
                assert_eq!(Image::new(110, 90, format, &bytes).is_ok(), gap == 0);
            }
        }
    }
}

#[test]
fn every_layout_gives_one_result_on_the_cpu() {
    every_layout_gives_one_result(Device::Cpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_layout_gives_one_result_on_cuda() {
    every_layout_gives_one_result(Device::Cuda(0));
}

#[test]
fn the_image_crates_buffers_are_borrowed() {
    let (detector, colour) = (detector(faces()), DynamicImage::from(portrait()));
    let detect = |image: haarscan::Result<Image>| detector.detect(image.unwrap()).unwrap();
    let (grey, expected) = (colour.to_luma8(), detect(Image::rgb(110, 90, colour.as_bytes())));
    assert_eq!(expected.len(), 1);
    assert_eq!(detect((&colour).try_into()), expected);
    assert_eq!(detect((&colour.to_rgba8()).try_into()), expected);
    assert_eq!(detect((&grey).try_into()), detect(Image::grey(110, 90, &grey)));
    assert_eq!(detect((&colour.to_luma_alpha8()).try_into()), detect((&grey).try_into()));

    let with_spare_bytes = RgbImage::from_raw(110, 90, [colour.as_bytes(), &[9; 50]].concat());
    assert_eq!(detect((&with_spare_bytes.unwrap()).try_into()), expected);
    let deep = DynamicImage::from(colour.to_rgb16());
    assert!(Image::try_from(&deep).unwrap_err().to_string().contains("to_rgb8"));
}

#[test]
fn a_mask_ignores_alpha_and_the_gaps_between_rows() {
    let bytes = [0, 0, 0, 255, 9, 9, /* the second row */ 0, 0, 1, 0];
    let mask = Mask::new(Image::strided(1, 2, PixelFormat::Bgra, 6, &bytes).unwrap());
    assert_eq!(mask, Mask::new(Image::grey(1, 2, &[0, 1]).unwrap()));
}

#[test]
fn too_few_bytes_or_too_short_a_stride_is_an_error() {
    for (height, stride, length, cause) in [
        (3, 11, 99, "takes 12 bytes, more than the stride of 11"),
        (3, 20, 51, "takes 52 bytes, not 51"),
        (3, usize::MAX, 99, "not 99"),
        (u32::MAX, 12, 99, "the limits are"),
    ] {
        let bytes = vec![0; length];
        let refused = Image::strided(4, height, PixelFormat::Bgr, stride, &bytes);
        assert!(
            matches!(&refused, Err(Error::Image(message)) if message.contains(cause)),
            "{refused:?}"
        );
    }
}

#[test]
fn an_image_without_pixels_has_no_detections() {
    for (width, height, stride) in [(0, 0, 0), (0, 50, 8), (50, 0, 200)] {
        let image = Image::strided(width, height, PixelFormat::Bgra, stride, &[]).unwrap();
        for cascade in [faces(), soft()] {
            assert_eq!(detector(cascade).detect(image).unwrap(), []);
        }
    }
}
