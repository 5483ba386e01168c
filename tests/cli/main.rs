//! The real binary, run in a scratch directory.

mod commands;
mod decoding;
mod formats;
mod inputs;
mod options;
mod pictures;
mod resume;
mod scratch;
#[cfg(unix)]
mod signals;
mod video;
