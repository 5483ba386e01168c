//! The journal: a hidden file beside the results, with a note for each of their records.
//!
//! Notes are kept apart so that records are the same bytes with and without `--resume`. A crash
//! can leave either file the longer, so a note counts only if its image has as many notes as
//! records. The journal is a stored format: JSON lines, whose version is that of `FILE.resume`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::input::{Origin, Stamp};
use crate::output::{AtomicFile, Outputs};
use crate::paths::{companion_name, digest};

/// Stands for a path and a frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageKey(u128);

/// What a record does not tell of how it was made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Note {
    pub image: ImageKey,
    /// The input's, from before it was read. With none, the record does not count.
    pub stamp: Option<Stamp>,
    /// See `Names::depth`. `None` if there are no outputs, or if it is not known.
    pub depth: Option<u16>,
    /// As found, and so the number of crops, however the record is edited.
    pub detections: u32,
    /// Whether it is the last frame of its file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_last: bool,
}

pub struct Journal(BufWriter<File>);

impl ImageKey {
    fn of(input: &Origin, frame: Option<u64>) -> Self {
        Self::new(input.path.as_os_str().as_encoded_bytes(), frame)
    }

    pub fn new(path: &[u8], frame: Option<u64>) -> Self {
        let frame = frame.map_or(0, |frame| frame.wrapping_add(1));
        Self(u128::from_le_bytes(digest([&frame.to_le_bytes(), path])))
    }
}

impl Journal {
    /// Replaces the journal of `results` with these notes, and opens it for more.
    pub fn create<'a>(
        results: &Path,
        notes: impl IntoIterator<Item = &'a Note>,
    ) -> io::Result<Self> {
        let draft = AtomicFile::create(&path(results))?;
        let mut out = BufWriter::new(draft.file());
        notes.into_iter().try_for_each(|note| write_note(&mut out, note))?;
        out.into_inner()?;
        Ok(Self(BufWriter::new(draft.commit()?)))
    }

    /// Notes a new record with so many `detections`.
    pub fn add(&mut self, origin: &Origin, detections: u32, outputs: &Outputs) -> io::Result<()> {
        let (image, stamp) = (ImageKey::of(origin, origin.frame()), origin.stamp);
        let depth = outputs.names.depth(&origin.path);
        let is_last = origin.position.is_some_and(|position| position.is_last);
        write_note(&mut self.0, &Note { image, stamp, depth, detections, is_last })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Each image's last note and its number of notes. `None` if there is no journal.
pub fn read(results: &Path) -> io::Result<Option<HashMap<ImageKey, (Note, u32)>>> {
    let file = match File::open(path(results)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let mut notes = HashMap::new();
    for line in BufReader::new(file).split(b'\n') {
        // A torn note is one too few, so its image is searched again.
        if let Ok(note) = serde_json::from_slice::<Note>(&line?) {
            let (last, count) = notes.entry(note.image).or_insert((note, 0));
            (*last, *count) = (note, *count + 1);
        }
    }
    Ok(Some(notes))
}

/// If that fails, the journal's notes match few records, and none of an input that has changed.
pub fn remove(results: &Path) {
    fs::remove_file(path(results)).ok();
}

fn write_note(mut out: impl Write, note: &Note) -> io::Result<()> {
    serde_json::to_writer(&mut out, note)?;
    out.write_all(b"\n")
}

fn path(results: &Path) -> PathBuf {
    results.with_file_name(companion_name(results, "journal"))
}

/// The note of each good record that an earlier run has left.
pub struct Done(pub(super) HashMap<ImageKey, Note>);

impl Done {
    /// Whether all the images of a file are done, so that it need not be opened.
    pub fn has_file(&self, file: &Origin, outputs: &Outputs) -> bool {
        // Nothing better could replace the records of a file that is gone, perhaps with its disk.
        if file.stamp.is_none() {
            return file.metadata().is_none() && self.has_record(file);
        }
        let mut frames = (0..).map_while(|frame| self.valid(file, Some(frame), outputs));
        self.valid(file, None, outputs).is_some() || frames.any(|note| note.is_last)
    }

    /// Whether a new record of the image takes the place of an old one. A photo may have become a
    /// video, or a video a photo.
    pub fn has_record(&self, image: &Origin) -> bool {
        let frames = [None, image.frame().or(Some(0))];
        frames.iter().any(|&frame| self.0.contains_key(&ImageKey::of(image, frame)))
    }

    /// The note of this `frame` of an input, if the input is unchanged and its outputs exist.
    pub fn valid(&self, input: &Origin, frame: Option<u64>, outputs: &Outputs) -> Option<&Note> {
        self.0.get(&ImageKey::of(input, frame)).filter(|note| {
            note.stamp.zip(input.stamp).is_some_and(|(then, now)| then.matches(now))
                && note.depth.zip(outputs.names.depth(&input.path)).is_none_or(|(a, b)| a == b)
                && outputs.exist(input, frame, note.detections as usize)
        })
    }
}
