//! Finding the images below directories.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::{io, iter};

use super::Identity;
use super::image_files::looks_like_image;

/// One input.
#[derive(Clone)]
pub enum Entry {
    File(PathBuf),
    Stdin,
    /// A place that could not be looked into, and why.
    Unreadable(PathBuf, String),
}

/// Inputs, found as they are asked for.
pub type Entries = Box<dyn Iterator<Item = Entry> + Send>;

impl Entry {
    /// What a command-line argument stands for.
    pub fn from_argument(path: PathBuf) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path) }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) | Self::Unreadable(path, _) => path,
            Self::Stdin => Path::new("-"),
        }
    }
}

/// Replaces each directory among `named` with the images below it, sorted by name.
/// It stays out of the `closed` directories.
pub fn walk(named: impl Iterator<Item = Entry> + Send + 'static, closed: Vec<Identity>) -> Entries {
    Box::new(named.flat_map(move |entry| -> Entries {
        match entry {
            Entry::File(path) if path.is_dir() => {
                let mut found = below(path.clone(), &closed).peekable();
                if found.peek().is_none() {
                    log::warn!("{}: the directory holds no images", path.display());
                }
                Box::new(found)
            }
            other => Box::new(iter::once(other)),
        }
    }))
}

fn below(directory: PathBuf, closed: &[Identity]) -> Entries {
    let children = match sorted_children(&directory) {
        Ok(children) => children,
        Err(cause) => return Box::new(iter::once(Entry::Unreadable(directory, cause.to_string()))),
    };
    // A link back up to here would never end.
    let closed: Vec<_> = closed.iter().cloned().chain(Identity::of(&directory)).collect();
    Box::new(children.into_iter().flat_map(move |(name, kind)| -> Entries {
        let path = directory.join(name);
        let kind = if kind.is_symlink() {
            path.metadata().map_or(kind, |it| it.file_type())
        } else {
            kind
        };
        if kind.is_dir() && !Identity::of(&path).is_some_and(|it| closed.contains(&it)) {
            return below(path, &closed);
        }
        // What is still a link leads nowhere, and opening it will say so.
        let is_input = (kind.is_file() || kind.is_symlink()) && looks_like_image(&path);
        Box::new(is_input.then_some(Entry::File(path)).into_iter())
    }))
}

fn sorted_children(directory: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let mut children = Vec::new();
    for child in fs::read_dir(directory)? {
        let child = child?;
        children.push((child.file_name(), child.file_type()?));
    }
    children.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(children)
}
