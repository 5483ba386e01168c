//! A copy holds its picture and the metadata that was asked for, and nothing else.

use std::fs;
use std::io::Cursor;

use exif::{In, Tag};
use image::GenericImageView;

use crate::scratch::{ASTRONAUT, Scratch, face, fault};
use crate::video_tools::{clip, ffmpeg, ffprobe, probed_values};

const ALL: &str = "--metadata rights,date,camera,place";
/// The texts of each kind of metadata in the photos of `tests/data/tagged`. The place is checked by
/// [`latitude`].
const VALUES: [(&str, &[&str]); 4] = [
    ("rights", &["Zoë Author", "EXIF copyright", "XMP copyright"]),
    ("date", &["2020:01:02 03:04:05"]),
    ("camera", &["Maker", "Model 5"]),
    ("place", &[]),
];

fn holds(file: &[u8], text: &str) -> bool {
    memchr::memmem::find(file, text.as_bytes()).is_some()
}

/// Writes the tagged photo of this format, with a secret and a second picture after its end.
/// Returns its name.
fn tagged(scratch: &Scratch, extension: &str) -> String {
    let name = format!("photo.{extension}");
    let file = fs::read(format!("tests/data/tagged/{name}")).unwrap();
    assert!(holds(&file, "SECRET"));
    let length = (14 + ASTRONAUT.len() as u32).to_be_bytes();
    scratch.write(&name, [&file, &length[..], b"freeSECRET", ASTRONAUT].concat());
    name
}

fn latitude(file: &[u8]) -> Option<String> {
    let exif = exif::Reader::new().read_from_container(&mut Cursor::new(file)).ok()?;
    Some(
        exif.get_field(Tag::GPSLatitude, In::PRIMARY)?.display_value().with_unit(&exif).to_string(),
    )
}

/// Copies the tagged photo of each of these formats to each format that holds tags, and checks the
/// metadata that each choice of kinds keeps.
fn check_kinds(extensions: &[&str]) {
    let scratch = Scratch::new();
    for name in extensions.iter().map(|extension| tagged(&scratch, extension)) {
        let outputs = ["jpg", "png", "webp", "tif"].map(|extension| format!("copy.{extension}"));
        let choices = ["", "rights", "date", "camera", "place", "place,camera,rights,date"];
        for (output, kinds) in
            outputs.iter().flat_map(|output| choices.map(|kinds| (output, kinds)))
        {
            let option =
                if kinds.is_empty() { String::new() } else { format!(" --metadata {kinds}") };
            scratch.ok(&format!("blur {name} -o {output} --quick{option}"));
            let (copy, case) = (scratch.read(output), format!("{name} to {output} with `{kinds}`"));
            assert!(!holds(&copy, "SECRET"), "{case}");
            assert!(copy.len() < ASTRONAUT.len() / 2, "{case}");
            assert!(holds(&copy, "<GPano:ProjectionType>equirectangular<"), "{case}");
            for (kind, values) in VALUES {
                assert!(
                    values.iter().all(|value| holds(&copy, value) == kinds.contains(kind)),
                    "{case}: {kind}"
                );
            }
            let expected = kinds.contains("place").then_some("48 deg 51 min 0 sec N");
            assert_eq!(latitude(&copy).as_deref(), expected, "{case}");
            assert_eq!(scratch.picture(output).dimensions(), (64, 64), "{case}");
        }
    }
}

#[test]
fn a_photos_copy_has_the_kinds_that_were_asked_for_and_no_secret() {
    check_kinds(&["jpg", "png", "webp", "tif", "jxl"]);
}

#[test]
#[ignore = "needs libheif"]
fn libheif_photos_have_the_kinds_that_were_asked_for_and_no_secret() {
    check_kinds(&["heic", "avif"]);
}

