//! `haarscan detect` on video files, through the ffmpeg on the PATH.

use image::{DynamicImage, Rgb, RgbImage};
use serde_json::json;

use crate::run::{Run, column, rect};
use crate::scratch::{ASTRONAUT, Scratch, face, fault, mean_difference, sample};
use crate::video_tools::{clip, ffmpeg, turn_clockwise};

#[test]
fn without_the_video_tools_the_error_says_what_to_install() {
    let scratch = Scratch::new();
    scratch.write("a.mov", b"\0\0\0\x14ftypqt  \0\0\0\0qt  ");
    let run = Run::of(scratch.command("detect a.mov face.png").env("PATH", "missing"));
    assert!(
        run.ends_with(1, "a.mov: reading video needs ffmpeg").records()[1]["detections"].is_array()
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_gives_each_real_frame_its_time_at_a_variable_rate() {
    let scratch = Scratch::new();
    clip(&scratch, 40, "-vf setpts=N+2*max(N-20\\,0) a.mkv");
    ffmpeg(&scratch, "-i a.mkv -c copy a.mp4");
    let times: Vec<_> =
        (0..40).map(|frame: u32| f64::from(frame + 2 * frame.saturating_sub(20)) / 25.0).collect();
    for name in ["a.mkv", "a.mp4"] {
        let records = scratch.ok(&format!("detect {name}")).records();
        assert_eq!(column(&records, "frame"), json!(Vec::from_iter(0..40)));
        assert_eq!(column(&records, "time"), json!(times));
        assert!(records.iter().all(|record| record["detections"].as_array().unwrap().len() == 1));
    }
    let table = scratch.ok("detect a.mp4 -f csv");
    assert!(table.text().ends_with(",3.08,,,\n"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_takes_neither_early_frames_nor_a_turned_phone_for_damage() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "-vf setpts=N*2 a.mkv");
    // This moves the second frame's block from 80 ms to 1 ms.
    ffmpeg(&scratch, "-i a.mkv -bf 0 -r 12.5 -write_crc32 0 b.mkv");
    let mut file = scratch.read("b.mkv");
    let block = file.windows(4).position(|bytes| bytes == [0x81, 0, 80, 0]).unwrap();
    file[block + 2] = 1;
    scratch.write("b.mkv", file);
    assert_eq!(scratch.ok("detect b.mkv").records()[1]["time"], 0.001);

    clip(&scratch, 2, "-vf scale=220:180,pad=220:360 tall.h264");
    clip(&scratch, 2, "-vf scale=220:180,pad=440:180 wide.h264");
    scratch.write("turned.h264", [scratch.read("tall.h264"), scratch.read("wide.h264")].concat());
    let records = scratch.ok("detect turned.h264").records();
    assert_eq!(records.len(), 4);
    assert!(records.iter().all(|record| record["detections"][0].is_object()));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_turns_a_phones_video_upright() {
    let scratch = Scratch::new();
    clip(&scratch, 1, "-vf transpose=cclock -qp 0 a.mov");
    turn_clockwise(&scratch, "a.mov");
    scratch.ok("detect a.mov --min-size 999 --annotate out.png");
    assert!(mean_difference(&scratch.picture("out-000000.png"), &face()) < 4.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_frames_have_the_right_range_and_colour_matrix() {
    let scratch = Scratch::new();
    let green = RgbImage::from_pixel(64, 64, Rgb([29, 188, 61]));
    let green = DynamicImage::from(green);
    scratch.save("green.png", &green);
    let expected = &scratch.detections("face.png")[0];
    for (matrix, tag, range, format) in [
        ("bt601", "smpte170m", "tv", "yuv420p"),
        ("bt709", "bt709", "tv", "yuv422p"),
        ("bt709", "bt709", "pc", "yuv444p"),
        ("bt2020", "bt2020nc", "tv", "yuv420p10le"),
        ("bt709", "bt709", "tv", "yuv411p"),
    ] {
        for name in ["green", "face"] {
            let colours =
                format!("scale=out_color_matrix={matrix}:out_range={range},format={format}");
            ffmpeg(
                &scratch,
                &format!(
                    "-i {name}.png -vf {colours} -colorspace {tag} -color_range {range} -c:v ffv1 {name}.mkv"
                ),
            );
        }
        scratch.ok("detect green.mkv --annotate out.png");
        assert!(
            mean_difference(&scratch.picture("out-000000.png"), &green) < 2.0,
            "{matrix} {format}"
        );
        let found = scratch.detections("face.mkv");
        assert!(rect(&found[0]).iter().zip(rect(expected)).all(|(a, b)| a.abs_diff(b) <= 2));
        assert_eq!(scratch.detections("face.mkv --annotate out.png"), found);
    }
    ffmpeg(&scratch, "-i face.png -c:v png rgb.mov");
    assert_eq!(&scratch.detections("rgb.mov")[0], expected);
}

#[cfg(unix)]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_takes_no_name_for_an_option_or_a_protocol_and_opens_no_other_file() {
    let scratch = Scratch::new();
    clip(&scratch, 2, "a.mp4");
    for name in ["-i.mp4", "pipe:0", "concat:a.mp4|a.mp4", "%d.mp4", "it's\n[a],b;c.jpg"] {
        scratch.write(name, scratch.read("a.mp4"));
        assert_eq!(scratch.ok(&format!("detect -- {name}")).paths(), [name; 2]);
    }
    scratch.write("list.mp4", "ffconcat version 1.0\nfile a.mp4\n");
    scratch.fails(1, "detect list.mp4", "not a kind of video");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_gives_a_cut_videos_frames_and_a_warning() {
    let scratch = Scratch::new();
    for (name, options) in [
        ("a.mp4", "-movflags faststart"),
        ("a.mkv", "-g 9"),
        ("a.avi", "-g 9"),
        ("a.ts", "-g 9"),
        ("a.wmv", "-g 9"),
    ] {
        clip(&scratch, 30, &format!("-vf noise=alls=20:allf=t -q:v 2 -crf 5 {options} {name}"));
        let file = scratch.read(name);
        scratch.write(name, &file[..file.len() / 2 + 1]);
        let records = scratch.ok_saying(&format!("detect {name}"), "cut short").records();
        assert!((5..25).contains(&records.len()));
        assert!(records.last().unwrap()["warning"].is_string());
    }
    clip(&scratch, 30, "a.mp4");
    scratch.fails(1, "detect a.mp4 --max-pixels 9899", "--max-pixels");
    scratch.write("a.mp4", &scratch.read("a.mp4")[..1000]);
    scratch.fails(1, "detect a.mp4", "its index is missing");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_videos_are_resumed_and_are_never_split_between_shards() {
    let scratch = Scratch::new();
    clip(&scratch, 6, "a.mp4");
    clip(&scratch, 3, "b.mp4");
    let whole = scratch.ok("detect a.mp4 b.mp4");
    let resume = "detect a.mp4 b.mp4 -o results --resume -v";
    let shards =
        [1, 2].map(|shard| scratch.ok(&format!("detect a.mp4 b.mp4 --shard {shard}/2")).stdout);
    assert!(shards.concat() == whole.stdout || [&*shards[1], &shards[0]].concat() == whole.stdout);

    scratch.ok_saying(resume, "of 9 images");
    scratch.write("results", whole.text().split_inclusive('\n').take(4).collect::<String>());
    scratch.ok_saying(resume, "of 5 images");
    assert_eq!(scratch.text("results"), whole.text());
    // A video that is done is not even opened.
    Run::of(scratch.command(resume).env("PATH", "missing")).ends_with(0, "of 0 images");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_ends_with_the_run_and_its_death_is_an_error() {
    let scratch = Scratch::new();
    clip(&scratch, 5000, "-preset ultrafast a.mp4");
    let started = || {
        let mut run = scratch.start("detect --files-from -");
        run.ask("a.mp4");
        let threads = std::fs::read_dir(format!("/proc/{}/task", run.child.id())).unwrap();
        let children = threads.filter_map(|thread| {
            std::fs::read_to_string(thread.ok()?.path().join("children")).ok()
        });
        let child: i32 = children.collect::<String>().trim().parse().unwrap();
        (run, child)
    };
    let (run, child) = started();
    // SAFETY: `kill` takes no pointers, and the process is a child of this test's run.
    unsafe { libc::kill(child, libc::SIGKILL) };
    run.finish().ends_with(1, "ffmpeg was stopped");

    let (mut run, child) = started();
    // A stopped ffmpeg cannot notice that its pipe has closed, so only a signal can end it.
    // SAFETY: `kill` takes no pointers, and the process is a child of this test's run.
    unsafe { libc::kill(child, libc::SIGSTOP) };
    run.child.kill().unwrap();
    run.wait();
    let is_gone = || {
        std::fs::read_to_string(format!("/proc/{child}/stat"))
            .map_or(true, |status| status.contains(") Z"))
    };
    assert!((0..3000).any(|_| is_gone() || {
        std::thread::sleep(std::time::Duration::from_millis(10));
        false
    }));
}

#[test]
#[ignore = "needs ffmpeg and libheif"]
fn ffmpeg_and_libheif_search_or_report_every_file_of_a_phone() {
    let scratch = Scratch::new();
    scratch.write("in/a.HEIC", sample("large-turned-icc.heic"));
    scratch.write("in/b.JPG", ASTRONAUT);
    scratch.write("in/d.DNG", fault("frames-raw.dng"));
    clip(&scratch, 2, "in/c.MOV");
    let run = scratch
        .ok_saying("detect in", "passed over 1 video")
        .ends_with(0, "passed over 1 raw file");
    assert_eq!(run.paths(), ["in/a.HEIC", "in/b.JPG"]);
    let run = scratch.ok_saying("detect in --all-frames -c yunet", "passed over 1 raw file");
    assert_eq!(run.paths(), ["in/a.HEIC", "in/b.JPG", "in/c.MOV", "in/c.MOV"]);
    assert!(run.records().iter().all(|record| record["detections"].as_array().unwrap().len() == 1));
}
