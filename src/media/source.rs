//! Images that are still to be decoded.

use std::fs::File;
use std::io::{BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, iter};

use super::yuv::Planes;
use super::{FileFormat, Input, Photo, Warning};
use crate::types::{Error, Result};

/// One image that is still to be decoded, by a [`Decoder`](super::Decoder) or a
/// [`Batch`](crate::Batch).
pub struct Source {
    pub(super) content: Content,
    /// A warning about the file or stream that the image is from, to be added to its photo.
    pub(super) warning: Option<Warning>,
}

pub(super) enum Content {
    File(PathBuf),
    Bytes(Vec<u8>),
    /// `page` is the offset of a TIFF's directory, or the identifier of a HEIF's image.
    Page {
        file: SharedFile,
        format: FileFormat,
        page: u64,
    },
    Planes(Planes),
    Pixels(Box<Photo>),
    Failed(Error),
}

/// A file that each of its pages can open independently.
#[derive(Clone, Debug)]
pub enum SharedFile {
    Path(Arc<Path>),
    Bytes(Arc<[u8]>),
}

impl SharedFile {
    pub(super) fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    pub(super) fn open(&self) -> Result<Box<dyn Input>> {
        Ok(match self {
            Self::Path(path) => Box::new(BufReader::new(File::open(path)?)),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }
}

/// Where an image is among the frames or pages of its file or stream.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Position {
    /// The number of the frame or page, from 0.
    pub frame: u64,
    /// In a video or an animation, the seconds from the start, to the microsecond.
    pub time: Option<f64>,
    /// Whether the image is known to be the last. For the images of a stream, that is never known.
    pub is_last: bool,
}

impl Position {
    /// The position of a still image that is treated as a video of one frame.
    pub(crate) const ONLY: Self = Self { frame: 0, time: None, is_last: true };
}

/// A file's images, each with its start time in seconds if it has one. Callers stop at the first
/// error.
pub type Frames = Box<dyn Iterator<Item = Result<(Source, Option<f64>)>> + Send>;

/// A file's images, each with its position if the file has several.
pub type PositionedSources = Box<dyn Iterator<Item = (Option<Position>, Source)> + Send>;

impl Source {
    pub(super) fn new(content: Content) -> Self {
        Self { content, warning: None }
    }

    /// The only or first image of a file. The file is opened only when the image is decoded.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Content::File(path.into()))
    }

    /// The only or first image of a file whose content is in memory.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Bytes(bytes.into()))
    }

    /// An image that could not be fetched. It keeps its place in a batch, and decoding it gives
    /// `error`.
    pub fn failed(error: impl Into<Error>) -> Self {
        Self::new(Content::Failed(error.into()))
    }

    /// Whether the source holds an error instead of an image.
    pub fn has_failed(&self) -> bool {
        matches!(self.content, Content::Failed(_))
    }

    /// The file's bytes or the frame's samples, if they are in memory. They can identify a source
    /// that has no name.
    pub fn content(&self) -> Vec<&[u8]> {
        match &self.content {
            Content::Bytes(bytes) => vec![bytes],
            Content::Page { file: SharedFile::Bytes(bytes), .. } => vec![bytes],
            Content::Planes(planes) => vec![&planes.bytes],
            Content::Pixels(photo) => photo
                .picture
                .iter()
                .chain([&photo.searched])
                .map(|pixels| pixels.as_bytes())
                .collect(),
            Content::File(_) | Content::Page { .. } | Content::Failed(_) => Vec::new(),
        }
    }
}

/// A sequence of just `source`, which has no position.
pub fn single(source: Source) -> PositionedSources {
    Box::new(iter::once((None, source)))
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.content {
            Content::File(path) => write!(f, "Source({path:?})"),
            Content::Bytes(bytes) => write!(f, "Source({} bytes)", bytes.len()),
            Content::Page { .. } => write!(f, "Source(a page)"),
            Content::Planes(_) | Content::Pixels(_) => write!(f, "Source(a frame)"),
            Content::Failed(error) => write!(f, "Source({error:?})"),
        }
    }
}
