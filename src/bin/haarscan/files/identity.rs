//! What a path leads to, however it is spelt.

use std::fs::{File, Metadata};
use std::path::{self, Component, Path, PathBuf};

/// Equal for all the names of one file or directory, through links too.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    #[cfg(unix)]
    device_and_inode: (u64, u64),
    #[cfg(not(unix))]
    real_path: PathBuf,
}

/// A stream that the shell may have redirected from or to a file.
#[derive(Clone, Copy)]
pub enum Stream {
    Input,
    Output,
}

#[cfg(unix)]
impl Identity {
    /// `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().and_then(Self::from_metadata)
    }

    pub fn from_metadata(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        Some(Self { device_and_inode: (metadata.dev(), metadata.ino()) })
    }
}

#[cfg(not(unix))]
impl Identity {
    /// `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().map(|real_path| Self { real_path })
    }

    /// Only Unix tells it without a path.
    pub fn from_metadata(_: &Metadata) -> Option<Self> {
        None
    }
}

impl Stream {
    /// That of the file behind it. `None` for a pipe or a terminal.
    pub fn metadata(self) -> Option<Metadata> {
        #[cfg(unix)]
        use std::os::fd::AsFd;
        #[cfg(windows)]
        use std::os::windows::io::AsHandle;
        let copy = cfg_select! {
            unix => match self {
                Self::Input => std::io::stdin().as_fd().try_clone_to_owned(),
                Self::Output => std::io::stdout().as_fd().try_clone_to_owned(),
            },
            windows => match self {
                Self::Input => std::io::stdin().as_handle().try_clone_to_owned(),
                Self::Output => std::io::stdout().as_handle().try_clone_to_owned(),
            },
        };
        File::from(copy.ok()?).metadata().ok().filter(Metadata::is_file)
    }

    pub fn identity(self) -> Option<Identity> {
        Identity::from_metadata(&self.metadata()?)
    }
}

/// The absolute path without links that `path` leads to, or will once its directories are made.
pub fn resolve(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}
