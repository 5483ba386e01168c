//! Reading the JSON lines of an earlier run, and leaving one good record for each image.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use haarscan::Record;

use super::journal::{self, Done, ImageKey, Journal, Note};
use super::settings::{self, Compared};
use crate::input::Stamp;
use crate::output::{Keeper, Outputs, ResultsFile};
use crate::paths::path_from_bytes;

const RECORD_START: &[u8] = br#"{"path":"#;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The last record of one image. An image that is searched again has two for a while.
struct Latest {
    path: Box<[u8]>,
    frame: Option<u64>,
    /// `None` for an error.
    detections: Option<usize>,
    /// How many records the image has.
    count: u32,
    /// Whether one of the others is a good record that says something else.
    contradicts_another: bool,
    /// Where it is in the file.
    start: u64,
    length: usize,
    hash: u64,
}

/// Clears `results`, and drops what would vouch for its records. `named` is its path as given.
pub fn start_afresh(named: &Path, results: &mut ResultsFile, keeper: &Keeper) -> Result<()> {
    results.clear(keeper)?;
    journal::remove(results.path());
    Ok(settings::remove(named)?)
}

/// Leaves only the good records in `results`, and tells `outputs` which files are theirs. An error
/// that is not the system's means that they are not this run's.
pub fn carry_on(
    named: &Path,
    results: &mut ResultsFile,
    settings: Compared,
    outputs: &Outputs,
) -> Result<(Done, Journal)> {
    let keeper = &outputs.keeper;
    let metadata = results.reader()?.metadata()?;
    let mut trusted_until = Some(metadata.modified()?);
    if metadata.len() > 0
        && settings::check(named, &settings)?.is_some_and(|file| !file.has_journal)
    {
        trusted_until = None;
    }
    let mut records = read_for_rewrite(results, keeper)?;
    records.retain(|record| record.detections.is_some());
    let mut notes = notes(results, &records, trusted_until)?;
    let journal = rewrite(results, &mut records, &mut notes, keeper)?;
    let [current, _] = settings;
    settings::store(named, current, keeper).map_err(|error| {
        io::Error::other(format!("{}: {error}", settings::path(named).display()))
    })?;

    for (record, note) in records.iter().zip(&notes) {
        if !outputs.is_empty() && record.frame.unwrap_or(0) == 0 {
            outputs.claims().add_resumed(&path_from_bytes(&record.path), note.depth);
        }
    }
    log::info!("{} images have records already", notes.len());
    drop(records);
    Ok((Done(notes.into_iter().map(|note| (note.image, note)).collect()), journal))
}

/// Puts the records of the images that were searched again in the places of their old ones.
pub fn tidy(results: &mut ResultsFile, keeper: &Keeper) -> Result<()> {
    let mut records = read_for_rewrite(results, keeper)?;
    let mut notes = notes(results, &records, Some(SystemTime::UNIX_EPOCH))?;
    Ok(rewrite(results, &mut records, &mut notes, keeper).map(drop)?)
}

/// Each image's latest record. If that replaces a good one, which somebody may have edited, the
/// file is kept first.
fn read_for_rewrite(results: &mut ResultsFile, keeper: &Keeper) -> Result<Vec<Latest>> {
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
    for (record, note) in records.iter().zip(notes).filter(|(each, _)| each.detections.is_some()) {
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

/// One for each image, in the order of their first records. A torn last line is left out.
///
/// Any other line is an error: the file is then somebody else's, and must stay as it is.
fn latest_records(records: impl Read) -> Result<Vec<Latest>> {
    let (mut records, hasher) = (BufReader::new(records), RandomState::new());
    let (mut all, mut places) = (Vec::<Latest>::new(), HashMap::new());
    let (mut buffer, mut offset) = (Vec::new(), 0);
    for number in 1.. {
        offset += buffer.len() as u64;
        buffer.clear();
        if records.read_until(b'\n', &mut buffer)? == 0 {
            break;
        }
        let from_text = buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&buffer).trim_ascii_start();
        let text = from_text.trim_ascii_end();
        let read = match Record::read(text, number) {
            Err(_) if text.is_empty() || is_torn(&buffer) => continue,
            read => read.context("it holds more than haarscan's records")?,
        };
        let mut record = Latest {
            path: read.path_bytes().into(),
            frame: read.frame,
            detections: read.error.is_none().then(|| read.objects().len()),
            count: 1,
            contradicts_another: false,
            start: offset + (buffer.len() - from_text.len()) as u64,
            length: text.len(),
            hash: hasher.hash_one(text),
        };
        let place = *places.entry((record.path.clone(), record.frame)).or_insert(all.len());
        match all.get_mut(place) {
            None => all.push(record),
            Some(earlier) => {
                record.count += earlier.count;
                record.contradicts_another = earlier.contradicts_another
                    || (earlier.detections.is_some() && earlier.hash != record.hash);
                *earlier = record;
            }
        }
    }
    Ok(all)
}

/// Copies the lines of these records from the start of `file`, where [`latest_records`] found them.
fn copy_records(file: impl Read + Seek, records: &[Latest], out: &mut dyn Write) -> io::Result<()> {
    let (mut file, mut position, mut text) = (BufReader::new(file), 0, Vec::new());
    for record in records {
        file.seek_relative(record.start as i64 - position as i64)?;
        text.resize(record.length, 0);
        file.read_exact(&mut text)?;
        position = record.start + record.length as u64;
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(())
}

/// The start of a record with no end of line. After a power cut, zeros may stand for any of it.
fn is_torn(line: &[u8]) -> bool {
    let mut start = line.iter().zip(RECORD_START);
    !line.ends_with(b"\n") && start.all(|(byte, expected)| byte == expected || *byte == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "{\"path\":\"é.jpg\",\"width\":1,\"height\":1,\"detections\":[]}\n";

    /// The latest record of each image that has a good one.
    fn good(file: &[u8]) -> String {
        let (mut records, mut kept) = (latest_records(file).unwrap(), Vec::new());
        records.retain(|record| record.detections.is_some());
        copy_records(io::Cursor::new(file), &records, &mut kept).unwrap();
        String::from_utf8(kept).unwrap()
    }

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_records() {
        let last = GOOD.replace('é', "c");
        let file = [GOOD, "{\"path\":\"b.jpg\",\"error\":\"no\"}\n", &last].concat();
        for length in 0..=file.len() {
            let whole = [GOOD.len(), file.len()].iter().filter(|&&end| length + 1 >= end).count();
            let expected = [GOOD, &last][..whole].concat();
            assert_eq!(good(&file.as_bytes()[..length]), expected, "cut at {length}");
        }
    }

    #[test]
    fn a_later_record_takes_the_place_of_the_earlier() {
        let (other, again) = (GOOD.replace('é', "c"), GOOD.replace(":1,", ":22,"));
        let file = format!("\u{FEFF}{GOOD} {other}\r\n{other}{again}");
        assert_eq!(good(file.as_bytes()), again + &other);
        let records = latest_records(file.as_bytes()).unwrap();
        let found: Vec<_> =
            records.iter().map(|each| (each.count, each.contradicts_another)).collect();
        assert_eq!(found, [(2, true), (2, false)]);
    }

    #[test]
    fn other_content_is_refused() {
        for file in ["notes", "path,x\n", "{\"path\":\"a\"}\n", &format!("{{\"path\":\n{GOOD}")] {
            let error = latest_records(file.as_bytes()).err().unwrap();
            assert!(format!("{error:#}").contains(": line 1: "), "{file}");
        }
    }
}
