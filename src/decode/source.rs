//! Images that are still to be decoded.

use std::fmt;
use std::io::{BufReader, Cursor, Read};
use std::iter;
use std::path::PathBuf;

use super::format::Codec;
use super::y4m::{self, Frame, Video};
use super::{DecodeOptions, FileFormat};
use crate::types::{Error, Result, contain_panic};

/// One image that is still to be decoded, by a [`Decoder`](super::Decoder) or a
/// [`Batch`](crate::Batch).
pub struct Source(pub(super) Content);

pub(super) enum Content {
    File(PathBuf),
    Bytes(Vec<u8>),
    /// All of a stream, which may hold more than one image.
    Stream(Vec<u8>),
    Frame(Frame),
    Failed(Error),
}

type Numbered = Box<dyn Iterator<Item = (Option<u64>, Source)> + Send>;

impl Source {
    /// A file, which is opened only when it is decoded.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Content::File(path.into()))
    }

    /// The content of a file.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Content::Bytes(bytes.into()))
    }

    /// An image that could not be fetched. It keeps its place in a batch, and gives `error` there.
    pub fn failed(error: impl Into<Error>) -> Self {
        Self(Content::Failed(error.into()))
    }

    /// The file's bytes or the frame's planes, if they are in memory. They tell a source that has
    /// no name from another.
    pub fn content(&self) -> Vec<&[u8]> {
        match &self.0 {
            Content::Bytes(bytes) | Content::Stream(bytes) => vec![bytes],
            Content::Frame(frame) => frame.planes(),
            Content::File(_) | Content::Failed(_) => Vec::new(),
        }
    }

    /// What `reader` holds: one image, or each frame of a Y4M video with its number from 0.
    ///
    /// Frames are read as they are asked for, and keep only the planes that `options` need.
    /// An error in reading is the last source. Of several images in a row, the first is decoded,
    /// with a [warning](super::Photo::warning).
    pub fn stream(
        reader: impl Read + Send + 'static,
        options: DecodeOptions,
    ) -> impl Iterator<Item = (Option<u64>, Self)> + Send {
        let opened = iter::once_with(move || contain_panic(|| open(reader, options)));
        opened.flat_map(|opened| opened.unwrap_or_else(|error| only(Self::failed(error))))
    }
}

fn only(source: Source) -> Numbered {
    Box::new(iter::once((None, source)))
}

fn open(mut reader: impl Read + Send + 'static, options: DecodeOptions) -> Result<Numbered> {
    let mut bytes = Vec::new();
    reader.by_ref().take(y4m::SIGNATURE.len() as u64).read_to_end(&mut bytes)?;
    if bytes != y4m::SIGNATURE {
        // What is no image may never end, so it is refused before it is read.
        let missing = FileFormat::SIGNATURE_LEN - bytes.len();
        reader.by_ref().take(missing as u64).read_to_end(&mut bytes)?;
        Codec::for_signature(&bytes)?;
        options.read_to_end(reader, &mut bytes)?;
        return Ok(only(Source(Content::Stream(bytes))));
    }
    let mut video = Some(Video::open(BufReader::new(Cursor::new(bytes).chain(reader)), options)?);
    let frames = iter::from_fn(move || {
        let open = video.as_mut()?;
        match contain_panic(|| open.next_frame()) {
            Ok(frame) => frame.map(|frame| Source(Content::Frame(frame))),
            Err(error) => {
                video = None;
                Some(Source::failed(error))
            }
        }
    });
    Ok(Box::new((0..).map(Some).zip(frames)))
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Content::File(path) => write!(f, "Source({path:?})"),
            Content::Bytes(bytes) | Content::Stream(bytes) => {
                write!(f, "Source({} bytes)", bytes.len())
            }
            Content::Frame(_) => write!(f, "Source(a frame of video)"),
            Content::Failed(error) => write!(f, "Source({error:?})"),
        }
    }
}
