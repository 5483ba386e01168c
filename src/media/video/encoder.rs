//! Encoding raw frames with ffmpeg: building the command, trying it on one frame, and running it.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::process::ChildStdin;

use super::ffmpeg::{self, EXACT_SCALER, Process};
use super::{Container, Presentation, container, matroska};
use crate::compute::ensure_memory;
use crate::media::tags::video::VideoTag;
use crate::media::{Layout, MetadataKind, Range};
use crate::types::{Error, Result, Size};

/// For x264 this quality is rate factor 19, at which a re-encoded video looks like the original.
const DEFAULT_QUALITY: u8 = 80;
/// The bits for each pixel at the default quality, for an encoder that is given a bit rate.
const DEFAULT_BITS_PER_PIXEL: f64 = 0.2;
/// The encoders that can store interlaced video. The others cannot, or can only on some hardware.
const INTERLACED_ENCODERS: [&str; 2] = ["libx264", "mpeg2video"];

/// The choices that a user has for a video's copy.
#[derive(Clone, Copy)]
pub struct Encoding<'a> {
    pub container: Container,
    /// The name of one of ffmpeg's encoders, to use instead of the default.
    pub encoder: Option<&'a str>,
    pub quality: Option<u8>,
    pub metadata: &'a [MetadataKind],
}

/// An ffmpeg command that encodes frames of one layout to a file.
#[derive(Debug)]
pub struct EncoderCommand {
    layout: Layout,
    /// The layout enlarged to a size that the encoder accepts.
    padded: Layout,
    /// The Matroska header that comes before the first frame.
    header: Vec<u8>,
    encoder: String,
    /// The arguments between the input of frames and the output's name.
    arguments: Vec<OsString>,
    quarter_turns: u32,
}

impl Encoding<'_> {
    /// The name of the encoder to use. Phones and browsers play H.264 only with 8 bits, so HDR
    /// needs HEVC or VP9.
    fn encoder(&self, is_hdr: bool) -> &str {
        self.encoder.unwrap_or(match self.container {
            Container::WebM => "libvpx-vp9",
            Container::Avi => "libx264",
            _ if is_hdr => "libx265",
            _ => "libx264",
        })
    }

    /// The options that set the quality of `encoder`, for `pixel_rate` pixels a second.
    fn rate_options(&self, encoder: &str, pixel_rate: f64) -> String {
        let factor = |quality: u8| 51 - u32::from(quality) * 2 / 5;
        let crf = factor(self.quality.unwrap_or(DEFAULT_QUALITY));
        match encoder {
            "libx264" => format!("-crf {crf} -preset veryfast"),
            "libx265" => {
                format!("-crf {} -preset veryfast -x265-params log-level=error", 51.min(crf + 1))
            }
            "libvpx-vp9" | "libaom-av1" => format!("-crf {} -b:v 0 -cpu-used 4 -row-mt 1", crf + 9),
            // These encoders mistake the time base for the frame rate, and so would miss any bit
            // rate.
            "mpeg2video" | "mpeg4" => format!("-q:v {}", (crf / 2).saturating_sub(5).max(1)),
            // Any other encoder is given a bit rate, which doubles for every six steps of the rate
            // factor.
            _ => {
                let gain = libm::exp2((f64::from(factor(DEFAULT_QUALITY)) - f64::from(crf)) / 6.0);
                format!("-b:v {}", (DEFAULT_BITS_PER_PIXEL * gain * pixel_rate) as i32)
            }
        }
    }
}

