//! Finding the images below directories.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::Identity;
use super::format::looks_like_image;

/// One input.
#[derive(Clone)]
pub enum Entry {
    File(PathBuf),
    Stdin,
    /// A place that could not be looked into, and why.
    Unreadable(PathBuf, String),
}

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
/// It stays out of the `excluded` directories.
pub fn walk(
    named: impl Iterator<Item = Entry>,
    excluded: Arc<[Identity]>,
) -> impl Iterator<Item = Entry> {
    named.flat_map(move |entry| {
        let (found, itself) = match entry {
            Entry::File(path) if path.is_dir() => (Some(below(path, excluded.clone())), None),
            other => (None, Some(other)),
        };
        found.into_iter().flatten().chain(itself)
    })
}

fn below(directory: PathBuf, excluded: Arc<[Identity]>) -> impl Iterator<Item = Entry> {
    let is_excluded = move |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && Identity::of(entry.path()).is_some_and(|it| excluded.contains(&it))
    };
    // Siblings differ only in their last part, so this is by name without finding that part.
    let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    let tree = WalkDir::new(&directory).follow_links(true).sort_by(by_name).into_iter();
    let root = directory.clone();
    let to_input = move |found: Result<DirEntry, walkdir::Error>| match found {
        Ok(entry) => (entry.file_type().is_file() && looks_like_image(entry.path()))
            .then(|| Entry::File(entry.into_path())),
        Err(error) => unreadable(error.path().unwrap_or(&root), error.io_error()),
    };
    let mut inputs = tree.filter_entry(move |it| !is_excluded(it)).filter_map(to_input).peekable();
    if inputs.peek().is_none() {
        log::warn!("{}: the directory holds no images", directory.display());
    }
    inputs
}

/// A link back to a parent, or a dead one that names no image, hides nothing.
fn unreadable(path: &Path, cause: Option<&io::Error>) -> Option<Entry> {
    let is_dead_link = path.is_symlink() && !path.exists();
    let cause = cause.filter(|_| !is_dead_link || looks_like_image(path))?;
    Some(Entry::Unreadable(path.to_owned(), cause.to_string()))
}
