//! Records as JSON. These types are the documented format.

use std::borrow::Cow;
use std::io::{self, Write};

use haarscan::Detection;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use super::{Classes, Record};

#[derive(Serialize)]
struct JsonRecord<'a> {
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_bytes: Option<&'a [u8]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<f64>,
    #[serde(flatten)]
    outcome: Outcome<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Searched {
        width: u32,
        height: u32,
        detections: JsonDetections<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<&'a str>,
    },
    Failed {
        error: &'a str,
    },
}

/// Written one by one, since an image may have millions.
struct JsonDetections<'a>(&'a [Detection], &'a Classes);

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
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    landmarks: Option<[[f32; 2]; 5]>,
}

impl Serialize for JsonDetections<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(detections, classes) = self;
        serializer.collect_seq(detections.iter().map(|detection| JsonDetection {
            x: detection.rect.x,
            y: detection.rect.y,
            width: detection.rect.width,
            height: detection.rect.height,
            neighbors: detection.neighbors,
            score: detection.score,
            cascade: classes.cascade(detection),
            label: classes.label(detection),
            landmarks: detection.landmarks.map(|it| it.points().map(|point| [point.x, point.y])),
        }))
    }
}

pub fn write_record(out: &mut dyn Write, record: &Record, classes: &Classes) -> io::Result<()> {
    let outcome = match &record.outcome {
        Ok(findings) => Outcome::Searched {
            width: findings.size.width,
            height: findings.size.height,
            detections: JsonDetections(&findings.detections, classes),
            warning: findings.warning.as_deref(),
        },
        Err(error) => Outcome::Failed { error },
    };
    let path = record.origin.path.as_os_str();
    let path_bytes = path.to_str().is_none().then_some(path.as_encoded_bytes());
    let (frame, time) = (record.origin.frame(), record.origin.time());
    write(out, &JsonRecord { path: path.to_string_lossy(), path_bytes, frame, time, outcome })
}

/// Writes `value` on one line.
pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, EscapingControls))?)
}

/// Escapes also the control characters that JSON would let through.
struct EscapingControls;

impl Formatter for EscapingControls {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        for (at, control) in text.char_indices().filter(|(_, it)| it.is_control()) {
            write!(out, "{}\\u{:04x}", &text[written..at], u32::from(control))?;
            written = at + control.len_utf8();
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

/// Puts each element of an array on a line of its own, given how many came before.
pub fn separator(earlier: u64) -> &'static str {
    if earlier == 0 { "\n" } else { ",\n" }
}
