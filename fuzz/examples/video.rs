//! What is read of a video beside its frames: ffprobe's report, ffmpeg's log and its list of
//! packets, and the length that a container states.

#![no_main]

use std::io::Cursor;

use haarscan::fuzzing::{FrameLog, Probe, Timing, is_cut};

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

fn read(file: &[u8]) {
    is_cut(Cursor::new(file)).expect("it reads nothing past the end");
    if let Ok(Some(timing)) = Timing::read(file) {
        assert!(timing.frames > 0 && timing.last_duration.is_finite());
    }

    let text = String::from_utf8_lossy(file);
    let (mut lines, mut log) = (text.lines().map(str::to_owned).peekable(), FrameLog::default());
    while lines.peek().is_some() {
        log.next_time(&mut lines);
    }

    if let Some(probe) = serde_json::from_slice(file).ok().and_then(|report| Probe::of(&report)) {
        assert!(probe.quarter_turns < 4 && probe.period.is_normal() && probe.size.area() > 0);
    }
}
