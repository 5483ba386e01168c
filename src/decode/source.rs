//! From entries to single images: a file is one, standard input may be many.

use std::io::{self, Cursor, Read};
use std::iter;
use std::path::PathBuf;

use super::format::Y4M_MAGIC;
use super::video::{Frame, Video};
use super::{Entry, Error, Request, Result};

/// One image, not yet decoded.
pub struct Source {
    pub origin: Origin,
    pub content: Content,
}

/// Where an image came from.
pub struct Origin {
    /// The entry's place among all the inputs, before any are left to other shards.
    pub index: usize,
    pub path: PathBuf,
    pub frame: Option<u64>,
}

pub enum Content {
    File(PathBuf),
    Bytes(Vec<u8>),
    Frame(Frame),
    Unreadable(Error),
}

type Contents = Box<dyn Iterator<Item = (Option<u64>, Content)> + Send>;

/// The images of the entry at `index`. Standard input is read as they are asked for.
pub fn sources(index: usize, entry: Entry, request: Request) -> impl Iterator<Item = Source> {
    let path = entry.path().to_owned();
    let contents = match entry {
        Entry::File(path) => only(Content::File(path)),
        Entry::Unreadable(_, cause) => only(Content::Unreadable(io::Error::other(cause).into())),
        Entry::Stdin => stdin(request).unwrap_or_else(|error| only(Content::Unreadable(error))),
    };
    contents.map(move |(frame, content)| Source {
        origin: Origin { index, path: path.clone(), frame },
        content,
    })
}

fn only(content: Content) -> Contents {
    Box::new(iter::once((None, content)))
}

fn stdin(request: Request) -> Result<Contents> {
    let mut bytes = Vec::new();
    io::stdin().take(Y4M_MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes != Y4M_MAGIC {
        io::stdin().read_to_end(&mut bytes)?;
        return Ok(only(Content::Bytes(bytes)));
    }
    let mut video = Some(Video::open(Cursor::new(bytes).chain(io::stdin()), request)?);
    let frames = iter::from_fn(move || match video.as_mut()?.next_frame() {
        Ok(frame) => frame.map(Content::Frame),
        Err(error) => {
            video = None;
            Some(Content::Unreadable(error))
        }
    });
    Ok(Box::new((0..).map(Some).zip(frames)))
}
