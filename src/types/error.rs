//! What can go wrong, sorted by whose input was at fault.

/// Why a call failed. Each message is one line that gives the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A cascade file could not be read.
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
}

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
