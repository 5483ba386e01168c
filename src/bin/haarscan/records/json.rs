//! Records as JSON. These types are the documented format.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::{Classes, Record};

#[derive(Serialize)]
struct JsonRecord<'a> {
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_bytes: Option<&'a [u8]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<u64>,
    #[serde(flatten)]
    outcome: Outcome<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Searched {
        width: u32,
        height: u32,
        detections: Vec<JsonDetection<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<&'a str>,
    },
    Failed {
        error: &'a str,
    },
}

#[derive(Serialize)]
struct JsonDetection<'a> {
    x: i32,
    y: i32,
    width: u32,
    height: u32,
    neighbors: u32,
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cascade: Option<&'a str>,
}

pub fn write_record(out: &mut dyn Write, record: &Record, classes: &Classes) -> io::Result<()> {
    let outcome = match &record.outcome {
        Ok(findings) => {
            let detections = findings.detections.iter().map(|detection| JsonDetection {
                x: detection.rect.x,
                y: detection.rect.y,
                width: detection.rect.width,
                height: detection.rect.height,
                neighbors: detection.neighbors,
                score: detection.score,
                cascade: classes.label(detection),
            });
            Outcome::Searched {
                width: findings.size.width,
                height: findings.size.height,
                detections: detections.collect(),
                warning: findings.warning.as_deref(),
            }
        }
        Err(error) => Outcome::Failed { error },
    };
    let path = record.origin.path.as_os_str();
    let path_bytes = path.to_str().is_none().then_some(path.as_encoded_bytes());
    let frame = record.origin.frame;
    write(out, &JsonRecord { path: path.to_string_lossy(), path_bytes, frame, outcome })
}

/// Writes `value` on one line, escaping also the control characters that JSON would let through.
pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_string(value)?;
    let mut written = 0;
    for (at, control) in text.char_indices().filter(|(_, it)| it.is_control()) {
        write!(out, "{}\\u{:04x}", &text[written..at], u32::from(control))?;
        written = at + control.len_utf8();
    }
    out.write_all(&text.as_bytes()[written..])
}

/// Puts each element of an array on a line of its own, given how many came before.
pub fn separator(earlier: u64) -> &'static str {
    if earlier == 0 { "\n" } else { ",\n" }
}
