//! Reviews of videos, in which an edit spans frames.

use serde_json::{Value, json};

use super::{Server, square};
use crate::scratch::Scratch;
use crate::video_tools::ffmpeg;

/// A review of a video of nine frames. The path of the video is added to each of the `records`.
fn with_frames(records: &[Value]) -> (Scratch, Server) {
    let scratch = Scratch::new();
    let frame = format!("FRAME\n{}", "a".repeat(128 * 16));
    scratch.write("a.y4m", "YUV4MPEG2 W128 H16 F25:1 Cmono\n".to_owned() + &frame.repeat(9));
    let line = |record: &Value| record.to_string().replacen('{', r#"{"path":"a.y4m","#, 1);
    scratch.write("r.jsonl", Vec::from_iter(records.iter().map(line)).join("\n"));
    let server = Server::new(&scratch, "review r.jsonl a.y4m");
    while server.get("summary?file=0").json()["is_counting"] == true {}
    (scratch, server)
}

fn tracked(x: i32, keep: bool) -> Value {
    json!({"x": x, "y": 2, "width": 10, "height": 10, "track": 1, "keep": keep})
}

#[test]
fn a_track_is_filled_in_between_the_boxes_that_were_placed() {
    let ((_scratch, server), target) = (with_frames(&[]), tracked(0, false));
    server.draw(1, 0).json();
    server.place(&target, 7, 60);
    assert_eq!(server.left_edges(), [-1, 0, 10, 20, 30, 40, 50, 60, -1]);
    server.place(&target, 3, 100);
    assert_eq!(server.left_edges(), [-1, 0, 50, 100, 90, 80, 70, 60, -1]);
    server.delete(&target, [5, 5]);
    server.place(&target, 4, 20);
    assert_eq!(server.left_edges(), [-1, 0, 50, 100, 20, -1, 70, 60, -1]);
}

#[test]
fn a_gap_between_a_kept_box_and_a_hidden_one_is_hidden() {
    let record = |frame, keep| json!({"frame": frame, "detections": [tracked(5, keep)]});
    let (_scratch, server) = with_frames(&[record(0, true), record(6, false)]);
    server.place(&tracked(5, true), 2, 5);
    assert_eq!(server.left_edges(), [-1, 5, 5, 5, 5, 5, 5, -1, -1]);
}

#[test]
fn an_edit_in_a_range_of_frames_leaves_the_others_covered() {
    let (scratch, server) =
        with_frames(&[json!({"frame": 1, "until": 7, "detections": [square(5)]})]);
    server.delete(&square(5), [3, 3]);
    server.place(&square(5), 6, 40);
    assert_eq!(server.left_edges(), [-1, 5, 5, -1, 5, 5, 40, 5, -1]);
    assert_eq!(scratch.run("blur a.y4m -o b.y4m --boxes r.jsonl").code, 0);
}

#[test]
fn records_that_stop_early_do_not_pass_for_the_whole_video() {
    let record = |frame| json!({"frame": frame, "width": 128, "height": 16, "detections": []});
    assert_eq!(with_frames(&[record(0), record(1), record(2)]).1.left_edges().len(), 9);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_gives_the_same_frames_after_a_seek_as_from_the_start() {
    let scratch = Scratch::new();
    let source = "-f lavfi -i testsrc2=s=64x48:r=10:d=16 -f lavfi -i sine=d=16";
    ffmpeg(&scratch, &format!("{source} -c:v libx264 -x264-params open-gop=1:keyint=25 a.mp4"));
    ffmpeg(&scratch, "-i a.mp4 -c copy a.ts -c copy a.h264 -c copy -output_ts_offset 7 a.mkv");
    ffmpeg(&scratch, "-ss 1.25 -i a.mp4 -c copy trimmed.mp4");
    ffmpeg(&scratch, &format!("{source} -c:v mpeg4 -bf 2 a.avi"));
    scratch.write("joined.ts", scratch.read("a.ts").repeat(2));
    let mut options = haarscan::DecodeOptions::default();
    options.colour = true;
    for name in ["a.mp4", "a.ts", "a.h264", "a.mkv", "trimmed.mp4", "a.avi", "joined.ts"] {
        let video = haarscan::Video::open(scratch.path(name), options).unwrap();
        let facts = |(position, source): (haarscan::Position, haarscan::Source)| {
            (position, source.content().concat())
        };
        let all: Vec<_> = video.frames().unwrap().map(facts).collect();
        let times: Vec<_> = all.iter().map(|(at, _)| at.time.unwrap_or(f64::NAN)).collect();
        for first in [1, 49, 124, all.len() - 1] {
            let rest: Vec<_> = video.frames_from(first, &times).unwrap().map(facts).collect();
            assert!(rest == all[first..], "{name} from frame {first}");
        }
    }
}
