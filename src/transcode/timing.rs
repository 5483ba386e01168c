//! How long a video's last frame lasts, which no later frame's time tells.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::decode::video::ffmpeg::{self, Ffmpeg};
use crate::types::Result;

pub struct Timing {
    pub frames: usize,
    /// In seconds.
    pub last_duration: f64,
    /// Whether all frames last about as long.
    pub is_steady: bool,
}

impl Timing {
    /// From a list of the stored packets, with none decoded. `None` if they have no times.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let mut command = ffmpeg::reading(path, "quiet", &[]);
        command.args(["-c", "copy", "-f", "framecrc", "-"]);
        let (mut ffmpeg, mut tick, mut packets) = (Ffmpeg::start(command)?, None, Vec::new());
        for line in BufReader::new(&mut ffmpeg.output).lines() {
            let line = line?;
            let numbers: Vec<i64> =
                line.split([',', ':', '/']).filter_map(|it| it.trim().parse().ok()).collect();
            match numbers[..] {
                [numerator, denominator] if line.starts_with("#tb") => {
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