impl EncoderCommand {
    /// Builds the command, and fails unless the installed ffmpeg can run it on one frame.
    ///
    /// `source` is the original file, if there is one, with its tags. `stream_options` are ffmpeg's
    /// options for that file's sound and for the frames' times.
    pub fn new(
        layout: Layout,
        presentation: &Presentation,
        encoding: Encoding,
        source: Option<(&Path, &[VideoTag])>,
        stream_options: &str,
    ) -> Result<Self> {
        let (container, is_hdr) = (encoding.container, presentation.cicp().is_hdr());
        let encoder = encoding.encoder(is_hdr);
        let is_deep =
            layout.bits > 8 && encoding.encoder.map_or(is_hdr, |named| !named.contains("264"));
        let quarter_turns = if container.has_rotation() { presentation.quarter_turns } else { 0 };
        let keeps_fields = presentation.field_order.is_some()
            && INTERLACED_ENCODERS.contains(&encoder)
            && quarter_turns == presentation.quarter_turns;

        // Most encoders need a size in whole chroma samples, and interlaced video needs that of
        // each field.
        let step = if encoder.starts_with("libvpx") { 1 } else { 2 };
        let mut steps = [step, if keeps_fields { 4 } else { step }];
        steps.rotate_left(quarter_turns as usize % 2);
        let Size { width, height } = layout.size;
        let size = Size::new(width.next_multiple_of(steps[0]), height.next_multiple_of(steps[1]));
        let padded = Layout { size, ..layout };

        let options = format!(
            "-map 0:v {stream_options} -map_metadata -1 -map_chapters -1 \
             -max_muxing_queue_size 9999 -vf {} {} {} -y",
            filters(&layout, presentation, is_deep, quarter_turns, keeps_fields),
            if keeps_fields { "-flags:v +ildct+ilme" } else { "" },
            encoding.rate_options(encoder, size.area() as f64 / presentation.period),
        );
        let (source, tags) =
            source.map_or((Vec::new(), &[][..]), |(path, tags)| (ffmpeg::input(path), tags));
        let asked = tags.iter().filter(|tag| encoding.metadata.contains(&tag.kind));
        let container_options =
            container.options(encoder, presentation, &Vec::from_iter(asked.cloned()))?;
        let own = ["-c:v", encoder].into_iter().chain(options.split_whitespace());
        let own = own.chain(container_options.iter().map(String::as_str));
        let command = Self {
            layout,
            padded,
            header: matroska::header(&padded, presentation)?,
            encoder: encoder.to_owned(),
            arguments: source.into_iter().chain(own.map(Into::into)).collect(),
            quarter_turns,
        };
        command.try_one_frame(encoding.encoder.is_some())?;
        Ok(command)
    }

    /// Starts to write `target`. `start` is the first frame's time in microseconds, which the sound
    /// may begin before. `extra_output` has the arguments for any second output.
    pub fn start(&self, target: &Path, start: i64, extra_output: &str) -> Result<Encoder<'_>> {
        self.start_with(target, start, "", extra_output)
    }

    fn start_with(
        &self,
        target: &Path,
        start: i64,
        options: &str,
        extra_output: &str,
    ) -> Result<Encoder<'_>> {
        let mut ffmpeg = ffmpeg::command("error");
        ffmpeg.args(["-f", "matroska", "-itsoffset", &format!("{start}us"), "-i", "-"]);
        ffmpeg.args(&self.arguments).args(options.split_whitespace());
        ffmpeg.arg(ffmpeg::url(target)).args(extra_output.split_whitespace());
        let ((ffmpeg, input), header) = (Process::start_with_input(ffmpeg)?, &self.header);
        Ok(Encoder {
            command: self,
            target: target.into(),
            ffmpeg,
            input,
            padded: Vec::new(),
            header,
        })
    }

    /// Runs the command on one blank frame. An encoder that ffmpeg lists may still lack its
    /// hardware, or refuse the frames or the container, and only a trial shows that.
    ///
    /// ffmpeg also puts some codecs in containers where nothing can read them. So if the encoder
    /// `is_named` by the user, the trial is decoded too.
    fn try_one_frame(&self, is_named: bool) -> Result<()> {
        let draft = tempfile::NamedTempFile::new()?.into_temp_path();
        let mut trial = self.start_with(&draft, 0, "-t 1", "")?;
        ensure_memory(self.layout.frame_bytes() as u64)?;
        let written = trial.write(0, &vec![0; self.layout.frame_bytes()]);
        let tried = trial
            .finish_after(written)
            .and_then(|()| if is_named { check_playable(&draft) } else { Ok(()) });
        tried.map_err(|error| {
            Error::Ffmpeg(format!(
                "the copy cannot be made with {}: {error}; name another of ffmpeg's encoders with \
                 `--encoder`, or give the copy another extension",
                self.encoder
            ))
        })
    }
}

