//! Writing files so that they appear whole or not at all, and are readable by no more people than
//! the photo that they were made from.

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

/// A file that is written as a draft beside its path, and then renamed into place. If it is dropped
/// before that, it leaves nothing behind.
///
/// A file's draft has the same name in every run, so that the next run clears a draft that a killed
/// run left. The draft is locked, so that runs that write the same file take turns.
pub struct AtomicFile {
    /// This field comes first, so that the draft is removed before `file` is closed and its lock is
    /// released.
    draft: TempPath,
    file: File,
    path: PathBuf,
    /// After [`AtomicFile::write_by_name`], the first draft is kept here, since it holds the lock.
    _lock: Option<(TempPath, File)>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::in_series(path, path, Readers::ANY)
    }

    /// Starts one of a series of files that are written one after another. They all use the draft
    /// of the `first`, so that the next run clears that draft even if it writes fewer files.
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

    /// Calls `write` with the name of a file to fill, which it may pass on to another program.
    ///
    /// Windows and SMB shares let only the holder of a lock write to the file. So the content goes
    /// to a second file, and the first draft stays only for its lock.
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

    /// Puts the file in place, and waits until that would survive a power cut. Returns the open
    /// file, which is still locked unless it was written by name.
    pub fn commit(self) -> io::Result<File> {
        self.commit_after(|_| Ok(()))
    }

    /// Like [`AtomicFile::commit`], but calls `make_way` just before the rename.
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

/// Waits until the names in `directory` are on the disk. Windows cannot open a directory in this
/// way, and does not need to.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory).map_or(Ok(()), |directory| sync_file(&directory))
}

/// Renames a file over another. On Windows a failure is retried, since a file cannot be replaced
/// while it is open, and virus scanners and indexers often open one for a moment.
fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    const RETRY_PERIOD: Duration = Duration::from_secs(1);
    let start = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(_) if cfg!(windows) && to.is_file() && start.elapsed() < RETRY_PERIOD => {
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
            // Another run took the new draft for an abandoned one, and removed it before it was
            // locked.
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => clear(draft)?,
            Err(error) => return Err(error),
        }
    }
}

/// Removes `draft` if it is abandoned. If a live run holds it, this waits for that run to finish
/// the file instead.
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

/// The most people who may read a new file. Only Unix's permission bits are considered.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), expect(dead_code))]
pub struct Readers {
    mode: u32,
    /// The group that the group bits of `mode` were meant for, or `None` if they suit any group.
    group: Option<u32>,
}

impl Readers {
    pub const ANY: Self = Self { mode: 0o666, group: None };
    const OWNER: Self = Self { mode: 0o600, group: None };
}

#[cfg(unix)]
impl Readers {
    /// The people who may read the file that has this `metadata`.
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let readers = metadata.mode() & 0o044;
        // Whoever may read may also write, as far as the umask allows.
        Self { mode: 0o600 | readers | readers >> 1, group: Some(metadata.gid()) }
    }

    /// Makes `options` create the file with no more than these readers, so that others cannot open
    /// it even for a moment.
    fn limit(self, options: &mut OpenOptions) {
        std::os::unix::fs::OpenOptionsExt::mode(options, self.mode);
    }

    /// Gives `file` the permissions of the file at `replaced`, if there is one, but never more than
    /// these readers.
    fn apply(self, file: &File, replaced: &Path) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let Ok(new) = file.metadata() else { return };
        let mut limit = self.mode;
        if self.group.is_some_and(|group| group != new.gid()) && limit != Self::ANY.mode {
            // The new file has another group, so the same bits would admit other people than on the
            // input.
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
