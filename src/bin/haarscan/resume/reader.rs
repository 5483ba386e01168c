//! Reading the JSON lines of an interrupted run.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use serde::Deserialize;
use serde::de::IgnoredAny;

const RECORD_START: &[u8] = br#"{"path":"#;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The last record of one image. An image that is searched again has two for a while.
pub struct Latest {
    pub path: Box<[u8]>,
    pub frame: Option<u64>,
    /// `None` for an error.
    pub detections: Option<usize>,
    /// How many records the image has.
    pub count: u32,
    /// Whether one of the others is a good record that says something else.
    pub contradicts_another: bool,
    /// Where it is in the file.
    pub start: u64,
    length: usize,
    hash: u64,
}

#[derive(Deserialize)]
struct Line {
    path: String,
    path_bytes: Option<Vec<u8>>,
    frame: Option<u64>,
    detections: Option<Vec<IgnoredAny>>,
    error: Option<IgnoredAny>,
}

/// One for each image, in the order of their first records. A torn last line is left out.
///
/// Any other line is `InvalidData`: the file is then somebody else's, and must stay as it is.
pub fn latest_records(records: impl Read) -> io::Result<Vec<Latest>> {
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
        let line: Line = match serde_json::from_slice(text) {
            Ok(line @ (Line { error: Some(_), .. } | Line { detections: Some(_), .. })) => line,
            Err(_) if text.is_empty() || is_torn(&buffer) => continue,
            _ => {
                let fault = format!("line {number} is not one of haarscan's JSON records");
                return Err(io::Error::new(io::ErrorKind::InvalidData, fault));
            }
        };
        let mut record = Latest {
            path: line.path_bytes.unwrap_or(line.path.into_bytes()).into(),
            frame: line.frame,
            detections: line.detections.filter(|_| line.error.is_none()).map(|all| all.len()),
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
pub fn copy_records(
    file: impl Read + Seek,
    records: &[Latest],
    out: &mut dyn Write,
) -> io::Result<()> {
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
        let found: Vec<_> = records.iter().map(|it| (it.count, it.contradicts_another)).collect();
        assert_eq!(found, [(2, true), (2, false)]);
    }

    #[test]
    fn other_content_is_refused() {
        for file in ["notes", "path,x\n", "{\"path\":\"a\"}\n", &format!("{{\"path\":\n{GOOD}")] {
            let error = latest_records(file.as_bytes()).err().unwrap();
            assert!(error.to_string().starts_with("line 1 "), "{file}");
        }
    }
}
