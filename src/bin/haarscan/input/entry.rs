//! One input, before it is opened.

use std::path::{Path, PathBuf};

pub enum Entry {
    /// On the command line or in a list.
    Named(PathBuf),
    /// In a directory.
    Found(PathBuf),
    Stdin,
    /// One that cannot be searched, and why.
    Failed(PathBuf, String),
}

/// Inputs, found as they are asked for.
pub type Entries = Box<dyn Iterator<Item = Entry> + Send>;

impl Entry {
    /// What a command-line argument stands for.
    pub fn from_argument(path: PathBuf) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::Named(path) }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Named(path) | Self::Found(path) | Self::Failed(path, _) => path,
            Self::Stdin => Path::new("-"),
        }
    }
}
