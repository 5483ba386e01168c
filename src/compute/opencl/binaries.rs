//! Compiled programs, kept in the user's cache folder because not every driver keeps them.
//!
//! A file is a gzip of the key, which is everything that went into the compilation, followed by the
//! binary. So a file that is torn, damaged or for another program is never taken for the right one,
//! and writing needs no lock.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;

use etcetera::BaseStrategy;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

/// The cache's file for one compiled program.
pub struct CachedBinary {
    /// The device, its driver, the compiler's options and the source.
    key: String,
    /// The file's path, or `None` for a user without a home folder.
    path: Option<PathBuf>,
}

impl CachedBinary {
    pub fn new(key: String) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let name = format!("haarscan/opencl/{:016x}.gz", hasher.finish());
        Self {
            key,
            path: etcetera::choose_base_strategy()
                .ok()
                .map(|folders| folders.cache_dir().join(name)),
        }
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        GzDecoder::new(File::open(self.path.as_ref()?).ok()?).read_to_end(&mut content).ok()?;
        content.strip_prefix(self.key.as_bytes()).filter(|binary| !binary.is_empty()).map(Vec::from)
    }

    /// Writes the file. A failure is only logged, since it just makes the next run compile again.
    pub fn store(&self, binary: &[u8]) {
        let Some(path) = &self.path else { return };
        let write = || -> io::Result<()> {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = GzEncoder::new(File::create(path)?, Compression::fast());
            file.write_all(&[self.key.as_bytes(), binary].concat())?;
            file.try_finish()
        };
        if let Err(error) = write() {
            log::info!("{}: the compiled kernels cannot be kept: {error}", path.display());
        }
    }
}
