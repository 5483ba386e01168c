//! A video's copy shows what its input showed, in a form that common players accept.

use image::GenericImageView;

use crate::scratch::{Scratch, face, fault, mean_difference};
use crate::video_tools::{clip, ffmpeg, ffprobe, first_frame, probed_values, turn_clockwise};
#[cfg(target_os = "linux")]
use crate::{run::Run, video_tools::wrap_ffmpeg};

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_are_of_the_kind_that_phones_and_browsers_play() {
    let scratch = Scratch::with_faults("odd.webm hdr-hlg.mov");
    ffmpeg(
        &scratch,
        "-loop 1 -i face.png -frames:v 2 -c:v prores_ks -pix_fmt yuv422p10le deep.mov",
    );
    ffmpeg(&scratch, "-loop 1 -i face.png -frames:v 2 -c:v png -s 111x91 rgb.mov");
    for (arguments, expected) in [
        ("odd.webm -o out.mp4", "h264,320,240,yuv420p"),
        ("odd.webm -o out.webm", "vp9,319,239,yuv420p"),
        ("deep.mov -o out.mp4", "h264,110,90,yuv420p"),
        ("rgb.mov -o out.mkv", "h264,112,92,yuv420p"),
        ("hdr-hlg.mov -o out.mp4", "hevc,320,240,yuv420p10le"),
    ] {
        scratch.ok(&format!("blur {arguments}"));
        let copy = arguments.rsplit(' ').next().unwrap();
        assert_eq!(
            probed_values(&scratch, copy, "stream=codec_name,width,height,pix_fmt"),
            expected
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_with_odd_sides_have_the_same_levels_up_to_their_edges() {
    let scratch = Scratch::with_faults("full-range-odd.mkv odd.webm");
    for name in ["full-range-odd.mkv", "odd.webm"] {
        scratch.ok(&format!("blur {name} -o out.mp4 -c frontalface_alt2 --min-size 9999"));
        let [before, after] = [name, "out.mp4"].map(|name| {
            scratch.ok(&format!("detect {name} --min-size 9999 --annotate f.png"));
            scratch.picture("f-000000.png")
        });
        let (width, height) = before.dimensions();
        assert!(mean_difference(&before, &after.crop_imm(0, 0, width, height)) < 3.0, "{name}");
        let edges = [before.crop_imm(width - 1, 0, 1, height), after.crop_imm(width, 0, 1, height)];
        assert!(mean_difference(&edges[0], &edges[1]) < 5.0, "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_fields_of_any_height_and_depth_or_else_blend_them() {
    let scratch = Scratch::with_faults("interlaced-270.mpg");
    let deep = "-vf setfield=bff -flags +ildct+ilme -c:v prores_ks -pix_fmt yuv422p10le";
    ffmpeg(&scratch, &format!("-loop 1 -i face.png -frames:v 2 {deep} deep.mov"));
    for (input, copy, expected) in [
        ("interlaced-270.mpg", "a.mp4", "272,1,1"),
        ("deep.mov", "b.mp4", "92,1,0"),
        ("interlaced-270.mpg", "c.webm", "270,0,0"),
    ] {
        scratch.ok(&format!("blur {input} -o {copy}"));
        let frames = probed_values(&scratch, copy, "frame=height,interlaced_frame,top_field_first");
        assert!(frames.starts_with(expected), "{copy}: {frames}");
    }
    assert_eq!(scratch.ok("detect c.webm").records().len(), 8);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_of_a_video_whose_size_changes_have_its_largest_size() {
    let scratch = Scratch::with_faults("grows.webm");
    clip(&scratch, 3, "-bf 0 small.h264");
    clip(&scratch, 3, "-bf 0 -s 220x180 large.h264");
    scratch.write("both.h264", [scratch.read("small.h264"), scratch.read("large.h264")].concat());
    ffmpeg(&scratch, "-i both.h264 -c copy grows.mp4");
    // The frame sizes of a video this long are only sampled.
    ffmpeg(&scratch, "-r 1/200 -i both.h264 -c copy long.mkv");
    for (name, size) in
        [("grows.webm", "640,480"), ("grows.mp4", "220,180"), ("long.mkv", "220,180")]
    {
        scratch.ok(&format!("detect {name} -c yunet -o found"));
        scratch.ok(&format!("blur {name} -o out.mp4 --boxes found"));
        assert_eq!(probed_values(&scratch, "out.mp4", "stream=width,height"), size);
        assert_eq!(scratch.ok("detect out.mp4 -c yunet -l").text(), "");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_drop_no_picture_stream() {
    let scratch = Scratch::with_faults("two-lenses.insv");
    for output in ["out", "out.gif"] {
        scratch.fails(1, &format!("blur two-lenses.insv -o {output}"), "several picture streams");
    }
    assert!(scratch.files("out").is_empty());
    assert!(!scratch.path("out.gif").exists());
    scratch.ok_saying("detect two-lenses.insv", "only the first of the video's picture streams");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_a_projection_stereo_and_the_light_of_hdr() {
    let scratch = Scratch::with_faults("sphere.mp4");
    for copy in ["a.mp4", "a.mov", "a.mkv"] {
        scratch.ok(&format!("blur sphere.mp4 -o {copy}"));
        assert!(
            probed_values(&scratch, copy, "stream_side_data_list").contains("equirectangular"),
            "{copy}"
        );
    }
    ffmpeg(&scratch, "-i a.mkv -c:v copy -c:a pcm_s16le pcm.mkv");
    scratch.ok_saying("blur pcm.mkv -o a.mov", "encoded anew");
    scratch.fails(1, "blur sphere.mp4 -o a.avi", "cannot hold a 360° video's projection");

    clip(&scratch, 2, "-metadata:s:v stereo_mode=top_bottom stereo.mkv");
    scratch.ok("blur stereo.mkv -o b.mp4");
    // The newest ffprobe does not report this box, in which 1 stands for top and bottom.
    assert!(scratch.read("b.mp4").windows(9).any(|bytes| bytes == b"st3d\0\0\0\0\x01"));

    let display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)";
    let x265 = format!("log-level=error:transfer=16:max-cll=987,123:master-display={display}");
    clip(
        &scratch,
        2,
        &format!(
            "-c:v libx265 -pix_fmt yuv420p10le -color_trc smpte2084 -x265-params {x265} hdr.mp4"
        ),
    );
    scratch.ok("blur hdr.mp4 -o c.mp4");
    let light = ffprobe(&scratch, "c.mp4", "stream=color_transfer:stream_side_data_list");
    for fact in ["smpte2084", "max_content=987", "max_luminance=1"] {
        assert!(light.contains(fact), "{fact}: {light}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_show_black_where_a_background_was_removed() {
    let scratch = Scratch::new();
    let mut cutout = face().into_rgba8();
    cutout.enumerate_pixels_mut().filter(|(x, ..)| *x >= 80).for_each(|(.., pixel)| pixel[3] = 0);
    scratch.save("cutout.png", &cutout.into());
    for (options, name) in [
        ("-c:v prores_ks -pix_fmt yuva444p10le", "prores.mov"),
        ("-c:v qtrle", "rle.mov"),
        ("-c:v libvpx-vp9 -pix_fmt yuva420p", "vp9.webm"),
        ("-c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0", "vp8.webm"),
    ] {
        ffmpeg(&scratch, &format!("-loop 1 -i cutout.png -frames:v 2 {options} {name}"));
        let unsearched = "-c frontalface_alt2 --min-size 9999";
        scratch.ok(&format!("blur {name} -o out.mp4 {unsearched}"));
        let (frame, face) = (first_frame(&scratch, "out.mp4"), scratch.picture("face.png"));
        assert!(frame.crop_imm(88, 0, 22, 90).as_bytes().iter().all(|&level| level < 8), "{name}");
        assert!(
            mean_difference(&frame.crop_imm(0, 0, 72, 90), &face.crop_imm(0, 0, 72, 90)) < 7.0,
            "{name}"
        );
        scratch.ok(&format!("blur {name} -o out.png {unsearched}"));
        assert_eq!(scratch.picture("out.png").get_pixel(100, 45).0, [0; 4], "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_lack_the_margins_that_their_container_crops() {
    let scratch = Scratch::new();
    // A red rim replaces the photo's left 20 columns and bottom 10 rows.
    let rim = "drawbox=0:0:20:90:red:fill,drawbox=0:80:110:10:red:fill";
    clip(&scratch, 2, &format!("-vf {rim},setsar=1 -qp 0 plain.mov"));
    let mut file = scratch.read("plain.mov");
    let aperture =
        [40, i32::from_be_bytes(*b"clap"), 90, 1, 80, 1, 10, 1, -5, 1].map(i32::to_be_bytes);
    // The index is at the end of the file, so it can grow without moving any frame.
    for name in [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"] {
        let at = file.windows(4).rposition(|bytes| bytes == name).unwrap() - 4;
        let length = u32::from_be_bytes(*file[at..].first_chunk().unwrap());
        file[at..at + 4].copy_from_slice(&(length + 40).to_be_bytes());
    }
    let at = file.windows(4).rposition(|bytes| bytes == b"avcC").unwrap() - 4;
    file.splice(at..at, aperture.concat());
    scratch.write("a.mov", &file);
    scratch.write("turned.mov", file);
    turn_clockwise(&scratch, "turned.mov");

    // Two elements for the crop replace the two of the same length that give the display size.
    ffmpeg(&scratch, "-i plain.mov -c copy -aspect 2 -write_crc32 0 a.mkv");
    let mut file = scratch.read("a.mkv");
    for (old, new) in [(0xB0, [0xCC, 0x81, 20]), (0xBA, [0xAA, 0x81, 10])] {
        let at = file.windows(3).position(|bytes| bytes == [0x54, old, 0x81]).unwrap();
        file[at + 1..at + 4].copy_from_slice(&new);
    }
    scratch.write("a.mkv", file);

    let shown = scratch.picture("face.png").crop_imm(20, 0, 90, 80);
    for (name, expected) in
        [("a.mov", &shown), ("turned.mov", &shown.rotate90()), ("a.mkv", &shown)]
    {
        for copy in ["out.mkv", "out.png"] {
            scratch.ok(&format!("blur {name} -o {copy} -c frontalface_alt2 --min-size 9999"));
            assert!(
                mean_difference(&first_frame(&scratch, copy), expected) < 5.0,
                "{name} to {copy}"
            );
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_a_video_under_any_name_and_finds_no_damage_in_a_webcams_file() {
    let scratch = Scratch::with_faults("webcam.avi");
    scratch.write("in/clip", fault("anamorphic.mp4"));
    scratch.write("in/GS01.360", fault("anamorphic.mp4"));
    scratch.ok("blur in/clip in/GS01.360 webcam.avi -o out");
    assert_eq!(scratch.files("out"), ["in/GS01.360.mp4", "in/clip.mp4", "webcam.avi"]);
    assert_eq!(
        probed_values(&scratch, "out/in/clip.mp4", "stream=width,sample_aspect_ratio"),
        "720,64:45"
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_have_the_quality_and_the_encoder_that_are_asked_for() {
    let scratch = Scratch::new();
    clip(&scratch, 10, "-vf noise=alls=20:allf=t -qp 0 a.mp4");
    for (options, codec) in
        [("b.mp4", "h264"), ("b.webm", "vp9"), ("b.mp4 --encoder mpeg4", "mpeg4")]
    {
        let copy = options.split(' ').next().unwrap();
        let [low, usual, high] = [" --quality 40", "", " --quality 100"].map(|quality| {
            scratch.ok(&format!("blur a.mp4 -o {options}{quality}"));
            scratch.read(copy).len()
        });
        assert!(low < usual, "{options}: {low}, {usual} and {high}");
        assert!(usual < high, "{options}: {low}, {usual} and {high}");
        assert_eq!(probed_values(&scratch, copy, "stream=codec_name"), codec);
    }
    scratch.fails(1, "blur a.mp4 -o c.webm --encoder libx264", "cannot be made with libx264");
    scratch.fails(
        1,
        "blur a.mp4 -o c.ts --encoder libvpx-vp9",
        "cannot be read from that container",
    );
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_without_the_encoder_is_an_error_before_the_search() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "a.mp4");
    // Releases from 6.1 exit with 255 for some faults, as all do after a signal.
    let lacking = r#"case "$*" in *libx264*) echo '[fatal] Unknown encoder' >&2; exit 255;; esac"#;
    let path = wrap_ffmpeg(&scratch, &format!(r#"{lacking}; exec PROGRAM "$@""#));
    let run = |arguments| Run::of(scratch.command(arguments).env("PATH", &path));
    run("blur a.mp4 -o b.mp4").ends_with(1, "Unknown encoder").ends_with(1, "`--encoder`");
    assert_eq!(scratch.text("started"), "ffprobe\n".repeat(3) + "ffmpeg\n");
    run("blur a.mp4 -o b.mp4 --encoder mpeg4").succeeds();
}
