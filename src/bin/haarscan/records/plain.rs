//! Records as plain text.

use std::io::{self, Write};

use haarscan::{Findings, Rect};

use super::Classes;
use crate::console::printable;
use crate::input::Origin;

pub fn write_detections(
    out: &mut dyn Write,
    origin: &Origin,
    findings: &Findings,
    classes: &Classes,
) -> io::Result<()> {
    for detection in &findings.detections {
        let Rect { x, y, width, height } = detection.rect;
        write!(out, "{x} {y} {width} {height} ")?;
        if let Some(label) = classes.label(detection).or(classes.cascade(detection)) {
            write!(out, "{} ", printable(label))?;
        }
        writeln!(out, "{origin}")?;
    }
    Ok(())
}

/// Writes the path's own bytes, for another program to open, unless a person is reading.
pub fn write_path(out: &mut dyn Write, origin: &Origin, terminal: bool) -> io::Result<()> {
    if terminal || origin.frame().is_some() {
        write!(out, "{origin}")
    } else {
        out.write_all(origin.path.as_os_str().as_encoded_bytes())
    }
}
