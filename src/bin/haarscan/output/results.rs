//! The file of results, which grows as a run goes on.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use haarscan::sync_file;
use tempfile::TempPath;

use super::mark::{Content, Kind, Mark, Provenance};
use super::target::Target;
use super::{AtomicFile, Obstacle, lock};
use crate::paths::companion_name;

/// A regular file that no other run may write. Each write renews its mark, so write to it in large
/// pieces.
pub struct ResultsFile {
    file: File,
    /// The path with links resolved, since renaming onto a link would leave its target stale.
    path: PathBuf,
    /// The file's content if haarscan wrote all of it, or else the reason why the file is in the
    /// way.
    own_content: Result<Content, Obstacle>,
    provenance: Provenance,
    /// Whether new records are only compared with the file instead of written. The file is accepted
    /// if it equals them all.
    is_compared: bool,
    _lock_file: Option<TempPath>,
}

impl ResultsFile {
    /// Opens or creates the file for appending. Fails if another run holds it. The file's mark will
    /// hold the digest of the run's `settings`.
    pub fn open(path: &Path, settings: Option<[u8; 16]>) -> anyhow::Result<Self> {
        let mut results = Self::open_to_edit(path)?;
        let (Self { file, path, .. }, kind) = (&results, Kind::Records);
        let target = Target { path, kind, input: None, is_named: true, overwrite: false };
        let old = target.inspect(|| Content::read(path, file));
        results.own_content = old.map(|old| old.unwrap_or_else(|| Content::new(path)));
        results.provenance.content = settings;
        results.file.seek(io::SeekFrom::End(0))?;
        Ok(results)
    }

    /// Opens or creates the file for a person's edits. Unlike [`ResultsFile::open`], it does not
    /// read the file to see whether haarscan wrote it.
    pub fn open_to_edit(path: &Path) -> anyhow::Result<Self> {
        let (file, _lock_file) = lock::open_exclusive(path)?;
        let (path, own_content) = (path.canonicalize()?, Err(Obstacle::Changed));
        if file.metadata()?.len() == 0 {
            fs::remove_file(seen_path(&path)).ok();
        }
        let provenance = Provenance { kind: Kind::Records, path: 0, content: None };
        Ok(Self { file, path, own_content, provenance, is_compared: false, _lock_file })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file holds exactly what haarscan wrote.
    pub fn is_unchanged(&self) -> bool {
        self.own_content.is_ok()
    }

    /// Whether the file's mark says that it was made with other settings than this run's.
    pub fn has_other_settings(&self) -> bool {
        let old = Mark::of(&self.path).and_then(|mark| mark.provenance?.content);
        old.is_some() && old != self.provenance.content
    }

    /// Rewinds the file for reading. Before writing again, read to the end or call
    /// [`ResultsFile::rewrite`].
    pub fn reader(&self) -> io::Result<&File> {
        (&self.file).rewind().map(|()| &self.file)
    }

    /// Fails if the file is in the way of new results, which begin with `start`. An unmarked file
    /// that begins in the same way may equal the new results, so it will be compared with them
    /// instead.
    pub fn check_replaceable(&mut self, start: &str) -> anyhow::Result<()> {
        let Err(obstacle) = self.own_content else { return Ok(()) };
        self.file.rewind()?;
        self.is_compared =
            obstacle == Obstacle::Foreign && self.continues_with(start.as_bytes())?;
        anyhow::ensure!(self.is_compared, obstacle.message());
        Ok(self.file.rewind()?)
    }

    /// Empties the file in place, for the sake of programs that have it open. Returns `false` if
    /// the file is to be compared instead.
    pub fn clear(&mut self) -> io::Result<bool> {
        if !self.is_compared {
            self.own_content = Ok(Content::new(&self.path));
            fs::remove_file(seen_path(&self.path)).ok();
            self.file.set_len(0)?;
            self.file.rewind()?;
        }
        Ok(!self.is_compared)
    }

    /// Replaces the file atomically with what `copy` writes, given the old file. `is_own` says
    /// whether haarscan wrote every line of the new content. The lock passes to the new file.
    pub fn rewrite(
        &mut self,
        is_own: bool,
        copy: impl FnOnce(&File, &mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = AtomicFile::create(&self.path)?;
        let mut buffered = BufWriter::with_capacity(1 << 18, draft.file());
        copy(self.reader()?, &mut buffered)?;
        buffered.into_inner()?.rewind()?;
        let new = is_own.then(|| Content::read(&self.path, draft.file())).transpose()?;
        draft.file().seek(io::SeekFrom::End(0))?;
        // An edited file keeps its old mark, whose mismatch shows that it was edited.
        let renewed =
            |new| Mark::new(self.own_content.as_ref().unwrap_or(new), new, self.provenance);
        if let Some(mark) = new.as_ref().map(renewed).or_else(|| Mark::of(&self.path)) {
            mark.set(draft.file(), &self.path);
        }
        self.file = draft.commit_after(|new| {
            // Windows cannot replace an open file, so the old one is closed. If another run opens
            // it meanwhile, the rename fails.
            if cfg!(windows) {
                self.file = new.try_clone()?;
            }
            Ok(())
        })?;
        self.own_content = new.ok_or(Obstacle::Changed);
        Ok(())
    }

    /// Completes any comparison, and waits until the file is on the disk. A network file system may
    /// report only now that it is full.
    pub fn finish(&mut self) -> io::Result<()> {
        if self.is_compared {
            if self.file.read(&mut [0])? > 0 {
                return Err(Obstacle::Foreign.into());
            }
            let content = Content::read(&self.path, self.reader()?)?;
            Mark::new(&content, &content, self.provenance).set(&self.file, &self.path);
        }
        sync_file(&self.file)
    }

    fn continues_with(&self, bytes: &[u8]) -> io::Result<bool> {
        let mut found = Vec::new();
        (&self.file).take(bytes.len() as u64).read_to_end(&mut found)?;
        Ok(found == bytes)
    }
}

/// The path of the file that says which of the `results` a review has looked at. That file is
/// removed when the results start afresh.
pub fn seen_path(results: &Path) -> PathBuf {
    results.with_file_name(companion_name(results, "seen"))
}

impl Write for ResultsFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_compared {
            let is_equal = self.continues_with(bytes)?;
            return if is_equal { Ok(bytes.len()) } else { Err(Obstacle::Foreign.into()) };
        }
        let Ok(content) = &mut self.own_content else { return self.file.write(bytes) };
        let longer = content.followed_by(bytes);
        Mark::new(content, &longer, self.provenance).set(&self.file, &self.path);
        if let Err(error) = self.file.write_all(bytes) {
            // A full disk leaves part of a write, which the mark does not vouch for, so that part
            // is cut off.
            self.file
                .set_len(content.length)
                .and_then(|()| self.file.seek(io::SeekFrom::End(0)))
                .ok();
            return Err(error);
        }
        *content = longer;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
