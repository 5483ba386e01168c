//! Records as plain text.

use std::fmt;
use std::io::{self, Write};

use haarscan::Rect;

use super::{Classes, Findings};
use crate::input::Origin;

/// `text` with its control characters escaped, so that it is one line and cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&printable(&self.path.to_string_lossy()))?;
        self.frame.map_or(Ok(()), |frame| write!(f, "#{frame}"))
    }
}

pub fn write_detections(
    out: &mut dyn Write,
    origin: &Origin,
    findings: &Findings,
    classes: &Classes,
) -> io::Result<()> {
    for detection in &findings.detections {
        let Rect { x, y, width, height } = detection.rect;
        write!(out, "{x} {y} {width} {height} ")?;
        if let Some(label) = classes.label(detection) {
            write!(out, "{} ", printable(label))?;
        }
        writeln!(out, "{origin}")?;
    }
    Ok(())
}

/// Writes the path's own bytes, for another program to open, unless a person is reading.
pub fn write_path(out: &mut dyn Write, origin: &Origin, terminal: bool) -> io::Result<()> {
    if terminal || origin.frame.is_some() {
        write!(out, "{origin}")
    } else {
        out.write_all(origin.path.as_os_str().as_encoded_bytes())
    }
}
