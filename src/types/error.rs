//! What can go wrong, sorted by whose input was at fault.

use std::panic::{self, AssertUnwindSafe};

/// Why a call failed. Each message is one line that gives the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, or the system refused memory or a thread.
    #[error(transparent)]
    Io(#[from] std::io::Error),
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
    /// A panic was caught while one image was being handled. It is a bug, and costs only that
    /// image.
    #[error("internal error: {0}")]
    Internal(String),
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
