//! The file of records under review: reading any record, and saving and undoing changes.
//!
//! The file's text is copied to a temporary file, and each changed record is appended to that copy.
//! So only an index is held in memory, and everything that was not changed is saved byte for byte.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use haarscan::Record;
use serde::de::IgnoredAny;

use super::doubt;
use crate::output::ResultsFile;
use crate::paths::{Identity, path_from_bytes, resolve};

/// The boxes of this many frames of each file are read at the start. The rest wait until the
/// file is opened, so that the page appears soon.
const EARLY_FRAMES: u64 = 1800;
const NO_TEMPORARY: &str = "cannot keep its copy in the temporary directory";

/// The error for a request that would fail again if it were repeated, with the reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub &'static str);

pub const CONFLICT: Refusal = Refusal("that was changed meanwhile, perhaps in another tab");

/// The files to review.
pub struct Scope {
    /// These files are reviewed even if they have no records.
    pub paths: Vec<PathBuf>,
    /// Whether any other file that has a record is reviewed too.
    pub takes_all_records: bool,
}

pub struct Store {
    file: ResultsFile,
    /// The file's identity, length and time of modification when it was last read or saved.
    stamp: (Option<Identity>, u64, SystemTime),
    /// The temporary copy, which holds the text of every version of every record.
    text: File,
    entries: Vec<Entry>,
    /// The text that goes before a new record.
    separator: &'static str,
    /// The range of `text` that follows the last record.
    tail: Range<u64>,
    pub inputs: Vec<Input>,
    /// The changes that are to be saved together.
    unsaved: Vec<Change>,
    /// The input and the changes of each earlier save, indexed by its step.
    history: Vec<(usize, Vec<Change>)>,
    /// Whether the review has ended, so that an edit would miss the copies.
    pub is_closed: bool,
}

/// A photo or video under review, and an index of its records.
#[derive(Default)]
pub struct Input {
    pub path: PathBuf,
    /// The frame and the entry of each record without `until`. A photo counts as frame 0.
    images: BTreeSet<(u64, usize)>,
    /// The entries of the records with `until`.
    spans: Vec<usize>,
    /// The entries whose boxes have not yet been read to find their doubts and their tracks.
    pub unread: VecDeque<usize>,
    /// A range of frames that contains each track. The key is whether the track is suggested, and
    /// its number.
    pub tracks: HashMap<(bool, u32), RangeInclusive<u64>>,
    /// The times of the frames that were searched, as far as their records come in order from frame
    /// 0.
    pub times: Vec<f64>,
    last_frame: Option<u64>,
    /// Why the search failed, unless another record shows that one succeeded.
    pub error: Option<String>,
    pub was_searched: bool,
    /// The digest of the file that was searched, if its record has one.
    pub digest: Option<String>,
    /// Whether the file is among the paths of the [`Scope`].
    is_named: bool,
}

/// One record's place in the file.
pub struct Entry {
    /// The range of the white space or punctuation before the record.
    lead: Range<u64>,
    /// The number of the record's first line when the file was opened, for error messages.
    line: usize,
    pub frames: RangeInclusive<u64>,
    pub version: Version,
}

/// One version of a record. The range of its text is empty if the record does not exist in that
/// version.
#[derive(Clone, Default, PartialEq)]
pub struct Version {
    text: Range<u64>,
    /// The root of the sum of the squares of its boxes' doubts, in which one large box outweighs
    /// many small ones.
    pub doubt: f32,
    /// The number of its boxes that have any doubt.
    pub doubtful: u32,
}

#[derive(Clone)]
struct Change {
    entry: usize,
    before: Version,
    after: Version,
}

impl Store {
    /// Locks and reads the file at `path`.
    pub fn open(path: &Path, scope: &Scope) -> Result<Self> {
        let file = ResultsFile::open_to_edit(path)?;
        let (stamp, mut text) = (stamp(file.path())?, tempfile::tempfile().context(NO_TEMPORARY)?);
        let (mut entries, mut inputs, mut end) = (Vec::new(), Inputs::default(), 0);
        let add = |line, text: Range<u64>, record: Record<IgnoredAny>| {
            let (lead, version) = (end..text.start, Version { text, ..Version::default() });
            end = version.text.end;
            inputs.get_or_add(&path_from_bytes(record.path_bytes())).add(entries.len(), &record);
            entries.push(Entry { lead, line, frames: frames_of(&record), version });
        };
        let length = thread::scope(|scope| -> Result<_> {
            let copy = scope.spawn(|| io::copy(&mut decoded(path)?, &mut text));
            Record::read_each(decoded(path)?, add)?;
            copy.join().expect("copying does not panic").context(NO_TEMPORARY)
        })?;
        scope.paths.iter().for_each(|path| inputs.get_or_add(path).is_named = true);
        inputs.all.retain(|input| input.is_named || scope.takes_all_records);

        let (inputs, tail, unsaved, history) = (inputs.all, end..length, Vec::new(), Vec::new());
        let mut store = Self {
            file,
            stamp,
            text,
            entries,
            separator: "\n",
            tail,
            inputs,
            unsaved,
            history,
            is_closed: false,
        };
        match store.entries.first() {
            Some(first) if store.read(&first.lead)?.contains(&b'[') => store.separator = ",\n",
            Some(_) => {}
            None => store.tail = store.append(b"\n")?,
        }
        for input in 0..store.inputs.len() {
            store.read_boxes(input, |entry| *entry.frames.start() < EARLY_FRAMES)?;
        }
        Ok(store)
    }

