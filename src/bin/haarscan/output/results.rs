//! The file of results, which grows as a run goes on.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::atomic::sync;
use super::mark::{self, Content};
use super::{AtomicFile, Keeper, lock};

/// A regular file that no other run may write. Each write renews its mark, so write in large
/// pieces.
pub struct ResultsFile {
    file: File,
    /// With links resolved: renaming onto one would leave the file behind it stale.
    path: PathBuf,
    /// `None` while it holds anything that haarscan did not write.
    own_content: Option<Content>,
    _lock_file: Option<TempPath>,
}

impl ResultsFile {
    /// Opens or makes the file, to add to what it holds. Fails if another run has it.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let (file, _lock_file) = lock::open_exclusive(path)?;
        let path = path.canonicalize()?;
        let own_content = if file.metadata()?.len() == 0 {
            Some(Content::new(&path))
        } else if mark::is_marked(&path) {
            Some(Content::read(&path, &file)?).filter(|content| mark::vouches_for(&path, content))
        } else {
            None
        };
        (&file).seek(io::SeekFrom::End(0))?;
        Ok(Self { file, path, own_content, _lock_file })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// From its start. Only a [`ResultsFile::rewrite`] or reading to the end makes it fit to write.
    pub fn reader(&self) -> io::Result<&File> {
        (&self.file).rewind().map(|()| &self.file)
    }

    /// Lets what it holds be destroyed, by keeping a copy if that is not all haarscan's own.
    pub fn make_expendable(&mut self, keeper: &Keeper) -> io::Result<()> {
        if self.own_content.is_none() {
            let content = Content::read(&self.path, self.reader()?)?;
            keeper.keep_copy(&self.file, &self.path)?;
            mark::set(&self.file, &self.path, &content, &content);
            self.own_content = Some(content);
        }
        Ok(())
    }

    /// Empties it in place, for the sake of programs that have it open.
    pub fn clear(&mut self, keeper: &Keeper) -> io::Result<()> {
        self.make_expendable(keeper)?;
        self.own_content = Some(Content::new(&self.path));
        self.file.set_len(0)?;
        self.file.rewind()
    }

    /// Replaces it in one step with what `copy` makes of it. The lock passes to the new file.
    pub fn rewrite(
        &mut self,
        copy: impl FnOnce(&File, &mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = AtomicFile::create(&self.path)?;
        let mut buffered = BufWriter::new(draft.file());
        copy(self.reader()?, &mut buffered)?;
        buffered.into_inner()?.rewind()?;
        let new = Content::read(&self.path, draft.file())?;
        if let Some(old) = &self.own_content {
            mark::set(draft.file(), &self.path, old, &new);
        }
        self.file = draft.commit_after(|new| {
            // Windows replaces no open file. If another run opens it meanwhile, the rename fails.
            if cfg!(windows) {
                self.file = new.try_clone()?;
            }
            Ok(())
        })?;
        self.own_content = self.own_content.take().and(Some(new));
        Ok(())
    }

    /// Waits for the disk. Only now does a network file system tell that it is full.
    pub fn sync(&self) -> io::Result<()> {
        sync(&self.file)
    }
}

impl Write for ResultsFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(content) = &mut self.own_content {
            let longer = content.followed_by(bytes);
            mark::set(&self.file, &self.path, content, &longer);
            *content = longer;
        }
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
