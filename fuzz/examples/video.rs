//! What is read of a video beside its frames: ffmpeg's logs, its list of packets, and the length
//! that a container states. A probe that is accepted also gets the header of a Matroska copy.

#![no_main]
#![expect(dead_code, reason = "the included files also serve the code that runs ffmpeg")]

#[path = "../../src/media"]
mod media {
    pub mod video {
        pub mod length;
        pub mod log;
        pub mod probe;
    }
    mod yuv;
    pub use yuv::{Layout, Matrix, Range};
}

#[path = "../../src/transcode"]
mod transcode {
    pub mod matroska;
    pub mod timing;
}

use std::io::{self, Cursor};

use media::video::{length, log::FrameLog, probe::Probe};
use haarscan as types;
use transcode::{matroska, timing::Timing};

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

fn read(file: &[u8]) {
    length::is_cut(Cursor::new(file)).expect("it reads nothing past the end");
    if let Ok(Some(timing)) = Timing::read(file) {
        assert!(timing.frames > 0 && timing.last_duration.is_finite());
    }

    let text = String::from_utf8_lossy(file);
    let (mut lines, mut log) = (text.lines().map(str::to_owned).peekable(), FrameLog::default());
    while lines.peek().is_some() {
        log.next_time(&mut lines);
    }

    let Some(probe) = Probe::read(&text) else { return };
    assert!(probe.quarter_turns < 4 && probe.period.is_normal());
    // These go into a command line that is split at white space.
    let mut words = probe.colour_tags.iter().chain([&probe.aspect, &probe.pixel_format]);
    assert!(!words.any(|word| word.contains(|it: char| it.is_ascii_whitespace())));
    if let Some(layout) = probe.layout {
        matroska::write_header(&mut io::sink(), &layout, probe.period).unwrap();
    }
}
