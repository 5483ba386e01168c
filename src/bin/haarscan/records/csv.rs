//! Records as CSV: a row for each detection, or one for an image that has none.

use std::io::{self, Write};

use haarscan::Landmarks;
use serde::Serialize;

use super::{Classes, Record};
use crate::console::printable;

const HEADER: &str =
    "path,frame,image_width,image_height,x,y,width,height,neighbors,score,cascade,warning,error";

/// An image may have millions.
const ROWS_AT_ONCE: usize = 1024;

/// The columns of [`header`].
#[derive(Clone, Default, Serialize)]
struct Row<'a> {
    path: &'a str,
    frame: Option<u64>,
    image_width: Option<u32>,
    image_height: Option<u32>,
    x: Option<i32>,
    y: Option<i32>,
    width: Option<u32>,
    height: Option<u32>,
    neighbors: Option<u32>,
    score: Option<f64>,
    cascade: Option<String>,
    warning: Option<&'a str>,
    error: Option<String>,
    /// Ten cells if the classes have landmarks, or else none.
    landmarks: Vec<Option<f32>>,
    /// One cell, or none.
    time: Vec<Option<f64>>,
}

pub fn header(classes: &Classes, has_times: bool) -> String {
    let names = Landmarks::NAMES.iter().filter(|_| classes.have_landmarks);
    let header =
        names.fold(HEADER.to_owned(), |header, name| format!("{header},{name}_x,{name}_y"));
    if has_times { header + ",time" } else { header }
}

pub fn write_record(
    out: &mut dyn Write,
    record: &Record,
    classes: &Classes,
    has_times: bool,
    terminal: bool,
) -> io::Result<()> {
    let path = path_cell(&record.origin.path.to_string_lossy(), terminal);
    let landmarks = vec![None; if classes.have_landmarks { 2 * Landmarks::NAMES.len() } else { 0 }];
    let time = vec![record.origin.time(); has_times.into()];
    let mut image =
        Row { path: &path, frame: record.origin.frame(), landmarks, time, ..Row::default() };
    let mut detections = &[][..];
    match &record.outcome {
        Ok(findings) => {
            image.image_width = Some(findings.size.width);
            image.image_height = Some(findings.size.height);
            image.warning = findings.warning.as_deref();
            detections = &findings.detections;
        }
        Err(error) => image.error = Some(printable(error)),
    }
    if detections.is_empty() {
        return write_rows(out, [image]);
    }
    detections.chunks(ROWS_AT_ONCE).try_for_each(|detections| {
        let rows = detections.iter().map(|detection| Row {
            x: Some(detection.rect.x),
            y: Some(detection.rect.y),
            width: Some(detection.rect.width),
            height: Some(detection.rect.height),
            neighbors: Some(detection.neighbors),
            score: Some(detection.score),
            cascade: classes.label(detection).map(|label| path_cell(label, terminal)),
            landmarks: (detection.landmarks.into_iter().flat_map(Landmarks::points))
                .flat_map(|point| [Some(point.x), Some(point.y)])
                .collect(),
            ..image.clone()
        });
        write_rows(out, rows)
    })
}

/// By way of memory, as a `csv::Writer` flushes what it writes to.
fn write_rows<'a>(out: &mut dyn Write, rows: impl IntoIterator<Item = Row<'a>>) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| table.serialize(row))?;
    table.flush()?;
    out.write_all(table.get_ref())
}

/// Spreadsheets run a cell that starts like a formula. Behind `./` it is text, and the same file.
fn path_cell(path: &str, terminal: bool) -> String {
    let is_formula = path != "-" && path.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula || path.starts_with(['\t', '\r']) { "./" } else { "" };
    if terminal { format!("{guard}{}", printable(path)) } else { format!("{guard}{path}") }
}
