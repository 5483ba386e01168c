//! Video: Y4M as it stands, and any other kind through ffmpeg.
//!
//! ffmpeg only decodes and turns the frames. Their colours are converted on the threads that
//! search them, which is faster and gives the same pixels with every version of ffmpeg.

pub mod ffmpeg;
mod length;
mod playback;
mod probe;
pub mod y4m;

use std::iter;
use std::path::Path;

use super::frames::Frames;
use super::planes::{FramePool, needs_chroma, read_frame};
use super::source::Content;
use super::{DecodeOptions, Photo, Source};
use crate::types::Result;
pub use playback::Playback;
pub use probe::Probe;

/// Without these flags, ffmpeg's colours are off by up to 3.
pub const EXACT_SCALER: &str = "scale=flags=accurate_rnd+full_chroma_int";

pub fn frames(path: &Path, options: DecodeOptions) -> Result<Frames> {
    let probe = Probe::run(path, options)?;
    let (size, format) = (probe.size, &probe.pixel_format);
    let (layout, conversion) = match probe.layout {
        None => (None, format!("{EXACT_SCALER},format=rgb24")),
        Some(layout) if needs_chroma(options) => (Some(layout), format!("format={format}")),
        Some(layout) => (Some(layout.without_chroma()), format!("format={format},extractplanes=y")),
    };
    let (mut playback, pool) = (Playback::start(path, &probe, &conversion, "")?, FramePool::new());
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
