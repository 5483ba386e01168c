//! Lists of paths, read as they arrive.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::iter;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Entry;

/// What ends each path of a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Line,
    Nul,
}

/// The entries of the list at `path`, or on standard input for `-`.
pub fn read_list(
    path: &Path,
    separator: Separator,
) -> io::Result<impl Iterator<Item = Entry> + use<>> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let source: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    // Paths are bytes, unless a byte order mark says that Windows saved them as text.
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let names = BufReader::new(text).split(if separator == Separator::Line { b'\n' } else { 0 });
    let (list, mut failed) = (path.to_owned(), false);
    let entries = names.map_while(move |name| match name {
        Ok(line) if separator == Separator::Line => Some(Entry::Named(line_to_path(&line))),
        Ok(name) => Some(Entry::Named(path_from_bytes(&name))),
        Err(_) if failed => None,
        Err(error) => {
            failed = true;
            Some(Entry::Failed(list.clone(), error.to_string()))
        }
    });
    let mut entries = entries.filter(|entry| entry.path() != "").peekable();
    let list = path.to_owned();
    let checked = iter::once_with(move || {
        if entries.peek().is_none() {
            log::warn!("{}: the list names no inputs", list.display());
        }
        entries
    });
    Ok(checked.flatten())
}

/// Spaces around a line are stray ones, unless a file really has that name.
fn line_to_path(line: &[u8]) -> PathBuf {
    // Windows opens a name with spaces at its end as if it had none.
    let line = if cfg!(windows) { line.trim_ascii_end() } else { line };
    let as_written = path_from_bytes(line.strip_suffix(b"\r").unwrap_or(line));
    let trimmed = path_from_bytes(line.trim_ascii());
    if as_written == trimmed || as_written.exists() { as_written } else { trimmed }
}

pub fn path_from_bytes(name: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(name).into_owned();
    name.into()
}
