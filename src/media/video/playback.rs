//! A run of ffmpeg that gives a video's frames, and their times.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::ffmpeg::{self, Ffmpeg};
use super::length;
use super::log::{FrameLog, PRINT_TIMES};
use super::probe::Probe;
use crate::compute::cpu::threads::cores;
use crate::media::DecodeOptions;
use crate::types::{Error, Result, Size};

pub struct Playback {
    ffmpeg: Ffmpeg,
    log: FrameLog,
}

impl Playback {
    /// Each frame that is stored comes once: upright, fitted into the first one's size, and then
    /// through the filters of `conversion`. `more` are further arguments, such as another output.
    pub fn start(
        path: &Path,
        options: DecodeOptions,
        probe: &Probe,
        conversion: &str,
        more: &str,
    ) -> Result<Self> {
        let filters = format!("{PRINT_TIMES},{},{conversion}", fitting(probe));
        let (threads, limit) = (threads(probe.size).to_string(), ffmpeg::pixel_limit(options));
        let mut command =
            ffmpeg::reading(path, "warning", &["-threads", &threads, "-max_pixels", &limit]);
        command.args(["-vf", &filters, probe.frame_rate_option(), "passthrough"]);
        command.args(["-s", &probe.size.to_string()]);
        command.args(["-f", "rawvideo", "-avioflags", "direct", "-"]).args(more.split_whitespace());
        let mut log = FrameLog::default();
        log.complaint = length::is_cut(File::open(path)?)?.then(|| "its end is missing".to_owned());
        Ok(Self { ffmpeg: Ffmpeg::start(command)?, log })
    }

    pub fn frames(&mut self) -> &mut impl Read {
        &mut self.ffmpeg.output
    }

    /// That of the frame just read, in microseconds.
    pub fn time(&mut self) -> Option<i64> {
        self.log.next_time(self.ffmpeg.log.iter())
    }

    /// Call it after the last frame. [`Error::Decode`] means that the video is cut short or
    /// damaged.
    pub fn finish(&mut self) -> Result<()> {
        for line in &self.ffmpeg.log {
            self.log.read(&line);
        }
        if self.ffmpeg.wait()?.success() && self.log.complaint.is_none() {
            return Ok(());
        }
        // ffmpeg's words vary with the timing of its threads, so they are kept out of the records.
        self.log.complaint.iter().for_each(|complaint| log::info!("of the video: {complaint}"));
        Err(Error::Decode("the video is cut short or damaged".to_owned()))
    }
}

/// ffmpeg's threads wait for each other's frames, so with one for each core, any other work stalls
/// them all. But each holds a frame, so for large frames ffmpeg chooses, which 0 asks for.
fn threads(frame: Size) -> usize {
    const MAX_THREADS: usize = 32;
    if frame.area() <= 1 << 22 { (2 * cores()).min(MAX_THREADS) } else { 0 }
}

/// Filters that pad frames of another shape, as when a phone is turned in a call.
fn fitting(probe: &Probe) -> String {
    let Size { width, height } = probe.size;
    // ffmpeg pads only to whole chroma samples.
    if probe.layout.is_none() || (width | height) % 2 == 1 {
        return "null".to_owned();
    }
    let shrink = "force_original_aspect_ratio=decrease:force_divisible_by=2";
    format!("scale={width}:{height}:{shrink},pad={width}:{height}:-1:-1")
}
