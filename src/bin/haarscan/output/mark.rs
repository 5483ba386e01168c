//! How haarscan recognises its own files. Each has a *mark*, which holds a digest of the file's
//! name and content, and says what kind of output the file is and what it was made from.
//!
//! A mark is an extended attribute, so it adds nothing visible to the outputs. On a file system
//! without extended attributes, it is a small sidecar file in a hidden directory. A mark may be
//! published with its file, so it holds only digests and no path.
//!
//! The mark is set before each change, and vouches for the content both before and after the
//! change. So whenever a run is killed, its files are still recognised.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::digest::short_digest;
use crate::paths::{MARKS_DIRECTORY, companion_name, directory, file_name};

#[cfg(unix)]
const ATTRIBUTE: &str = "user.haarscan";
const VERSION: u8 = 2;

/// A file's mark, which is a stored format. Version 1 has only the digests. Version 2 has 62 bytes
/// and still fits into an inode of ext4, where a longer mark would cost each file another block.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The digests of the file's name and content, before and after its last change.
    digests: [[u8; 16]; 2],
    /// It is `None` in version 1, where a mark fits an output of any kind from any input.
    pub provenance: Option<Provenance>,
    /// A hash of just the file's name and length, which can be checked without reading the file.
    checksum: u32,
}

/// What an output is, and what it was made from.
#[derive(Clone, Copy)]
pub struct Provenance {
    pub kind: Kind,
    /// A digest of the input's path.
    pub path: u64,
    /// A digest of the input's content. For a file of records, it is a digest of the settings.
    pub content: Option<[u8; 16]>,
}

/// The kinds of output. Marks store these numbers, so they must never change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Records = 1,
    Labels = 2,
    Outlined = 3,
    Cropped = 4,
    Blurred = 5,
    /// A copy that was blurred from the boxes of `--boxes` or of a review.
    Corrected = 6,
    Cascade = 7,
}

/// A running hash of a file's name and of its content so far.
#[derive(Clone)]
pub struct Content {
    hasher: Sha256,
    name: u64,
    pub length: u64,
}

impl Mark {
    /// The mark for a change of a file from `before` to `after`.
    pub fn new(before: &Content, after: &Content, provenance: Provenance) -> Self {
        let digests = [before.digest(), after.digest()];
        Self { digests, provenance: Some(provenance), checksum: after.checksum() }
    }

    /// Reads the mark of the file at `path`. The file may have changed since it was marked.
    pub fn of(path: &Path) -> Option<Self> {
        Self::parse(&attribute(path).or_else(|| fs::read(sidecar_path(path)).ok())?)
    }

    /// Marks `file`, which is at `path` or is about to be renamed to it. A failure is ignored,
    /// since the file is then merely taken for somebody else's.
    pub fn set(self, file: &File, path: &Path) {
        let mut bytes = self.digests.concat();
        if let Some(Provenance { kind, path, content }) = self.provenance {
            bytes.extend([VERSION, kind as u8]);
            bytes.extend(path.to_le_bytes());
            bytes.extend(content.unwrap_or_default());
            bytes.extend(self.checksum.to_le_bytes());
        }
        set_attribute(file, &bytes).or_else(|_| set_in_sidecar(path, &bytes)).ok();
    }

    /// Removes the sidecar file, if any, that holds the mark of a file that was deleted from
    /// `path`.
    pub fn remove(path: &Path) {
        fs::remove_file(sidecar_path(path)).ok();
    }

    pub fn vouches_for(&self, content: &Content) -> bool {
        self.digests.contains(&content.digest())
    }

