//! The journal, which is a hidden file beside the results with a note for each of their records.
//!
//! Notes are kept apart from the results so that records are the same bytes with and without
//! `--resume`. Each note is written before its record and holds the digest of that line, which
//! distinguishes haarscan's lines from a person's. The journal is a stored format. It is JSON
//! lines, and has the version of `FILE.resume`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use haarscan::Record;
use serde::{Deserialize, Serialize};

use crate::digest::{digest, short_digest};
use crate::input::{Origin, Stamp};
use crate::output::{AtomicFile, Outputs};
use crate::paths::companion_name;
use crate::records::json;

/// A digest of an image's path and frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageKey(u128);

/// What `--resume` needs to know about a record, beyond what the record says.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Note {
    pub image: ImageKey,
    /// The input's stamp from before it was read. Without one, the record does not count as done.
    pub stamp: Option<Stamp>,
    /// The depth of the outputs' names, as `Names::depth` gives it. It is `None` if there are no
    /// outputs, or if it is not known.
    pub depth: Option<u16>,
    /// The number of detections that the search found. It gives the number of crops, however the
    /// record is edited.
    pub detections: u32,
    /// Whether the image is the last frame of its file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_last: bool,
    /// The digest of the record's line. Release 1.1 wrote none.
    pub line: Option<u64>,
}

/// An open journal. It is not buffered, so that no record reaches its file before its note does.
pub struct Journal(File);

/// The content of a journal.
#[derive(Default)]
pub struct Notes {
    /// Each image's last note, and its number of notes.
    pub latest: HashMap<ImageKey, (Note, u32)>,
    /// The digests of all the lines that were noted.
    pub lines: HashSet<u64>,
}

impl ImageKey {
    pub fn of(input: &Origin, frame: Option<u64>) -> Self {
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
        Ok(Self(draft.commit()?))
    }

    /// Writes the note for a `record` that is about to be written.
    pub fn add(&mut self, origin: &Origin, record: &Record, outputs: &Outputs) -> io::Result<()> {
        let note = Note {
            image: ImageKey::of(origin, origin.frame()),
            stamp: origin.stamp,
            depth: outputs.names.depth(&origin.path),
            detections: record.objects().iter().filter(|object| !object.estimated).count() as u32,
            is_last: origin.position.is_some_and(|position| position.is_last),
            line: Some(short_digest([&*json::line(record)])),
        };
        write_note(&mut self.0, &note)
    }
}

/// Reads the journal of `results`. Returns `None` if there is none.
pub fn read(results: &Path) -> io::Result<Option<Notes>> {
    let file = match File::open(path(results)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let mut notes = Notes::default();
    for line in BufReader::new(file).split(b'\n') {
        // A note that was only partly written is skipped, so its image is searched again.
        if let Ok(note) = serde_json::from_slice::<Note>(&line?) {
            let (last, count) = notes.latest.entry(note.image).or_insert((note, 0));
            (*last, *count) = (note, *count + 1);
            notes.lines.extend(note.line);
        }
    }
    Ok(Some(notes))
}

/// Removes the journal of `results`. A failure is harmless, since the old notes would match few new
/// records, and none of an input that has changed.
pub fn remove(results: &Path) {
    fs::remove_file(path(results)).ok();
}

fn write_note(mut out: impl Write, note: &Note) -> io::Result<()> {
    out.write_all(&[json::line(note), vec![b'\n']].concat())
}

fn path(results: &Path) -> PathBuf {
    results.with_file_name(companion_name(results, "journal"))
}
