//! Video: Y4M as it stands, and any other kind through ffmpeg.
//!
//! ffmpeg only decodes and turns the frames. Their colours are converted on the threads that
//! search them, which is faster and gives the same pixels with every version of ffmpeg.

mod container;
mod copy;
pub mod ffmpeg;
mod job;
mod length;
pub mod log;
mod matroska;
mod playback;
mod probe;
mod timing;
pub mod y4m;

use std::iter;
use std::path::Path;

use super::frames::Frames;
use super::planes::{FramePool, needs_chroma, read_frame};
use super::source::Content;
use super::{DecodeOptions, FileFormat, Photo, Source, undecodable};
use crate::types::{Error, Result};
pub use container::Container;
pub use copy::{Plane, transcode};
use ffmpeg::Ffmpeg;
pub use playback::Playback;
pub use probe::Probe;

/// Without these flags, ffmpeg's colours are off by up to 3.
pub const EXACT_SCALER: &str = "scale=flags=accurate_rnd+full_chroma_int";

pub fn frames(path: &Path, options: DecodeOptions) -> Result<Frames> {
    let probe = probe(path, options)?;
    let (size, format) = (probe.size, &probe.pixel_format);
    let (layout, conversion) = match probe.layout {
        None => (None, format!("{EXACT_SCALER},format=rgb24")),
        Some(layout) if needs_chroma(options) => (Some(layout), format!("format={format}")),
        Some(layout) => (Some(layout.without_chroma()), format!("format={format},extractplanes=y")),
    };
    let (mut playback, pool) =
        (Playback::start(path, options, &probe, &conversion, "")?, FramePool::new());
    let mut next = move || {
        let content = match layout {
            Some(layout) => pool.read(playback.frames(), layout)?.map(Content::Planes),
            None => read_frame(playback.frames(), 3 * size.area(), Vec::new())?
                .map(|rgb| Content::Pixels(Photo::of_samples(size, 3, rgb, options).into())),
        };
        let Some(content) = content else { return playback.finish().map(|()| None) };
        Ok(Some((Source::new(content), playback.time().map(|it| it as f64 / 1e6))))
    };
    Ok(Box::new(iter::from_fn(move || next().transpose())))
}

/// Has ffmpeg decode the first frame, and refuses a video whose frames are too large.
pub fn probe(path: &Path, options: DecodeOptions) -> Result<Probe> {
    let limit = ffmpeg::pixel_limit(options);
    let mut command = ffmpeg::reading(path, "info", &["-threads", "1", "-max_pixels", &limit]);
    command.args(["-frames:v", "1", "-vf", "showinfo", "-f", "null", "-"]);
    let mut ffmpeg = Ffmpeg::start(command)?;
    let log: Vec<_> = ffmpeg.log.iter().collect();
    ffmpeg.wait()?;
    let probe = Probe::read(&log.join("\n")).ok_or_else(|| failure(&log, options))?;
    options.admit(probe.size).and(Ok(probe))
}

/// Why a `log` shows no frame.
fn failure(log: &[String], options: DecodeOptions) -> Error {
    let says = |words| log.iter().any(|line| line.contains(words));
    let cause = match log.iter().find_map(|line| log::complaint(line)) {
        _ if says("exceeds specified max pixel count") => {
            let limit = options.max_pixels;
            return Error::TooManyPixels(format!(
                "a frame has more than the {limit} pixels allowed"
            ));
        }
        _ if says("moov atom not found") => {
            "its index is missing, so it is cut short or unfinished".into()
        }
        _ if says("matches no streams") => "it has no pictures".into(),
        _ if says("Format not on whitelist") => {
            "it is not a kind of video that haarscan reads".into()
        }
        Some(complaint) => format!("ffmpeg says: {complaint}"),
        None => "it has no frames".to_owned(),
    };
    undecodable(FileFormat::Video, cause)
}