fn check_playable(path: &Path) -> Result<()> {
    let mut command = ffmpeg::command("quiet");
    command.args(ffmpeg::input(path)).args(["-map", "0:v", "-f", "rawvideo", "-"]);
    let bytes = io::copy(&mut Process::start("ffmpeg", command)?.output, &mut io::sink())?;
    let fault = || Error::Ffmpeg("its pictures cannot be read from that container".to_owned());
    (bytes > 0).then_some(()).ok_or_else(fault)
}

/// The filters that convert frames of this `layout` to 4:2:0, which is all that phones play.
fn filters(
    layout: &Layout,
    presentation: &Presentation,
    is_deep: bool,
    quarter_turns: u32,
    keeps_fields: bool,
) -> String {
    let range = if layout.range == Range::Full { "pc" } else { "tv" };
    let ([space, primaries, transfer], (across, down)) =
        (&presentation.colour_tags, presentation.aspect);
    let (format, interlaced) =
        (if is_deep { "yuv420p10le" } else { "yuv420p" }, u8::from(keeps_fields));
    let turn_back =
        ["null", "transpose=cclock", "hflip,vflip", "transpose=clock"][quarter_turns as usize];
    let fields = match presentation.field_order {
        Some(order) if keeps_fields => format!("setfield={order}"),
        // A player would not know to blend fields that are stored as frames.
        Some(order) => format!("yadif=parity={order}"),
        None => "null".to_owned(),
    };
    format!(
        "setsar={across}/{down}:max=65535,{turn_back},{fields},\
         {EXACT_SCALER}:in_range={range}:out_range={range}:interl={interlaced},format={format},\
         setparams=range={range}:colorspace={space}:color_primaries={primaries}:color_trc={transfer}"
    )
}

/// A run of ffmpeg that takes frames, each with its time.
pub struct Encoder<'a> {
    command: &'a EncoderCommand,
    target: PathBuf,
    ffmpeg: Process,
    input: ChildStdin,
    padded: Vec<u8>,
    /// What is still to be sent before the first frame.
    header: &'a [u8],
}

impl Encoder<'_> {
    /// Sends one frame. If this fails, ffmpeg has failed too, and [`Encoder::finish_after`] says
    /// why.
    pub fn write(&mut self, microseconds: u64, frame: &[u8]) -> Result<()> {
        let EncoderCommand { layout, padded, .. } = self.command;
        if layout.size != padded.size {
            layout.pad(frame, padded, &mut self.padded);
        }
        let frame = if self.padded.is_empty() { frame } else { &self.padded };
        self.input.write_all(take(&mut self.header))?;
        Ok(matroska::write_frame(&mut self.input, microseconds, frame)?)
    }

    /// Completes the file, unless the `work` of writing its frames has failed.
    pub fn finish_after(mut self, work: Result<()>) -> Result<()> {
        // A broken pipe means that ffmpeg has failed, and then its log has the reason.
        let is_refused =
            matches!(&work, Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe);
        if work.is_err() && !is_refused {
            return work;
        }
        drop(self.input);
        let log: Vec<_> = self.ffmpeg.log.iter().collect();
        // Some versions of ffmpeg exit with 0 when the disk is full.
        let is_unwritten =
            log.iter().any(|line| line.contains("Error writing") || line.contains("Error closing"));
        let status = self.ffmpeg.wait()?;
        if !status.success() || is_refused || is_unwritten {
            let words =
                log.iter().find_map(|line| ffmpeg::error_message(line)).unwrap_or("nothing");
            return Err(Error::Ffmpeg(format!("ffmpeg failed, and says: {words}")));
        }
        if self.command.quarter_turns > 0 {
            container::set_rotation(&self.target, self.command.quarter_turns)?;
        }
        Ok(())
    }
}
