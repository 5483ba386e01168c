//! A copy looks like its original, and is about as large.

use std::io::Cursor;

use image::{DynamicImage, GenericImageView, ImageDecoder, ImageEncoder, ImageReader, Rgba};
use moxcms::ColorProfile;

use crate::samples::distance;
use crate::scratch::{Scratch, face, fault, sample};

fn with_fault(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(name, fault(name));
    scratch
}

#[test]
fn what_is_transparent_never_shows() {
    let scratch = with_fault("alpha-cutout.png");
    scratch.ok("blur alpha-cutout.png -o out.jpg");
    assert!(scratch.picture("out.jpg").get_pixel(1, 138).0.iter().all(|&it| it > 250));

    scratch.write("a.png", fault("alpha-green.png"));
    for (command, output) in [
        ("blur a.png -o b.png", "b.png"),
        ("blur a.png -o b.png -c frontalface_alt2 --shape box", "b.png"),
        ("crop a.png -o .", "a.png-1.png"),
    ] {
        scratch.ok(command);
        let is_green =
            |Rgba([red, green, _, alpha]): Rgba<u8>| alpha > 30 && green > red.saturating_add(25);
        assert!(!scratch.picture(output).pixels().any(|(.., pixel)| is_green(pixel)), "{command}");
    }
}

#[test]
fn a_copy_is_compressed_about_as_much_as_its_input() {
    for (name, most) in [("size-q75.jpg", 1.05), ("size-q75.webp", 1.5), ("frames-late.tif", 0.7)] {
        let scratch = with_fault(name);
        scratch.ok(&format!("blur {name} -o out --quick"));
        let ratio = scratch.read(&format!("out/{name}")).len() as f64 / fault(name).len() as f64;
        assert!(ratio < most, "{name}: {ratio}");
    }
    let scratch = with_fault("size-q75.jpg");
    let lower = |name| scratch.picture(name).crop_imm(0, 304, 512, 208);
    scratch.ok("blur size-q75.jpg -o same.jpg --quick");
    assert!(distance(&lower("same.jpg"), &lower("size-q75.jpg")) < 0.5);
    for command in ["blur size-q75.jpg --quick -o", "detect size-q75.jpg --annotate"] {
        scratch.ok(&format!("{command} coarse.jpg --quality 20 --overwrite"));
        assert!(scratch.read("coarse.jpg").len() < scratch.read("same.jpg").len() / 2);
    }
}

#[test]
fn resolution_and_gamma_are_kept() {
    let scratch = with_fault("meta-dpi.jpg");
    for step in
        ["meta-dpi.jpg --annotate a.tif", "a.tif --annotate a.png", "a.png --annotate a.jpg"]
    {
        scratch.ok(&format!("detect {step}"));
    }
    assert_eq!(scratch.read("a.jpg")[13..18], [1, 1, 44, 1, 44]);

    scratch.write("linear.png", fault("colour-gama.png"));
    scratch.ok("blur linear.png -o out.png");
    let copy = png::Decoder::new(Cursor::new(scratch.read("out.png"))).read_info().unwrap();
    assert_eq!(copy.info().gama_chunk.map(png::ScaledFloat::into_value), Some(1.0));
    scratch.ok("blur linear.png -o out.bmp");
    let [linear, shown] = ["out.png", "out.bmp"]
        .map(|it| f64::from(scratch.picture(it).get_pixel(60, 70)[1]) / 255.0);
    assert!((shown.powf(2.2) - linear).abs() < 0.01);
}

#[test]
fn a_profile_is_kept_where_it_fits_and_applied_where_not() {
    let (scratch, mut file) = (Scratch::new(), Vec::new());
    let profile = ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    let mut encoder = image::codecs::png::PngEncoder::new(&mut file);
    encoder.set_icc_profile(profile.clone()).unwrap();
    encoder.write_image(&[55; 64], 8, 8, image::ExtendedColorType::L8).unwrap();
    scratch.write("a.png", file);
    for (name, grey, kept) in [
        ("b.png", 55, true),
        ("b.tif", 55, true),
        ("b.jpg", 55, true),
        ("b.webp", 128, false),
        ("b.bmp", 128, false),
    ] {
        scratch.ok(&format!("blur a.png -o {name}"));
        assert!(scratch.picture(name).get_pixel(3, 3)[0].abs_diff(grey) <= 1, "{name}");
        let found = ImageReader::open(scratch.path(name))
            .unwrap()
            .into_decoder()
            .unwrap()
            .icc_profile()
            .unwrap();
        assert!(name == "b.tif" || found == kept.then(|| profile.clone()), "{name}");
    }
    scratch.ok("blur b.tif -o c.bmp");
    assert!(scratch.picture("c.bmp") == scratch.picture("b.bmp"));
}

#[test]
fn inks_look_as_their_profile_prints_them() {
    let (scratch, expected) =
        (Scratch::new(), image::load_from_memory(&sample("printed.png")).unwrap());
    for name in ["printed.cmyk.jpg", "printed.cmyk.tif"] {
        scratch.write(name, sample(name));
        assert!(distance(&scratch.pixels(name), &expected) < 3.0, "{name}");
    }
}

#[test]
fn what_others_could_not_read_is_refused() {
    let scratch = Scratch::new();
    scratch.save("wide.png", &DynamicImage::new_luma8(65_501, 1));
    scratch.fails(1, "detect wide.png --annotate out.jpg", "at most 65500");
    scratch.fails(1, "detect face.png --annotate out.pbm", "only black and white");
    scratch.save("grey.png", &face().grayscale());
    scratch.ok("blur grey.png -o out.pbm --quick");
    assert!(
        scratch.read("out.pbm").starts_with(b"P4")
            && scratch.picture("out.pbm").get_pixel(109, 0)[0] == 255
    );
}
