//! Carrying on where an earlier run stopped.
//!
//! A record that no longer counts stays in the file until its image has been searched again, so a
//! run with other inputs loses none. The new record is appended, and later takes the old one's
//! place.

mod journal;
mod reader;
mod settings;
mod stamp;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::input::path_from_bytes;
use crate::output::files::{Keeper, ResultsFile};
pub use journal::{ImageKey, Journal, Note};
use reader::{Latest, copy_records, latest_records};
pub use settings::StoredSettings;
pub use stamp::Stamp;

/// The note of each good record.
pub type Done = HashMap<ImageKey, Note>;

/// Drops what would vouch for the records that `results` held before it was cleared.
/// `named` is its path as given.
pub fn start_afresh(named: &Path, results: &ResultsFile) -> io::Result<()> {
    journal::remove(results.path());
    settings::remove(named)
}

/// Leaves only the good records in `results`, and shows each input's path and note to `on_record`.
/// `InvalidData` means that they are not this run's.
pub fn carry_on(
    named: &Path,
    results: &mut ResultsFile,
    [current, defaults]: [StoredSettings; 2],
    keeper: &Keeper,
    mut on_record: impl FnMut(&Path, &Note),
) -> io::Result<(Done, Journal)> {
    let metadata = results.reader()?.metadata()?;
    let mut trusted_until = Some(metadata.modified()?);
    if metadata.len() > 0
        && settings::check(named, &current, &defaults)?.is_some_and(|it| !it.has_journal)
    {
        trusted_until = None;
    }
    let mut records = read_for_rewrite(results, keeper)?;
    records.retain(|record| record.detections.is_some());
    let mut notes = notes(results, &records, trusted_until)?;
    let journal = rewrite(results, &mut records, &mut notes, keeper)?;
    settings::store(named, current, keeper).map_err(|error| {
        io::Error::other(format!("{}: {error}", settings::path(named).display()))
    })?;

    let firsts = records.iter().zip(&notes).filter(|(record, _)| record.frame.unwrap_or(0) == 0);
    firsts.for_each(|(record, note)| on_record(&path_from_bytes(&record.path), note));
    drop(records);
    Ok((notes.into_iter().map(|note| (note.image, note)).collect(), journal))
}

/// Puts the records of the images that were searched again in the places of their old ones.
pub fn tidy(results: &mut ResultsFile, keeper: &Keeper) -> io::Result<()> {
    let mut records = read_for_rewrite(results, keeper)?;
    let mut notes = notes(results, &records, Some(SystemTime::UNIX_EPOCH))?;
    rewrite(results, &mut records, &mut notes, keeper).map(drop)
}

/// Each image's latest record. If that replaces a good one, which somebody may have edited, the
/// file is kept first.
fn read_for_rewrite(results: &mut ResultsFile, keeper: &Keeper) -> io::Result<Vec<Latest>> {
    let records = latest_records(results.reader()?)?;
    if records.iter().any(|record| record.contradicts_another) {
        results.make_expendable(keeper)?;
    }
    Ok(records)
}

fn rewrite(
    results: &mut ResultsFile,
    records: &mut Vec<Latest>,
    notes: &mut Vec<Note>,
    keeper: &Keeper,
) -> io::Result<Journal> {
    let is_current = current(records, notes);
    if is_current.contains(&false) {
        results.make_expendable(keeper)?;
        let (mut of_records, mut of_notes) = (is_current.iter(), is_current.iter());
        records.retain(|_| of_records.next() == Some(&true));
        notes.retain(|_| of_notes.next() == Some(&true));
    }
    results.rewrite(|file, out| copy_records(file, records, out))?;
    Journal::create(results.path(), &*notes)
}

/// For each record, whether its file still has such an image. A shorter video may have taken the
/// file's place, or a photo that of an animation. The newest good record tells, if it is the last.
fn current(records: &[Latest], notes: &[Note]) -> Vec<bool> {
    let mut newest = HashMap::<&[u8], (&Latest, &Note)>::new();
    for (record, note) in records.iter().zip(notes).filter(|(it, _)| it.detections.is_some()) {
        let known = newest.entry(&record.path).or_insert((record, note));
        if record.start > known.0.start {
            *known = (record, note);
        }
    }
    let is_current = |record: &Latest| match newest.get(&*record.path) {
        _ if *record.path == *b"-" || record.detections.is_none() => true,
        Some((Latest { frame: None, .. }, _)) => record.frame.is_none(),
        Some((last, Note { is_last: true, .. })) => {
            record.frame.is_some() && record.frame <= last.frame
        }
        _ => true,
    };
    records.iter().map(is_current).collect()
}

/// One for each record. Without a journal, each input that was not modified after `trusted_until`
/// is taken to be as it was.
fn notes(
    results: &ResultsFile,
    records: &[Latest],
    trusted_until: Option<SystemTime>,
) -> io::Result<Vec<Note>> {
    let journal = journal::read(results.path())?;
    let note = |record: &Latest| {
        let image = ImageKey::new(&record.path, record.frame);
        let detections = record.detections.unwrap_or(0) as u32;
        let blank = Note { image, stamp: None, depth: None, detections, is_last: false };
        match journal.as_ref().map(|notes| notes.get(&image)) {
            Some(Some(&(note, count))) if count == record.count => note,
            Some(Some(&(note, _))) => Note { stamp: None, ..note },
            Some(None) => blank,
            None => Note { stamp: adopted_stamp(record, trusted_until), ..blank },
        }
    };
    Ok(records.iter().map(note).collect())
}

fn adopted_stamp(record: &Latest, trusted_until: Option<SystemTime>) -> Option<Stamp> {
    if record.frame.is_some() && *record.path == *b"-" {
        return trusted_until.is_none().then_some(Stamp::ANY);
    }
    let metadata = path_from_bytes(&record.path).metadata().ok()?;
    let is_newer = |limit| metadata.modified().is_ok_and(|modified| modified > limit);
    Stamp::of_file(&metadata).filter(|_| !trusted_until.is_some_and(is_newer))
}
