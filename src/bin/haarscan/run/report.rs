//! Turning each task's result into records and messages, and ending with a summary.

use std::collections::VecDeque;
use std::io::{self, ErrorKind::BrokenPipe};
use std::time::{Duration, Instant};

use haarscan::{Error, Findings, Frame, Position, Record, Results, Sighting, Tracker};
use indicatif::HumanCount;

use super::work::{TaskResult, Work};
use crate::console;
use crate::input::Origin;
use crate::records::{Printer, image_name};
use crate::resume::Journal;

pub struct Report<'a> {
    work: &'a Work,
    printer: Printer<'a>,
    journal: Option<Journal>,
    started: Instant,
    tracking: Option<Tracking>,
    /// Whether the first record of each input gets the input's digest.
    pub adds_digests: bool,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    searched: u64,
    /// The number of images with at least one detection.
    matching: u64,
    detections: u64,
    pub failed: u64,
    /// The number of records that supersede a record of an earlier run.
    pub repeated: u64,
}

/// The reason why the run ended.
pub enum Ending {
    Done,
    Interrupted,
    /// The run could not go on, for the reason given.
    Failed(String),
}

/// The state of the video that is being tracked.
#[derive(Default)]
struct Tracking {
    /// The video's index among the inputs.
    input: usize,
    tracker: Tracker,
    /// The frames whose records are not yet written. A frame that failed waits here too, so that
    /// the records stay in order.
    waiting: VecDeque<(Origin, Result<(), Error>)>,
}

impl<'a> Report<'a> {
    pub fn new(work: &'a Work, printer: Printer<'a>, journal: Option<Journal>) -> Self {
        Self {
            work,
            printer,
            journal,
            started: Instant::now(),
            tracking: None,
            adds_digests: false,
            counts: Counts::default(),
        }
    }

    /// Reports every result. A closed pipe means that the reader has seen enough of the records, so
    /// it is a failure only if it leaves pictures or labels unwritten.
    pub fn add_all(
        &mut self,
        results: &mut Results<Origin, TaskResult>,
        interval: Duration,
    ) -> io::Result<Ending> {
        match self.add_each(results, interval) {
            Err(error) if error.kind() == BrokenPipe && !self.work.outputs.is_empty() => {
                let reason =
                    "stopped with outputs still to write, as the reader of the records has gone";
                Ok(results.next().map_or(Ending::Done, |_| Ending::Failed(reason.to_owned())))
            }
            ending => ending,
        }
    }

    /// Reports results until they end. Whenever the next result has to be waited for, the records
    /// are flushed, so that a reader sees them without delay. That happens at most once in each
    /// `interval`.
    fn add_each(
        &mut self,
        results: &mut Results<Origin, TaskResult>,
        interval: Duration,
    ) -> io::Result<Ending> {
        let (Work { batch, progress, .. }, mut flushed) = (self.work, Instant::now());
        loop {
            if !results.is_ready_by(flushed + interval) {
                self.printer.flush()?;
                flushed = Instant::now();
            }
            let (origin, result) = match results.next() {
                Some(next) => next,
                None if batch.stop.is_requested() => {
                    return self.end_tracks().and(Ok(Ending::Interrupted));
                }
                None => return self.end_tracks().and(Ok(Ending::Done)),
            };
            // The bar's length so far counts only the first image of each file.
            progress.bar.inc_length((origin.frame() > Some(0)).into());
            progress.bar.inc(1);
            let is_device_error = matches!(result, Err(Error::Device(_)));
            self.add(origin, result)?;
            if is_device_error && let Err(cause) = batch.detector.check_device() {
                self.end_tracks()?;
                let reason = format!("stopped, as the GPU is lost: {cause}");
                return Ok(Ending::Failed(reason + "; --device auto or cpu does without it"));
            }
        }
    }

    /// Completes the records, and replaces the bar with the summary.
    pub fn end(self, ending: Ending) -> io::Result<()> {
        self.work.progress.bar.finish_and_clear();
        let Counts { searched, matching, detections, failed, .. } = self.counts;
        let seconds = self.started.elapsed().as_secs_f64();
        let rate = searched as f64 / seconds;
        let [searched, matching, detections, failed] =
            [searched, matching, detections, failed].map(HumanCount);
        let summary = format!(
            "{detections} found in {matching} of {searched} images, {failed} failed; \
             {seconds:.2} s, {rate:.1} images/s"
        );
        let ended = self.printer.end();
        match ending {
            Ending::Done if console::shows_progress() => console::print_message(&summary),
            Ending::Done => log::info!("{summary}"),
            Ending::Interrupted => log::warn!("interrupted: {summary}"),
            Ending::Failed(reason) => log::error!("{reason}"),
        }
        ended
    }

