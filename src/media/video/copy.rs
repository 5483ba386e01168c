//! Copies of videos whose frames have been changed.
//!
//! Frames stay in the video's own kind of samples, so that colours and HDR come through as they
//! are.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use super::ffmpeg::{self, EXACT_SCALER, Process};
use super::playback::Playback;
use super::probe::Probe;
use super::{Container, container, matroska};
use crate::media::yuv::read_frame;
use crate::media::{DecodeOptions, Layout, Matrix, Range, Warning};
use crate::types::{Error, Result, Size};

/// ffmpeg's options for ways to carry the sound over, from the best down, and what each loses.
const SOUND: [(&str, Option<&str>); 3] = [
    ("-map 1:a? -c:a copy", None),
    ("-map 1:a:0? -c:a copy", Some("the copy has only the first sound track")),
    ("-map 1:a:0?", Some("the first sound track was encoded anew, to fit the copy's container")),
];

/// The luma of a frame, or one of its two chromas.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plane<'a> {
    /// Rows with no padding. A sample of over 8 bits takes two bytes, little-endian.
    pub bytes: &'a mut [u8],
    /// In samples.
    pub size: Size,
    /// Of a sample.
    pub bits: u32,
    /// The pixels that a sample stands for.
    pub span: Size,
    /// The sample of a black pixel.
    pub black: u16,
}

/// One ffmpeg decodes, and another encodes.
pub struct Transcoder<'a> {
    source: &'a Path,
    target: &'a Path,
    container: Container,
    options: DecodeOptions,
    probe: &'a Probe,
    /// The copy's matrix, primaries and transfer.
    colour_tags: [String; 3],
    layout: Layout,
    /// The filters that give frames of that layout.
    conversion: String,
    /// Clockwise, from the stored frames to the upright ones.
    quarter_turns: u32,
    /// Arguments that give the last frame its own duration, if it needs them.
    last_duration: String,
}

impl<'a> Transcoder<'a> {
    pub fn new(
        source: &'a Path,
        target: &'a Path,
        container: Container,
        options: DecodeOptions,
        probe: &'a Probe,
    ) -> Result<Self> {
        let (size, mut colour_tags) = (probe.size, probe.colour_tags.clone());
        // H.264 and HEVC take subsampled chroma only if the sides are even.
        let is_even = (size.width | size.height).is_multiple_of(2);
        let (layout, conversion) = match probe.layout {
            Some(layout) if is_even || container == Container::WebM => {
                (layout, format!("format={}", probe.pixel_format))
            }
            Some(layout) => {
                let format = probe.pixel_format.replace("420", "444").replace("422", "444");
                let layout = Layout { chroma_span: Some((1, 1)), ..layout };
                (layout, format!("{EXACT_SCALER},format={format}"))
            }
            None => {
                colour_tags[0] = "bt709".to_owned();
                let (span, sampling) = if is_even { (2, "420") } else { (1, "444") };
                let (range, matrix) = (Range::Limited, Matrix::BT709);
                let layout =
                    Layout { size, bits: 8, chroma_span: Some((span, span)), range, matrix };
                let colours = "out_color_matrix=bt709:out_range=tv";
                (layout, format!("{EXACT_SCALER}:{colours},format=yuv{sampling}p"))
            }
        };
        let quarter_turns = if container.has_rotation() { probe.quarter_turns } else { 0 };
        Ok(Self {
            last_duration: last_duration(source, probe)?,
            source,
            target,
            container,
            options,
            probe,
            colour_tags,
            layout,
            conversion,
            quarter_turns,
        })
    }

