//! The kinds of video file that are written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::Presentation;
use crate::media::MetadataKind;
use crate::media::tags::video::VideoTag;
use crate::types::{Error, Result};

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
    /// The container that the extension of `path` names, in any letter case.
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

    /// The container to write when this one is asked for. ffmpeg stores a projection in MP4 but not
    /// in QuickTime, and players accept either under the other's extension.
    pub(super) fn for_video(self, presentation: &Presentation) -> Self {
        if self == Self::QuickTime && presentation.sphere().is_some() { Self::Mp4 } else { self }
    }

    /// Whether the container can state that its frames are to be shown rotated.
    pub(super) fn has_rotation(self) -> bool {
        matches!(self, Self::Mp4 | Self::QuickTime)
    }

    /// Whether players accept sound of this `codec` in the container. For MP4 and QuickTime, that
    /// includes phones and browsers.
    pub(super) fn takes_sound(self, codec: &str) -> bool {
        let codecs = match self {
            Self::Avi => "aac ac3 mp2 mp3 pcm_s16le pcm_s24le pcm_u8",
            Self::Matroska => {
                "aac ac3 alac dts eac3 flac mp2 mp3 opus pcm_s16le pcm_s24le truehd vorbis"
            }
            Self::Mp4 => "aac mp3",
            Self::MpegTs => "aac ac3 dts eac3 mp2 mp3 opus truehd",
            Self::QuickTime => "aac mp3 pcm_s16be pcm_s16le pcm_s24be pcm_s24le",
            Self::WebM => "opus vorbis",
        };
        codecs.split(' ').any(|taken| taken == codec)
    }

    /// ffmpeg's options to write this container, for frames from `encoder`. Fails if the container
    /// has no place for the frames' projection or for one of the `tags`.
    pub(super) fn options(
        self,
        encoder: &str,
        presentation: &Presentation,
        tags: &[VideoTag],
    ) -> Result<Vec<String>> {
        let refusal =
            |what| Err(Error::Output(format!("the container cannot hold {what}; use MP4")));
        if !tags.iter().all(|tag| self.takes_tag(tag.name)) {
            return refusal("the metadata that was asked for");
        }
        let is_sphere = presentation.sphere().is_some();
        // Apple's players recognise HEVC only under this tag.
        let hevc =
            if encoder.contains("265") || encoder.contains("hevc") { "-tag:v hvc1" } else { "" };
        // MP4 has a place for the camera only among its free-form tags.
        let has_camera = tags.iter().any(|tag| tag.kind == MetadataKind::Camera);
        let flags = if has_camera && self == Self::Mp4 {
            "+faststart+use_metadata_tags"
        } else {
            "+faststart"
        };
        let mp4_options =
            format!("{hevc} -movflags {flags} -video_track_timescale {}", presentation.time_base.1);
        let (muxer, options) = match self {
            Self::Avi | Self::MpegTs if is_sphere => return refusal("a 360° video's projection"),
            // AVI cannot store the times of frames that are out of order, so it gets no B-frames.
            Self::Avi => ("avi", "-bf 0"),
            Self::Matroska => ("matroska", ""),
            Self::QuickTime => ("mov", &*mp4_options),
            Self::Mp4 => ("mp4", &*mp4_options),
            Self::MpegTs => ("mpegts", ""),
            Self::WebM => ("webm", ""),
        };
        // Without `bitexact`, Matroska gets random identifiers, and no two runs give the same file.
        // A projection in MP4 and ffmpeg's own Vorbis encoder count as experimental.
        let options = format!("-fflags +bitexact -strict experimental -f {muxer} {options}");
        let tags =
            tags.iter().flat_map(|tag| ["-metadata".into(), format!("{}={}", tag.name, tag.value)]);
        Ok(options.split_whitespace().map(Into::into).chain(tags).collect())
    }

    fn takes_tag(self, name: &str) -> bool {
        match self {
            Self::Avi => ["artist", "copyright", "date"].contains(&name),
            Self::MpegTs => false,
            _ => true,
        }
    }
}

/// Marks the first track of an MP4 or QuickTime file to be shown turned clockwise. The file is
/// patched directly, because no option for that is common to all versions of ffmpeg.
pub fn set_rotation(path: &Path, quarter_turns: u32) -> io::Result<()> {
    let (mut file, mut head) = (File::options().read(true).write(true).open(path)?, Vec::new());
    (&mut file).take(4096).read_to_end(&mut head)?;
    let header = memchr::memmem::find(&head, b"tkhd").ok_or(io::ErrorKind::InvalidData)?;
    let has_long_times = head.get(header + 4) == Some(&1);
    file.seek(SeekFrom::Start(header as u64 + if has_long_times { 56 } else { 44 }))?;
    let (cos, sin) = [(1, 0), (0, 1), (-1, 0), (0, -1)][quarter_turns as usize % 4];
    file.write_all(
        [cos, sin, 0, -sin, cos].map(|entry: i32| (entry << 16).to_be_bytes()).as_flattened(),
    )
}
