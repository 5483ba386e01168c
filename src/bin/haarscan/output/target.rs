//! The place of one output: finding what is in the way there, and writing the output if nothing is.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::atomic::sync_directory;
use super::mark::{Content, Kind, Mark, Provenance};
use super::{AtomicFile, Readers};
use crate::input::{Origin, holds_image};
use crate::paths::{directory, is_stream, open_stream, remove_if_present};

/// Why the file at an output's path must stay.
#[derive(Clone, Copy, PartialEq, thiserror::Error, Debug)]
pub enum Obstacle {
    #[error("it is not marked as haarscan's, so it may be an original or somebody's work")]
    Foreign,
    #[error("it has changed since haarscan wrote it")]
    Changed,
    #[error("it is {}", .0.description())]
    OtherKind(Kind),
    #[error("it was made from another input")]
    OtherInput,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is a link")]
    Link,
}

impl From<Obstacle> for io::Error {
    fn from(obstacle: Obstacle) -> Self {
        Self::other(obstacle.message())
    }
}

impl Obstacle {
    pub fn message(self) -> String {
        format!("a file is in the way: {self}; --overwrite replaces it")
    }
}

/// An output that is to be written.
pub struct Target<'a> {
    pub path: &'a Path,
    pub kind: Kind,
    pub input: Option<&'a Origin>,
    /// Whether the user named this very file, rather than a directory in which the outputs of two
    /// inputs may collide.
    pub is_named: bool,
    /// Whether the output may replace any file that is in its way.
    pub overwrite: bool,
}

