//! The library's errors, grouped by whose input was at fault.

use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, io};

/// Why a call failed. Each message is one line that gives the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, or the system refused memory or a thread.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A cascade is malformed, of a kind that cannot run, or does not fit the format asked for.
    #[error("{0}")]
    Cascade(String),
    /// A setting is out of range, or does not go with the cascade.
    #[error("{0}")]
    Settings(String),
    /// This image cannot be searched. The detector is still good for others.
    #[error("{0}")]
    Image(String),
    /// The device is missing, out of memory or broken.
    #[error("{0}")]
    Device(String),
    /// An image's file is malformed, or in a format that cannot be read.
    #[error("{0}")]
    Decode(String),
    /// An image's file declares more pixels than [`max_pixels`](crate::DecodeOptions::max_pixels).
    #[error("{0}")]
    TooManyPixels(String),
    /// A record is malformed.
    #[error("line {line}: {cause}")]
    Record {
        /// The number of the line in its file, from 1.
        line: usize,
        /// What is wrong there.
        cause: String,
    },
    /// A set of labels cannot be used. Each fault names the file and, where it has one, the line.
    #[error("{}", first_and_count(.0))]
    Labels(Vec<String>),
    /// The file has just one image, or is not a regular file.
    #[error("it is not a video, and has no further frames or pages")]
    NotAVideo,
    /// A picture or a video cannot be written in the format, or to the path, that was asked for.
    #[error("{0}")]
    Output(String),
    /// This program, `ffmpeg` or `ffprobe`, is not on the PATH.
    #[error("reading video needs ffmpeg, but `{0}` is not on the PATH; install ffmpeg")]
    MissingProgram(&'static str),
    /// ffmpeg failed or was stopped, so a video was not read or copied to its end.
    #[error("{0}")]
    Ffmpeg(String),
    /// A [`Stop`](crate::Stop) was requested.
    #[error("the work was cancelled")]
    Cancelled,
    /// A panic was caught while one image was being handled. That is a bug, but other images are
    /// not affected.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// Refuses the `value` of a setting, which `subject` names, unless it is in `range`.
    pub(crate) fn check_range<T: PartialOrd + fmt::Display>(
        subject: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<()> {
        let (least, most) = (range.start(), range.end());
        let fault =
            || Self::Settings(format!("{subject} is {value}; it must be from {least} to {most}"));
        range.contains(&value).then_some(()).ok_or_else(fault)
    }

    /// Refuses a set of labels that has any `faults`.
    pub(crate) fn check_no_faults(faults: Vec<String>) -> Result<()> {
        if faults.is_empty() { Ok(()) } else { Err(Self::Labels(faults)) }
    }

    /// Puts `subject`, such as a file or a frame, before the message, and keeps the kind of error.
    /// Kinds that are never about one file are left as they are.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        let named = |cause: &dyn fmt::Display| format!("{subject}: {cause}");
        match self {
            Self::Io(cause) => io::Error::new(cause.kind(), named(&cause)).into(),
            Self::Cascade(cause) => Self::Cascade(named(&cause)),
            Self::Image(cause) => Self::Image(named(&cause)),
            Self::Decode(cause) => Self::Decode(named(&cause)),
            Self::TooManyPixels(cause) => Self::TooManyPixels(named(&cause)),
            Self::Output(cause) => Self::Output(named(&cause)),
            Self::Ffmpeg(cause) => Self::Ffmpeg(named(&cause)),
            Self::Internal(cause) => Self::Internal(named(&cause)),
            other => other,
        }
    }
}

fn first_and_count(faults: &[String]) -> String {
    match faults {
        [first, _, ..] => format!("{first} (the first of {} faults)", faults.len()),
        _ => faults.concat(),
    }
}

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Turns a panic in `work` into [`Error::Internal`].
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Err(Error::Internal(message.to_owned()))
    })
}
