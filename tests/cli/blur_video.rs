//! `haarscan blur` on video, through the ffmpeg on the PATH.

use image::GenericImageView;

use crate::run::{records, rect};
use crate::scratch::{Scratch, mean_difference};
use crate::video_tools::{clip, ffmpeg, ffprobe, turn_clockwise};
#[cfg(target_os = "linux")]
use crate::{
    run::Run,
    system::{OnSystem, terminal_messages},
    video_tools::wrap_ffmpeg,
};

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_keep_a_face_covered_while_it_cannot_be_seen() {
    let scratch = Scratch::new();
    let veil =
        "pad=330:270,drawbox=w=110:h=90:c=white:t=fill:enable=between(n\\,8\\,10)+gte(n\\,15)";
    clip(&scratch, 30, &format!("-vf {veil} a.mp4"));
    scratch.ok("blur a.mp4 -o b.mp4 --style solid --records found");
    let found = records(&scratch.text("found"));
    let is_estimated = |frame: usize| found[frame]["detections"][0]["estimated"] == true;
    assert!((0..30).all(|frame| is_estimated(frame) == matches!(frame, 8..=10 | 15..20)));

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
        let [before, after] = ["a.mov", "out/a.mov"].map(|name| {
            ffprobe(&scratch, name, entries).replace("side_data|", "").replace('|', "")
        });
        let is_value = |line: &&str| line.contains('=') && !line.contains("side_data_type");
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
    assert!(mean_difference(&corners[0], &corners[1]) < 3.0);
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
        assert_eq!(frames.len(), 3, "{output}");
        assert_eq!(frames[2]["time"], 0.08, "{output}");
        assert!(frames.iter().all(|record| record["detections"][0].is_null()), "{output}");
    }
    ffmpeg(&scratch, "-i a.mkv -f lavfi -i sine=d=0.2 -c:v copy -c:a aac sound.mkv");
    scratch.ok_saying("blur sound.mkv -o out.webm", "encoded anew");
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
            .filter_map(|rest| rest.split(['|', '\n']).next()?.parse::<f64>().ok());
        starts.next().unwrap() - starts.next().unwrap()
    });
    assert!(before > 0.7, "{before} and {after}");
    assert!((after - before).abs() < 0.002, "{before} and {after}");
    ffmpeg(&scratch, "-i a.ts -c:v copy -c:a flac a.mkv");
    scratch.ok_saying("blur a.mkv -o b.ts", "encoded anew");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_appear_whole_or_not_at_all() {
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
    // ffmpeg cannot be found here, so this message shows that the refusal comes before the search.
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
    Run::of(scratch.command("blur a.mp4 -o b.mp4").env("PATH", &path)).succeeds();
    assert_eq!(scratch.text("started"), "ffprobe\n".repeat(3) + &"ffmpeg\n".repeat(4));
    scratch.remove("started");
    Run::of(scratch.command("detect a.mp4").env("PATH", &path)).succeeds();
    assert_eq!(scratch.text("started"), "ffprobe\nffprobe\nffmpeg\n");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_encodes_while_the_progress_bar_moves() {
    let scratch = Scratch::new();
    clip(&scratch, 40, "a.mp4");
    // The bar is redrawn only at intervals, so ffmpeg is made to give frames at playback speed.
    let paced = r#"[ PROGRAM = ffmpeg ] && set -- -re "$@"; exec PROGRAM "$@""#;
    let mut command = scratch.command("blur a.mp4 -o b.mp4");
    command.env("PATH", wrap_ffmpeg(&scratch, paced));
    let shown = terminal_messages(command);
    // The bar has one step for the file and two for each frame. The copy takes steps 41 to 80.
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
fn ffmpeg_ignores_a_rotation_that_only_the_first_frame_states() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "-bsf:v h264_metadata=display_orientation=insert:rotate=-90 a.mp4");
    let records = scratch.ok("detect a.mp4").records();
    assert!(records.iter().all(|record| record["detections"][0].is_object()));
    assert_eq!((records.len(), &records[0]["width"]), (6, &110.into()));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_makes_no_copy_of_an_mjpeg_if_a_record_is_for_a_missing_frame() {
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
            let run = Run::of(scratch.command(arguments).env("PATH", &path)).ends_with(1, reason);
            assert!(!run.stderr.contains("cut short"));
            assert!(scratch.files("out").is_empty());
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
        let run = Run::of(command.env("PATH", wrap_ffmpeg(&scratch, &limited)));
        failures += usize::from(run.code == 1);
        assert!(run.code == 1 || run.succeeds().records().len() == 30, "{megabytes} MB");
    }
    assert!(failures > 0);
}