impl Target<'_> {
    /// Fails if a file is in the way, even one that may turn out to equal the new output. Otherwise
    /// returns the content of haarscan's earlier output there, if any, which it gets from `read`.
    pub fn inspect(
        &self,
        read: impl FnOnce() -> io::Result<Content>,
    ) -> Result<Option<Content>, Obstacle> {
        let Ok(file) = self.path.symlink_metadata() else { return Ok(None) };
        // A directory needs no protection, since a file cannot be renamed over it.
        if self.overwrite || file.is_dir() || is_stream(self.path) {
            return Ok(None);
        }
        if file.is_symlink() {
            return Err(Obstacle::Link);
        }
        let mark = Mark::of(self.path);
        // Somebody may have emptied a file of labels, to say that the photo has no object.
        if file.len() == 0 && !(self.kind == Kind::Labels && mark.is_some()) {
            return Ok(None);
        }
        let mark = mark.ok_or(Obstacle::Foreign)?;
        match mark.provenance {
            Some(old) if !self.kind.supersedes(old.kind) => Err(Obstacle::OtherKind(old.kind)),
            Some(old) if !self.is_from_same_input(old) => Err(Obstacle::OtherInput),
            _ if file.permissions().readonly() => Err(Obstacle::ReadOnly),
            _ => read().ok().filter(|old| mark.vouches_for(old)).map(Some).ok_or(Obstacle::Changed),
        }
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.inspect(|| Content::of_file(self.path)).err()
    }

    /// Whether the file in the way could equal the picture that is about to be made. It may be that
    /// picture without its mark, or a correction that changed nothing.
    pub fn may_equal(&self, obstacle: Obstacle) -> bool {
        let length = |file: Option<fs::Metadata>| file.map(|file| file.len());
        let input_length = length(self.input.and_then(Origin::metadata));
        matches!(obstacle, Obstacle::Foreign | Obstacle::OtherKind(Kind::Corrected))
            && holds_image(self.path)
            && length(self.path.metadata().ok()) != input_length
    }

    /// Whether a file that an earlier run left here can serve as this output. People may edit any
    /// output except a blurred copy, where a change may mean that the original has been put back.
    pub fn is_done(&self) -> bool {
        let mark = Mark::of(self.path);
        let fits = |old: Provenance| old.kind.supersedes(self.kind) && self.is_from_same_input(old);
        let is_unchanged =
            |mark: Mark| Content::of_file(self.path).is_ok_and(|old| mark.vouches_for(&old));
        let is_done = self.path.is_file()
            && mark.and_then(|mark| mark.provenance).is_none_or(fits)
            && (!self.kind.is_blurred() || mark.is_some_and(is_unchanged));
        if let Some(mark) = mark.filter(|_| is_done && !self.is_named) {
            self.follow_input(mark);
        }
        is_done
    }

    /// Whether the file here is a correction that was made from the input as it is now.
    pub fn is_corrected(&self) -> bool {
        let old = Mark::of(self.path).and_then(|mark| mark.provenance);
        old.is_some_and(|old| old.kind == Kind::Corrected && old.content == self.input_content())
            && self.is_done()
    }

    /// Whether the file here was made from this input before the input changed.
    pub fn is_outdated(&self) -> bool {
        let old = Mark::of(self.path).and_then(|mark| mark.provenance);
        old.is_some_and(|old| old.content != self.input_content()) && self.is_done()
    }

    /// Writes `bytes` as the output, and returns once they are on the disk. Outputs that are
    /// written one after another share the draft of the `first`.
    pub fn write(&self, bytes: &[u8], first: &Path) -> io::Result<()> {
        if let Some(stream) = open_stream(self.path) {
            return stream?.write_all(bytes);
        }
        // The draft stays empty until the output is allowed, since it may show a face that the file
        // in its way hides.
        let (draft, new) = (self.draft(first)?, Content::new(self.path).followed_by(bytes));
        let old = self.inspect_unless_equal(&new)?;
        draft.file().write_all(bytes)?;
        self.commit(draft, old, &new)
    }

    /// Like [`Target::write`], for an output that is too large for memory. `write` is called with
    /// the path of a file to fill.
    pub fn write_by_name(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        if let Some(stream) = open_stream(self.path) {
            // Some formats are written out of order, which a pipe does not allow.
            let mut stream = stream?;
            return io::copy(&mut write_temporary(write)?, &mut stream).map(drop);
        }
        let mut draft = self.draft(self.path)?;
        if self.obstacle().is_none() {
            draft.write_by_name(write)?;
        } else {
            let mut temporary = write_temporary(write)?;
            self.inspect_unless_equal(&Content::read(self.path, &temporary)?)?;
            temporary.rewind()?;
            io::copy(&mut temporary, &mut draft.file())?;
        }
        draft.file().rewind()?;
        let new = Content::read(self.path, draft.file())?;
        self.commit(draft, self.inspect_unless_equal(&new)?, &new)
    }

    /// Fails if the output could not be written. Call it before starting long work.
    pub fn check_writable(&self) -> io::Result<()> {
        if is_stream(self.path) { Ok(()) } else { self.draft(self.path).map(drop) }
    }

    /// Removes any file at the path. Fails if the output could not have replaced that file.
    pub fn remove(&self) -> io::Result<()> {
        self.obstacle().map_or(Ok(()), Err)?;
        remove_if_present(self.path)?;
        Mark::remove(self.path);
        sync_directory(directory(self.path))
    }

    fn draft(&self, first: &Path) -> io::Result<AtomicFile> {
        let input = self.input.and_then(Origin::metadata).filter(|file| file.is_file());
        fs::create_dir_all(directory(self.path))?;
        AtomicFile::in_series(
            self.path,
            first,
            input.map_or(Readers::ANY, |file| Readers::of(&file)),
        )
    }

    /// Like [`Target::inspect`], but a file that equals the `new` content is not in the way.
    fn inspect_unless_equal(&self, new: &Content) -> io::Result<Option<Content>> {
        let read = || Content::of_file(self.path);
        match self.inspect(read) {
            Err(_) if read().is_ok_and(|old| old == *new) => Ok(None),
            inspected => Ok(inspected?),
        }
    }

    fn commit(&self, draft: AtomicFile, old: Option<Content>, new: &Content) -> io::Result<()> {
        let provenance = self.provenance();
        Mark::new(old.as_ref().unwrap_or(new), new, provenance).set(draft.file(), self.path);
        let file = draft.commit()?;
        // The mark now drops the old content, which must not be vouched for if somebody copies it
        // back.
        if old.is_some_and(|old| old != *new) {
            Mark::new(new, new, provenance).set(&file, self.path);
        }
        Ok(())
    }

    /// If the input has moved, stores its new path in the `mark`, so that the output is still known
    /// as that input's after the input is edited.
    fn follow_input(&self, mut mark: Mark) {
        if let Some((old, input)) = mark.provenance.as_mut().zip(self.input)
            && old.path != input.path_digest()
            && let Ok(file) = File::open(self.path)
        {
            old.path = input.path_digest();
            mark.set(&file, self.path);
        }
    }

    fn provenance(&self) -> Provenance {
        let path = self.input.map_or(0, Origin::path_digest);
        Provenance { kind: self.kind, path, content: self.input_content() }
    }

    /// Whether the `old` output came from this input. An input that was edited still has its path,
    /// and one that was moved still has its content.
    fn is_from_same_input(&self, old: Provenance) -> bool {
        self.is_named
            || self.input.is_none_or(|input| old.path == input.path_digest())
            || (old.content.is_some() && old.content == self.input_content())
    }

    fn input_content(&self) -> Option<[u8; 16]> {
        self.input?.digest().map(|digest| digest.first_half())
    }
}

/// Has `write` fill a private temporary file outside the outputs, and opens that file.
fn write_temporary(write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<File> {
    let temporary = NamedTempFile::new()?;
    write(temporary.path()).and_then(|()| temporary.reopen())
}
