//! Records as CSV, with a row for each detection, or one row for an image that has none.

use std::io::{self, Write};

use haarscan::{Landmarks, Object, Point, Record};

use crate::console::printable;

const FIRST_COLUMNS: &str =
    "path,frame,image_width,image_height,x,y,width,height,neighbors,score,cascade,warning,error";
/// An image may have millions of rows, so they are written in parts.
const ROWS_AT_ONCE: usize = 1024;

pub fn write_header(out: &mut dyn Write) -> io::Result<()> {
    let landmarks = Landmarks::NAMES.map(|name| format!("{name}_x,{name}_y")).join(",");
    writeln!(out, "{FIRST_COLUMNS},{landmarks},time,label,track,estimated")
}

pub fn write_record(out: &mut dyn Write, record: &Record, terminal: bool) -> io::Result<()> {
    let image = (path_cell(&record.path, terminal), record.frame, record.width, record.height);
    let messages = (&record.warning, record.error.as_deref().map(printable));
    let row = |object: Option<&Object>| {
        let place = object.map(|object| (object.rect.x, object.rect.y)).unzip();
        let size = object.map(|object| (object.rect.width, object.rect.height)).unzip();
        let scores = object.map(|object| (object.neighbors, object.score)).unzip();
        let cascade = object.and_then(|object| Some(path_cell(object.cascade.as_ref()?, terminal)));
        let label =
            object.and_then(|object| Some(text_cell(object.label.as_ref()?, "'", terminal)));
        let points = object.and_then(|object| Some(object.landmarks.as_ref()?.points()));
        let point =
            |index: usize| points.map(|all| all[index]).map(|Point { x, y }| (x, y)).unzip();
        let landmarks = [0, 1, 2, 3, 4].map(point);
        let track = object.and_then(|object| Some((object.track?, object.estimated))).unzip();
        (&image, place, size, scores, cascade, &messages, landmarks, record.time, label, track)
    };
    let mut write = |objects: Vec<Option<&Object>>| {
        // The rows are first written to memory, since a `csv::Writer` would flush `out`.
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        objects.into_iter().try_for_each(|object| table.serialize(row(object)))?;
        table.flush()?;
        out.write_all(table.get_ref())
    };
    match record.objects() {
        [] => write(vec![None]),
        all => all.chunks(ROWS_AT_ONCE).try_for_each(|part| write(part.iter().map(Some).collect())),
    }
}

/// The cell for a path. One that looks like a formula gets the prefix `./`, which makes it text but
/// names the same file.
fn path_cell(path: &str, terminal: bool) -> String {
    text_cell(path, if path == "-" { "" } else { "./" }, terminal)
}

/// The cell for a `text`. Spreadsheets evaluate a cell that starts like a formula, so such text
/// gets the prefix `guard`.
fn text_cell(text: &str, guard: &str, terminal: bool) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula || text.starts_with(['\t', '\r']) { guard } else { "" };
    if terminal { format!("{guard}{}", printable(text)) } else { format!("{guard}{text}") }
}
