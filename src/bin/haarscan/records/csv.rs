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
    /// Each of these is one cell, or none.
    time: Vec<Option<f64>>,
    label: Vec<Option<String>>,
}

pub fn header(classes: &Classes, has_times: bool) -> String {
    let names = Landmarks::NAMES.iter().filter(|_| classes.have_landmarks);
    let header =
        names.fold(HEADER.to_owned(), |header, name| format!("{header},{name}_x,{name}_y"));
    let more = [(has_times, ",time"), (classes.are_named(), ",label")];
    more.into_iter().filter(|it| it.0).fold(header, |header, (_, column)| header + column)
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
    image.label = vec![None; classes.are_named().into()];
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
    let label = |detection| classes.label(detection).map(|it| text_cell(it, "'", terminal));
    detections.chunks(ROWS_AT_ONCE).try_for_each(|detections| {
        let rows = detections.iter().map(|detection| Row {
            x: Some(detection.rect.x),
            y: Some(detection.rect.y),
            width: Some(detection.rect.width),
            height: Some(detection.rect.height),
            neighbors: Some(detection.neighbors),
            score: Some(detection.score),
            cascade: classes.cascade(detection).map(|name| path_cell(name, terminal)),
            label: Vec::from_iter(label(detection).map(Some)),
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

/// Behind `./`, a path is text and still the same file.
fn path_cell(path: &str, terminal: bool) -> String {
    text_cell(path, if path == "-" { "" } else { "./" }, terminal)
}

/// Spreadsheets run a cell that starts like a formula, so such a one gets the `guard`.
fn text_cell(text: &str, guard: &str, terminal: bool) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula || text.starts_with(['\t', '\r']) { guard } else { "" };
    if terminal { format!("{guard}{}", printable(text)) } else { format!("{guard}{text}") }
}
