//! A run of ffmpeg that gives a video's frames, and in its log their times and any damage.

use std::fs::File;
use std::io::Read;
use std::iter;
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use super::ffmpeg::{self, EXACT_SCALER, Process, error_message};
use super::length;
use super::probe::{Alpha, Probe};
use crate::compute::cpu::threads::cores;
use crate::media::source::{Content, Frames};
use crate::media::tags::video as tags;
use crate::media::yuv::{FramePool, FrameProperties, needs_chroma, read_frame};
use crate::media::{DecodeOptions, Metadata, Source, Warning};
use crate::types::{Error, Result, Size};

/// Filters that print each frame's time, in microseconds, to the log. Only a frame with metadata
/// is printed, so they first give it some.
const PRINT_TIMES: &str = "settb=AVTB,metadata=mode=add:key=k:value=v,\
                           metadata=mode=print:key=k:direct=1:file='pipe\\:2'";

/// Parts of the error messages that do not affect any pixel. Most are about data that a camera has
/// put beside its pictures, and the last is about our own output at a variable rate.
const HARMLESS: [&str; 6] = ["APP fields", "EXIF", "TIFF header", "SEI", "RPU", "dts to muxer"];

/// Where to begin in a video, in seconds.
#[derive(Clone, Copy)]
pub struct Seek {
    /// Decoding begins near this time, and in most containers at the key frame before it.
    pub jump: f64,
    /// Frames before this time are dropped.
    pub start: f64,
}

/// Starts to decode the frames. ffmpeg only decodes and rotates them. Their colours are converted
/// on the threads that search them, which is faster, and gives the same pixels with every version
/// of ffmpeg.
pub fn frames(
    path: &Path,
    options: DecodeOptions,
    probe: &Probe,
    seek: Option<Seek>,
) -> Result<Frames> {
    let (size, format) = (probe.size, &probe.pixel_format);
    let (channels, rgb) = if probe.alpha.is_some() { (4, "rgba") } else { (3, "rgb24") };
    let (layout, conversion) = match probe.layout {
        None => (None, format!("{EXACT_SCALER},format={rgb}")),
        Some(layout) if needs_chroma(options) => (Some(layout), format!("format={format}")),
        Some(layout) => (Some(layout.without_chroma()), format!("format={format},extractplanes=y")),
    };
    let mut playback = Playback::start(path, options, probe, &conversion, "", seek)?;
    let metadata =
        Metadata { tags: tags::for_pictures(&probe.tags), ..probe.presentation.metadata() };
    let properties = Arc::new(FrameProperties { cicp: probe.presentation.cicp(), metadata });
    let pool = FramePool::new(properties.clone());
    let mut warning = (!probe.other_pictures.is_empty()).then_some(Warning::MoreStreams);
    let mut next = move || {
        let photo =
            |samples| Content::Pixels(properties.photo(size, channels, samples, options).into());
        let content = match layout {
            Some(layout) => pool.read(playback.frames(), layout)?.map(Content::Planes),
            None => read_frame(playback.frames(), channels * size.area(), Vec::new())?.map(photo),
        };
        let Some(content) = content else { return playback.finish().map(|()| None) };
        let seconds = playback.time()?.map(|micros| micros as f64 / 1e6);
        Ok(Some((Source { content, warning: warning.take() }, seconds)))
    };
    Ok(Box::new(iter::from_fn(move || next().transpose())))
}

pub struct Playback {
    is_cut: bool,
    ffmpeg: Process,
    log: FrameLog,
}

