//! Writing a file so that it appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path};

use crate::types::{Error, Result};

/// Has `write` fill a temporary file, which then replaces `path`. An error names `path`.
///
/// Fails if `path` is the `input`. The new file is readable only by those who can read both the
/// input and the file that it replaces. If `path` is a pipe or a device, the result is copied into
/// it.
pub fn write_atomically(
    input: Option<&Path>,
    path: &Path,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        let real = |path: &Path| path.canonicalize().ok();
        if input.and_then(real).is_some_and(|input| Some(input) == real(path)) {
            return Err(Error::Output("the output is the input".into()));
        }
        if path.exists() && !path.is_file() {
            // Some formats are written out of order, which a pipe does not allow.
            let draft = tempfile::NamedTempFile::new()?;
            write(draft.path())?;
            return Ok(io::copy(&mut draft.reopen()?, &mut File::create(path)?).map(drop)?);
        }
        let target = path::absolute(path)?;
        let directory = target.parent().unwrap_or(&target);
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(common_permissions(input.into_iter().chain([path]), directory)?);
        let draft = builder.prefix(".haarscan-").tempfile_in(directory)?;
        write(draft.path())?;
        sync_file(draft.as_file())?;
        Ok(draft.persist(&target).map(drop).map_err(io::Error::from)?)
    };
    attempt().map_err(|error| error.about(path.display()))
}

/// Waits until `file` is on the disk. Succeeds at once on a file system that cannot sync.
#[doc(hidden)]
pub fn sync_file(file: &File) -> io::Result<()> {
    let is_unsupported = |error: &io::Error| {
        #[cfg(unix)]
        if matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY)) {
            return true;
        }
        matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
    };
    let synced = file.sync_data();
    // On macOS, Rust asks for a full flush, which SMB shares refuse although they allow `fsync`.
    #[cfg(unix)]
    let synced = match synced {
        Err(error) if is_unsupported(&error) => {
            // SAFETY: the descriptor is open, and the call takes no pointers.
            let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        }
        other => other,
    };
    synced.or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// Permissions for a new file in `directory` that admit only those who can read all the `files`.
#[cfg(unix)]
fn common_permissions<'a>(
    files: impl Iterator<Item = &'a Path>,
    directory: &Path,
) -> io::Result<fs::Permissions> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let group = tempfile::tempfile_in(directory)?.metadata()?.gid();
    let shared = files.flat_map(fs::metadata).map(|file| match file.mode() & 0o044 {
        readers if readers == 0o044 || file.gid() == group => readers | readers >> 1,
        _ => 0,
    });
    Ok(PermissionsExt::from_mode(0o600 | shared.fold(0o066, |all, one| all & one)))
}
