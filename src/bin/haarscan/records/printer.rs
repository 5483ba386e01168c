//! Printing records in whichever format was asked for.

use std::io::{self, BufWriter, Write};

use haarscan::{Record, Rect};

use super::coco::Coco;
use super::{Classes, csv, json};
use crate::console::printable;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    JsonLines,
    JsonArray,
    Text,
    Csv,
    Coco,
    /// Only the paths of the images that have detections, or if `matching` is false, of those that
    /// have none.
    Paths {
        matching: bool,
        terminator: u8,
    },
}

impl Format {
    /// The text that all results in this format begin with.
    pub fn start(self) -> &'static str {
        match self {
            Self::JsonLines => r#"{"path":""#,
            Self::JsonArray => "[",
            Self::Csv => "path,",
            Self::Coco => r#"{"info":"#,
            Self::Text | Self::Paths { .. } => "",
        }
    }
}

pub struct Printer<'a> {
    out: BufWriter<Box<dyn Write + 'a>>,
    pub is_terminal: bool,
    format: Format,
    printed: u64,
    coco: Option<Coco<'a>>,
}

impl<'a> Printer<'a> {
    pub fn begin(
        out: Box<dyn Write + 'a>,
        is_terminal: bool,
        format: Format,
        classes: &'a Classes,
    ) -> io::Result<Self> {
        let (mut out, mut coco) = (BufWriter::with_capacity(BUFFER_BYTES, out), None);
        match format {
            Format::JsonArray => write!(out, "[")?,
            Format::Csv => csv::write_header(&mut out)?,
            Format::Coco => coco = Some(Coco::begin(&mut out, classes)?),
            _ => {}
        }
        Ok(Self { out, is_terminal, format, printed: 0, coco })
    }

    pub fn print(&mut self, record: &Record) -> io::Result<()> {
        let out = &mut self.out;
        self.printed += 1;
        match self.format {
            Format::JsonLines => json::write(out, record).and_then(|()| writeln!(out)),
            Format::JsonArray => {
                write!(out, "{}", json::separator(self.printed - 1))?;
                json::write(out, record)
            }
            Format::Text => record.objects().iter().try_for_each(|object| {
                let Rect { x, y, width, height } = object.rect;
                let class = object.label.as_ref().or(object.cascade.as_ref());
                let class = class.map_or(String::new(), |name| printable(name) + " ");
                writeln!(out, "{x} {y} {width} {height} {class}{}", image_name(record))
            }),
            Format::Csv => csv::write_record(out, record, self.is_terminal),
            Format::Coco => self.coco.iter_mut().try_for_each(|set| set.add(out, record)),
            Format::Paths { .. } if record.error.is_some() => Ok(()),
            // A warning may mean that part of the file was not searched, and a face may be there.
            Format::Paths { matching: false, .. } if record.warning.is_some() => Ok(()),
            Format::Paths { matching, .. } if record.objects().is_empty() == matching => Ok(()),
            Format::Paths { terminator, .. } => {
                // A program needs the path's exact bytes to open the file, but a person is better
                // served by escaped text.
                match self.is_terminal || record.frame.is_some() {
                    true => out.write_all(image_name(record).as_bytes())?,
                    false => out.write_all(record.path_bytes())?,
                }
                out.write_all(&[terminator])
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn end(mut self) -> io::Result<()> {
        if self.format == Format::JsonArray {
            writeln!(self.out, "\n]")?;
        }
        self.coco.map_or(Ok(()), |coco| coco.end(&mut self.out))?;
        self.out.flush()
    }
}

/// The name of a record's image in messages and text output, such as `clip.mp4#7` for a frame.
pub fn image_name(record: &Record) -> String {
    printable(&record.path) + &record.frame.map_or(String::new(), |frame| format!("#{frame}"))
}
