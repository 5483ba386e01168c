//! Identifying a file however its path is spelt, and naming the hidden files that go with it.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};

use crate::digest::short_digest;

/// The prefix of every hidden file that haarscan makes for its own use.
pub const HIDDEN_PREFIX: &str = ".haarscan-";
/// On a file system without extended attributes, this directory holds the marks of the files beside
/// it.
pub const MARKS_DIRECTORY: &str = ".haarscan-marks";

/// A value that is the same for all the names of one file or directory, including links to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    volume: u64,
    number: u64,
}

/// A standard stream, which the shell may have redirected from or to a file.
#[derive(Clone, Copy)]
pub enum StandardStream {
    Input,
    Output,
}

#[cfg(unix)]
impl Identity {
    /// Returns `None` if nothing is at `path`.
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
    /// Returns `None` if nothing is at `path`.
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::windows::fs::OpenOptionsExt;
        /// Without this flag, a directory cannot be opened.
        const BACKUP_SEMANTICS: u32 = 0x0200_0000;
        // No lock prevents opening a file with no access rights.
        let opened = File::options().access_mode(0).custom_flags(BACKUP_SEMANTICS).open(path);
        Self::of_file(&opened.ok()?)
    }

    /// Returns `None` on network drives that give all their files the number 0.
    pub fn of_file(file: &File) -> Option<Self> {
        let facts =
            winapi_util::file::information(file).ok().filter(|file| file.file_index() != 0)?;
        Some(Self { volume: facts.volume_serial_number(), number: facts.file_index() })
    }
}

impl StandardStream {
    /// The metadata of the file that the stream is redirected to, or `None` for a pipe or a
    /// terminal.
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

/// Whether `file` is a regular file, and not a pipe, a terminal or another device.
fn is_regular(file: &File) -> bool {
    cfg_select! {
        // On Windows, a pipe's metadata claims that it is a file.
        windows => winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk()),
        _ => file.metadata().is_ok_and(|metadata| metadata.is_file()),
    }
}

/// Whether `path` must be written to and never replaced. That holds for a pipe, a device, and any
/// name for a stream that the shell has opened, such as `-` or `/dev/stdout`.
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

/// Duplicates the inherited descriptor that `path` names, if it names one. Opening the path again
/// would write from the beginning of a file that the shell is appending to.
#[cfg(unix)]
fn inherited(path: &Path) -> Option<io::Result<File>> {
    const MAX_LINKS: usize = 8;
    let follow = |link: &PathBuf| Some(directory(link).join(link.read_link().ok()?));
    let number =
        std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).find_map(|name| {
            let number = file_name(&name).to_str()?.parse().ok()?;
            (resolve(directory(&name)) == resolve(Path::new("/dev/fd"))).then_some(number)
        })?;
    // SAFETY: `fcntl` takes no pointers. This process opens its own files with close-on-exec, so an
    // open descriptor without that flag was inherited, and nothing here closes it.
    unsafe {
        let is_inherited = libc::fcntl(number, libc::F_GETFD) == 0;
        is_inherited.then(|| duplicate(std::os::fd::BorrowedFd::borrow_raw(number)))
    }
}

#[cfg(not(unix))]
fn inherited(_: &Path) -> Option<io::Result<File>> {
    None
}

/// The components of `path`, without any root, `.` or `..`.
pub fn normal_components(path: &Path) -> impl DoubleEndedIterator<Item = Component<'_>> {
    path.components().filter(|part| matches!(part, Component::Normal(_)))
}

/// The absolute path that `path` leads to, with links resolved. The path need not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    // Most paths exist, and one call for the whole path is far cheaper than one for each component.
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

/// A digest of a file's location, however its directory is spelt. A link at `path` itself is not
/// followed, since tools such as git-annex give the link a new target at each edit.
pub fn location_digest(path: &Path) -> u64 {
    short_digest([resolve(directory(path)).join(file_name(path)).as_os_str().as_encoded_bytes()])
}

/// The name of a hidden file that goes with the file at `path`. It holds a digest of that file's
/// name, so its length is fixed.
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
