//! How long a video's last frame lasts, which no later frame's time tells.

use std::io::{self, BufRead};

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
