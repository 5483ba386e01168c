//! What a path leads to, however it is spelt, and the names of the hidden files that go with it.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};

use crate::digest::short_digest;

/// The start of every name that haarscan makes up, beside the ones that it is asked for.
pub const HIDDEN_PREFIX: &str = ".haarscan-";
/// This directory holds the marks of the files beside it, where those have no extended attributes.
pub const MARKS_DIRECTORY: &str = ".haarscan-marks";

/// Equal for all the names of one file or directory, through links too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    volume: u64,
    number: u64,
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
        path.metadata().ok().map(Self::from_metadata)
    }

    pub fn of_file(file: &File) -> Option<Self> {
        file.metadata().ok().map(Self::from_metadata)
    }

    fn from_metadata(metadata: Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { volume: metadata.dev(), number: metadata.ino() }
    }
}

#[cfg(windows)]
impl Identity {
    /// `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::windows::fs::OpenOptionsExt;
        /// Without this flag, a directory cannot be opened.
        const BACKUP_SEMANTICS: u32 = 0x0200_0000;
        // Asking for no access gets past every lock.
        let opened = File::options().access_mode(0).custom_flags(BACKUP_SEMANTICS).open(path);
        Self::of_file(&opened.ok()?)
    }

    /// `None` on network drives that give all their files the number 0.
    pub fn of_file(file: &File) -> Option<Self> {
        let facts =
            winapi_util::file::information(file).ok().filter(|file| file.file_index() != 0)?;
        Some(Self { volume: facts.volume_serial_number(), number: facts.file_index() })
    }
}

impl Stream {
    /// That of the file behind it. `None` for a pipe or a terminal.
    pub fn metadata(self) -> Option<Metadata> {
        self.file()?.metadata().ok()
    }

    pub fn identity(self) -> Option<Identity> {
        Identity::of_file(&self.file()?)
    }

    fn file(self) -> Option<File> {
        let copy = match self {
            Self::Input => duplicate(io::stdin()),
            Self::Output => duplicate(io::stdout()),
        };
        copy.ok().filter(is_regular)
    }
}

#[cfg(unix)]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

/// Whether it is no pipe, terminal or other device.
fn is_regular(file: &File) -> bool {
    cfg_select! {
        // There a pipe's metadata says that it is a file.
        windows => winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk()),
        _ => file.metadata().is_ok_and(|metadata| metadata.is_file()),
    }
}

/// Whether `path` is to be written to and never replaced: a pipe, a device, or a name for a stream
/// that the shell has opened, such as `-` or `/dev/stdout`.
pub fn is_stream(path: &Path) -> bool {
    // On Windows, `NUL` and pipes have no metadata, or claim to be files.
    #[cfg(windows)]
    if let Ok(absolute) = path::absolute(path)
        && let Some(Component::Prefix(prefix)) = absolute.components().next()
        && matches!(prefix.kind(), path::Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
    {
        return true;
    }
    path == "-"
        || path
            .metadata()
            .is_ok_and(|file| !file.is_dir() && (!file.is_file() || inherited(path).is_some()))
}

/// Opens `path` for writing, if it [is a stream](is_stream).
pub fn open_stream(path: &Path) -> Option<io::Result<File>> {
    if path == "-" {
        return Some(duplicate(io::stdout()));
    }
    is_stream(path)
        .then(|| inherited(path).unwrap_or_else(|| File::options().write(true).open(path)))
}

/// A copy of the descriptor that `path` names. Opening the path would start at the beginning of a
/// file that the shell is appending to.
#[cfg(unix)]
fn inherited(path: &Path) -> Option<io::Result<File>> {
    const MAX_LINKS: usize = 8;
    let follow = |link: &PathBuf| Some(directory(link).join(link.read_link().ok()?));
    let number =
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).find_map(|name| {
            let number = file_name(&name).to_str()?.parse().ok()?;
            (resolve(directory(&name)) == resolve(Path::new("/dev/fd"))).then_some(number)
        })?;
    // SAFETY: `fcntl` takes no pointers. A descriptor that is open and survives `exec` is not one
    // of this process's own, so nothing closes it.
    unsafe {
        let is_inherited = libc::fcntl(number, libc::F_GETFD) == 0;
        is_inherited.then(|| duplicate(std::os::fd::BorrowedFd::borrow_raw(number)))
    }
}

#[cfg(not(unix))]
fn inherited(_: &Path) -> Option<io::Result<File>> {
    None
}

/// All the parts of `path` but any root, `.` and `..`.
pub fn plain_parts(path: &Path) -> impl DoubleEndedIterator<Item = Component<'_>> {
    path.components().filter(|part| matches!(part, Component::Normal(_)))
}

/// The absolute path without links that `path` leads to, or will once its directories are made.
pub fn resolve(path: &Path) -> PathBuf {
    // Most paths exist, and one call for the whole is far cheaper than one for each part.
    if let Ok(real) = path.canonicalize() {
        return real;
    }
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

/// A digest of where a file is, however its directory is spelt. A link at `path` itself is not followed, since
/// tools such as git-annex point one elsewhere at each edit.
pub fn place_digest(path: &Path) -> u64 {
    short_digest([resolve(directory(path)).join(file_name(path)).as_os_str().as_encoded_bytes()])
}

/// The name of a hidden file that goes with the file at `path`, however long its own name is.
pub fn companion_name(path: &Path, extension: &str) -> String {
    let digest = short_digest([file_name(path).as_encoded_bytes()]);
    format!("{HIDDEN_PREFIX}{digest:016x}.{extension}")
}

/// The directory that holds `path`, which is `.` for a bare name.
pub fn directory(path: &Path) -> &Path {
    path.parent().filter(|&parent| parent != "").unwrap_or(Path::new("."))
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

pub fn file_name(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}

pub fn path_from_bytes(name: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(name).into_owned();
    name.into()
}