    /// Reads the doubts and tracks of an input's next records, for as long as `goes_on` returns
    /// true.
    pub fn read_boxes(&mut self, input: usize, goes_on: impl Fn(&Entry) -> bool) -> Result<()> {
        while let Some(&entry) = self.inputs[input].unread.front()
            && goes_on(&self.entries[entry])
        {
            let (record, version) = (self.record(entry)?, &mut self.entries[entry].version);
            *version = Version::new(version.text.clone(), &record);
            self.inputs[input].note_tracks(&record);
            self.inputs[input].unread.pop_front();
        }
        Ok(())
    }

    /// The records of an `input` that apply to any of these `frames`.
    pub fn entries(
        &self,
        input: usize,
        frames: RangeInclusive<u64>,
    ) -> impl Iterator<Item = (usize, &Entry)> {
        let (Input { images, spans, .. }, (first, last)) =
            (&self.inputs[input], frames.into_inner());
        let own = images.range((first, 0)..=(last.max(first), usize::MAX)).map(|(_, index)| index);
        let all = own.chain(spans).map(|&index| (index, &self.entries[index]));
        all.filter(move |(_, Entry { frames, version, .. })| {
            !version.text.is_empty() && *frames.start() <= last && first <= *frames.end()
        })
    }

    pub fn frames(&self, entry: usize) -> RangeInclusive<u64> {
        self.entries[entry].frames.clone()
    }

    pub fn text(&self, entry: usize) -> io::Result<Vec<u8>> {
        self.read(&self.entries[entry].version.text)
    }

    pub fn record(&self, entry: usize) -> Result<Record> {
        Ok(Record::read(&self.text(entry)?, self.entries[entry].line)?)
    }

    /// Sets the `text` of an `entry` of an `input`, or adds a record if there is no `entry`. Call
    /// it within [`Store::transact`].
    pub fn put(&mut self, input: usize, entry: Option<usize>, text: &[u8]) -> Result<()> {
        let record = Record::read(text, 1)?;
        let entry = entry.unwrap_or(self.entries.len());
        if entry == self.entries.len() {
            let (lead, frames) = (self.append(self.separator.as_bytes())?, frames_of(&record));
            self.entries.push(Entry { lead, line: 1, frames, version: Version::default() });
            self.inputs[input].index(entry, &record);
        }
        self.inputs[input].note_tracks(&record);
        let version = Version::new(self.append(text)?, &record);
        self.set(entry, version);
        Ok(())
    }

    /// Saves everything that `change` does to the records of an `input` in one step, or else none
    /// of it. Returns the step's number, by which it can be undone.
    pub fn transact(
        &mut self,
        input: usize,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        self.read_boxes(input, |_| true)?;
        let saved = change(self).and_then(|()| self.save());
        let changes = std::mem::take(&mut self.unsaved);
        if let Err(error) = saved {
            for Change { entry, before, .. } in changes.into_iter().rev() {
                self.entries[entry].version = before;
            }
            return Err(error);
        }
        self.history.push((input, changes));
        Ok(self.history.len() - 1)
    }

    /// Restores the records as they were before a `step`, which must belong to this `input`.
    pub fn undo(&mut self, input: usize, step: usize) -> Result<()> {
        let (_, changes) = self.history.get(step).filter(|step| step.0 == input).ok_or(CONFLICT)?;
        for Change { entry, before, after } in changes.clone().into_iter().rev() {
            ensure!(self.entries[entry].version == after, CONFLICT);
            self.set(entry, before);
        }
        Ok(())
    }

    fn set(&mut self, entry: usize, after: Version) {
        let before = std::mem::replace(&mut self.entries[entry].version, after.clone());
        self.unsaved.push(Change { entry, before, after });
    }

    fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        ensure!(
            stamp(self.file.path())? == self.stamp,
            "another program has changed it; end haarscan, and run the same command again"
        );
        let present = self.entries.iter().filter(|entry| !entry.version.text.is_empty());
        let mut pieces: Vec<_> =
            present.flat_map(|entry| [entry.lead.clone(), entry.version.text.clone()]).collect();
        // In a file that began empty, the first piece is a separator with nothing to separate.
        if pieces.first().is_some_and(|lead| lead.start > 0) {
            pieces.remove(0);
        }
        pieces.extend((!pieces.is_empty()).then(|| self.tail.clone()));
        pieces.dedup_by(|next, piece| {
            (piece.end == next.start).then(|| piece.end = next.end).is_some()
        });
        let mut text = &self.text;
        self.file.rewrite(false, |_, out| {
            pieces.iter().try_for_each(|piece| {
                text.seek(SeekFrom::Start(piece.start))?;
                io::copy(&mut text.take(piece.end - piece.start), out).map(drop)
            })
        })?;
        self.stamp = stamp(self.file.path())?;
        Ok(())
    }

    fn read(&self, range: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        (&self.text).seek(SeekFrom::Start(range.start))?;
        (&self.text).read_exact(&mut bytes).and(Ok(bytes))
    }

    fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let start = (&self.text).seek(SeekFrom::End(0))?;
        (&self.text).write_all(bytes).context(NO_TEMPORARY)?;
        Ok(start..start + bytes.len() as u64)
    }
}

/// The inputs that have been met so far, which are distinguished by their real paths.
#[derive(Default)]
struct Inputs {
    all: Vec<Input>,
    by_real_path: HashMap<PathBuf, usize>,
}

impl Inputs {
    fn get_or_add(&mut self, path: &Path) -> &mut Input {
        // A video's many records are consecutive, so the path is resolved only for the first.
        let index = match self.all.last().is_some_and(|last| last.path == path) {
            true => self.all.len() - 1,
            false => *self.by_real_path.entry(resolve(path)).or_insert(self.all.len()),
        };
        if index == self.all.len() {
            self.all.push(Input { path: path.to_owned(), ..Input::default() });
        }
        &mut self.all[index]
    }
}

impl Input {
    /// Whether the records show that the input is a photo, or give the times of all its frames. A
    /// video's records are trusted to be complete only if they have a digest, as those of `blur`
    /// and `crop` do. Those of `detect` may have been cut short.
    pub fn is_known(&self) -> bool {
        match self.last_frame {
            Some(last) => self.digest.is_some() && last < self.times.len() as u64,
            None => !self.images.is_empty(),
        }
    }

    fn add(&mut self, entry: usize, record: &Record<IgnoredAny>) {
        self.index(entry, record);
        self.unread.push_back(entry);
        self.last_frame = self.last_frame.max(record.until.or(record.frame));
        self.digest = self.digest.take().or(record.digest.clone());
        self.was_searched |= record.size().is_some();
        self.error = record.error.clone().or(self.error.take()).filter(|_| !self.was_searched);
        let is_next = record.frame == Some(self.times.len() as u64) && record.until.is_none();
        if is_next && (record.size().is_some() || record.error.is_some()) {
            self.times.push(record.time.unwrap_or(f64::NAN));
        }
    }

    fn index<Objects>(&mut self, entry: usize, record: &Record<Objects>) {
        match record.until {
            Some(_) => self.spans.push(entry),
            None => _ = self.images.insert((record.frame.unwrap_or(0), entry)),
        }
    }

    fn note_tracks(&mut self, record: &Record) {
        let (first, last) = frames_of(record).into_inner();
        for (object, is_suggested) in doubt::objects(record) {
            let Some(number) = object.track else { continue };
            let known = self.tracks.entry((is_suggested, number)).or_insert(first..=last);
            *known = first.min(*known.start())..=last.max(*known.end());
        }
    }
}

impl Version {
    fn new(text: Range<u64>, record: &Record) -> Self {
        let doubts = doubt::objects(record)
            .map(|(object, is_suggested)| doubt::of_object(record, object, is_suggested))
            .filter(|&doubt| doubt > 0.0);
        let (doubt, doubtful) =
            doubts.fold((0.0, 0), |(sum, count), doubt| (doubt.hypot(sum), count + 1));
        Self { text, doubt, doubtful }
    }
}

/// The text of the file at `path`, as UTF-8.
fn decoded(path: &Path) -> io::Result<impl BufRead> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let text = decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    Ok(BufReader::with_capacity(1 << 18, text))
}

fn frames_of<Objects>(record: &Record<Objects>) -> RangeInclusive<u64> {
    let first = record.frame.unwrap_or(0);
    first..=record.until.unwrap_or(first)
}

/// A value that changes when the file does. A text editor takes no lock, so its changes must be
/// noticed before a save overwrites them.
fn stamp(path: &Path) -> io::Result<(Option<Identity>, u64, SystemTime)> {
    let metadata = path.metadata()?;
    Ok((Identity::of(path), metadata.len(), metadata.modified()?))
}
