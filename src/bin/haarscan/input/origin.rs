//! From entries to single images: a photo is one, and a video or standard input may be many.

use std::fs::Metadata;
use std::path::PathBuf;
use std::{fmt, io, iter};

use haarscan::{DecodeOptions, Position, Source};

use super::Entry;
use crate::console::printable;
use crate::output::files::Stream;

/// Where an image came from.
#[derive(Clone)]
pub struct Origin {
    /// The entry's position among all the inputs, before any are left to other shards.
    pub index: usize,
    pub path: PathBuf,
    /// `None` if it is the only image there.
    pub position: Option<Position>,
    /// A list can also name a file that is called `-`.
    pub is_stdin: bool,
}

impl Origin {
    pub fn of(index: usize, entry: &Entry) -> Self {
        let is_stdin = matches!(entry, Entry::Stdin);
        Self { index, path: entry.path().to_owned(), position: None, is_stdin }
    }

    pub fn frame(&self) -> Option<u64> {
        self.position.map(|position| position.frame)
    }

    /// In seconds.
    pub fn time(&self) -> Option<f64> {
        self.position?.time
    }

    /// That of its file. `None` for a pipe on standard input.
    pub fn metadata(&self) -> Option<Metadata> {
        if self.is_stdin { Stream::Input.metadata() } else { self.path.metadata().ok() }
    }
}

/// The images of `entry`, which are read as they are asked for.
pub fn sources(
    entry: Entry,
    options: DecodeOptions,
) -> Box<dyn Iterator<Item = (Option<Position>, Source)> + Send> {
    let only = |source| Box::new(iter::once((None, source)));
    match entry {
        // Such a file is left to the threads that decode, which can open many at once.
        Entry::Found(path) if !options.all_frames => only(Source::file(path)),
        Entry::Named(path) | Entry::Found(path) => Box::new(Source::frames(path, options)),
        Entry::Failed(_, cause) => only(Source::failed(io::Error::other(cause))),
        Entry::Stdin => Box::new(Source::stream(io::stdin(), options)),
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&printable(&self.path.to_string_lossy()))?;
        self.frame().map_or(Ok(()), |frame| write!(f, "#{frame}"))
    }
}
