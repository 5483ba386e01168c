//! Blurring a Y4M stream as it flows, in flat memory and with a bounded delay.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::sync::mpsc;

use super::Redactor;
use crate::batch::Batch;
use crate::detect::{Findings, Frame};
use crate::media::frames::numbered;
use crate::media::video::EncoderCommand;
use crate::media::{Container, Layout, Photo, Position, Y4m, write_atomically};
use crate::track::{Sighting, held};
use crate::types::{Detection, Error, Result};

/// The limits on the frames that wait for those after them.
const MAX_WAITING_FRAMES: usize = 1000;
const MAX_WAITING_BYTES: usize = 1 << 30;

/// Where the copy of a stream goes.
#[non_exhaustive]
#[expect(missing_debug_implementations, reason = "a writer has none")]
pub enum StreamOutput<'a> {
    /// As Y4M. It is flushed after each frame.
    Y4m(&'a mut dyn Write),
    /// To a file, through ffmpeg.
    File(&'a Path, Container),
}

impl Redactor {
    /// Copies a Y4M stream with its faces hidden, as `haarscan blur - -o -` does.
    ///
    /// A frame is written once the frames of twice [`hold`](Redactor::hold) after it have been searched.
    /// They are covered just as in a file.
    pub fn blur_stream(
        &self,
        input: impl Read + Send + 'static,
        output: StreamOutput,
    ) -> Result<()> {
        let (batch, redactor) = (Batch::new(&self.hiding_detector()?), self.clone());
        let find = move |photo: &Photo, _| redactor.find(photo);
        self.blur_stream_with(&batch, input, output, find, |_, findings| findings.map(drop))
    }

    /// Like [`Redactor::blur_stream`], but hides what `find` gives, on the threads of `batch`.
    ///
    /// `report` gets each frame's result in turn. A stream cannot be had again, so if a frame fails
    /// or the batch is stopped, the copy is completed with the earlier frames. Only an error from
    /// `report` abandons it.
    pub fn blur_stream_with(
        &self,
        batch: &Batch,
        input: impl Read + Send + 'static,
        output: StreamOutput,
        find: impl Fn(&Photo, Position) -> Result<Findings> + Send + Sync + 'static,
        mut report: impl FnMut(Position, Result<Findings>) -> Result<()>,
    ) -> Result<()> {
        self.check()?;
        let (mut input, mut batch) = (BufReader::new(input), batch.clone());
        batch.decoding.picture = true;
        let y4m = Y4m::read_header(&mut input, batch.decoding)?;
        let mut delay = Delay::new(self, &y4m)?;
        let copy = |write: &mut dyn FnMut(f64, &[u8]) -> Result<()>| {
            // The frames wait in this queue while copies of them are searched. Its size limits how far
            // ahead the stream is read.
            let (originals, waiting) = mpsc::sync_channel(batch.threads + 1);
            let sources =
                numbered(y4m.frames(input, batch.decoding)).map_while(move |(position, source)| {
                    originals.send(source.content().concat()).ok().and(Some((position?, source)))
                });
            let results = batch.run(sources, move |worker, &position, source| {
                let findings =
                    worker.find_then(source, |photo| find(photo, position), |_, found| found)?;
                Ok((Detection::rects_in(&findings.detections, findings.size)?, findings))
            })?;
            let mut reported = Err(Error::Decode("the Y4M stream has no frames".to_owned()));
            for ((position, result), frame) in results.zip(waiting) {
                let (faces, findings) = match result {
                    Err(error) if position.frame == 0 => return Err(error),
                    Err(error) => (None, Err(error)),
                    Ok((faces, findings)) => (Some(faces), Ok(findings)),
                };
                reported = report(position, findings);
                let Some(faces) = faces.filter(|_| reported.is_ok()) else { break };
                let seconds = position.frame as f64 * y4m.presentation.period;
                delay.push(frame, Sighting { seconds, faces }, write)?;
            }
            delay.write_until(0, write).and(reported)
        };
        match output {
            StreamOutput::Y4m(mut out) => {
                y4m.write_header(&mut out)?;
                copy(&mut |_, frame| Ok(Y4m::write_frame(&mut out, frame)?))
            }
            StreamOutput::File(target, container) => {
                let (seconds, frames) = y4m.presentation.time_base;
                let (rate, encoding) = (format!("-r {frames}/{seconds}"), self.encoding(container));
                let command =
                    EncoderCommand::new(y4m.layout, &y4m.presentation, encoding, None, &rate)?;
                let mut encoder = command.start(target, 0, "")?;
                let copied = copy(&mut |seconds, frame| {
                    encoder.write((seconds * 1e6).round() as u64, frame)
                });
                encoder.finish_after(copied)
            }
        }
    }

    /// Copies a Y4M file to another, which appears whole or not at all.
    pub(super) fn blur_y4m_file(
        &self,
        batch: &Batch,
        input: &Path,
        output: &Path,
        find: impl Fn(&Photo, Position) -> Result<Findings> + Send + Sync + 'static,
    ) -> Result<Vec<Frame>> {
        let (file, mut frames) = (File::open(input)?, Vec::new());
        write_atomically(Some(input), output, |draft| {
            let collect = |Position { frame: number, time, .. }, findings: Result<_>| {
                findings.map(|findings| frames.push(Frame { number, time, findings }))
            };
            let copy = StreamOutput::Y4m(&mut File::create(draft)?);
            self.blur_stream_with(batch, file, copy, find, collect).and(batch.stop.check())
        })?;
        Ok(frames)
    }
}

/// The frames that cannot be covered yet, since a face in a later one may be held back to them.
struct Delay<'a> {
    redactor: &'a Redactor,
    layout: Layout,
    /// How many frames before and after one can bear on its covers.
    reach: usize,
    frames: VecDeque<Vec<u8>>,
    /// The faces in those frames, and in the earlier ones whose covers can still reach them.
    sightings: Vec<Sighting>,
}

impl<'a> Delay<'a> {
    fn new(redactor: &'a Redactor, y4m: &Y4m) -> Result<Self> {
        let (layout, reach) =
            (y4m.layout, (2.0 * redactor.hold / y4m.presentation.period).ceil() as usize);
        let limit = MAX_WAITING_FRAMES.min(MAX_WAITING_BYTES / layout.frame_bytes().max(1));
        if reach > limit {
            let fault = format!(
                "the hold would keep {reach} frames waiting, and {limit} of this size are allowed"
            );
            return Err(Error::Settings(fault));
        }
        Ok(Self { redactor, layout, reach, frames: VecDeque::new(), sightings: Vec::new() })
    }

    fn push(
        &mut self,
        frame: Vec<u8>,
        sighting: Sighting,
        write: &mut dyn FnMut(f64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.frames.push_back(frame);
        self.sightings.push(sighting);
        self.sightings.drain(..self.sightings.len().saturating_sub(2 * self.reach + 2));
        self.write_until(self.reach, write)
    }

    /// Covers and writes the earliest frames, until so many are `left`.
    fn write_until(
        &mut self,
        left: usize,
        write: &mut dyn FnMut(f64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (covers, first) =
            (held(&self.sightings, self.redactor.hold), self.sightings.len() - self.frames.len());
        let due = self.frames.drain(..self.frames.len().saturating_sub(left));
        due.zip(first..).try_for_each(|(mut frame, index)| {
            self.redactor.cover_planes(self.layout.split(&mut frame), &covers[index]);
            write(self.sightings[index].seconds, &frame)
        })
    }
}
