//! How haarscan knows its own files: each has a *mark*, with a digest of its name and content.
//!
//! A mark is an extended attribute, which leaves nothing to see among the outputs. On a file system
//! that has none, it is a small file in a hidden directory. A lost mark costs only a needless copy.
//!
//! The mark is set before each change, and vouches for the content both before and after it. So
//! wherever a run is killed, its files are still known as its own.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::paths::{companion_name, directory, file_name, finish_digest};

#[cfg(unix)]
const ATTRIBUTE: &str = "user.haarscan";
const DIRECTORY: &str = ".haarscan-marks";

/// A file's name and its content so far.
#[derive(Clone)]
pub struct Content(Sha256);

impl Content {
    /// Of an empty file at `path`.
    pub fn new(path: &Path) -> Self {
        Self(Sha256::new().chain_update(file_name(path).as_encoded_bytes()).chain_update([0]))
    }

    /// Of the file at `path`, read from `file`.
    pub fn read(path: &Path, mut file: impl Read) -> io::Result<Self> {
        let mut content = Self::new(path);
        io::copy(&mut file, &mut content)?;
        Ok(content)
    }

    pub fn followed_by(&self, bytes: &[u8]) -> Self {
        Self(self.0.clone().chain_update(bytes))
    }

    fn digest(&self) -> [u8; 16] {
        finish_digest(self.0.clone())
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Write for Content {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Marks `file`, which is at `path` or about to be, for a change from `before` to `after`.
pub fn set(file: &File, path: &Path, before: &Content, after: &Content) {
    let mark = [before.digest(), after.digest()].concat();
    if set_attribute(file, &mark).is_err() {
        set_beside(path, &mark).ok();
    }
}

/// Whether haarscan wrote the file at `path`, which may have been changed since.
pub fn is_marked(path: &Path) -> bool {
    get(path).is_some()
}

/// Whether the file at `path` holds what haarscan wrote there.
pub fn is_unchanged(path: &Path) -> bool {
    let content = File::open(path).and_then(|file| Content::read(path, file));
    content.is_ok_and(|content| is_in_mark(path, &content))
}

/// Whether haarscan left exactly this `content` at `path`. Making it read-only counts as a change.
pub fn vouches_for(path: &Path, content: &Content) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.permissions().readonly())
        && is_in_mark(path, content)
}

fn is_in_mark(path: &Path, content: &Content) -> bool {
    get(path).is_some_and(|mark| mark.as_chunks().0.contains(&content.digest()))
}

/// For a file that has gone from `path`.
pub fn forget(path: &Path) {
    fs::remove_file(beside(path)).ok();
}

fn get(path: &Path) -> Option<Vec<u8>> {
    attribute(path).or_else(|| fs::read(beside(path)).ok())
}

fn attribute(_path: &Path) -> Option<Vec<u8>> {
    cfg_select! {
        unix => xattr::get(_path, ATTRIBUTE).ok().flatten(),
        _ => None,
    }
}

fn set_attribute(_file: &File, _mark: &[u8]) -> io::Result<()> {
    cfg_select! {
        unix => xattr::FileExt::set_xattr(_file, ATTRIBUTE, _mark),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// All marks are equally long, so one is overwritten in place, and a kill never leaves it empty.
fn set_beside(path: &Path, mark: &[u8]) -> io::Result<()> {
    let beside = beside(path);
    fs::create_dir_all(directory(&beside))?;
    File::options().write(true).create(true).truncate(false).open(beside)?.write_all(mark)
}

fn beside(path: &Path) -> PathBuf {
    directory(path).join(DIRECTORY).join(companion_name(path, "mark"))
}
