//! Video: Y4M as it stands, and any other kind through ffmpeg.
//!
//! ffmpeg only decodes and turns the frames. Their colours are converted on the threads that
//! search them, which is faster and gives the same pixels with every version of ffmpeg.

mod ffmpeg;
mod length;
mod probe;
pub mod y4m;

use std::fs::File;
use std::iter;
use std::mem::take;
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
    /// The start of a line of ffmpeg's log.
    message: String,
    /// The first sign of damage.
    complaint: Option<String>,
    /// In microseconds. A bare stream's can be below 0.
    first_time: Option<i64>,
}

/// Each frame that is stored, once. Later ones are fitted into the first one's size.
pub fn frames(path: &Path, options: DecodeOptions) -> Result<Frames> {
    let Probe { pixel_format, size, layout, frame_rate_option } = Probe::run(path, options)?;
    options.admit(size)?;
    let fitting = fitting(size);
    let conversion = match layout {
        // Without these flags, colours are off by up to 3.
        None => format!("scale=flags=accurate_rnd+full_chroma_int,format=rgb24,{fitting}"),
        Some(_) if needs_chroma(options) => format!("{fitting},format={pixel_format}"),
        Some(_) => format!("{fitting},format={pixel_format},extractplanes=y"),
    };
    let layout = layout.map(|it| if needs_chroma(options) { it } else { it.without_chroma() });
    let filters = format!("{PRINT_TIMES},{conversion}");
    let mut command = ffmpeg::reading(path, "warning", &["-max_pixels", &pixel_limit(options)]);
    command.args(["-vf", &filters, frame_rate_option, "passthrough", "-s", &size.to_string()]);
    command.args(["-f", "rawvideo", "-avioflags", "direct", "pipe:1"]);
    let complaint = length::is_cut(File::open(path)?)?.then(|| "its end is missing".to_owned());
    let (ffmpeg, pool) = (Ffmpeg::start(command)?, FramePool::new());
    let mut video = Video {
        ffmpeg,
        options,
        size,
        layout,
        pool,
        message: String::new(),
        complaint,
        first_time: None,
    };
    Ok(Box::new(iter::from_fn(move || video.next_frame().transpose())))
}

/// Filters that fit frames of another shape into `size`, as when a phone is turned in a call.
fn fitting(Size { width, height }: Size) -> String {
    // ffmpeg pads only to whole chroma samples.
    match width.is_multiple_of(2) && height.is_multiple_of(2) {
        true => format!(
            "scale={width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2,pad={width}:{height}:-1:-1"
        ),
        false => "null".to_owned(),
    }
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
            // Another of ffmpeg's threads may have begun a message on the same line.
            let ours = line.rfind("frame:").filter(|_| line.contains(" pts_time:"));
            let ours = ours.or(line.strip_suffix("k=v").map(str::len));
            self.message += &line[..ours.unwrap_or(line.len())];
            if ours.is_none() {
                let message = take(&mut self.message);
                self.complaint =
                    self.complaint.take().or(ffmpeg::complaint(&message).map(str::to_owned));
            }
            let (_, microseconds) = line.split_once(" pts_time:")?.0.rsplit_once(" pts:")?;
            let time = microseconds.trim().parse().ok();
            Some(
                time.map(|time: i64| {
                    (time - 0.min(*self.first_time.get_or_insert(time))) as f64 / 1e6
                }),
            )
        })
    }

    fn finish(&mut self) -> Result<()> {
        while self.next_time().is_some() {}
        if self.ffmpeg.wait()?.success() && self.complaint.is_none() {
            return Ok(());
        }
        // Its words vary with its threads, and records must not.
        self.complaint.iter().for_each(|complaint| log::info!("of the video: {complaint}"));
        Err(Error::Decode("the video is cut short or damaged".to_owned()))
    }
}