#[test]
fn no_secret_survives_in_transparent_pixels_or_in_formats_without_tags() {
    let scratch = Scratch::new();
    scratch.save("a.bmp", &face());
    let hidden = image::RgbaImage::from_fn(60, 8, |x, _| {
        image::Rgba(*b"SEC\0RET\0".as_chunks().0.get(x as usize % 2).unwrap())
    });
    for name in ["hidden.png", "hidden.webp", "hidden.tif", "hidden.bmp"] {
        scratch.save(name, &hidden.clone().into());
        for output in ["copy.png", "copy.webp", "copy.tif", "copy.bmp", "copy.gif"] {
            scratch.ok(&format!("blur {name} -o {output}"));
            assert!(
                scratch.picture(output).into_rgba8().iter().all(|&sample| sample == 0),
                "{name} to {output}"
            );
        }
    }
    let y4m = "YUV4MPEG2 W2 H2 F25:1 C444 XSECRET\nFRAME XSECRET\n0123456789AB";
    for file in [
        scratch.read(&tagged(&scratch, "gif")),
        [&scratch.read("a.bmp")[..], b"SECRET"].concat(),
        b"P5\n# SECRET\n2 2 255\n0123SECRET".into(),
        y4m.into(),
    ] {
        for option in ["--quick", ALL] {
            let run = scratch.pipe(file.clone(), &format!("blur - -o - {option}"));
            assert_eq!(run.code, 0, "{}", run.stderr);
            assert!(run.stdout.len() > 10, "{}", run.stderr);
            assert!(!holds(&run.stdout, "SECRET"));
        }
    }
}

