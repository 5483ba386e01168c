//! Replacing and removing files, while keeping every one that is not haarscan's own to destroy.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::TempPath;

use super::atomic::sync_directory;
use super::mark::{self, Content};
use super::{AtomicFile, Readers};
use crate::paths::{directory, file_name, remove_if_present};

/// Hidden, so that `*` leaves it out of whatever is published from the same directory.
const KEPT_DIRECTORY: &str = ".haarscan-kept";
/// Leaves room for the copy's number in the 255 bytes that file systems allow a name.
const MAX_NAME_BYTES: usize = 240;

/// Moves *foreign* files out of the way: those that haarscan did not write, or that have changed.
pub struct Keeper {
    /// Destroy them instead.
    overwrite: bool,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    count: usize,
    first: PathBuf,
    directories: BTreeSet<PathBuf>,
}

impl Keeper {
    pub fn new(overwrite: bool) -> Self {
        Self { overwrite, kept: Mutex::default() }
    }

    /// Puts `bytes` in place by way of their `draft`, and returns once they are on the disk.
    ///
    /// An empty file in the way is a placeholder, such as `mktemp` makes, unless this kind of output
    /// `may_be_empty`: an empty label file says that there is no object.
    pub fn write(&self, draft: AtomicFile, bytes: &[u8], may_be_empty: bool) -> io::Result<()> {
        draft.file().write_all(bytes)?;
        let new = Content::new(draft.path()).followed_by(bytes);
        self.commit(draft, new, may_be_empty)
    }

    /// The same for a `draft` that has been written already, being too large for memory.
    pub fn adopt(&self, draft: AtomicFile) -> io::Result<()> {
        draft.file().rewind()?;
        let new = Content::read(draft.path(), draft.file())?;
        self.commit(draft, new, false)
    }

    fn commit(&self, draft: AtomicFile, new: Content, may_be_empty: bool) -> io::Result<()> {
        let path = &draft.path().to_owned();
        let committed = draft.commit_after(|file| {
            let is_spare = |old: &Content| {
                *old == new
                    || mark::vouches_for(path, old)
                    || (!may_be_empty && *old == Content::new(path))
            };
            let old = self.keep_unless(path, is_spare)?;
            mark::set(file, path, old.as_ref().unwrap_or(&new), &new);
            Ok(())
        });
        committed.map(drop)
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        self.keep_unless(path, |old| mark::vouches_for(path, old))?;
        remove_if_present(path)?;
        mark::forget(path);
        sync_directory(directory(path))
    }

    /// Moves the file at `path` out of the way, unless its content `is_spare`. Returns the content
    /// that it left there.
    pub fn keep_unless(
        &self,
        path: &Path,
        is_spare: impl FnOnce(&Content) -> bool,
    ) -> io::Result<Option<Content>> {
        let kind = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            metadata => metadata?.file_type(),
        };
        // A directory is safe where it is: nothing is renamed over one.
        if self.overwrite || kind.is_dir() {
            return Ok(None);
        }
        if kind.is_file()
            && let Ok(old) = File::open(path).and_then(|file| Content::read(path, file))
            && is_spare(&old)
        {
            return Ok(Some(old));
        }
        make_kept_directory(path).and_then(|kept| self.store(path, &kept)).map_err(not_kept)?;
        Ok(None)
    }

    /// Keeps a copy of `file`, for a caller that has to leave it at `path` to hold its lock.
    pub(super) fn keep_copy(&self, mut file: &File, path: &Path) -> io::Result<()> {
        let mut copy = || {
            let kept = make_kept_directory(path)?;
            let draft = AtomicFile::in_series(&kept, &kept, Readers::of(&file.metadata()?))?;
            file.rewind()?;
            io::copy(&mut file, &mut draft.file())?;
            draft.commit_by(|draft| self.store(draft, &kept))
        };
        if self.overwrite { Ok(()) } else { copy().map_err(not_kept) }
    }

    /// Says how many files were kept, and where.
    pub fn report(&self) {
        let Kept { count, first, directories } =
            &*self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let first_directory = directory(first).display();
        let (what, place) = match (count, directories.len()) {
            (0, _) => return,
            (1, _) => ("1 file".to_owned(), format!("as {}", first.display())),
            (_, 1) => (format!("{count} files"), format!("in {first_directory}")),
            (_, all) => (
                format!("{count} files"),
                format!("in {first_directory} and {} more of that name", all - 1),
            ),
        };
        log::warn!(
            "replaced {what} that haarscan had not written, or that had changed since: kept \
             {place} (--overwrite keeps none)"
        );
    }

    /// Renames `file` to `name.~1~` or the next such name that is free, as `cp --backup` does.
    /// No walk takes that for an image, and no pattern for the original's extension matches it.
    fn store(&self, file: &Path, name: &Path) -> io::Result<()> {
        let mut number = 0;
        let copy = loop {
            number += 1;
            let copy = name.with_added_extension(format!("~{number}~"));
            match rename_to_free_name(file, &copy) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                renamed => break renamed.map(|()| copy)?,
            }
        };
        log::info!("kept {}", copy.display());
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.directories.insert(directory(name).to_owned());
        kept.count += 1;
        if kept.count == 1 || copy < kept.first {
            kept.first = copy;
        }
        drop(kept);
        sync_directory(directory(name))
    }
}

/// Fails with `AlreadyExists` rather than replace anything.
fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    match file.persist_noclobber(to) {
        // Some file systems can neither rename in this way nor link. There the name is taken first.
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => {
            File::create_new(to)?;
            fs::rename(from, to).inspect_err(|_| _ = fs::remove_file(to))
        }
        renamed => Ok(renamed?),
    }
}

/// Returns the path there that copies of the file at `path` are numbered after. The directory is
/// beside the file, so that it is on the same file system and behind the same permissions.
fn make_kept_directory(path: &Path) -> io::Result<PathBuf> {
    let kept = path.with_file_name(KEPT_DIRECTORY);
    match fs::create_dir(&kept) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        made => {
            made?;
            // Everyone who shares the directory above must be able to keep files here.
            fs::set_permissions(&kept, directory(path).metadata()?.permissions()).ok();
            sync_directory(directory(path))?;
        }
    }
    let mut name = OsString::from(file_name(path));
    if name.len() > MAX_NAME_BYTES {
        let text = name.to_string_lossy();
        name = text[..text.floor_char_boundary(MAX_NAME_BYTES)].into();
    }
    Ok(kept.join(name))
}

fn not_kept(cause: io::Error) -> io::Error {
    let fault = format!(
        "the file that is there is not haarscan's own, and cannot be kept in {KEPT_DIRECTORY}: \
         {cause}; --overwrite replaces it with no copy"
    );
    io::Error::new(cause.kind(), fault)
}
