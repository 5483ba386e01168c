//! Reading the JSON lines of an earlier run, and rewriting them so that each image has one good
//! record, beside any lines that a person wrote.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use haarscan::Record;
use serde_json::Value;

use super::done::{Done, Edit};
use super::journal::{self, ImageKey, Journal, Note, Notes};
use super::settings::{self, RunSettings};
use crate::digest::short_digest;
use crate::input::Stamp;
use crate::output::{Outputs, ResultsFile};
use crate::paths::{path_from_bytes, resolve};
use crate::records::Format;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A line of the results. It is either haarscan's last record of one image, or any line that
/// haarscan is not known to have written.
struct Line {
    path: Box<[u8]>,
    frame: Option<u64>,
    /// A hash of the record's `digest` field, by which a review knows that the input is unchanged.
    input_digest: Option<u64>,
    /// The number of detections, or `None` if the record is an error.
    detections: Option<u32>,
    /// The edit that a person may have made here, or `None` if the line is haarscan's own.
    edit: Option<Edit>,
    /// The number of haarscan's lines for this image. An image that is searched again has two until
    /// the file is rewritten.
    count: u32,
    /// The offset of the line's text in the file, in bytes.
    start: u64,
    length: usize,
    /// The digest of the line's text.
    digest: u64,
    /// The journal has one note for each image, so a line that only adds to a record has none.
    note: Option<Note>,
}

/// Empties `results`, and removes its journal and its stored settings. `named` is its path as given
/// on the command line.
pub fn start_afresh(named: &Path, results: &mut ResultsFile) -> Result<()> {
    if results.clear()? {
        journal::remove(results.path());
        settings::remove(named)?;
    }
    Ok(())
}

/// Leaves only the good records in `results`, and reserves their files in `outputs`. Any error
/// other than an I/O error means that the records do not belong to this run.
pub fn resume_from(
    named: &Path,
    results: &mut ResultsFile,
    settings: RunSettings,
    outputs: &Outputs,
) -> Result<(Done, Journal)> {
    let metadata = results.reader()?.metadata()?;
    let mut trusted_until = Some(metadata.modified()?);
    if metadata.len() > 0
        && settings::check(named, results, &settings, outputs.are_postponed)?
            .is_some_and(|file| !file.has_journal)
    {
        trusted_until = None;
    }
    let mut lines = read(results, trusted_until)?;
    let edited = edited_images(&lines);
    // An error record stays if a person has added a box to its image. Otherwise that box would be
    // taken for all that the image needs.
    let has_added_box = |line: &Line| {
        let frames = line.frame.unwrap_or(0)..=line.frame.unwrap_or(u64::MAX);
        edited
            .get(&line.real_path())
            .is_some_and(|all| all.range(frames).any(|(_, &edit)| edit == Edit::Addition))
    };
    lines.retain(|line| line.detections.is_some() || line.edit.is_some() || has_added_box(line));
    let mut current = settings.current;
    // A review's records do not show that any copies were made, so a plain `--resume` must refuse
    // them.
    current.extend(outputs.are_postponed.then(|| ("review".to_owned(), true.into())));
    settings::store(named, current, outputs.overwrite)?;
    let journal = rewrite(results, &mut lines)?;

    lines.retain(|line| line.detections.is_some());
    let stated = lines.iter().filter(|_| !edited.is_empty() && outputs.are_postponed);
    let input_digests = stated
        .filter_map(|line| line.input_digest.map(|digest| (line.real_path(), digest)))
        .collect();
    let mut notes = HashMap::new();
    for (line, note) in lines.into_iter().filter_map(|line| line.note.map(|note| (line, note))) {
        if !outputs.is_empty() && line.frame.unwrap_or(0) == 0 {
            outputs.claims().add_resumed(&path_from_bytes(&line.path), note.depth);
        }
        notes.insert(note.image, note);
    }
    log::info!("{} images have records already", notes.len());
    Ok((Done { notes, edited, input_digests }, journal))
}

/// Moves the new records of the images that were searched again into the places of their old ones.
pub fn replace_old_records(results: &mut ResultsFile) -> Result<()> {
    let mut lines = read(results, Some(SystemTime::UNIX_EPOCH))?;
    Ok(rewrite(results, &mut lines).map(drop)?)
}

impl Line {
    fn image(&self) -> ImageKey {
        ImageKey::new(&self.path, self.frame)
    }

    fn real_path(&self) -> PathBuf {
        resolve(&path_from_bytes(&self.path))
    }
}

