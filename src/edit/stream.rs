//! Blurs a Y4M stream as it arrives, with bounded memory and a bounded delay.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::iter::{self, zip};
use std::path::Path;
use std::sync::mpsc;

use super::{GivenBoxes, Redactor};
use crate::batch::Batch;
use crate::compute::fit_to_container;
use crate::detect::{Findings, Frame};
use crate::media::frames::numbered;
use crate::media::video::EncoderCommand;
use crate::media::{Container, Position, Y4m, write_atomically};
use crate::track::TrackBuilder;
use crate::types::{Error, Result};

/// The limits on the frames that are held back until later ones have been searched.
const MAX_WAITING_FRAMES: usize = 1000;
const MAX_WAITING_BYTES: u64 = 1 << 30;

/// Where the copy of a stream goes.
#[non_exhaustive]
#[expect(missing_debug_implementations, reason = "a writer does not implement Debug")]
pub enum StreamOutput<'a> {
    /// A writer that gets Y4M, and is flushed after each frame.
    Y4m(&'a mut dyn Write),
    /// A video file, which ffmpeg encodes.
    File(&'a Path, Container),
}

impl Redactor {
    /// Copies a Y4M stream with its faces hidden, as `haarscan blur - -o -` does.
    ///
    /// A frame is written once the search is ahead of it by three times [`hold`](Redactor::hold).
    /// It is covered as it would be in a file, unless it takes still later frames to show that a
    /// weak box is a face.
    pub fn blur_stream(
        &self,
        input: impl Read + Send + 'static,
        output: StreamOutput,
    ) -> Result<()> {
        let (batch, given) = (Batch::new(&self.hiding_detector()?), |_: &_, _| Ok(None));
        self.blur_stream_with(&batch, input, output, given, |_, findings| findings.map(drop))
    }

    /// Like [`Redactor::blur_stream`], but on the threads of `batch`, and with any `given` boxes.
    ///
    /// `report` gets each frame's result in turn. A stream cannot be read again, so if a frame
    /// fails or the batch is stopped, the copy is completed with the earlier frames. Only an error
    /// from `report` abandons the copy.
    pub fn blur_stream_with(
        &self,
        batch: &Batch,
        input: impl Read + Send + 'static,
        output: StreamOutput,
        given: impl GivenBoxes,
        report: impl FnMut(Position, Result<Findings>) -> Result<()>,
    ) -> Result<()> {
        self.check()?;
        let (mut input, mut batch) = (BufReader::new(input), batch.clone());
        batch.decoding.picture = true;
        let y4m = Y4m::read_header(&mut input, batch.decoding)?;
        check_delay(self, &y4m)?;
        match output {
            StreamOutput::Y4m(mut out) => {
                y4m.write_header(&mut out)?;
                self.blur_frames(&batch, &y4m, input, given, report, |_, frame| {
                    Ok(Y4m::write_frame(&mut out, frame)?)
                })
            }
            StreamOutput::File(target, container) => {
                let (seconds, frames) = y4m.presentation.time_base;
                let (rate, encoding) = (format!("-r {frames}/{seconds}"), self.encoding(container));
                let command =
                    EncoderCommand::new(y4m.layout, &y4m.presentation, encoding, None, &rate)?;
                let mut encoder = command.start(target, 0, "")?;
                let copied =
                    self.blur_frames(&batch, &y4m, input, given, report, |seconds, frame| {
                        encoder.write((seconds * 1e6).round() as u64, frame)
                    });
                encoder.finish_after(copied)
            }
        }
    }

    /// Reads, searches and covers the frames that follow a stream's header. `write` gets the time
    /// in seconds and the bytes of each covered frame.
    fn blur_frames(
        &self,
        batch: &Batch,
        y4m: &Y4m,
        input: BufReader<impl Read + Send + 'static>,
        given: impl GivenBoxes,
        mut report: impl FnMut(Position, Result<Findings>) -> Result<()>,
        mut write: impl FnMut(f64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        // The frames wait in this channel while copies of them are searched. Its capacity limits
        // how far ahead the stream is read.
        let (sender, originals) = mpsc::sync_channel(batch.threads + 1);
        let sources =
            numbered(y4m.frames(input, batch.decoding)).map_while(move |(position, source)| {
                sender.send(source.content().concat()).ok().and(Some((position?, source)))
            });
        let sightings = self.sightings(batch, sources, given)?;
        // The frames then wait in `delayed` until the tracker returns their boxes.
        let (mut tracker, mut delayed) = (self.tracker(0.0), VecDeque::new());
        let mut emit = |frames: Vec<Frame>, delayed: &mut VecDeque<Vec<u8>>| -> Result<()> {
            for (frame, mut bytes) in zip(frames, iter::from_fn(|| delayed.pop_front())) {
                let Frame { number, time, findings } = frame;
                self.cover_planes(y4m.layout.split(&mut bytes), &findings.detections);
                report(Position { frame: number, time, is_last: false }, Ok(findings))?;
                write(number as f64 * y4m.presentation.period, &bytes)?;
            }
            Ok(())
        };
        let no_frames = Error::Decode("the Y4M stream has no frames".to_owned());
        let mut failure = Some((Position::default(), no_frames));
        for (((position, _), sighting), bytes) in sightings.zip(originals) {
            match sighting {
                Ok(sighting) => {
                    delayed.push_back(bytes);
                    emit(tracker.try_push(sighting)?, &mut delayed)?;
                    failure = None;
                }
                Err(error) => {
                    failure = Some((position, error));
                    break;
                }
            }
        }
        match (failure, tracker.try_finish()) {
            // There is no copy to complete if the first frame failed, or if the stream broke off
            // and the chosen faces could not be found in what came before.
            (Some((Position { frame: 0, .. }, error)), _) | (Some((_, error)), Err(_)) => {
                Err(error)
            }
            (failure, rest) => {
                emit(rest?, &mut delayed)?;
                failure.map_or(Ok(()), |(position, error)| report(position, Err(error)))
            }
        }
    }

    /// Copies a Y4M file to another, which appears whole or not at all.
    pub(super) fn blur_y4m_file(
        &self,
        batch: &Batch,
        input: &Path,
        output: &Path,
        given: impl GivenBoxes,
    ) -> Result<Vec<Frame>> {
        let (file, mut frames) = (File::open(input)?, Vec::new());
        write_atomically(Some(input), output, |draft| {
            let collect = |Position { frame: number, time, .. }, findings: Result<_>| {
                findings.map(|findings| frames.push(Frame { number, time, findings }))
            };
            let copy = StreamOutput::Y4m(&mut File::create(draft)?);
            self.blur_stream_with(batch, file, copy, given, collect).and(batch.stop.check())
        })?;
        Ok(frames)
    }
}

/// Refuses a hold, or a time of a chosen face, that would keep too many frames waiting.
fn check_delay(redactor: &Redactor, y4m: &Y4m) -> Result<()> {
    let spots = redactor.keep.iter().chain(&redactor.only);
    let latest = spots.map(|spot| spot.seconds).fold(0.0, f64::max);
    let frames =
        ((latest + TrackBuilder::min_delay(redactor.hold)) / y4m.presentation.period).round();
    let room = fit_to_container(MAX_WAITING_BYTES) as usize;
    let limit = MAX_WAITING_FRAMES.min(room / y4m.layout.frame_bytes().max(1));
    let cause = if latest > 0.0 { "the time of the chosen face" } else { "the hold" };
    let fault =
        format!("{cause} would keep {frames} frames waiting, and {limit} of this size are allowed");
    if frames > limit as f64 { Err(Error::Settings(fault)) } else { Ok(()) }
}
