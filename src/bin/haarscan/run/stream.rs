//! The special case of a job that blurs one Y4M stream into one output. The copy and the records
//! are written while the stream is read.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use haarscan::{Container, Error, Redactor, StreamOutput};

use super::report::{Ending, Report};
use super::work::Work;
use crate::input::{Entry, Origin, holds_y4m, stdin};
use crate::output::{Product, is_y4m};

pub struct StreamCopy<'a> {
    origin: Origin,
    product: &'a Product,
    redactor: &'a Redactor,
    /// The path of the copy.
    name: PathBuf,
}

impl<'a> StreamCopy<'a> {
    /// The stream that `work` is to copy, or `None` for any other job. A Y4M file counts as a
    /// stream only if its copy is to be Y4M too, and is otherwise copied like any other video.
    pub fn of(work: &'a Work) -> Option<Self> {
        let input = work.inputs.only()?;
        let (product @ Product::Blurred(redactor), name) =
            work.outputs.names.copy_of_frames(input)?
        else {
            return None;
        };
        let entry = if input == "-" { Entry::Stdin } else { Entry::Named(input.to_owned()) };
        let is_streamed =
            is_y4m(&name) || (input == "-" && Container::from_extension(&name).is_some());
        (is_streamed && work.inputs.shard.holds(&entry) && holds_y4m(input)).then(|| Self {
            origin: Origin::new(0, &entry),
            product,
            redactor,
            name,
        })
    }

    /// Makes the copy, and reports each frame. Any error that it returns is about the records.
    pub fn run(self, work: &Arc<Work>, report: &mut Report) -> io::Result<Ending> {
        let (Self { origin, product, redactor, name }, stop) = (self, &work.batch.stop);
        let (shared, input) = (work.clone(), origin.clone());
        let given = move |photo: &_, position| shared.given_boxes(&input.at(Some(position)), photo);
        let (is_file, mut recorded, mut last) = (origin.is_file(), Ok(()), origin.clone());
        let write = |output: StreamOutput| {
            // Frames from a pipe cannot be read again, so an error keeps the copy so far. For a
            // file, an error fails the whole copy.
            let record = |position, findings: Result<_, _>| {
                last = origin.at(Some(position));
                let findings = if is_file { Ok(findings?) } else { findings };
                recorded = report.add_frame(&last, findings);
                recorded.as_ref().map_err(|error| io::Error::from(error.kind()).into()).copied()
            };
            redactor.blur_stream_with(&work.batch, open(&origin.path)?, output, given, record)?;
            if is_file && stop.is_requested() {
                return Err(Error::Cancelled);
            }
            let boxes = work.finder.boxes.as_ref().filter(|_| is_file);
            boxes
                .map_or(Ok(()), |boxes| boxes.check_end(&last))
                .map_err(|fault| Error::Image(fault.to_string()))
        };
        // A fault in the input is set aside here, so that it is not reported as a failure to write.
        let mut fault = None;
        let copied = work.outputs.write_stream(&origin, product, &name, |output| {
            write(output).map_err(|error| match error {
                Error::Image(_) | Error::Decode(_) | Error::Settings(_) => {
                    fault = Some(error);
                    Error::Cancelled
                }
                _ => error,
            })
        });
        recorded?;
        if stop.is_requested() && (is_file || copied.is_ok()) {
            return Ok(Ending::Interrupted);
        }
        copied.or_else(|error| report.add_frame(&origin, Err(fault.unwrap_or(error))))?;
        Ok(Ending::Done)
    }
}

fn open(input: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if input == "-" { Box::new(stdin()) } else { Box::new(File::open(input)?) })
}
