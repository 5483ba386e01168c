//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// Is written beside its path and renamed into place. If dropped first, it leaves nothing.
pub struct AtomicFile {
    file: BufWriter<File>,
    temporary: TempPath,
    path: PathBuf,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        // The same name each time, so that what a killed run left is cleared by the next.
        let mut hasher = DefaultHasher::new();
        path.file_name().hash(&mut hasher);
        let temporary = path.with_file_name(format!(".haarscan-{:016x}.tmp", hasher.finish()));
        fs::remove_file(&temporary).ok();
        let file = BufWriter::new(File::create_new(&temporary)?);
        // What was private stays so. Some file systems have no permissions to set.
        if let Ok(earlier) = path.metadata().map(|it| it.permissions()) {
            file.get_ref().set_permissions(earlier).ok();
        }
        Ok(Self { file, temporary: TempPath::try_from_path(temporary)?, path: path.to_owned() })
    }

    /// Replaces the file at `path` with `bytes`.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = Self::create(path)?;
        file.write_all(bytes)?;
        file.commit()
    }

    /// Waits for the disk, for content that a power cut must not cost.
    pub fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_data()
    }

    pub fn commit(self) -> io::Result<()> {
        drop(self.file.into_inner()?);
        Ok(self.temporary.persist(self.path)?)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
