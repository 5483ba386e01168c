//! Reading the JSON lines of an earlier run, and leaving one good record for each image, beside
//! any lines that a person wrote.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use haarscan::Record;
use serde_json::Value;

use super::done::{Done, Edit};
use super::journal::{self, ImageKey, Journal, Note, Notes};
use super::settings::{self, Compared};
use crate::digest::short_digest;
use crate::input::Stamp;
use crate::output::{Outputs, ResultsFile};
use crate::paths::{path_from_bytes, resolve};
use crate::records::Format;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// haarscan's last record of one image, or any line that it is not known to have written.
struct Line {
    path: Box<[u8]>,
    frame: Option<u64>,
    /// A hash of its `digest` field, by which a review knows that the input is unchanged.
    input: Option<u64>,
    /// The number of its detections, or `None` for an error.
    detections: Option<u32>,
    /// What a person may have written here, or `None` if the line is haarscan's own.
    edit: Option<Edit>,
    /// How many lines it stands for. An image that is searched again has two for a while.
    count: u32,
    /// Where it is in the file.
    start: u64,
    length: usize,
    digest: u64,
    /// The journal has one note for each image, so a line that adds to a record has none.
    note: Option<Note>,
}

/// Clears `results`, and drops what would vouch for its records. `named` is its path as given.
pub fn start_afresh(named: &Path, results: &mut ResultsFile) -> Result<()> {
    if results.clear()? {
        journal::remove(results.path());
        settings::remove(named)?;
    }
    Ok(())
}

/// Leaves only the good records in `results`, and tells `outputs` which files are theirs. An error
/// that is not the system's means that they are not this run's.
pub fn carry_on(
    named: &Path,
    results: &mut ResultsFile,
    settings: Compared,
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
    // Without its error, a box that was added to it would pass for all that the image needs.
    let has_added_box = |line: &Line| {
        let frames = line.frame.unwrap_or(0)..=line.frame.unwrap_or(u64::MAX);
        edited
            .get(&line.real_path())
            .is_some_and(|all| all.range(frames).any(|(_, &edit)| edit == Edit::Addition))
    };
    lines.retain(|line| line.detections.is_some() || line.edit.is_some() || has_added_box(line));
    let [mut current, _] = settings;
    // A review's records vouch for no copies, so a plain `--resume` must refuse them.
    current.extend(outputs.are_postponed.then(|| ("review".to_owned(), true.into())));
    settings::store(named, current, outputs.overwrite)?;
    let journal = rewrite(results, &mut lines)?;

    lines.retain(|line| line.detections.is_some());
    let stated = lines.iter().filter(|_| !edited.is_empty() && outputs.are_postponed);
    let digests =
        stated.filter_map(|line| line.input.map(|input| (line.real_path(), input))).collect();
    let mut notes = HashMap::new();
    for (line, note) in lines.into_iter().filter_map(|line| line.note.map(|note| (line, note))) {
        if !outputs.is_empty() && line.frame.unwrap_or(0) == 0 {
            outputs.claims().add_resumed(&path_from_bytes(&line.path), note.depth);
        }
        notes.insert(note.image, note);
    }
    log::info!("{} images have records already", notes.len());
    Ok((Done { notes, edited, digests }, journal))
}

/// Puts the records of the images that were searched again in the places of their old ones.
pub fn tidy(results: &mut ResultsFile) -> Result<()> {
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

/// The lines of `results`, with their notes. Without a journal, each input that has not changed
/// since `trusted_until` is taken to be as it was.
fn read(results: &ResultsFile, trusted_until: Option<SystemTime>) -> Result<Vec<Line>> {
    let journal = journal::read(results.path())?;
    let is_own = |digest, is_error| match journal.as_ref().filter(|notes| !notes.lines.is_empty()) {
        _ if results.is_unchanged() => true,
        Some(notes) => notes.lines.contains(&digest),
        // With nothing to tell by, only errors are taken for haarscan's, as nobody corrects those.
        None => is_error,
    };
    let mut lines = read_lines(results.reader()?, is_own)?;
    // An image's record is haarscan's own line, or else the first one, which may be that edited.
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
        None => Note { stamp: adopted_stamp(line, trusted_until), ..blank },
    };
    Note { line: line.edit.is_none().then_some(line.digest), ..note }
}

fn adopted_stamp(line: &Line, trusted_until: Option<SystemTime>) -> Option<Stamp> {
    if line.frame.is_some() && *line.path == *b"-" {
        return trusted_until.is_none().then_some(Stamp::ANY);
    }
    let metadata = path_from_bytes(&line.path).metadata().ok()?;
    let changed = cfg_select! {
        // Another photo may have been moved here with its own, older time of modification.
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

fn rewrite(results: &mut ResultsFile, lines: &mut Vec<Line>) -> io::Result<Journal> {
    let mut is_current = current(lines).into_iter();
    lines.retain(|_| is_current.next() == Some(true));
    let is_own = lines.iter().all(|line| line.edit.is_none());
    results.rewrite(is_own, |file, out| copy_lines(file, lines, out))?;
    Journal::create(results.path(), lines.iter().filter_map(|line| line.note.as_ref()))
}

/// For each line, whether its file still has such an image. A shorter video may have taken the
/// file's place, or a photo that of an animation. The newest good record tells, if it is the last.
fn current(lines: &[Line]) -> Vec<bool> {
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

/// `is_own` tells haarscan's lines, by their digests and whether they are errors. Of those, an
/// image's last takes the place of its first. A torn last line is left out.
///
/// Any line that is no record is an error: the file is then somebody else's, and must stay as it is.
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
            input: record.digest.as_ref().map(|stated| short_digest([stated.as_bytes()])),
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

/// Copies these `lines` from the start of `file`, where [`read_lines`] found them.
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

/// The start of one of haarscan's records, with no end. After a power cut, zeros may stand for any
/// of it.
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
