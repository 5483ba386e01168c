//! Keeps what is made from a private photo private.

use std::fs::{File, Metadata, OpenOptions};
use std::path::Path;

/// Who may read a new file, at most. Only Unix's permission bits are looked at.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), expect(dead_code))]
pub struct Readers {
    mode: u32,
    /// The group that the group's bits of `mode` are meant for, if not any.
    group: Option<u32>,
}

impl Readers {
    pub const ANY: Self = Self { mode: 0o666, group: None };
}

#[cfg(unix)]
impl Readers {
    /// Those who may read the file that has this `metadata`.
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let readers = metadata.mode() & 0o044;
        // Whoever may read may also write, as far as the umask allows.
        Self { mode: 0o600 | readers | readers >> 1, group: Some(metadata.gid()) }
    }

    /// Has the file made with no more than these readers, so that it is never open to others.
    pub(super) fn limit(self, options: &mut OpenOptions) {
        std::os::unix::fs::OpenOptionsExt::mode(options, self.mode);
    }

    /// Gives `file` the permissions of the file at `replaced`, if any, as far as these allow.
    pub(super) fn apply(self, file: &File, replaced: &Path) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let Ok(new) = file.metadata() else { return };
        let mut limit = self.mode;
        if self.group.is_some_and(|group| group != new.gid()) && limit != Self::ANY.mode {
            // The bits would let in other people than they did on the input.
            limit = 0o600;
        }
        let mode = (replaced.metadata().unwrap_or(new.clone()).mode() | 0o600) & limit;
        if mode != new.mode() & 0o7777 {
            // Some file systems have no permissions to set.
            file.set_permissions(PermissionsExt::from_mode(mode)).ok();
        }
    }
}

#[cfg(not(unix))]
impl Readers {
    pub fn of(_: &Metadata) -> Self {
        Self::ANY
    }

    pub(super) fn limit(self, _: &mut OpenOptions) {}

    pub(super) fn apply(self, _: &File, _: &Path) {}
}
