//! Images that are still to be decoded.

use std::fmt;
use std::io::Read;
use std::iter;
use std::path::PathBuf;

use super::frames::{self, SharedFile};
use super::planes::Planes;
use super::{DecodeOptions, FileFormat, Photo, Position, stream};
use crate::types::{Error, Result, contain_panic};

/// One image that is still to be decoded, by a [`Decoder`](super::Decoder) or a
/// [`Batch`](crate::Batch).
pub struct Source {
    pub(super) content: Content,
    /// What its photo is to say of the file or stream that it is from.
    pub(super) warning: Option<String>,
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

pub type Positioned = Box<dyn Iterator<Item = (Option<Position>, Source)> + Send>;

impl Source {
    pub(super) fn new(content: Content) -> Self {
        Self { content, warning: None }
    }

    /// The one image of a file, or its first. It is opened only when it is decoded.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Content::File(path.into()))
    }

    /// The content of such a file.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Bytes(bytes.into()))
    }

    /// An image that could not be fetched. It keeps its place in a batch, and gives `error` there.
    pub fn failed(error: impl Into<Error>) -> Self {
        Self::new(Content::Failed(error.into()))
    }

    /// Each frame of a video file, or else the file's one image, which has no position. With
    /// [`DecodeOptions::all_frames`], also each frame of an animation and each page.
    ///
    /// Frames are read as they are asked for, and only for these `options`. Any video but Y4M takes
    /// the `ffmpeg` on the PATH, which ends when the iterator is dropped. If the file is cut short,
    /// the last frame has a [warning](Photo::warning).
    pub fn frames(
        path: impl Into<PathBuf>,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        let path = path.into();
        lazily(move || frames::of_file(&path, options))
    }

    /// The same for what `reader` holds: a Y4M video, one image, or several in a row. An error in
    /// reading is the last source.
    pub fn stream(
        reader: impl Read + Send + 'static,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<Position>, Self)> + Send {
        lazily(move || stream::images(reader, options))
    }

    /// Whether it stands for an error in place of an image.
    pub fn has_failed(&self) -> bool {
        matches!(self.content, Content::Failed(_))
    }

    /// The file's bytes or the frame's samples, if they are in memory. They tell a source that has
    /// no name from another.
    pub fn content(&self) -> Vec<&[u8]> {
        match &self.content {
            Content::Bytes(bytes) => vec![bytes],
            Content::Page { file: SharedFile::Bytes(bytes), .. } => vec![bytes],
            Content::Planes(planes) => vec![&planes.bytes],
            Content::Pixels(photo) => {
                photo.picture.iter().chain([&photo.searched]).map(|it| it.as_bytes()).collect()
            }
            Content::File(_) | Content::Page { .. } | Content::Failed(_) => Vec::new(),
        }
    }
}

pub fn only(source: Source) -> Positioned {
    Box::new(iter::once((None, source)))
}

fn lazily(
    open: impl FnOnce() -> Result<Positioned> + Send,
) -> impl Iterator<Item = (Option<Position>, Source)> + Send {
    let opened = iter::once_with(move || contain_panic(open));
    opened.flat_map(|opened| opened.unwrap_or_else(|error| only(Source::failed(error))))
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