#[test]
fn older_kinds_of_tags_become_xmp_and_a_portrait_is_no_panorama() {
    let scratch = Scratch::new();
    for (extension, texts) in [
        ("jpg", &["Credit>IPTC credit<", "City>Zürich<"][..]),
        ("tif", &["Credit>IPTC credit<", "City>Zürich<"]),
        ("png", &["li>PNG author<"]),
    ] {
        let name = tagged(&scratch, extension);
        scratch.ok(&format!("crop {name} -o . {ALL}"));
        let portrait = scratch.read(&format!("{name}-1.{extension}"));
        assert!(texts.iter().all(|text| holds(&portrait, text)), "{name}");
        assert!(!holds(&portrait, "GPano"), "{name}");
        assert!(!holds(&portrait, "SECRET"), "{name}");
    }
    scratch.fails(1, &format!("blur photo.jpg -o a.gif {ALL}"), "cannot hold the metadata");
    scratch.fails(2, "blur photo.jpg -o a.jpg --metadata all", "rights, date, camera, place");
    scratch.ok("blur photo.jpg -o out --records found --resume --metadata date,place");
    scratch.ok("blur photo.jpg -o out --records found --resume --metadata place,date");
    scratch.fails(2, "blur photo.jpg -o out --records found --resume", "metadata");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_have_the_kinds_that_were_asked_for_and_no_secret() {
    let scratch = Scratch::new();
    let user_data = "h264_metadata=sei_user_data=086f3693-b7b3-4f2c-9653-21492feee5b8+SECRET";
    clip(&scratch, 5, &format!("-bsf:v {user_data} plain.mp4"));
    tagged(&scratch, "jpg");
    scratch.write("words.srt", "1\n00:00:00,000 --> 00:00:00,100\nSECRET\n");
    scratch.write("tags", ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=1\ntitle=SECRET\n");
    let tags = "title=SECRET comment=SECRET artist=Zoë copyright=Copyright creation_time=2020-01-02T03:04:05Z \
                make=Maker location=+48.8500+002.2900/";
    let tags = format!("-metadata {}", tags.replace(' ', " -metadata "));
    let inputs =
        "-i plain.mp4 -f lavfi -i sine=d=0.2 -i tags -i words.srt -i photo.jpg -map_chapters 2";
    let common =
        "-map 0 -map 1 -c:v copy -c:a aac -metadata:s title=SECRET -metadata:s handler_name=SECRET";
    for (name, options) in [
        ("a.mp4", "-map 3 -c:s mov_text -map 4 -disposition:v:1 attached_pic"),
        ("a.mov", "-map 3 -c:s mov_text -timecode 01:02:03:04"),
        ("a.mkv", "-map 3 -attach photo.jpg -metadata:s:t mimetype=image/jpeg"),
        ("a.avi", "-bsf:v h264_mp4toannexb"),
        ("a.ts", "-metadata service_name=SECRET"),
        ("a.flv", "-ar 44100"),
    ] {
        ffmpeg(&scratch, &format!("{inputs} {common} {tags} {options} {name}"));
        scratch.write(name, [&scratch.read(name)[..], b"\0\0\0\x0EfreeSECRET"].concat());
        for output in ["b.mp4", "b.mkv", "b.webm", "b.ts", "b.gif"] {
            assert_eq!(scratch.run(&format!("blur {name} -o {output} -c lbp_frontalface")).code, 0);
            let (copy, shown) = (scratch.read(output), ffprobe(&scratch, output, "format:stream"));
            for text in ["SECRET", "Zoë", "Copyright", "2020-", "Maker", "48.85", "01:02:03"] {
                assert!(!holds(&copy, text), "{name} to {output}: {text}");
                assert!(!shown.contains(text), "{name} to {output}: {text}");
            }
            let kinds = probed_values(&scratch, output, "stream=codec_type");
            assert!(
                kinds.ends_with("video audio") || output == "b.gif",
                "{name} to {output}: {kinds}"
            );
        }
    }

    let texts = [
        ("rights", "Zoë"),
        ("rights", "Copyright"),
        ("date", "2020-01-02"),
        ("camera", "Maker"),
        ("place", "48.85"),
    ];
    for (input, output) in [("a.mov", "c.mp4"), ("a.mov", "c.mov"), ("a.mkv", "c.mkv")] {
        for kinds in ["rights", "date", "camera", "place", "rights,date,camera,place"] {
            scratch.ok_saying(&format!("blur {input} -o {output} --metadata {kinds}"), "subtitles");
            let shown = ffprobe(&scratch, output, "format");
            for (kind, text) in texts {
                assert_eq!(
                    shown.contains(text),
                    kinds.contains(kind),
                    "{output} with {kinds}: {shown}"
                );
            }
            assert!(!holds(&scratch.read(output), "SECRET"));
        }
    }
    scratch.fails(1, "blur a.mov -o c.ts --metadata place", "cannot hold the metadata");
    scratch.fails(1, "blur a.mov -o c.gif --metadata place", "a.mov: the format cannot hold");
    scratch.ok("crop a.mov -o . --metadata place");
    assert!(holds(&scratch.read("a.mov-000000.jpg-1.jpg"), "GPSLatitude>48,51.00000N<"));
}

#[test]
fn compressed_metadata_of_jpeg_xl_has_a_limit() {
    let scratch = Scratch::new();
    let name = tagged(&scratch, "jxl");
    scratch.write(&name, [scratch.read(&name), fault("brob.box")].concat());
    scratch.fails(1, &format!("detect {name}"), "over 16 MiB of metadata");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_vorbis_as_it_is_unless_its_header_has_tags() {
    let scratch = Scratch::with_faults("vorbis-tags.mkv");
    assert!(holds(&scratch.read("vorbis-tags.mkv"), "SECRET"));
    scratch.ok_saying("blur vorbis-tags.mkv -o a.mkv", "without the tags in its header");
    assert!(!holds(&scratch.read("a.mkv"), "SECRET"));
    ffmpeg(&scratch, "-i a.mkv -c:v copy -c:a vorbis -strict -2 -ac 2 plain.mkv");
    scratch.ok("blur plain.mkv -o b.mkv");
    assert_eq!(probed_values(&scratch, "b.mkv", "stream=codec_name"), "h264 vorbis");
}
