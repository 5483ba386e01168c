//! Files that appear whole or not at all, and that keep what is made from a private photo private.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::mem::replace;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use haarscan::sync_file;
use tempfile::TempPath;

use super::lock;
use crate::paths::{companion_name, directory, remove_if_present};

/// Is written as a draft beside its path, and renamed into place. If dropped first, it leaves
/// nothing.
///
/// A draft has the same name each time, so that the next run clears what a killed one left. It is
/// locked, so that runs that write the same file take turns.
pub struct AtomicFile {
    /// Removed before `file` is closed, while the lock still holds.
    draft: TempPath,
    file: File,
    path: PathBuf,
    /// Once the content is in another file, the first draft is held here for its lock.
    _lock: Option<(TempPath, File)>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::in_series(path, path, Readers::ANY)
    }

    /// Files that are written one after another share the draft of the `first`, so that a rerun
    /// clears it even if it writes fewer of them.
    pub fn in_series(path: &Path, first: &Path, readers: Readers) -> io::Result<Self> {
        let draft = draft_path(first);
        let file = create_draft(&draft, readers).map_err(|error| {
            let cause = format!("cannot make a file in {}: {error}", directory(path).display());
            io::Error::new(error.kind(), cause)
        })?;
        readers.apply(&file, path);
        Ok(Self {
            draft: TempPath::try_from_path(draft)?,
            file,
            path: path.to_owned(),
            _lock: None,
        })
    }

    /// Replaces the file at `path` with `bytes`, whoever made it.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let draft = Self::create(path)?;
        draft.file().write_all(bytes)?;
        draft.commit().map(drop)
    }

    /// Removes the draft that a killed run may have left for the file at `path`.
    pub fn clear_draft(path: &Path) -> io::Result<()> {
        clear(&draft_path(path))
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Has `write`, which may be another program, fill a file of the name that it is given.
    ///
    /// Windows and SMB shares let nobody else write a file that is locked. So the content goes to a
    /// second file, and the first stays only for its lock.
    pub fn write_by_name(&mut self, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let part = TempPath::try_from_path(part_path(&self.draft))?;
        remove_if_present(&part)?;
        let mut options = File::options();
        Readers::OWNER.limit(options.write(true).create_new(true));
        options.open(&part)?;
        write(&part)?;
        let file = lock::options().open(&part)?;
        // Some file systems have no permissions to set.
        file.set_permissions(self.file.metadata()?.permissions()).ok();
        self._lock = Some((replace(&mut self.draft, part), replace(&mut self.file, file)));
        Ok(())
    }

    /// Puts the file in place, and waits until that would outlast a power cut. Returns it open, and
    /// still locked unless it was written by name.
    pub fn commit(self) -> io::Result<File> {
        self.commit_after(|_| Ok(()))
    }

    /// The same, with `make_way` called at the last moment before the rename.
    pub fn commit_after(
        mut self,
        make_way: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<File> {
        sync_file(&self.file)?;
        make_way(&self.file)?;
        rename_over(&self.draft, &self.path)?;
        self.draft.disable_cleanup(true);
        sync_directory(directory(&self.path))?;
        Ok(self.file)
    }
}

/// Waits until the names in `directory` are on the disk. Windows cannot open one, and need not.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory).map_or(Ok(()), |directory| sync_file(&directory))
}

/// Windows may refuse to replace a file that is open, as one often is for a moment by a virus
/// scanner or an indexer.
fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(1);
    let start = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(_) if cfg!(windows) && to.is_file() && start.elapsed() < PATIENCE => {
                thread::sleep(Duration::from_millis(5));
            }
            renamed => return renamed,
        }
    }
}

fn draft_path(path: &Path) -> PathBuf {
    path.with_file_name(companion_name(path, "tmp"))
}

fn part_path(draft: &Path) -> PathBuf {
    draft.with_extension("part")
}

fn create_draft(draft: &Path, readers: Readers) -> io::Result<File> {
    let mut options = lock::options();
    readers.limit(options.create_new(true));
    loop {
        match options.open(draft) {
            Ok(file) if lock::wait_for(&file, draft) => return Ok(file),
            // Another run took it for a killed run's, just before it was locked.
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => clear(draft)?,
            Err(error) => return Err(error),
        }
    }
}

/// Removes `draft`, unless a live run has it. Then it waits for that run to finish the file.
fn clear(draft: &Path) -> io::Result<()> {
    let opened = lock::open_when_free(draft);
    let is_abandoned = match &opened {
        Ok(file) => lock::wait_for(file, draft),
        Err(error) => error.kind() != ErrorKind::NotFound || draft.is_symlink(),
    };
    if is_abandoned {
        remove_if_present(&part_path(draft))?;
        remove_if_present(draft)?;
    }
    Ok(())
}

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
    const OWNER: Self = Self { mode: 0o600, group: None };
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
    fn limit(self, options: &mut OpenOptions) {
        std::os::unix::fs::OpenOptionsExt::mode(options, self.mode);
    }

    /// Gives `file` the permissions of the file at `replaced`, if any, as far as these allow.
    fn apply(self, file: &File, replaced: &Path) {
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

    fn limit(self, _: &mut OpenOptions) {}

    fn apply(self, _: &File, _: &Path) {}
}
