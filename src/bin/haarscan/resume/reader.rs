//! Reading the JSON lines of an interrupted run.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The path's bytes and the frame of each image that needs no second search.
pub type Done = HashSet<(Box<[u8]>, Option<u64>)>;

const RECORD_START: &[u8] = br#"{"path":"#;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

#[derive(Deserialize)]
struct Line {
    path: String,
    path_bytes: Option<Vec<u8>>,
    frame: Option<u64>,
    detections: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// Copies the good records to `kept`, leaving out error records and a torn last line.
///
/// Any other line is `InvalidData`: the file is then somebody else's, and must stay as it is.
pub fn keep_good(mut records: impl BufRead, mut kept: impl Write) -> io::Result<Done> {
    let (mut done, mut buffer) = (Done::new(), Vec::new());
    for number in 1.. {
        buffer.clear();
        if records.read_until(b'\n', &mut buffer)? == 0 {
            break;
        }
        let text = buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&buffer).trim_ascii();
        match serde_json::from_slice(text) {
            Ok(Line { error: Some(_), .. }) => {}
            Ok(Line { path, path_bytes, frame, detections: Some(_), .. }) => {
                done.insert((path_bytes.unwrap_or(path.into_bytes()).into(), frame));
                kept.write_all(text)?;
                kept.write_all(b"\n")?;
            }
            Err(_) if text.is_empty() || is_torn(&buffer) => {}
            _ => {
                let fault = format!("line {number} is not one of haarscan's JSON records");
                return Err(io::Error::new(io::ErrorKind::InvalidData, fault));
            }
        }
    }
    Ok(done)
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

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_records() {
        let file =
            [GOOD, "{\"path\":\"b.jpg\",\"error\":\"no\"}\n", &GOOD.replace('é', "c")].concat();
        for length in 0..=file.len() {
            let mut kept = Vec::new();
            let done = keep_good(&file.as_bytes()[..length], &mut kept).unwrap();
            let whole = [GOOD.len(), file.len()].iter().filter(|&&end| length + 1 >= end).count();
            assert_eq!((done.len(), kept.lines().count()), (whole, whole), "cut at {length}");
        }
    }

    #[test]
    fn other_content_is_refused() {
        for file in ["notes", "path,x\n", "{\"path\":\"a\"}\n", &format!("{{\"path\":\n{GOOD}")] {
            let error = keep_good(file.as_bytes(), io::sink()).unwrap_err();
            assert!(error.to_string().starts_with("line 1 "), "{file}");
        }
    }
}
