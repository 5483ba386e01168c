//! Copying a video with its frames changed. Everything about the copy is decided before any frame
//! is read.
//!
//! Frames stay in the video's own pixel format, so that colours and HDR come through unchanged.

use std::path::Path;

use super::ffmpeg::EXACT_SCALER;
use super::packets::PacketList;
use super::playback::Playback;
use super::probe::Probe;
use super::{EncoderCommand, Encoding};
use crate::media::yuv::{Plane, read_frame};
use crate::media::{DecodeOptions, Layout, Matrix, Range, Warning};
use crate::types::{Error, Result};

/// The plan for a copy, which one run of ffmpeg decodes and another encodes.
#[derive(Debug)]
pub struct Transcoder<'a> {
    source: &'a Path,
    options: DecodeOptions,
    probe: &'a Probe,
    layout: Layout,
    /// The filters that convert the decoded frames to `layout`.
    conversion: String,
    /// The numbers of the streams that the copy has.
    streams: Vec<u32>,
    command: EncoderCommand,
    /// What the copy will lack, or will have in a changed form.
    pub warnings: Vec<Warning>,
}

impl<'a> Transcoder<'a> {
    /// Plans a copy of `source`, and fails if it cannot be made.
    pub fn new(
        source: &'a Path,
        options: DecodeOptions,
        probe: &'a Probe,
        mut encoding: Encoding,
    ) -> Result<Self> {
        let list = PacketList::of(source, options, probe.stream)?;
        let mut presentation = probe.presentation.clone();
        encoding.container = encoding.container.for_video(&presentation);
        let (layout, conversion) = match probe.layout {
            Some(layout) => (layout, format!("format={}", probe.pixel_format)),
            None => {
                let (layout, conversion, matrix) = yuv_conversion(probe);
                presentation.colour_tags[0] = matrix.to_owned();
                (layout, conversion)
            }
        };

        let (mut streams, mut warnings) = (vec![probe.stream], Vec::new());
        let mut stream_options = timing_options(probe, &list);
        let dropped = |stream, reason| Warning::StreamDropped { stream, reason };
        for sound in &probe.sounds {
            // Broadcasts list tracks that have no sound, and nothing is lost with those.
            let Some(packets) = list.streams.get(&sound.stream) else { continue };
            if sound.hidden.is_muted {
                warnings.push(dropped(sound.stream, "its sound is switched off"));
            } else if !sound.is_readable {
                warnings.push(dropped(sound.stream, "ffmpeg cannot decode its sound"));
            } else {
                let number = streams.len() - 1;
                let (options, warning) = sound.options(
                    number,
                    packets,
                    probe.start,
                    encoding.container,
                    probe.has_libopus,
                );
                stream_options = format!("{stream_options} {options}");
                streams.push(sound.stream);
                warnings.extend(warning);
            }
        }
        let subtitles = probe.subtitles.iter().filter(|&stream| list.streams.contains_key(stream));
        warnings.extend(
            subtitles.map(|&stream| dropped(stream, "subtitles can tell a name or a place")),
        );

        let command = EncoderCommand::new(
            layout,
            &presentation,
            encoding,
            Some((source, &probe.tags)),
            &stream_options,
        )?;
        Ok(Self { source, options, probe, layout, conversion, streams, command, warnings })
    }

    /// Writes the copy to `target`, with each frame as `edit` leaves it.
    pub fn run(
        &self,
        target: &Path,
        mut edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
    ) -> Result<()> {
        let Self { source, options, probe, layout, conversion, .. } = self;
        let mut playback =
            Playback::start(source, *options, probe, conversion, &self.null_output(0), None)?;
        let mut frame = read_frame(playback.frames(), layout.frame_bytes(), Vec::new())?;
        let start = playback.time()?.unwrap_or(0);
        let mut encoder = self.command.start(target, start, &self.null_output(1))?;
        let (mut number, mut time) = (0, start);
        let copy_frames = || {
            while let Some(mut bytes) = frame {
                edit(number, layout.split(&mut bytes))?;
                encoder.write(time.abs_diff(start), &bytes)?;
                frame = read_frame(playback.frames(), layout.frame_bytes(), bytes)?;
                let next_time = playback.time()?;
                (number, time) = (number + 1, next_time.unwrap_or(0).max(time.saturating_add(1)));
            }
            Ok(())
        };
        let copied = copy_frames();
        encoder.finish_after(copied)?;
        match playback.finish() {
            // The search has already reported any damage.
            Err(Error::Decode(_)) => Ok(()),
            finished => finished,
        }
    }

    /// The arguments for a second output that reads all the copy's streams and discards them.
    /// `input` is the number of the source among ffmpeg's inputs.
    ///
    /// In MPEG's streams, ffmpeg counts time from the first packet of the tracks that it reads, so
    /// the decoding run and the encoding run must read the same ones. Other videos need no such
    /// output.
    fn null_output(&self, input: u32) -> String {
        let maps: String =
            self.streams.iter().map(|stream| format!("-map {input}:{stream} ")).collect();
        if self.probe.has_floating_start { maps + "-c copy -f null -" } else { String::new() }
    }
}

/// Chooses a YUV layout for frames that are not plain YUV. Returns it with the filters that convert
/// to it, and the name of its matrix. Transparency becomes black, as in a player.
fn yuv_conversion(probe: &Probe) -> (Layout, String, &'static str) {
    let (bits, format, matrix, name) = match probe.presentation.cicp().is_hdr() {
        true => (10, "yuv444p10le", Matrix::BT2020, "bt2020nc"),
        false => (8, "yuv444p", Matrix::BT709, "bt709"),
    };
    let flatten = match probe.alpha {
        Some(_) => &format!("{EXACT_SCALER},format=gbrap16le,premultiply=inplace=1,"),
        None => "",
    };
    let colours = format!("out_color_matrix={}:out_range=tv", name.trim_end_matches("nc"));
    let layout =
        Layout { size: probe.size, bits, chroma_span: Some((1, 1)), range: Range::Limited, matrix };
    (layout, format!("{flatten}{EXACT_SCALER}:{colours},format={format}"), name)
}

/// The options that keep each frame's time. At a variable rate, ffmpeg would give the last frame
/// the nominal duration, so its true duration is set.
fn timing_options(probe: &Probe, list: &PacketList) -> String {
    let (option, (tick, per_second)) = (probe.frame_rate_option(), probe.presentation.time_base);
    let end = list.uneven_end().filter(|_| probe.can_set_durations()).map(|(last, seconds)| {
        format!("-bf 0 -bsf:v setts=duration=if(eq(N\\,{last})\\,{seconds}/TB\\,DURATION)")
    });
    let (end, times) =
        (end.unwrap_or_default(), if probe.hides_its_start() { "-copyts" } else { "" });
    format!("{option} passthrough -enc_time_base:v {tick}:{per_second} {end} {times}")
}
