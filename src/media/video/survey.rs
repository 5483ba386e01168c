//! What only a walk through a whole video tells: its largest frames, and what each stream holds.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::ffmpeg::{self, Process};
use crate::media::DecodeOptions;
use crate::types::{Error, Result, Size};

/// In these codecs the size can change, as it does in a call. Their key frames are few, and so are
/// quickly decoded.
const RESIZING_CODECS: [&str; 8] =
    ["av1", "flv1", "h264", "hevc", "mpeg2video", "mpeg4", "vp8", "vp9"];

#[derive(Debug, Default)]
pub struct Survey {
    /// The first of the picture stream's largest key frames, as it is stored.
    pub largest: Size,
    /// The time and the duration of each of that stream's packets that is shown, in seconds.
    frames: Vec<(f64, f64)>,
    /// By the number of their stream. An empty stream is missing.
    pub packets: HashMap<u32, Packets>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Packets {
    pub count: u64,
    /// The seconds that are stored but not played: before the start, or outside an edit list.
    pub hidden: f64,
}

impl Survey {
    /// `pictures` is the number of the picture stream, which is in this `codec`.
    pub fn run(path: &Path, options: DecodeOptions, pictures: u32, codec: &str) -> Result<Self> {
        let mut entries = "packet=stream_index,pts_time,duration_time,flags".to_owned();
        if RESIZING_CODECS.contains(&codec) {
            entries += ":frame=stream_index,width,height";
        }
        let mut command = ffmpeg::probing(options, "quiet");
        command.args(["-threads", "0", "-skip_loop_filter", "all", "-of", "compact"]);
        command.args(["-show_entries", &entries]).args(ffmpeg::input(path));
        let mut ffprobe = Process::start("ffprobe", command)?;
        let survey = Self::read(BufReader::new(&mut ffprobe.output), pictures)?;
        match ffprobe.wait()? {
            status if status.success() => Ok(survey),
            status => Err(Error::Ffmpeg(format!("ffprobe failed ({status})"))),
        }
    }

    /// Reads ffprobe's compact `list`, which has a line for each packet and each decoded frame.
    pub fn read(list: impl BufRead, pictures: u32) -> io::Result<Self> {
        let mut survey = Self::default();
        for line in list.lines() {
            let line = line?;
            let field = |name| line.split('|').find_map(|field| field.strip_prefix(name));
            let whole = |name| field(name)?.parse::<u32>().ok();
            let seconds = |name| field(name)?.parse().ok().filter(|time: &f64| time.is_finite());
            let Some(stream) = whole("stream_index=") else { continue };
            if let Some(flags) = field("flags=") {
                let (time, duration) =
                    (seconds("pts_time="), seconds("duration_time=").unwrap_or(0.0));
                let (packets, is_discarded) =
                    (survey.packets.entry(stream).or_default(), flags.contains('D'));
                packets.count += 1;
                packets.hidden += match is_discarded {
                    true => duration,
                    false => (-time.unwrap_or(0.0)).max(0.0).min(duration),
                };
                let shown = time.filter(|_| stream == pictures && !is_discarded);
                survey.frames.extend(shown.map(|time| (time, duration)));
            } else if let Some((width, height)) = whole("width=").zip(whole("height="))
                && stream == pictures
                && Size::new(width, height).area() > survey.largest.area()
            {
                survey.largest = Size::new(width, height);
            }
        }
        survey.frames.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(survey)
    }

    /// The number of the last frame and its seconds, unless all frames last about as long.
    pub fn uneven_end(&self) -> Option<(usize, f64)> {
        let &(_, last) = self.frames.last().filter(|&&(_, duration)| duration > 0.0)?;
        let is_even = |pair: &[(f64, f64)]| (pair[1].0 - pair[0].0 - last).abs() <= last / 10.0;
        (!self.frames.windows(2).all(is_even)).then_some((self.frames.len() - 1, last))
    }
}
