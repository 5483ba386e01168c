//! Lists of paths, read as they arrive.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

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
    let source: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut reader = BufReader::new(source);
    // Paths are bytes, unless a byte order mark says that Windows saved them as text.
    if Encoding::for_bom(reader.fill_buf()?).is_some() {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        reader = BufReader::new(Box::new(Cursor::new(text)));
    }
    let names = reader.split(if separator == Separator::Line { b'\n' } else { 0 });
    let (list, mut failed) = (path.to_owned(), false);
    let entries = names.map_while(move |name| match name {
        Ok(line) if separator == Separator::Line => Some(Entry::File(line_to_path(&line))),
        Ok(name) => Some(Entry::File(to_path(&name))),
        Err(_) if failed => None,
        Err(error) => {
            failed = true;
            Some(Entry::Unreadable(list.clone(), error.to_string()))
        }
    });
    Ok(entries.filter(|entry| entry.path() != ""))
}

/// Spaces around a line are stray ones, unless a file really has that name.
fn line_to_path(line: &[u8]) -> PathBuf {
    let as_written = to_path(line.strip_suffix(b"\r").unwrap_or(line));
    let trimmed = to_path(line.trim_ascii());
    if as_written == trimmed || as_written.exists() { as_written } else { trimmed }
}

fn to_path(name: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(name).into_owned();
    name.into()
}
