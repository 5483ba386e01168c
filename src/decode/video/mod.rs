//! Video: Y4M as it stands, and any other kind through ffmpeg.
//!
//! ffmpeg only decodes and turns the frames. Their colours are converted on the threads that
//! search them, which is faster and gives the same pixels with every version of ffmpeg.

mod ffmpeg;
mod probe;
pub mod y4m;

use std::iter;
use std::path::Path;

use super::frames::Frames;
use super::planes::{FramePool, Layout, needs_chroma, read_frame};
use super::source::Content;
use super::{DecodeOptions, Photo, Source};
use crate::types::{Error, Result, Size};
use ffmpeg::Ffmpeg;
use probe::{Probe, pixel_limit};

/// Prints each frame's time, in microseconds, to the log. Only a frame with metadata is printed.
const PRINT_TIMES: &str = "settb=AVTB,metadata=mode=add:key=k:value=v,\
                           metadata=mode=print:key=k:direct=1:file='pipe\\:2'";

struct Video {
    ffmpeg: Ffmpeg,
    options: DecodeOptions,
    size: Size,
    /// `None` for RGB.
    layout: Option<Layout>,
    pool: FramePool,
    /// ffmpeg's first.
    complaint: Option<String>,
}

/// Each frame that is stored, once. Later ones are scaled to the first one's size.
pub fn frames(path: &Path, options: DecodeOptions) -> Result<Frames> {
    let Probe { pixel_format, size, layout, frame_rate_option } = Probe::run(path, options)?;
    options.admit(size)?;
    let conversion = match layout {
        // Without these flags, colours are off by up to 3.
        None => "scale=flags=accurate_rnd+full_chroma_int,format=rgb24".to_owned(),
        Some(_) if needs_chroma(options) => format!("format={pixel_format}"),
        Some(_) => format!("format={pixel_format},extractplanes=y"),
    };
    let layout = layout.map(|it| if needs_chroma(options) { it } else { it.without_chroma() });
    let filters = format!("{PRINT_TIMES},{conversion}");
    let mut command = ffmpeg::reading(path, "warning", &["-max_pixels", &pixel_limit(options)]);
    command.args(["-vf", &filters, frame_rate_option, "passthrough", "-s", &size.to_string()]);
    command.args(["-f", "rawvideo", "-avioflags", "direct", "pipe:1"]);
    let mut video = Video {
        ffmpeg: Ffmpeg::start(command)?,
        options,
        size,
        layout,
        pool: FramePool::new(),
        complaint: None,
    };
    Ok(Box::new(iter::from_fn(move || video.next_frame().transpose())))
}

impl Video {
    fn next_frame(&mut self) -> Result<Option<(Source, Option<f64>)>> {
        let (output, size) = (&mut self.ffmpeg.output, self.size);
        let content = match self.layout {
            Some(layout) => self.pool.read(output, layout)?.map(Content::Planes),
            None => read_frame(output, 3 * size.area(), Vec::new())?
                .map(|rgb| Content::Pixels(Photo::of_samples(size, 3, rgb, self.options).into())),
        };
        let Some(content) = content else { return self.finish().map(|()| None) };
        Ok(Some((Source::new(content), self.next_time().flatten())))
    }

    /// Reads the log up to the next frame's line. `None` at its end.
    fn next_time(&mut self) -> Option<Option<f64>> {
        self.ffmpeg.log.iter().find_map(|line| {
            if self.complaint.is_none() {
                self.complaint = ffmpeg::complaint(&line).map(str::to_owned);
            }
            let (_, microseconds) = line.split_once(" pts_time:")?.0.rsplit_once(" pts:")?;
            Some(microseconds.trim().parse().ok().map(|it: i64| it as f64 / 1e6))
        })
    }

    fn finish(&mut self) -> Result<()> {
        while self.next_time().is_some() {}
        if self.ffmpeg.wait()?.success() && self.complaint.is_none() {
            return Ok(());
        }
        // Its words vary with its threads, and records must not.
        self.complaint.iter().for_each(|complaint| log::info!("ffmpeg says: {complaint}"));
        Err(Error::Decode("the video is cut short or damaged".to_owned()))
    }
}
