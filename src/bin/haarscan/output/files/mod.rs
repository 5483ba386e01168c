//! Writing files without harm: whole or not at all, one writer at a time, and never at the cost of
//! a file that somebody else made.

mod atomic;
mod identity;
mod keeper;
mod lock;
mod mark;
mod readers;
mod results;

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use sha2::{Digest, Sha256};

pub use atomic::AtomicFile;
pub use identity::{Identity, Stream, resolve};
pub use keeper::{Keeper, Output};
pub use lock::Busy;
pub use mark::{is_marked, is_unchanged};
pub use readers::Readers;
pub use results::ResultsFile;

/// The start of every name that haarscan makes up, beside the ones that it is asked for.
pub const HIDDEN_PREFIX: &str = ".haarscan-";

/// Stands for some bytes in far less memory. It is the same in every release.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 16] {
    finish(parts.into_iter().fold(Sha256::new(), Digest::chain_update))
}

/// The first half of [`digest`], as a number.
pub fn short_digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    u64::from_le_bytes(digest(parts).as_chunks().0[0])
}

fn finish(hasher: Sha256) -> [u8; 16] {
    hasher.finalize().as_chunks().0[0]
}

/// The name of a hidden file that goes with the file at `path`, however long its own name is.
pub fn companion_name(path: &Path, extension: &str) -> String {
    let digest = short_digest([name(path).as_encoded_bytes()]);
    format!("{HIDDEN_PREFIX}{digest:016x}.{extension}")
}

/// The directory that holds `path`, which is `.` for a bare name.
pub fn directory(path: &Path) -> &Path {
    path.parent().filter(|&parent| parent != "").unwrap_or(Path::new("."))
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn name(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}
