//! `haarscan blur` on video, through the ffmpeg on the PATH.

use image::GenericImageView;

#[cfg(target_os = "linux")]
use crate::ffmpeg::wrap_ffmpeg;
use crate::ffmpeg::{clip, facts, ffmpeg, ffprobe, first_frame, turn_clockwise};
use crate::run::{records, rect};
use crate::samples::distance;
use crate::scratch::{Scratch, fault};

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_a_face_covered_while_it_cannot_be_seen() {
    let scratch = Scratch::new();
    let veil = "drawbox=c=white:t=fill:enable=between(n\\,8\\,10)+gte(n\\,15)";
    clip(&scratch, 30, &format!("-vf {veil} a.mp4"));
    scratch.ok("blur a.mp4 -o b.mp4 --style solid --records found");
    let found = records(&scratch.text("found"));
    assert!((0..30).all(|it| found[it]["detections"][0].is_null() == matches!(it, 8..=10 | 15..)));

    let [x, y, width, height] = rect(&found[0]["detections"][0]);
    scratch.ok("detect b.mp4 --min-size 999 --annotate f.png");
    for frame in 0..30 {
        let face = scratch.picture(&format!("f-{frame:06}.png")).crop_imm(x, y, width, height);
        assert_eq!(face.pixels().all(|(.., pixel)| pixel[1] < 24), frame < 20, "frame {frame}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_times_sound_rotation_and_colours_but_no_tags() {
    let scratch = Scratch::new();
    let colours = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv";
    let sideways = "transpose=cclock,scale=out_color_matrix=bt709,setpts=N+clip(N-9\\,0\\,3)";
    clip(&scratch, 20, &format!("-vf {sideways} {colours} -crf 5 silent.mkv"));
    ffmpeg(
        &scratch,
        "-i silent.mkv -f lavfi -i sine=d=1 -c:v copy -metadata location=+48.8+002.3/ a.mov",
    );
    turn_clockwise(&scratch, "a.mov");
    assert!(ffprobe(&scratch, "a.mov", "format_tags").contains("48.8"));

    scratch.ok("blur a.mov -o out");
    for entries in [
        "frame=best_effort_timestamp_time -select_streams v",
        "packet=pts_time,data_hash -select_streams a",
        "format=duration:stream=width,height,color_range,color_space,color_transfer,color_primaries:stream_side_data_list",
    ] {
        let [before, after] = ["a.mov", "out/a.mov"]
            .map(|it| ffprobe(&scratch, it, entries).replace("side_data|", "").replace('|', ""));
        let is_value = |it: &&str| it.contains('=') && !it.contains("side_data_type");
        assert!(
            before.lines().filter(is_value).eq(after.lines().filter(is_value)),
            "{before}{after}"
        );
    }
    assert!(!ffprobe(&scratch, "out/a.mov", "format_tags").contains("48.8"));
    assert_eq!(scratch.ok("detect out/a.mov -c yunet -l").text(), "");
    let corners = ["a.mov", "out/a.mov"].map(|name| {
        scratch.ok(&format!("detect {name} --min-size 999 --annotate f.png"));
        scratch.picture("f-000000.png").crop_imm(90, 0, 20, 90)
    });
    assert!(distance(&corners[0], &corners[1]) < 3.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_any_kind_of_sample_to_any_container() {
    let scratch = Scratch::new();
    for (options, output) in [
        ("-pix_fmt yuv420p10le", "out.mp4"),
        ("-pix_fmt yuv422p", "out.mkv"),
        ("-pix_fmt bgr0 -s 111x91", "out.mov"),
        ("-pix_fmt yuv420p", "out.webm"),
        ("-pix_fmt yuv420p", "out.gif"),
    ] {
        ffmpeg(&scratch, &format!("-loop 1 -i face.png -frames:v 3 -c:v ffv1 {options} a.mkv"));
        let [first, second] = [(); 2].map(|()| {
            scratch.ok(&format!("blur a.mkv -o {output}"));
            scratch.read(output)
        });
        assert!(first == second, "{output}");
        let frames = scratch.ok(&format!("detect {output} --all-frames -c yunet")).records();
        assert!(frames.len() == 3 && frames[2]["time"] == 0.08, "{output}");
        assert!(frames.iter().all(|it| it["detections"][0].is_null()), "{output}");
    }
    ffmpeg(&scratch, "-i a.mkv -f lavfi -i sine=d=0.2 -c:v copy -c:a aac sound.mkv");
    scratch.fails(0, "blur sound.mkv -o out.webm", "encoded anew");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_of_a_broadcast_keep_their_sound_in_step() {
    let scratch = Scratch::new();
    clip(&scratch, 10, "silent.mp4");
    ffmpeg(&scratch, "-itsoffset 0.8 -i silent.mp4 -f lavfi -i sine=d=1.2 -c:v copy a.ts");
    scratch.ok("blur a.ts -o b.ts");
    let [before, after] = ["a.ts", "b.ts"].map(|name| {
        let starts = ffprobe(&scratch, name, "stream=start_time");
        let mut starts = starts
            .split("start_time=")
            .filter_map(|it| it.split(['|', '\n']).next()?.parse::<f64>().ok());
        starts.next().unwrap() - starts.next().unwrap()
    });
    assert!(before > 0.7 && (after - before).abs() < 0.002, "{before} and {after}");
    ffmpeg(&scratch, "-i a.ts -c:v copy -c:a flac a.mkv");
    scratch.fails(0, "blur a.mkv -o b.ts", "encoded anew");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_appear_whole_or_not_at_all() {
    use crate::run::Run;
    use crate::system::OnSystem;
    let scratch = Scratch::new();
    clip(&scratch, 50, "-vf noise=alls=30:allf=t a.mp4");
    scratch.write("out/a.mp4", "somebody's own");
    let run = Run::of(
        scratch.command("blur a.mp4 -o out --records results --overwrite").with_file_size(4096),
    );
    run.ends_with(1, "cannot write out/a.mp4");
    assert_eq!(
        (scratch.files("out"), scratch.text("out/a.mp4")),
        (vec!["a.mp4".into()], "somebody's own".into())
    );
    assert!(matches!(&records(&scratch.text("results"))[..], [only] if only["error"].is_string()));
    // With no ffmpeg at hand, the refusal shows that it comes before the search.
    Run::of(scratch.command("blur a.mp4 -o out").env("PATH", "missing")).ends_with(1, "in the way");
    scratch.ok("blur a.mp4 -o out --overwrite");
    scratch.ok("blur a.mp4 -o out --style pixelate");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_is_started_for_a_trial_a_search_and_a_copy_and_ffprobe_for_headers_sizes_and_packets() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "a.mp4");
    let path = wrap_ffmpeg(&scratch, r#"exec PROGRAM "$@""#);
    crate::run::Run::of(scratch.command("blur a.mp4 -o b.mp4").env("PATH", &path)).succeeds();
    assert_eq!(scratch.text("started"), "ffprobe\n".repeat(3) + &"ffmpeg\n".repeat(4));
    scratch.remove("started");
    crate::run::Run::of(scratch.command("detect a.mp4").env("PATH", &path)).succeeds();
    assert_eq!(scratch.text("started"), "ffprobe\nffprobe\nffmpeg\n");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_encodes_while_the_progress_bar_moves() {
    let scratch = Scratch::new();
    clip(&scratch, 40, "a.mp4");
    // The bar is drawn only so often, so the frames are made to come at the pace of playback.
    let paced = r#"[ PROGRAM = ffmpeg ] && set -- -re "$@"; exec PROGRAM "$@""#;
    let mut command = scratch.command("blur a.mp4 -o b.mp4");
    command.env("PATH", wrap_ffmpeg(&scratch, paced));
    let shown = crate::system::terminal_messages(command);
    // There is a step for the file, and two for each frame, of which the copy takes the second.
    let while_copying = (41..=80).filter(|step| shown.contains(&format!(" {step}/81 ")));
    assert!(while_copying.count() >= 3, "{shown}");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_keeps_the_fields_of_a_video_that_starts_after_its_sound() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "-vf pad=112:96,setfield=tff -flags +ildct+ilme fields.mkv");
    ffmpeg(&scratch, "-f lavfi -i sine=d=1 -itsoffset 0.6 -i fields.mkv -c:v copy a.mkv");
    scratch.ok("blur a.mkv -o b.mkv");
    assert!(ffprobe(&scratch, "b.mkv", "stream=field_order").contains("field_order=t"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_turns_no_video_by_a_message_in_its_first_frame_alone() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "-bsf:v h264_metadata=display_orientation=insert:rotate=-90 a.mp4");
    let records = scratch.ok("detect a.mp4").records();
    assert!(records.iter().all(|record| record["detections"][0].is_object()));
    assert_eq!((records.len(), &records[0]["width"]), (6, &110.into()));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_no_mjpeg_with_boxes_for_a_frame_that_it_lacks() {
    let scratch = Scratch::new();
    clip(&scratch, 3, "-pix_fmt yuvj420p a.mjpeg");
    scratch.write("boxes", r#"{"path": "a.mjpeg", "frame": 3, "detections": []}"#);
    scratch.fails(1, "blur a.mjpeg -o b.mp4 --boxes boxes", "no such frame");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_that_fails_midway_is_an_error_and_never_counts_as_done() {
    let complain = "echo '[h264] [error] get_buffer() failed' >&2";
    let midway = r#"ffmpeg "$@" | head -c 50000"#;
    for (script, reason) in [
        (format!("{midway}; exit 1"), "ffmpeg failed"),
        (format!("{midway}; {complain}"), "refused memory"),
        (format!("while :; do {complain}; done"), "refused memory"),
    ] {
        let scratch = Scratch::new();
        clip(&scratch, 20, "a.mp4");
        let path = wrap_ffmpeg(
            &scratch,
            &format!(r#"[ PROGRAM = ffprobe ] && exec ffprobe "$@"; {script}"#),
        );
        for arguments in
            ["detect a.mp4 -o found --resume", "blur a.mp4 -o out --records hidden --resume"]
        {
            let run = crate::run::Run::of(scratch.command(arguments).env("PATH", &path))
                .ends_with(1, reason);
            assert!(!run.stderr.contains("cut short") && scratch.files("out").is_empty());
            scratch.ok(arguments);
        }
        assert_eq!(scratch.text("found"), scratch.ok("detect a.mp4").text());
        assert_eq!(records(&scratch.text("hidden")).len(), 20);
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_gives_every_frame_or_an_error_however_little_memory_it_has() {
    let scratch = Scratch::new();
    clip(&scratch, 30, "-vf scale=1920:1080 -preset veryfast a.mp4");
    let mut failures = 0;
    for megabytes in (60..=200).step_by(20) {
        let limited =
            format!(r#"[ PROGRAM = ffmpeg ] && ulimit -d {megabytes}000; exec PROGRAM "$@""#);
        let mut command = scratch.command("detect a.mp4 --min-size 1000");
        let run = crate::run::Run::of(command.env("PATH", wrap_ffmpeg(&scratch, &limited)));
        failures += usize::from(run.code == 1);
        assert!(run.code == 1 || run.succeeds().records().len() == 30, "{megabytes} MB");
    }
    assert!(failures > 0);
}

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
        assert_eq!(facts(&scratch, copy, "stream=codec_name,width,height,pix_fmt"), expected);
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
        assert!(distance(&before, &after.crop_imm(0, 0, width, height)) < 3.0, "{name}");
        let edges = [before.crop_imm(width - 1, 0, 1, height), after.crop_imm(width, 0, 1, height)];
        assert!(distance(&edges[0], &edges[1]) < 5.0, "{name}");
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
        let frames = facts(&scratch, copy, "frame=height,interlaced_frame,top_field_first");
        assert!(frames.starts_with(expected), "{copy}: {frames}");
    }
    assert_eq!(scratch.ok("detect c.webm").records().len(), 8);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_of_a_call_have_its_largest_size() {
    let scratch = Scratch::with_faults("grows.webm");
    clip(&scratch, 3, "-bf 0 small.h264");
    clip(&scratch, 3, "-bf 0 -s 220x180 large.h264");
    scratch.write("both.h264", [scratch.read("small.h264"), scratch.read("large.h264")].concat());
    ffmpeg(&scratch, "-i both.h264 -c copy grows.mp4");
    // So long a video is only sampled.
    ffmpeg(&scratch, "-r 1/200 -i both.h264 -c copy long.mkv");
    for (name, size) in
        [("grows.webm", "640,480"), ("grows.mp4", "220,180"), ("long.mkv", "220,180")]
    {
        scratch.ok(&format!("detect {name} -c yunet -o found"));
        scratch.ok(&format!("blur {name} -o out.mp4 --boxes found"));
        assert_eq!(facts(&scratch, "out.mp4", "stream=width,height"), size);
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
    assert!(scratch.files("out").is_empty() && !scratch.path("out.gif").exists());
    scratch.fails(0, "detect two-lenses.insv", "only the first of the video's picture streams");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_a_projection_stereo_and_the_light_of_hdr() {
    let scratch = Scratch::with_faults("sphere.mp4");
    for copy in ["a.mp4", "a.mov", "a.mkv"] {
        scratch.ok(&format!("blur sphere.mp4 -o {copy}"));
        assert!(
            facts(&scratch, copy, "stream_side_data_list").contains("equirectangular"),
            "{copy}"
        );
    }
    ffmpeg(&scratch, "-i a.mkv -c:v copy -c:a pcm_s16le pcm.mkv");
    scratch.fails(0, "blur pcm.mkv -o a.mov", "encoded anew");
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
    let mut cutout = crate::scratch::face().into_rgba8();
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
            distance(&frame.crop_imm(0, 0, 72, 90), &face.crop_imm(0, 0, 72, 90)) < 7.0,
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
    // A red rim at the left and the bottom, in place of 20 and 10 pixels of the face.
    let rim = "drawbox=0:0:20:90:red:fill,drawbox=0:80:110:10:red:fill";
    clip(&scratch, 2, &format!("-vf {rim},setsar=1 -qp 0 a.mov"));
    let mut file = scratch.read("a.mov");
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

    // The crop takes the place of two elements of the same length, which say how large to show it.
    clip(&scratch, 2, &format!("-vf {rim},setsar=2 -qp 0 -write_crc32 0 a.mkv"));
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
            assert!(distance(&first_frame(&scratch, copy), expected) < 5.0, "{name} to {copy}");
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_a_video_under_any_name_and_takes_no_webcams_for_damaged() {
    let scratch = Scratch::with_faults("webcam.avi");
    scratch.write("in/clip", fault("anamorphic.mp4"));
    scratch.write("in/GS01.360", fault("anamorphic.mp4"));
    scratch.ok("blur in/clip in/GS01.360 webcam.avi -o out");
    assert_eq!(scratch.files("out"), ["in/GS01.360.mp4", "in/clip.mp4", "webcam.avi"]);
    assert_eq!(facts(&scratch, "out/in/clip.mp4", "stream=width,sample_aspect_ratio"), "720,64:45");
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
        assert!(low < usual && usual < high, "{options}: {low}, {usual} and {high}");
        assert_eq!(facts(&scratch, copy, "stream=codec_name"), codec);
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
    let run = |arguments| crate::run::Run::of(scratch.command(arguments).env("PATH", &path));
    run("blur a.mp4 -o b.mp4").ends_with(1, "Unknown encoder").ends_with(1, "`--encoder`");
    assert_eq!(scratch.text("started"), "ffprobe\n".repeat(3) + "ffmpeg\n");
    run("blur a.mp4 -o b.mp4 --encoder mpeg4").succeeds();
}
