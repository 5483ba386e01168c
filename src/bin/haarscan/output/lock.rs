//! Locks that give a file one writer among all processes and hosts.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempPath;

use crate::paths::{Identity, companion_name};

const BUSY: &str = "another run is writing it";

/// The options for opening a file that is to be locked. They include writing, since NFS grants an
/// exclusive lock only on a file that is open for writing.
pub fn options() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    // On Windows a lock would keep readers out too. So the file is instead shared for reading and
    // renaming only.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b101);
    options
}

/// Opens or creates the file at `path` without changing it, and locks it until it is closed. On a
/// file system without locks, a lock file is returned too, which keeps other runs out until it is
/// dropped.
pub fn open_exclusive(path: &Path) -> Result<(File, Option<TempPath>)> {
    loop {
        let file = match options().create(true).open(path) {
            Err(error) if is_held(&error) => bail!(BUSY),
            opened => opened?,
        };
        match if cfg!(unix) { file.try_lock() } else { Ok(()) } {
            Ok(()) if is_at(&file, path) => return Ok((file, None)),
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(BUSY),
            Err(TryLockError::Error(cause)) => {
                let lock_file = make_lock_file(path, &cause)?;
                return Ok((options().open(path)?, Some(lock_file)));
            }
        }
    }
}

/// Opens the file at `path`, waiting while another run holds it. This polls, since Windows has no
/// call that waits.
pub fn open_when_free(path: &Path) -> io::Result<File> {
    loop {
        match options().open(path) {
            Err(error) if is_held(&error) => thread::sleep(Duration::from_millis(5)),
            opened => return opened,
        }
    }
}

/// Whether Windows refused to open a file because another run has opened it with [`options`].
fn is_held(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Waits for the lock on `file`, if its file system has locks. Returns `false` if the file is no
/// longer at `path` by then, so that the lock guards nothing.
pub fn wait_for(file: &File, path: &Path) -> bool {
    if cfg!(unix) {
        file.lock().ok();
    }
    is_at(file, path)
}

/// Whether `file` is still the one at `path`. The lock's previous holder may have renamed another
/// file to that path.
fn is_at(file: &File, path: &Path) -> bool {
    let opened = Identity::of_file(file);
    opened.is_none() || opened == Identity::of(path)
}

fn make_lock_file(path: &Path, cause: &io::Error) -> Result<TempPath> {
    let real = fs::canonicalize(path)?;
    let lock_file = real.with_file_name(companion_name(&real, "lock"));
    match File::create_new(&lock_file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{BUSY}, or was killed; if none is running, remove {}", lock_file.display())
        }
        made => {
            made?;
            let (path, stand_in) = (path.display(), lock_file.display());
            log::warn!("cannot lock {path}: {cause}; {stand_in} keeps other runs out instead");
            Ok(TempPath::try_from_path(lock_file)?)
        }
    }
}