    /// Writes the copy, with the best of the sound that its container takes.
    pub fn run(
        &self,
        edit: &mut impl FnMut(u64, [Plane; 3]) -> Result<()>,
    ) -> Result<Option<Warning>> {
        // The ways that would copy a track which the container garbles are left out.
        let first_way =
            match self.probe.sound_codecs.iter().position(|codec| self.container.garbles(codec)) {
                None => 0,
                Some(0) => 2,
                Some(_) => 1,
            };
        let mut log = Vec::new();
        for (sound, loss) in &SOUND[first_way..] {
            match self.attempt(sound, edit)? {
                Ok(()) => return Ok(loss.map(Warning::SoundChanged)),
                Err(of_encoder) => log = of_encoder,
            }
            // That is how ffmpeg refuses sound which the container cannot hold.
            if !log.iter().any(|line| line.contains("Could not write header")) {
                break;
            }
        }
        let cause = log.iter().find_map(|line| ffmpeg::complaint(line)).unwrap_or("nothing");
        Err(Error::Ffmpeg(format!("ffmpeg failed, and says: {cause}")))
    }

    /// `sound` has ffmpeg's options for it. The inner error is the log of an encoder that has
    /// failed.
    fn attempt(
        &self,
        sound: &str,
        edit: &mut impl FnMut(u64, [Plane; 3]) -> Result<()>,
    ) -> Result<std::result::Result<(), Vec<String>>> {
        let Self { source, options, probe, conversion, .. } = self;
        let mut playback = Playback::start(source, *options, probe, conversion, &self.anchor(0))?;
        let length = self.layout.frame_bytes();
        let mut frame = read_frame(playback.frames(), length, Vec::new())?;
        let start = playback.time()?.unwrap_or(0);
        let (mut encoder, mut input) = Process::start_with_input(self.encoding(sound, start))?;
        let mut sent = matroska::write_header(&mut input, &self.layout, self.probe.period);
        let (mut number, mut time) = (0, start);
        while let Some(mut bytes) = frame.take_if(|_| sent.is_ok()) {
            edit(number, self.planes(&mut bytes))?;
            sent = matroska::write_frame(&mut input, time.abs_diff(start), &bytes);
            frame = read_frame(playback.frames(), length, bytes)?;
            let next_time = playback.time()?;
            (number, time) = (number + 1, next_time.unwrap_or(0).max(time.saturating_add(1)));
        }
        drop(input);
        let log: Vec<_> = encoder.log.iter().collect();
        // Some versions exit with 0 when the disk is full.
        let is_unwritten =
            log.iter().any(|line| line.contains("Error writing") || line.contains("Error closing"));
        if !encoder.wait()?.success() || sent.is_err() || is_unwritten {
            return Ok(Err(log));
        }
        match playback.finish() {
            Ok(()) | Err(Error::Decode(_)) => {}
            Err(error) => return Err(error),
        }
        if self.quarter_turns > 0 {
            container::set_rotation(self.target, self.quarter_turns)?;
        }
        Ok(Ok(()))
    }

    /// `start` is the first frame's time in microseconds, which the sound may begin before.
    fn encoding(&self, sound: &str, start: i64) -> Command {
        let Probe { time_base: (tick, per_second), aspect: (across, down), .. } = self.probe;
        let frame_rate_option = self.probe.frame_rate_option();
        let range = if self.layout.range == Range::Full { "pc" } else { "tv" };
        let [space, primaries, transfer] = &self.colour_tags;
        let turn_back = ["null", "transpose=cclock", "hflip,vflip", "transpose=clock"]
            [self.quarter_turns as usize];
        let field_order = self
            .probe
            .field_order
            .filter(|_| self.layout.bits == 8 && self.container != Container::WebM);
        let fields =
            field_order.map_or(String::new(), |it| format!(",setfield={it} -flags:v +ildct+ilme"));
        let options = format!(
            "-map 0:v {sound} -map_metadata -1 -map_chapters -1 -max_muxing_queue_size 9999 \
             -vf setparams=range={range}:colorspace={space}:color_primaries={primaries}:\
             color_trc={transfer},setsar={across}/{down}:max=65535,{turn_back}{fields} \
             {frame_rate_option} passthrough -enc_time_base:v {tick}:{per_second} {} -y",
            self.container.options(self.layout.bits, *per_second)
        );
        let mut command = ffmpeg::command("error");
        command.args(["-f", "matroska", "-itsoffset", &format!("{start}us"), "-i", "-"]);
        ffmpeg::add_input(&mut command, self.source);
        command.args(options.split_whitespace()).args(self.last_duration.split_whitespace());
        command.arg(ffmpeg::url(self.target)).args(self.anchor(1).split_whitespace());
        command
    }