impl Playback {
    /// Starts ffmpeg. It gives each stored frame once, turned upright, fitted into the probe's
    /// size, and then passed through the filters of `conversion`. `extra_output` has the arguments
    /// for any second output.
    pub fn start(
        path: &Path,
        options: DecodeOptions,
        probe: &Probe,
        conversion: &str,
        extra_output: &str,
        seek: Option<Seek>,
    ) -> Result<Self> {
        let streams = match probe.alpha {
            // ffmpeg 4.4 would lose the range of YUV while it adds the alpha, so the frames become
            // RGB first.
            Some(Alpha::InStream(alpha)) => format!(
                "[0:{}]{EXACT_SCALER},format=rgba[rgb];[rgb][0:{alpha}]alphamerge,",
                probe.stream
            ),
            _ => format!("[0:{}]", probe.stream),
        };
        let start = seek.map(|seek| seek.start).or(probe.hides_its_start().then_some(0.0));
        let trim = start.map_or(String::new(), |start| format!("trim=start={start:.6},"));
        let [top, right, bottom, left] = probe.margins;
        let crop = format!("crop=iw-{}:ih-{}:{left}:{top}:exact=1", left + right, top + bottom);
        let filters =
            format!("{streams}{trim}{PRINT_TIMES},{crop},{},{conversion}", fitting_filters(probe));
        // ffmpeg counts padded rows, so its limit is generous. The exact one is checked when
        // probing.
        let limit =
            options.max_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64).to_string();
        let threads = threads(probe.size).to_string();
        let mut decoder_options = vec!["-threads", &threads, "-max_pixels", &limit];
        // Only the container's rotation is applied, because versions of ffmpeg disagree on one in
        // the stream: some apply it to the one frame that states it, and others to all.
        decoder_options.extend((!probe.has_matrix).then_some("-noautorotate"));
        decoder_options.extend(start.map(|_| "-copyts"));
        let jump = seek.map(|seek| format!("{:.6}", seek.jump));
        if let Some(jump) = &jump {
            // The times must be the same as in a run from the start.
            decoder_options.extend((!probe.hides_its_start()).then_some("-start_at_zero"));
            decoder_options.extend(["-noaccurate_seek", "-ss", jump]);
        }
        // The filter above crops in every version, so newer ones must not crop by themselves too.
        if probe.applies_container_crop() {
            decoder_options.extend(["-apply_cropping", "codec"]);
        }
        if let Some(Alpha::ForDecoder(decoder)) = probe.alpha {
            decoder_options.extend(["-c:v", decoder]);
        }
        let mut command = ffmpeg::command("warning");
        command.args(decoder_options).args(ffmpeg::input(path));
        command.args(["-map_metadata", "-1", "-map_chapters", "-1", "-an", "-sn", "-dn"]);
        command.args(["-filter_complex", &filters, probe.frame_rate_option(), "passthrough"]);
        command.args(["-s", &probe.size.to_string()]);
        command
            .args(["-f", "rawvideo", "-avioflags", "direct", "-"])
            .args(extra_output.split_whitespace());
        let is_cut = length::is_cut(File::open(path)?)?;
        let ffmpeg = Process::start("ffmpeg", command)?;
        Ok(Self { is_cut, ffmpeg, log: FrameLog::default() })
    }

    pub fn frames(&mut self) -> &mut impl Read {
        &mut self.ffmpeg.output
    }

    /// The time of the frame just read, in microseconds. Fails if ffmpeg may have dropped a frame.
    pub fn time(&mut self) -> Result<Option<i64>> {
        let time = self.log.next_time(self.ffmpeg.log.iter());
        self.ffmpeg.check().and(Ok(time))
    }

    /// Waits for ffmpeg to exit, after the last frame. [`Error::Decode`] means that the video is
    /// cut short or damaged, and any other error that the rest of it could not be read.
    pub fn finish(&mut self) -> Result<()> {
        /// ffmpeg's exit status if it could decode less than a third of the frames.
        const MOSTLY_DAMAGED: i32 = 69;
        for line in &self.ffmpeg.log {
            self.log.read(&line);
        }
        let status = self.ffmpeg.wait()?;
        if status.success() && self.log.error_message.is_none() && !self.is_cut {
            return Ok(());
        }
        if !status.success() && status.code() != Some(MOSTLY_DAMAGED) {
            let words = self.log.error_message.as_deref().unwrap_or("nothing");
            return Err(Error::Ffmpeg(format!("ffmpeg failed ({status}), and says: {words}")));
        }
        // ffmpeg's words vary with the timing of its threads, so they are kept out of the records.
        self.log.error_message.iter().for_each(|message| log::info!("of the video: {message}"));
        Err(Error::Decode("the video is cut short or damaged".to_owned()))
    }
}

/// The number of threads for ffmpeg to decode with. They wait for each other's frames, so with only
/// one for each core, any other work would stall them all. But each holds a frame, so for large
/// frames this returns 0, which lets ffmpeg choose.
fn threads(frame: Size) -> usize {
    const MAX_THREADS: usize = 32;
    if frame.area() <= 1 << 22 { (2 * cores()).min(MAX_THREADS) } else { 0 }
}

/// The filters that scale and pad frames of another shape to the probe's size, as when a phone is
/// turned during a call.
fn fitting_filters(probe: &Probe) -> String {
    let Size { width, height } = probe.size;
    // ffmpeg pads only to whole chroma samples.
    if probe.layout.is_none() || (width | height) % 2 == 1 {
        return "null".to_owned();
    }
    let shrink = "force_original_aspect_ratio=decrease:force_divisible_by=2";
    format!("scale={width}:{height}:{shrink},pad={width}:{height}:-1:-1")
}

/// Reads the log of a run that has [`PRINT_TIMES`].
#[derive(Default)]
pub struct FrameLog {
    /// The first message that reports damage.
    error_message: Option<String>,
    /// The start of a message that was interrupted by a frame's time.
    message: String,
    /// The time of the first frame, which in a bare stream can be below 0.
    first_time: Option<i64>,
}

impl FrameLog {
    /// The next frame's time in microseconds, if it has one. Consumes `lines` only up to that
    /// frame's.
    pub fn next_time(&mut self, mut lines: impl Iterator<Item = String>) -> Option<i64> {
        let time: i64 = lines.find_map(|line| self.read(&line))?.trim().parse().ok()?;
        time.checked_sub(0.min(*self.first_time.get_or_insert(time)))
    }

    /// Notes any error that `line` reports, and returns any time that it prints.
    fn read(&mut self, line: &str) -> Option<String> {
        // Another of ffmpeg's threads may have begun a message on the same line.
        let printed = line.rfind("frame:").filter(|_| line.contains(" pts_time:"));
        let printed = printed.or(line.strip_suffix("k=v").map(str::len));
        self.message += &line[..printed.unwrap_or(line.len())];
        if printed.is_none()
            && let Some(error_message) = error_message(&take(&mut self.message))
            && !HARMLESS.iter().any(|words| error_message.contains(words))
        {
            self.error_message.get_or_insert_with(|| error_message.to_owned());
        }
        Some(line.split_once(" pts_time:")?.0.rsplit_once(" pts:")?.1.to_owned())
    }
}
