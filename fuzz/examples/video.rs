//! What is read of a video beside its frames: ffprobe's report and its list of packets,
//! ffmpeg's log, and what a container states of its length and hides.

#![no_main]

use std::io::Cursor;

use haarscan::Size;
use haarscan::fuzzing::{FrameLog, Hidden, PacketList, Probe, is_cut};

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

fn read(file: &[u8]) {
    is_cut(Cursor::new(file)).expect("it reads nothing past the end");
    let hidden = Hidden::read(Cursor::new(file), Size::new(640, 480)).expect("the same");
    assert!(hidden.margins[0] + hidden.margins[2] < 480);
    if let Some((_, seconds)) = PacketList::read(file, 0).ok().and_then(|list| list.uneven_end()) {
        assert!(seconds > 0.0 && seconds.is_finite());
    }

    let text = String::from_utf8_lossy(file);
    let (mut lines, mut log) = (text.lines().map(str::to_owned).peekable(), FrameLog::default());
    while lines.peek().is_some() {
        log.next_time(&mut lines);
    }

    if let Some(probe) =
        serde_json::from_slice(file).ok().and_then(|report| Probe::from_report(&report))
    {
        let shown = &probe.presentation;
        assert!(shown.quarter_turns < 4 && shown.period.is_normal() && probe.size.area() > 0);
    }
}
