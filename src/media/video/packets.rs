//! What a video's headers do not say, and ffprobe must go through its packets to find.

use std::cmp::max_by_key;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::mem::replace;
use std::path::Path;

use super::ffmpeg::{self, Process};
use crate::media::DecodeOptions;
use crate::types::{Error, Result, Size};

/// A summary of the packets in each stream.
#[derive(Debug, Default)]
pub struct PacketList {
    /// The time and the duration of each frame that is shown, in seconds and in order.
    pub frames: Vec<(f64, f64)>,
    /// The packets, by the number of their stream. An empty stream has no entry.
    pub streams: HashMap<u32, Packets>,
}

/// The packets of one stream. Times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct Packets {
    pub count: u64,
    /// The duration of the packets that are stored but not played, because they come before the
    /// start or lie outside an edit list.
    pub hidden: f64,
    /// The duration of the packets that are played.
    pub played: f64,
    /// The time at which the last packet ends.
    pub end: f64,
    /// The time of each packet that is played just before a hidden one, and so runs over a cut.
    pub cuts: Vec<f64>,
    /// The time of the latest packet that was read, if that one is played.
    latest: Option<f64>,
}

impl PacketList {
    /// Has ffprobe list the packets, without decoding them. `pictures` is the number of the picture
    /// stream.
    pub fn of(path: &Path, options: DecodeOptions, pictures: u32) -> Result<Self> {
        let entries = "packet=stream_index,pts_time,duration_time,flags";
        let mut ffprobe = start_listing(path, options, &["-show_entries", entries])?;
        let list = Self::read(BufReader::new(&mut ffprobe.output), pictures)?;
        match ffprobe.wait()? {
            status if status.success() => Ok(list),
            status => Err(Error::Ffmpeg(format!("ffprobe failed ({status})"))),
        }
    }

    /// Reads ffprobe's `lines`, one for each packet.
    pub fn read(lines: impl BufRead, pictures: u32) -> io::Result<Self> {
        let mut list = Self::default();
        for line in lines.lines() {
            let line = line?;
            let Some(stream) = number(&line, "stream_index=") else { continue };
            let (time, duration) =
                (number(&line, "pts_time="), number(&line, "duration_time=").unwrap_or(0.0));
            let hidden = match field(&line, "flags=").is_some_and(|flags| flags.contains('D')) {
                true => duration,
                false => (-time.unwrap_or(0.0)).max(0.0).min(duration),
            };
            let packets = list.streams.entry(stream as u32).or_default();
            (packets.count, packets.hidden) = (packets.count + 1, packets.hidden + hidden);
            packets.played += duration - hidden;
            packets.end = packets.end.max(time.unwrap_or(0.0) + duration);
            let shown = time.filter(|_| hidden == 0.0);
            packets.cuts.extend(replace(&mut packets.latest, shown).filter(|_| hidden > 0.0));
            list.frames
                .extend(shown.filter(|_| stream as u32 == pictures).map(|time| (time, duration)));
        }
        list.frames.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(list)
    }

    /// The number and the duration of the last frame, or `None` if all frames last about as long.
    pub fn uneven_end(&self) -> Option<(usize, f64)> {
        let &(_, last) = self.frames.last().filter(|&&(_, duration)| duration > 0.0)?;
        let is_even = |pair: &[(f64, f64)]| (pair[1].0 - pair[0].0 - last).abs() <= last / 10.0;
        (!self.frames.windows(2).all(is_even)).then_some((self.frames.len() - 1, last))
    }
}

/// The size of the largest key frame in a `stream`, within ffprobe's `intervals`, or that of the
/// `first` frame if none is larger. Errors in the stream are left for decoding to report.
pub fn largest_frame(
    path: &Path,
    options: DecodeOptions,
    stream: u32,
    intervals: &str,
    first: Size,
) -> Result<Size> {
    let arguments = format!(
        "-threads 0 -skip_loop_filter all -select_streams {stream} -read_intervals {intervals} \
         -show_entries frame=width,height"
    );
    let mut ffprobe = start_listing(path, options, &Vec::from_iter(arguments.split(' ')))?;
    let mut largest = first;
    for line in BufReader::new(&mut ffprobe.output).lines() {
        let line = line?;
        let [width, height] =
            ["width=", "height="].map(|name| number(&line, name).unwrap_or(0.0) as u32);
        largest = max_by_key(Size::new(width, height), largest, |size| size.area());
    }
    ffprobe.wait().and(Ok(largest))
}

/// Starts a run of ffprobe that prints a line for each packet or frame.
fn start_listing(path: &Path, options: DecodeOptions, arguments: &[&str]) -> Result<Process> {
    let mut command = ffmpeg::probe_command(options, "quiet");
    command.args(["-of", "compact"]).args(arguments).args(ffmpeg::input(path));
    Process::start("ffprobe", command)
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split('|').find_map(|field| field.strip_prefix(name))
}

/// Parses a numeric field. ffprobe 4.4 puts no separator between the last field and the side data
/// that follows it.
fn number(line: &str, name: &str) -> Option<f64> {
    field(line, name)?
        .trim_end_matches("side_data")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}
