//! Whether two paths lead to one file.

use std::path::Path;

/// Equal for all the names of one file or directory, through links too.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    #[cfg(unix)]
    device_and_inode: (u64, u64),
    #[cfg(not(unix))]
    real_path: std::path::PathBuf,
}

impl Identity {
    /// `None` if nothing is there.
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        path.metadata()
            .ok()
            .map(|metadata| Self { device_and_inode: (metadata.dev(), metadata.ino()) })
    }

    /// `None` if nothing is there.
    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().map(|real_path| Self { real_path })
    }
}