/// Reads the lines of `results`, with their notes. Without a journal, a record is trusted if its
/// input has not changed since `trusted_until`, or always if that is `None`.
fn read(results: &ResultsFile, trusted_until: Option<SystemTime>) -> Result<Vec<Line>> {
    let journal = journal::read(results.path())?;
    let is_own = |digest, is_error| match journal.as_ref().filter(|notes| !notes.lines.is_empty()) {
        _ if results.is_unchanged() => true,
        Some(notes) => notes.lines.contains(&digest),
        // With no digests to go by, only errors are taken for haarscan's lines, since nobody
        // corrects those.
        None => is_error,
    };
    let mut lines = read_lines(results.reader()?, is_own)?;
    // An image's record is haarscan's own line. If there is none, it is the image's first line,
    // which may be that record after an edit.
    let own = lines.iter().filter(|line| line.edit.is_none());
    let mut recorded: HashSet<_> = own.map(Line::image).collect();
    for line in &mut lines {
        if line.edit.is_none() || recorded.insert(line.image()) {
            line.note = Some(note(line, journal.as_ref(), trusted_until));
        }
    }
    Ok(lines)
}

/// The note for a `line`. A crash can leave the journal longer or shorter than the results, so a
/// note that was written for another line loses its stamp, and the image is searched again.
fn note(line: &Line, journal: Option<&Notes>, trusted_until: Option<SystemTime>) -> Note {
    let (image, detections) = (line.image(), line.detections.unwrap_or(0));
    let blank = Note { image, stamp: None, depth: None, detections, is_last: false, line: None };
    let is_of_line = |note: &Note, count| match note.line {
        _ if line.edit.is_some() => true,
        Some(digest) => digest == line.digest,
        None => count == line.count,
    };
    let note = match journal.map(|notes| notes.latest.get(&image)) {
        Some(Some(&(note, count))) if is_of_line(&note, count) => note,
        Some(Some(&(note, _))) => Note { stamp: None, ..note },
        Some(None) => blank,
        None => Note { stamp: stamp_without_journal(line, trusted_until), ..blank },
    };
    Note { line: line.edit.is_none().then_some(line.digest), ..note }
}

/// The stamp for a record that has no journal, or `None` if the record cannot be trusted.
fn stamp_without_journal(line: &Line, trusted_until: Option<SystemTime>) -> Option<Stamp> {
    if line.frame.is_some() && *line.path == *b"-" {
        return trusted_until.is_none().then_some(Stamp::ANY);
    }
    let metadata = path_from_bytes(&line.path).metadata().ok()?;
    let changed = cfg_select! {
        // The ctime is used, since another photo may have been moved here with its own, older time
        // of modification.
        unix => {{
            use std::os::unix::fs::MetadataExt;
            let since = std::time::Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH.checked_add(since)?
        }}
        _ => metadata.modified().ok()?.max(metadata.created().ok()?),
    };
    Stamp::of_file(&metadata).filter(|_| trusted_until.is_none_or(|limit| changed <= limit))
}

/// The edit of each image that has one. Several edited lines of one image count as an addition.
fn edited_images(lines: &[Line]) -> HashMap<PathBuf, BTreeMap<u64, Edit>> {
    let mut edited = HashMap::<_, BTreeMap<_, _>>::new();
    for (line, edit) in lines.iter().filter_map(|line| Some((line, line.edit?))) {
        let image = edited.entry(line.real_path()).or_default().entry(line.frame.unwrap_or(0));
        let edit = if line.note.is_some() { edit } else { Edit::Addition };
        image.and_modify(|known| *known = Edit::Addition).or_insert(edit);
    }
    edited
}

/// Rewrites `results` and its journal with these `lines`, after dropping those of images that no
/// longer exist.
fn rewrite(results: &mut ResultsFile, lines: &mut Vec<Line>) -> io::Result<Journal> {
    let mut is_current = still_existing(lines).into_iter();
    lines.retain(|_| is_current.next() == Some(true));
    let is_own = lines.iter().all(|line| line.edit.is_none());
    results.rewrite(is_own, |file, out| copy_lines(file, lines, out))?;
    Journal::create(results.path(), lines.iter().filter_map(|line| line.note.as_ref()))
}

/// For each line, whether its file still has that image. The file may have been replaced by a
/// shorter video, or an animation by a photo. The file's newest good record settles this, if it is
/// of a photo or of a last frame.
fn still_existing(lines: &[Line]) -> Vec<bool> {
    let is_replaceable = |line: &&Line| line.edit.is_none() && line.detections.is_some();
    let mut newest = HashMap::<&[u8], &Line>::new();
    for line in lines.iter().filter(is_replaceable) {
        let known = newest.entry(&line.path).or_insert(line);
        if line.start > known.start {
            *known = line;
        }
    }
    let is_current = |line: &Line| match newest.get(&*line.path) {
        _ if *line.path == *b"-" || !is_replaceable(&line) => true,
        Some(Line { frame: None, .. }) => line.frame.is_none(),
        Some(Line { frame: last, note: Some(Note { is_last: true, .. }), .. }) => {
            line.frame.is_some() && line.frame <= *last
        }
        _ => true,
    };
    lines.iter().map(is_current).collect()
}