    /// Reports one frame of a stream, and flushes its record at once.
    pub fn add_frame(
        &mut self,
        origin: &Origin,
        outcome: Result<Findings, Error>,
    ) -> io::Result<()> {
        self.add_image(origin, outcome).and_then(|()| self.printer.flush())
    }

    fn add(&mut self, mut origin: Origin, result: Result<TaskResult, Error>) -> io::Result<()> {
        if self.tracking.as_ref().is_some_and(|tracking| tracking.input != origin.index) {
            self.end_tracks()?;
        }
        let frames = match result {
            Ok(TaskResult::Sighting(sighting)) => return self.track(origin, Ok(*sighting)),
            Err(error) if self.tracking.is_some() => return self.track(origin, Err(error)),
            Ok(TaskResult::Image(findings)) => return self.add_image(&origin, Ok(findings)),
            Err(error) => return self.add_image(&origin, Err(error)),
            Ok(TaskResult::Frames(frames)) => frames,
        };
        let (count, mut position) = (frames.len() as u64, Position::default());
        frames.into_iter().try_for_each(|frame| {
            (position.frame, position.time) = (frame.number, frame.time);
            position.is_last = frame.number + 1 == count;
            origin.position = Some(position);
            self.add_image(&origin, Ok(frame.findings))
        })
    }

    fn track(&mut self, origin: Origin, sighting: Result<Sighting, Error>) -> io::Result<()> {
        let (mut tracking, mut frames) = (self.tracking.take().unwrap_or_default(), Vec::new());
        tracking.input = origin.index;
        let outcome = sighting.map(|sighting| frames = tracking.tracker.push(sighting));
        tracking.waiting.push_back((origin, outcome));
        let added = self.add_tracked(&mut tracking.waiting, frames);
        self.tracking = Some(tracking);
        added
    }

    fn end_tracks(&mut self) -> io::Result<()> {
        let Tracking { tracker, mut waiting, .. } = self.tracking.take().unwrap_or_default();
        self.add_tracked(&mut waiting, tracker.finish())
    }

    /// Reports the `frames` that the tracker has finished, and any failed frames that waited among
    /// them.
    fn add_tracked(
        &mut self,
        waiting: &mut VecDeque<(Origin, Result<(), Error>)>,
        frames: Vec<Frame>,
    ) -> io::Result<()> {
        let mut frames = VecDeque::from(frames);
        while let Some((origin, outcome)) =
            waiting.pop_front_if(|(_, outcome)| outcome.is_err() || !frames.is_empty())
        {
            if let Some(frame) = outcome.map(|()| frames.pop_front()).transpose() {
                self.add_image(&origin, frame.map(|frame| frame.findings))?;
            }
        }
        Ok(())
    }

    fn add_image(&mut self, origin: &Origin, outcome: Result<Findings, Error>) -> io::Result<()> {
        let Self { work, printer, journal, counts, adds_digests, .. } = self;
        let mut record = Record::new(&origin.path);
        record.frame = origin.frame();
        record.time = origin.position.and_then(|position| position.time);
        // An image whose record was edited keeps its lines. A new line is added only if the search
        // gave other boxes.
        let is_printed = work.done.as_ref().is_none_or(|done| match &outcome {
            Ok(findings) => done.edit_matches(origin, findings) != Some(true),
            Err(_) => !done.is_edited(origin),
        });
        match outcome {
            Ok(Findings { size, detections, suggestions, warning, .. }) => {
                counts.searched += 1;
                counts.matching += u64::from(!detections.is_empty());
                counts.detections += detections.len() as u64;
                warning.iter().for_each(|warning| log::warn!("{}: {warning}", image_name(&record)));
                let objects = |found: Vec<_>| {
                    Vec::from_iter(found.into_iter().map(|face| work.outputs.classes.object(face)))
                };
                record.suggestions = (!suggestions.is_empty()).then(|| objects(suggestions));
                (record.width, record.height) = (Some(size.width), Some(size.height));
                (record.detections, record.warning) = (Some(objects(detections)), warning);
                if *adds_digests && (record.frame.unwrap_or(0) == 0 || !origin.is_file()) {
                    record.digest = origin.digest().map(|digest| digest.to_string());
                }
            }
            Err(error) => {
                counts.failed += 1;
                let error = console::explain(error);
                log::error!("{}: {error}", image_name(&record));
                record.error = Some(error);
            }
        }
        if let (Some(journal), Some(done)) = (journal, &work.done) {
            if is_printed || record.error.is_none() {
                journal.add(origin, &record, &work.outputs)?;
            }
            counts.repeated += u64::from(is_printed && done.has_record(origin));
        }
        match printer.is_terminal {
            _ if !is_printed => Ok(()),
            true => work.progress.bar.suspend(|| printer.print(&record).and(printer.flush())),
            false => printer.print(&record),
        }
    }
}
