//! A copy looks like its original, and is about as large.

use std::io::Cursor;

use image::{DynamicImage, GenericImageView, ImageDecoder, ImageEncoder, ImageReader, Rgba};
use moxcms::ColorProfile;

use crate::scratch::{Scratch, face, fault, mean_difference, sample};

#[test]
fn what_is_transparent_never_shows() {
    let scratch = Scratch::with_faults("alpha-cutout.png");
    scratch.ok("blur alpha-cutout.png -o out.jpg");
    assert!(scratch.picture("out.jpg").get_pixel(1, 138).0.iter().all(|&level| level > 250));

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
        let scratch = Scratch::with_faults(name);
        scratch.ok(&format!("blur {name} -o out --quick"));
        let ratio = scratch.read(&format!("out/{name}")).len() as f64 / fault(name).len() as f64;
        assert!(ratio < most, "{name}: {ratio}");
    }
    let scratch = Scratch::with_faults("size-q75.jpg");
    let lower = |name| scratch.picture(name).crop_imm(0, 304, 512, 208);
    scratch.ok("blur size-q75.jpg -o same.jpg --quick");
    assert!(mean_difference(&lower("same.jpg"), &lower("size-q75.jpg")) < 0.5);
    for command in ["blur size-q75.jpg --quick -o", "detect size-q75.jpg --annotate"] {
        scratch.ok(&format!("{command} coarse.jpg --quality 20 --overwrite"));
        assert!(scratch.read("coarse.jpg").len() < scratch.read("same.jpg").len() / 2);
    }
}

#[test]
fn resolution_and_gamma_are_kept() {
    let scratch = Scratch::with_faults("meta-dpi.jpg");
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
        .map(|name| f64::from(scratch.picture(name).get_pixel(60, 70)[1]) / 255.0);
    assert!((shown.powf(2.2) - linear).abs() < 0.01);
}

#[test]
fn a_profile_is_kept_where_it_fits_and_applied_where_not() {
    let scratch = Scratch::new();
    let mut file = Vec::new();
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
fn cmyk_colours_are_converted_with_their_profile() {
    let scratch = Scratch::new();
    let expected = image::load_from_memory(&sample("printed.png")).unwrap();
    for name in ["printed.cmyk.jpg", "printed.cmyk.tif"] {
        scratch.write(name, sample(name));
        assert!(mean_difference(&scratch.pixels(name), &expected) < 3.0, "{name}");
    }
}

#[test]
fn an_output_that_other_programs_could_not_read_is_refused() {
    let scratch = Scratch::new();
    scratch.save("wide.png", &DynamicImage::new_luma8(65_501, 1));
    scratch.fails(1, "detect wide.png --annotate out.jpg", "at most 65500");
    scratch.fails(1, "detect face.png --annotate out.pbm", "only black and white");
    scratch.save("grey.png", &face().grayscale());
    scratch.ok("blur grey.png -o out.pbm --quick");
    assert!(scratch.read("out.pbm").starts_with(b"P4"));
    assert_eq!(scratch.picture("out.pbm").get_pixel(109, 0)[0], 255);
}

#[test]
fn a_lossy_webp_of_any_size_has_its_colours_up_to_its_edges() {
    let scratch = Scratch::with_faults("odd.webp");
    scratch.ok("blur odd.webp -o out.webp");
    let copy = scratch.picture("out.webp");
    assert_eq!(copy.dimensions(), (683, 455));
    assert!(copy.as_bytes().iter().all(|level| level.abs_diff(200) <= 2));

    let mut cutout = face().crop_imm(0, 0, 109, 89).into_rgba8();
    cutout.enumerate_pixels_mut().for_each(|(x, _, pixel)| pixel[3] = 255 - x as u8);
    let (mut file, mut settings) = (Vec::new(), image_webp::EncoderParams::default());
    let mut encoder = image_webp::WebPEncoder::new(&mut file);
    settings.use_lossy = true;
    encoder.set_params(settings);
    encoder.encode(&cutout, 109, 89, image_webp::ColorType::Rgba8).unwrap();
    scratch.write("cutout.webp", file);
    scratch.ok("blur cutout.webp -o out.webp -c frontalface_alt2 --min-size 999");
    let copy = scratch.picture("out.webp");
    assert!(copy.pixels().all(|(x, _, pixel)| pixel[3] == 255 - x as u8));
    assert!(mean_difference(&copy, &scratch.picture("cutout.webp")) < 6.0);
}

#[test]
fn a_pngs_code_points_are_kept_or_else_applied() {
    let scratch = Scratch::with_faults("pq-cicp.png");
    assert!(scratch.pixels("pq-cicp.png") == scratch.picture("pq-cicp.png"));
    assert!(scratch.read("pixels.png").windows(8).any(|chunk| chunk == b"cICP\x09\x10\0\x01"));

    // The first case is the level of a grey card in PQ. The second is Display P3, and the third has
    // the limited range.
    for (points, level, expected, has_profile) in [
        ([9, 16, 0, 1], 97, 100, false),
        ([12, 13, 0, 1], 97, 97, true),
        ([1, 13, 0, 0], 235, 255, false),
    ] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 8, 8);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header().unwrap();
        writer.write_chunk(png::chunk::cICP, &points).unwrap();
        writer.write_image_data(&[level; 8 * 8 * 3]).and(writer.finish()).unwrap();
        scratch.write("a.png", file);
        scratch.ok("blur a.png -o a.webp");
        assert_eq!(
            scratch.picture("a.webp").get_pixel(4, 4).0,
            [expected, expected, expected, 255]
        );
        let mut copy = ImageReader::open(scratch.path("a.webp")).unwrap().into_decoder().unwrap();
        let profile =
            copy.icc_profile().unwrap().map(|bytes| ColorProfile::new_from_slice(&bytes).unwrap());
        assert_eq!(profile.is_some(), has_profile);
        let p3 = ColorProfile::new_display_p3();
        assert!(
            profile
                .is_none_or(|profile| (profile.red_colorant.x - p3.red_colorant.x).abs() < 0.001)
        );
    }
}

#[test]
fn premultiplied_colours_of_jpeg_xl_come_out_straight() {
    let scratch = Scratch::with_faults("premultiplied.jxl");
    assert_eq!(scratch.pixels("premultiplied.jxl").get_pixel(1, 1).0, [199, 99, 39, 128]);
}
