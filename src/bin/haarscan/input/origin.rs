//! From entries to single images: a file is one, and standard input may be many.

use std::fs::Metadata;
use std::path::PathBuf;
use std::{fmt, io, iter};

use haarscan::{DecodeOptions, Source};

use super::Entry;
use crate::console::printable;
use crate::files::Stream;

/// Where an image came from.
pub struct Origin {
    /// The entry's position among all the inputs, before any are left to other shards.
    pub index: usize,
    pub path: PathBuf,
    pub frame: Option<u64>,
    /// A list can also name a file that is called `-`.
    pub is_stdin: bool,
}

impl Origin {
    /// That of its file. `None` for a pipe on standard input.
    pub fn metadata(&self) -> Option<Metadata> {
        if self.is_stdin { Stream::Input.metadata() } else { self.path.metadata().ok() }
    }
}

/// The images of the entry at `index`. Standard input is read as they are asked for.
pub fn sources(
    index: usize,
    entry: Entry,
    options: DecodeOptions,
) -> impl Iterator<Item = (Origin, Source)> {
    let (path, is_stdin) = (entry.path().to_owned(), matches!(entry, Entry::Stdin));
    let only = |source| Box::new(iter::once((None, source)));
    let sources: Box<dyn Iterator<Item = _> + Send> = match entry {
        Entry::Named(path) | Entry::Found(path) => only(Source::file(path)),
        Entry::Failed(_, cause) => only(Source::failed(io::Error::other(cause))),
        Entry::Stdin => Box::new(Source::stream(io::stdin(), options)),
    };
    sources
        .map(move |(frame, source)| (Origin { index, path: path.clone(), frame, is_stdin }, source))
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&printable(&self.path.to_string_lossy()))?;
        self.frame.map_or(Ok(()), |frame| write!(f, "#{frame}"))
    }
}