    /// In MPEG's streams, ffmpeg counts time from the first packet of the tracks that it reads.
    /// This further output has both runs read the same tracks. `input` is the number of the source.
    fn anchor(&self, input: u32) -> String {
        match self.probe.has_floating_start {
            true => format!("-map {input}:V:0 -map {input}:a:0? -c copy -f null -"),
            false => String::new(),
        }
    }

    fn planes<'frame>(&self, frame: &'frame mut [u8]) -> [Plane<'frame>; 3] {
        let Layout { size, bits, chroma_span, range, .. } = self.layout;
        let (luma, chromas) = frame.split_at_mut(size.area() * bits.div_ceil(8) as usize);
        let (cb, cr) = chromas.split_at_mut(chromas.len() / 2);
        let span = chroma_span
            .map_or(Size::new(1, 1), |(across, down)| Size::new(across as u32, down as u32));
        let chroma = |bytes| Plane {
            bytes,
            size: self.layout.chroma_size(),
            bits,
            span,
            black: 1 << (bits - 1),
        };
        let black = if range == Range::Full { 0 } else { 16 << (bits - 8) };
        [Plane { bytes: luma, size, bits, span: Size::new(1, 1), black }, chroma(cb), chroma(cr)]
    }
}

/// At a variable rate, ffmpeg would give the last frame the usual duration. These options set the
/// one that it has in `source`, for which the packets are listed without being decoded.
fn last_duration(source: &Path, probe: &Probe) -> Result<String> {
    if probe.has_constant_rate || !probe.can_set_durations() {
        return Ok(String::new());
    }
    let mut command = ffmpeg::reading(source, "quiet", &[]);
    command.args(["-c", "copy", "-f", "framecrc", "-"]);
    let mut ffmpeg = Process::start("ffmpeg", command)?;
    Ok(match Timing::read(BufReader::new(&mut ffmpeg.output))? {
        Some(Timing { frames, last_duration, is_steady: false }) if last_duration > 0.0 => {
            let duration = format!("if(eq(N\\,{})\\,{last_duration}/TB\\,DURATION)", frames - 1);
            format!("-bf 0 -bsf:v setts=duration={duration}")
        }
        _ => String::new(),
    })
}

/// How long a video's last frame lasts, which no later frame's time tells.
pub struct Timing {
    pub frames: usize,
    /// In seconds.
    pub last_duration: f64,
    /// Whether all frames last about as long.
    pub is_steady: bool,
}

impl Timing {
    /// From a list of packets in ffmpeg's format `framecrc`. `None` if they have no times.
    pub fn read(list: impl BufRead) -> io::Result<Option<Self>> {
        let (mut tick, mut packets) = (None, Vec::new());
        for line in list.lines() {
            let line = line?;
            let numbers: Vec<i64> =
                line.split([',', ':', '/']).filter_map(|it| it.trim().parse().ok()).collect();
            match numbers[..] {
                [numerator, denominator @ 1..=i64::MAX] if line.starts_with("#tb") => {
                    tick = Some(numerator as f64 / denominator as f64)
                }
                // A packet from before the start is decoded but not shown.
                [_stream, _dts, time @ 0..=i64::MAX, duration, ..] => {
                    packets.push((time, duration))
                }
                _ => {}
            }
        }
        packets.sort_unstable();
        Ok(tick.zip(packets.last()).map(|(tick, &(_, last))| Self {
            frames: packets.len(),
            last_duration: last as f64 * tick,
            is_steady: packets
                .windows(2)
                .all(|it| (it[1].0 - it[0].0).abs_diff(last) <= last.unsigned_abs() / 10),
        }))
    }
}
