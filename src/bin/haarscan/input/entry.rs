//! One input and its images. A photo has one image, and a video or standard input may have many.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{io, iter};

use haarscan::{DecodeOptions, Position, Source};
use serde::{Deserialize, Serialize};

use super::kinds::stdin;
use crate::digest::{FileDigest, short_digest};
use crate::paths::{StandardStream, location_digest};

#[derive(Clone)]
pub enum Entry {
    /// A path that was named on the command line or in a list.
    Named(PathBuf),
    /// A file that a walk found, `depth` levels below the directory that was named.
    Found {
        path: PathBuf,
        depth: usize,
    },
    Stdin,
    /// An input that cannot be searched, with the reason.
    Failed(PathBuf, String),
}

/// A sequence of inputs, which are found lazily.
pub type Entries = Box<dyn Iterator<Item = Entry> + Send>;
/// The images of one input. Each has its position if the input has several.
pub type Sources = Box<dyn Iterator<Item = (Option<Position>, Source)> + Send>;

impl Entry {
    pub fn path(&self) -> &Path {
        match self {
            Self::Named(path) | Self::Found { path, .. } | Self::Failed(path, _) => path,
            Self::Stdin => Path::new("-"),
        }
    }

    /// The entry's images, which are read lazily.
    pub fn sources(self, options: DecodeOptions) -> Sources {
        let only = |source| Box::new(iter::once((None, source)));
        match self {
            // This file is not opened here but by the decoding threads, which can open many at
            // once.
            Self::Found { path, .. } if !options.all_frames => only(Source::file(path)),
            Self::Named(path) | Self::Found { path, .. } => Box::new(Source::frames(path, options)),
            Self::Failed(_, cause) => only(Source::failed(io::Error::other(cause))),
            Self::Stdin => Box::new(Source::stream(stdin(), options)),
        }
    }
}

/// Where an image came from.
#[derive(Clone)]
pub struct Origin {
    /// The entry's index among the inputs of all shards.
    pub index: usize,
    pub path: PathBuf,
    /// The image's position in its input, or `None` if the input has only this image.
    pub position: Option<Position>,
    /// Whether the input is standard input. The path cannot tell, since a list may name a file
    /// called `-`.
    pub is_stdin: bool,
    /// With `--resume`, the input's stamp from before it was read.
    pub stamp: Option<Stamp>,
    digests: Arc<Digests>,
}

/// An input's digests. They cost system calls, so each is computed when it is first needed, and is
/// then shared by all the frames and outputs of the file.
#[derive(Default)]
struct Digests {
    content: OnceLock<Option<FileDigest>>,
    path: OnceLock<u64>,
}

impl Origin {
    /// The origin of the whole `entry`, which has this `index` among the inputs.
    pub fn new(index: usize, entry: &Entry) -> Self {
        let (path, is_stdin) = (entry.path().to_owned(), matches!(entry, Entry::Stdin));
        Self { index, path, position: None, is_stdin, stamp: None, digests: Arc::default() }
    }

    /// The origin of the image at this `position` in the same input.
    pub fn at(&self, position: Option<Position>) -> Self {
        Self { position, ..self.clone() }
    }

    pub fn frame(&self) -> Option<u64> {
        self.position.map(|position| position.frame)
    }

    /// The metadata of the input's file, or `None` for a pipe on standard input.
    pub fn metadata(&self) -> Option<Metadata> {
        if self.is_stdin { StandardStream::Input.metadata() } else { self.path.metadata().ok() }
    }

    /// Whether the input is a regular file, which unlike a pipe can be opened and read again.
    pub fn is_file(&self) -> bool {
        !self.is_stdin && self.path.is_file()
    }

    /// The digest of the input's file. For an image in a stream, it is the digest of that image
    /// alone.
    pub fn digest(&self) -> Option<FileDigest> {
        *self
            .digests
            .content
            .get_or_init(|| self.is_file().then(|| FileDigest::of_file(&self.path).ok())?)
    }

    /// Computes the digest from the `image` in memory, since a stream cannot be read a second time.
    pub fn set_digest_from(&mut self, image: &Source) {
        let content = Some(FileDigest::of_parts(image.content())).into();
        self.digests = Arc::new(Digests { content, ..Digests::default() });
    }

    /// The digest that a mark holds in place of the input's path.
    pub fn path_digest(&self) -> u64 {
        *self.digests.path.get_or_init(|| match self.is_file() {
            true => location_digest(&self.path),
            false => short_digest([self.path.as_os_str().as_encoded_bytes()]),
        })
    }
}

/// A value that changes whenever its input does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64);

impl Stamp {
    /// The stamp of a frame on standard input that release 1.0 searched. Nothing is known about
    /// that frame, so this matches any stamp.
    pub const ANY: Self = Self(0);

    /// Returns `None` for a pipe or a device, which may give other content each time.
    pub fn of_file(metadata: &Metadata) -> Option<Self> {
        let facts = cfg_select! {
            // The ctime is included because no program can set it back. The device's number is left
            // out, since it differs between hosts and between mounts.
            unix => {{
                use std::os::unix::fs::MetadataExt;
                let (length, inode) = (metadata.len() as i64, metadata.ino() as i64);
                [length, inode, metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()]
            }}
            windows => {{
                use std::os::windows::fs::MetadataExt;
                [metadata.len(), metadata.creation_time(), metadata.last_write_time()]
            }}
        };
        metadata
            .is_file()
            .then(|| Self::of_parts([facts.map(|fact| fact.to_le_bytes()).as_flattened()]))
    }

    /// The stamp of an image or a frame on standard input.
    pub fn of_content(source: &Source) -> Option<Self> {
        Some(source.content()).filter(|parts| !parts.is_empty()).map(Self::of_parts)
    }

    pub fn matches(self, present: Self) -> bool {
        self == present || self == Self::ANY
    }

    fn of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(short_digest(parts))
    }
}