/// Parses the results. `is_own` recognises haarscan's lines, given a line's digest and whether it
/// is an error. Among those lines, an image's last takes the place of its first. A last line that
/// was only partly written is left out.
///
/// Fails at any line that is not a record, since the file is then somebody else's and must stay as
/// it is.
fn read_lines(file: impl Read, is_own: impl Fn(u64, bool) -> bool) -> Result<Vec<Line>> {
    let (mut file, mut lines, mut places) =
        (BufReader::new(file), Vec::<Line>::new(), HashMap::new());
    let (mut buffer, mut offset) = (Vec::new(), 0);
    for number in 1.. {
        offset += buffer.len() as u64;
        buffer.clear();
        if file.read_until(b'\n', &mut buffer)? == 0 {
            break;
        }
        let from_text = buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&buffer).trim_ascii_start();
        let text = from_text.trim_ascii_end();
        let record = match Record::read(text, number) {
            Err(_) if text.is_empty() || is_torn(&buffer) => continue,
            read => read.context("it holds more than haarscan's records")?,
        };
        let (digest, boxes) = (short_digest([text]), record.detections.as_ref());
        let edit = (!is_own(digest, boxes.is_none())).then(|| match record.size() {
            Some(_) => Edit::record(record.objects().iter().map(|face| (face.rect, face.keep))),
            None => Edit::Addition,
        });
        let line = Line {
            path: record.path_bytes().into(),
            frame: record.frame,
            input_digest: record.digest.as_ref().map(|stated| short_digest([stated.as_bytes()])),
            detections: boxes.map(|boxes| boxes.len() as u32),
            edit,
            count: 1,
            start: offset + (buffer.len() - from_text.len()) as u64,
            length: text.len(),
            digest,
            note: None,
        };
        let place = line.edit.is_none().then(|| *places.entry(line.image()).or_insert(lines.len()));
        match place.and_then(|place| lines.get_mut(place)) {
            None => lines.push(line),
            Some(earlier) => *earlier = Line { count: earlier.count + 1, ..line },
        }
    }
    Ok(lines)
}

/// Copies these `lines` to `out`. `file` must be at its start, since [`read_lines`] counted their
/// offsets from there.
fn copy_lines(file: impl Read + Seek, lines: &[Line], out: &mut dyn Write) -> io::Result<()> {
    let (mut file, mut position, mut text) = (BufReader::new(file), 0, Vec::new());
    for line in lines {
        file.seek_relative(line.start as i64 - position as i64)?;
        text.resize(line.length, 0);
        file.read_exact(&mut text)?;
        position = line.start + line.length as u64;
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(())
}

/// Whether `line` is the start of one of haarscan's records that was never completed. After a power
/// cut, any of its bytes may be zeros.
fn is_torn(line: &[u8]) -> bool {
    let mut start = line.iter().zip(Format::JsonLines.start().as_bytes());
    let ends_early = || serde_json::from_slice::<Value>(line).is_err_and(|fault| fault.is_eof());
    !line.ends_with(b"\n")
        && start.all(|(byte, expected)| byte == expected || *byte == 0)
        && (line.contains(&0) || ends_early())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "{\"path\":\"é.jpg\",\"width\":1,\"height\":1,\"detections\":[]}\n";

    /// The latest record of each image that has a good one.
    fn good(file: &[u8]) -> String {
        let (mut lines, mut kept) = (read_lines(file, |_, _| true).unwrap(), Vec::new());
        lines.retain(|line| line.detections.is_some());
        copy_lines(io::Cursor::new(file), &lines, &mut kept).unwrap();
        String::from_utf8(kept).unwrap()
    }

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_records() {
        let last = GOOD
            .replace("[]", r#"[{"x":-1,"y":0,"width":2,"height":3,"score":-1.5e-7}]"#)
            .replace('é', "c");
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
        assert_eq!(read_lines(file.as_bytes(), |_, _| false).unwrap().len(), 4);
    }

    #[test]
    fn other_content_is_refused() {
        for file in [
            "notes",
            "path,x\n",
            "{\"path\":\"a\",}",
            "{\"path\":\"a\"}\n",
            &format!("{{\"path\":\n{GOOD}"),
        ] {
            let error = read_lines(file.as_bytes(), |_, _| true).err().unwrap();
            assert!(format!("{error:#}").contains(": line 1: "), "{file}");
        }
    }
}
