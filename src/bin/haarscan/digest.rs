//! The digests that stand for files and names in haarscan's stored formats. No release may change
//! how they are computed.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

/// The SHA-256 hash of a file. It is displayed as `sha256:`, followed by what `sha256sum` prints.
#[derive(Clone, Copy)]
pub struct FileDigest([u8; 32]);

impl FileDigest {
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher) =
            (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
        while let part @ [_, ..] = file.fill_buf()? {
            let length = part.len();
            hasher.update(part);
            file.consume(length);
        }
        Ok(Self(hasher.finalize().into()))
    }

    /// The digest of a file that holds the `parts` one after another.
    pub fn of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize().into())
    }

    pub fn first_half(self) -> [u8; 16] {
        self.0.as_chunks().0[0]
    }
}

impl fmt::Display for FileDigest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("sha256:")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The first 16 bytes of the SHA-256 hash of the concatenated `parts`.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 16] {
    FileDigest::of_parts(parts).first_half()
}

/// The first 8 bytes of [`digest`], as a number.
pub fn short_digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    u64::from_le_bytes(digest(parts).as_chunks().0[0])
}
