//! The kinds of video file that are written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// A kind of file that [`Video::copy`](super::Video::copy) writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// AVI.
    Avi,
    /// Matroska.
    Matroska,
    /// MP4.
    Mp4,
    /// An MPEG transport stream.
    MpegTs,
    /// QuickTime.
    QuickTime,
    /// WebM.
    WebM,
}

impl Container {
    /// The one that the extension of `path` names, in any letter case.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        Some(match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "avi" => Self::Avi,
            "mkv" => Self::Matroska,
            "mp4" | "m4v" => Self::Mp4,
            "ts" | "mts" | "m2ts" => Self::MpegTs,
            "mov" | "qt" => Self::QuickTime,
            "webm" => Self::WebM,
            _ => return None,
        })
    }

    /// Whether it can say that its frames are to be shown turned.
    pub(super) fn has_rotation(self) -> bool {
        matches!(self, Self::Mp4 | Self::QuickTime)
    }

    /// Whether ffmpeg would store sound of this `codec` without complaint, as data that nothing
    /// plays.
    pub(super) fn garbles(self, codec: &str) -> bool {
        const IN_MPEG_TS: [&str; 9] =
            ["aac", "aac_latm", "ac3", "dts", "eac3", "mp2", "mp3", "opus", "truehd"];
        self == Self::MpegTs && !IN_MPEG_TS.contains(&codec)
    }

    /// ffmpeg's options for the codec and the container, for samples of so many `bits`.
    pub(super) fn options(self, bits: u32, ticks_per_second: u32) -> String {
        let codec = match self {
            Self::WebM => "libvpx-vp9 -crf 28 -b:v 0 -cpu-used 4 -row-mt 1",
            // Phones play deep samples, and so HDR, only as HEVC.
            _ if bits > 8 && self.has_rotation() => {
                "libx265 -crf 20 -preset veryfast -x265-params log-level=error -tag:v hvc1"
            }
            // AVI has no times of its own for frames that are out of order.
            Self::Avi => "libx264 -crf 19 -preset veryfast -bf 0",
            _ => "libx264 -crf 19 -preset veryfast",
        };
        let of_mp4 = format!("-movflags +faststart -video_track_timescale {ticks_per_second}");
        let (muxer, options) = match self {
            Self::Avi => ("avi", ""),
            Self::Matroska => ("matroska", ""),
            Self::Mp4 => ("mp4", &*of_mp4),
            Self::MpegTs => ("mpegts", ""),
            Self::QuickTime => ("mov", &*of_mp4),
            Self::WebM => ("webm", ""),
        };
        // Without `bitexact`, Matroska gets random numbers, and no two runs give the same file.
        format!("-c:v {codec} -fflags +bitexact -f {muxer} {options}")
    }
}

/// Has the first track of an MP4 or QuickTime file shown turned clockwise. ffmpeg has no option for
/// that which all its versions share.
pub fn set_rotation(path: &Path, quarter_turns: u32) -> io::Result<()> {
    let (mut file, mut head) = (File::options().read(true).write(true).open(path)?, Vec::new());
    (&mut file).take(4096).read_to_end(&mut head)?;
    let header = memchr::memmem::find(&head, b"tkhd").ok_or(io::ErrorKind::InvalidData)?;
    let has_long_times = head.get(header + 4) == Some(&1);
    file.seek(SeekFrom::Start(header as u64 + if has_long_times { 56 } else { 44 }))?;
    let (cos, sin) = [(1, 0), (0, 1), (-1, 0), (0, -1)][quarter_turns as usize % 4];
    file.write_all([cos, sin, 0, -sin, cos].map(|it: i32| (it << 16).to_be_bytes()).as_flattened())
}