    /// Whether the file at `path`, which has this `length`, appears to be a blurred copy. The file
    /// is not read.
    pub fn suggests_blurred(&self, path: &Path, length: u64) -> bool {
        let checksum = Content { length, ..Content::new(path) }.checksum();
        self.provenance
            .is_none_or(|provenance| provenance.kind.is_blurred() && self.checksum == checksum)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (before, rest) = bytes.split_first_chunk()?;
        let (after, rest) = rest.split_first_chunk()?;
        let digests = [*before, *after];
        let [VERSION, kind, rest @ ..] = rest else {
            return rest.is_empty().then_some(Self { digests, provenance: None, checksum: 0 });
        };
        let (path, rest) = rest.split_first_chunk()?;
        let (content, rest) = rest.split_first_chunk()?;
        let provenance = Some(Provenance {
            kind: Kind::ALL.into_iter().find(|&known| known as u8 == *kind)?,
            path: u64::from_le_bytes(*path),
            content: Some(*content).filter(|digest| *digest != [0; 16]),
        });
        Some(Self { digests, provenance, checksum: u32::from_le_bytes(*rest.first_chunk()?) })
    }
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Records,
        Self::Labels,
        Self::Outlined,
        Self::Cropped,
        Self::Blurred,
        Self::Corrected,
        Self::Cascade,
    ];

    pub fn is_blurred(self) -> bool {
        matches!(self, Self::Blurred | Self::Corrected)
    }

    /// Whether an output of this kind may replace one of the `other` kind. The kinds must be equal,
    /// except that a correction may replace a blurred copy.
    pub fn supersedes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Corrected, Self::Blurred)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Records => "a file of results",
            Self::Labels => "a file of labels",
            Self::Outlined => "an outlined picture, which is not blurred",
            Self::Cropped => "a crop",
            Self::Cascade => "a trained cascade",
            Self::Blurred => "a blurred copy",
            Self::Corrected => "a corrected copy, blurred from given boxes",
        }
    }
}

impl Content {
    /// The content of an empty file at `path`.
    pub fn new(path: &Path) -> Self {
        let name = file_name(path).as_encoded_bytes();
        Self {
            hasher: Sha256::new().chain_update(name).chain_update([0]),
            name: short_digest([name]),
            length: 0,
        }
    }

    /// The content of the file at `path`, read from `file`.
    pub fn read(path: &Path, mut file: impl Read) -> io::Result<Self> {
        let mut content = Self::new(path);
        io::copy(&mut file, &mut content)?;
        Ok(content)
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Self::read(path, File::open(path)?)
    }

    pub fn followed_by(&self, bytes: &[u8]) -> Self {
        let hasher = self.hasher.clone().chain_update(bytes);
        Self { hasher, name: self.name, length: self.length + bytes.len() as u64 }
    }

    fn checksum(&self) -> u32 {
        (self.name ^ self.length) as u32
    }

    fn digest(&self) -> [u8; 16] {
        self.hasher.clone().finalize().as_chunks().0[0]
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Write for Content {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        *self = self.followed_by(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether haarscan wrote the file at `path`. The file may have changed since.
pub fn is_marked(path: &Path) -> bool {
    Mark::of(path).is_some()
}

fn attribute(_path: &Path) -> Option<Vec<u8>> {
    cfg_select! {
        unix => xattr::get(_path, ATTRIBUTE).ok().flatten(),
        _ => None,
    }
}

fn set_attribute(_file: &File, _mark: &[u8]) -> io::Result<()> {
    cfg_select! {
        unix => xattr::FileExt::set_xattr(_file, ATTRIBUTE, _mark),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Writes the `mark` to its sidecar file. A mark is never shorter than the one before, so it can
/// be overwritten in place, and a killed run never leaves the file empty.
fn set_in_sidecar(path: &Path, mark: &[u8]) -> io::Result<()> {
    let sidecar = sidecar_path(path);
    fs::create_dir_all(directory(&sidecar))?;
    File::options().write(true).create(true).truncate(false).open(sidecar)?.write_all(mark)
}

fn sidecar_path(path: &Path) -> PathBuf {
    directory(path).join(MARKS_DIRECTORY).join(companion_name(path, "mark"))
}
