//! A run of ffmpeg that gives a video's frames, and their times.

use std::fs::File;
use std::io::Read;
use std::mem::take;
use std::num::NonZero;
use std::path::Path;
use std::thread;

use super::ffmpeg::{self, Ffmpeg};
use super::length;
use super::probe::Probe;
use crate::types::{Error, Result, Size};

/// Prints each frame's time, in microseconds, to the log. Only a frame with metadata is printed.
const PRINT_TIMES: &str = "settb=AVTB,metadata=mode=add:key=k:value=v,\
                           metadata=mode=print:key=k:direct=1:file='pipe\\:2'";

pub struct Playback {
    ffmpeg: Ffmpeg,
    /// The start of a line of ffmpeg's log.
    message: String,
    /// The first sign of damage.
    complaint: Option<String>,
    /// A bare stream's can be below 0.
    first_time: Option<i64>,
}

impl Playback {
    /// Each frame that is stored comes once: upright, fitted into the first one's size, and then
    /// through the filters of `conversion`. `more` are further options, such as another output.
    pub fn start(path: &Path, probe: &Probe, conversion: &str, more: &str) -> Result<Self> {
        let filters = format!("{PRINT_TIMES},{},{conversion}", fitting(probe));
        let decoding =
            ["-threads", &threads(probe.size).to_string(), "-max_pixels", &probe.pixel_limit];
        let mut command = ffmpeg::reading(path, "warning", &decoding);
        command.args(["-vf", &filters, probe.frame_rate_option, "passthrough"]);
        command.args([
            "-s",
            &probe.size.to_string(),
            "-f",
            "rawvideo",
            "-avioflags",
            "direct",
            "-",
        ]);
        command.args(more.split_whitespace());
        let complaint = length::is_cut(File::open(path)?)?.then(|| "its end is missing".to_owned());
        Ok(Self {
            ffmpeg: Ffmpeg::start(command)?,
            message: String::new(),
            complaint,
            first_time: None,
        })
    }

    pub fn frames(&mut self) -> &mut impl Read {
        &mut self.ffmpeg.output
    }

    /// That of the frame just read, in microseconds.
    pub fn time(&mut self) -> Option<i64> {
        let time = self.next_printed_time()?.trim().parse().ok()?;
        Some(time - 0.min(*self.first_time.get_or_insert(time)))
    }

    /// After the last frame. [`Error::Decode`] means that the video is cut short or damaged.
    pub fn finish(&mut self) -> Result<()> {
        while self.next_printed_time().is_some() {}
        if self.ffmpeg.wait()?.success() && self.complaint.is_none() {
            return Ok(());
        }
        // Its words vary with its threads, and records must not.
        self.complaint.iter().for_each(|complaint| log::info!("of the video: {complaint}"));
        Err(Error::Decode("the video is cut short or damaged".to_owned()))
    }

    /// `None` at the end of the log.
    fn next_printed_time(&mut self) -> Option<String> {
        self.ffmpeg.log.iter().find_map(|line| {
            // Another of ffmpeg's threads may have begun a message on the same line.
            let ours = line.rfind("frame:").filter(|_| line.contains(" pts_time:"));
            let ours = ours.or(line.strip_suffix("k=v").map(str::len));
            self.message += &line[..ours.unwrap_or(line.len())];
            if ours.is_none()
                && let Some(complaint) = ffmpeg::complaint(&take(&mut self.message))
            {
                self.complaint.get_or_insert_with(|| complaint.to_owned());
            }
            Some(line.split_once(" pts_time:")?.0.rsplit_once(" pts:")?.1.to_owned())
        })
    }
}

/// ffmpeg's threads wait for each other's frames, so with one for each core, any other work stalls
/// them all. But each holds a frame, so large ones get its own choice, which 0 stands for.
fn threads(frame: Size) -> usize {
    const MAX_THREADS: usize = 32;
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    if frame.area() <= 1 << 22 { (2 * cores).min(MAX_THREADS) } else { 0 }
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
