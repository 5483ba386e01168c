//! Warnings: doubts about a result that is returned all the same.

use std::time::Duration;

use super::FileFormat;

/// A fault that did not stop the work, but that whoever relies on the result should know of.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// The file is cut short, and was decoded as far as it goes.
    #[error("the {0} data ends early")]
    EndsEarly(FileFormat),
    /// Parts of the image could not be decoded.
    #[error("the {0} data is damaged")]
    Damaged(FileFormat),
    /// A video or an animation breaks off after this frame, for the reason given.
    #[error("this is the last frame: {0}")]
    FramesEndEarly(String),
    /// The file has further frames or pages, which were not asked for.
    #[error("only the first of several frames or pages was searched; `--all-frames` takes each")]
    MoreFrames,
    /// A HEIC or AVIF file that is shown as a still image also has a sequence, which is not read.
    #[error("only the still image was searched, not its sequence; ffmpeg can make that a video")]
    UnreadSequence,
    /// A TIFF file has further slices, which are not read.
    #[error("only the first slice of this ImageJ stack was searched, as the rest are not pages")]
    UnlistedSlices,
    /// A stream has further images among other data, and they are not read.
    #[error("images in or after the data that follows this one were not searched; name the files")]
    ImageInTrailer,
    /// Many of a TIFF file's samples were clipped.
    #[error("many samples are on an unusual scale, and were taken for black or white")]
    OutOfRange,
    /// A portrait could not be aligned.
    #[error("a box has no face in it, so it was not levelled")]
    NotLevelled,
    /// A video has further picture streams, which are not read.
    #[error("only the first of the video's picture streams was searched")]
    MoreStreams,
    /// A sound track could not be copied as it was.
    #[error("the sound of stream {stream} was encoded anew, {reason}")]
    SoundEncoded {
        /// The stream's number in the input, as ffmpeg counts.
        stream: u32,
        /// The reason, in words.
        reason: &'static str,
    },
    /// A video's copy lacks a track of sound or of subtitles.
    #[error("stream {stream} is not in the copy, since {reason}")]
    StreamDropped {
        /// The stream's number in the input, as ffmpeg counts.
        stream: u32,
        /// The reason, in words.
        reason: &'static str,
    },
    /// At this time, a chosen face comes so near to another that the two cannot be told apart.
    #[error("at {:.2} s the chosen face may be taken for another, so both are hidden wherever that leaves a doubt", .0.as_secs_f64())]
    FacesCross(Duration),
    /// The track of a chosen face does not reach back to this time.
    #[error("the chosen face's track begins after {:.2} s; if it is seen earlier, choose it there too", .0.as_secs_f64())]
    TrackBegins(Duration),
    /// The track of a chosen face does not reach this time.
    #[error("the chosen face's track ends at {:.2} s; if it is seen later, choose it there too", .0.as_secs_f64())]
    TrackEnds(Duration),
}

impl Warning {
    /// Appends the warning to the `text` of any earlier ones.
    pub(crate) fn append_to(&self, text: &mut Option<String>) {
        *text =
            Some(text.take().map_or_else(|| self.to_string(), |text| format!("{text}; {self}")));
    }
}
