//! The stream of results, in whichever style was asked for.

use std::io::{self, BufWriter, Write};

use super::coco::Coco;
use super::{Classes, Record, csv, json, plain};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// One JSON record a line
    Jsonl,
    /// One array of those records
    Json,
    /// A line of x, y, width, height and path for each detection
    Text,
    /// A row for each detection, or one for an image with none
    Csv,
    /// A COCO data set
    Coco,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Records(Format),
    /// Only runs that ask for frames get the column, since scripts count on the others' header.
    CsvWithTimes,
    /// Only the paths of the images that have detections, or of those that have none.
    Paths {
        matching: bool,
        terminator: u8,
    },
}

pub struct Printer<'a> {
    out: BufWriter<Box<dyn Write + 'a>>,
    terminal: bool,
    classes: Classes,
    state: State,
}

enum State {
    JsonLines,
    JsonArray { records: u64 },
    Text,
    Csv { has_times: bool },
    Coco(Coco),
    Paths { matching: bool, terminator: u8 },
}

impl<'a> Printer<'a> {
    /// `terminal` says that `out` is one.
    pub fn begin(
        out: Box<dyn Write + 'a>,
        terminal: bool,
        style: Style,
        classes: Classes,
    ) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        let state = match style {
            Style::Records(Format::Jsonl) => State::JsonLines,
            Style::Records(Format::Json) => {
                write!(out, "[")?;
                State::JsonArray { records: 0 }
            }
            Style::Records(Format::Text) => State::Text,
            Style::Records(Format::Csv) | Style::CsvWithTimes => {
                let has_times = style == Style::CsvWithTimes;
                writeln!(out, "{}", csv::header(&classes, has_times))?;
                State::Csv { has_times }
            }
            Style::Records(Format::Coco) => State::Coco(Coco::begin(&mut out, &classes)?),
            Style::Paths { matching, terminator } => State::Paths { matching, terminator },
        };
        Ok(Self { out, terminal, classes, state })
    }

    pub fn print(&mut self, record: &Record) -> io::Result<()> {
        let (out, classes, origin) = (&mut self.out, &self.classes, &record.origin);
        match (&mut self.state, &record.outcome) {
            (State::JsonLines, _) => {
                json::write_record(out, record, classes)?;
                writeln!(out)
            }
            (State::JsonArray { records }, _) => {
                write!(out, "{}", json::separator(*records))?;
                *records += 1;
                json::write_record(out, record, classes)
            }
            (State::Csv { has_times }, _) => {
                csv::write_record(out, record, classes, *has_times, self.terminal)
            }
            (State::Text, Ok(findings)) => plain::write_detections(out, origin, findings, classes),
            (State::Coco(coco), Ok(findings)) => coco.add(out, origin, findings, classes),
            (State::Paths { matching, terminator }, Ok(findings))
                if findings.detections.is_empty() != *matching =>
            {
                plain::write_path(out, origin, self.terminal)?;
                out.write_all(&[*terminator])
            }
            (State::Text | State::Coco(_) | State::Paths { .. }, _) => Ok(()),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn end(mut self) -> io::Result<()> {
        match self.state {
            State::JsonArray { .. } => writeln!(self.out, "\n]")?,
            State::Coco(coco) => coco.end(&mut self.out)?,
            _ => {}
        }
        self.out.flush()
    }
}
