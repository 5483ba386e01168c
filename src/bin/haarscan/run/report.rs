//! Where `detect`'s records end up: the results, the progress bar and the summary.

use std::io::{self, IsTerminal};
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::gather::Outcome;
use super::work::Task;
use crate::console;
use crate::input::Origin;
use crate::records::{Printer, Record};
use crate::resume::{Journal, Note};

pub struct Report<'a> {
    printer: Printer<'a>,
    journal: Option<Journal>,
    has_repeats: bool,
    bar: ProgressBar,
    counts: Counts,
}

/// Why no more records come.
pub enum Ending {
    Done,
    Interrupted,
    /// With the reason.
    Failed(String),
}

struct Counts {
    started: Instant,
    searched: u64,
    matching: u64,
    detections: u64,
    failed: u64,
}

/// Whether a person is watching, and has not asked for quiet.
pub fn shows_progress() -> bool {
    io::stderr().is_terminal() && log::max_level() >= log::Level::Warn
}

impl<'a> Report<'a> {
    /// `is_countable` says that the bar will be given the number of images to come.
    pub fn new(
        printer: Printer<'a>,
        journal: Option<Journal>,
        bar: ProgressBar,
        is_countable: bool,
    ) -> Self {
        if shows_progress() {
            show(&bar, is_countable);
        }
        let started = Instant::now();
        let counts = Counts { started, searched: 0, matching: 0, detections: 0, failed: 0 };
        Self { printer, journal, has_repeats: false, bar, counts }
    }

    pub fn has_failures(&self) -> bool {
        self.counts.failed > 0
    }

    /// Whether any record stands for an image that had one already.
    pub fn has_repeats(&self) -> bool {
        self.has_repeats
    }

    /// Completes the results, and replaces the bar with the summary.
    pub fn end(mut self, ending: Ending) -> io::Result<()> {
        self.bar.finish_and_clear();
        let summary = self.counts.summary();
        let ended = self.printer.end();
        match ending {
            Ending::Done if shows_progress() => console::say(&summary),
            Ending::Done => log::info!("{summary}"),
            Ending::Interrupted => log::warn!("interrupted: {summary}"),
            Ending::Failed(reason) => log::error!("{reason}"),
        }
        ended.and_then(|()| self.journal.as_mut().map_or(Ok(()), Journal::flush))
    }

    /// Moves the bar on by one image. It knew of only the first of each input.
    pub fn advance(&self, origin: &Origin) {
        if origin.frame().is_some_and(|frame| frame > 0) {
            self.bar.inc_length(1);
        }
        self.bar.inc(1);
    }

    pub fn add(&mut self, results: Vec<(Task, Outcome)>) -> io::Result<()> {
        results.into_iter().try_for_each(|(task, outcome)| self.add_one(task, outcome))
    }

    fn add_one(&mut self, task: Task, outcome: Outcome) -> io::Result<()> {
        if let (Some(journal), Some(note)) = (&mut self.journal, task.note) {
            let detections = outcome.as_ref().map_or(0, |it| it.detections.len() as u32);
            journal.add(&Note { detections, ..note })?;
        }
        self.has_repeats |= task.is_repeat;
        let record = Record { origin: task.origin, outcome };
        self.counts.count(&record);
        match &record.outcome {
            Ok(findings) => {
                findings.warning.iter().for_each(|it| log::warn!("{}: {it}", record.origin))
            }
            Err(error) => log::error!("{}: {error}", record.origin),
        }
        if self.printer.is_terminal() {
            self.bar.suspend(|| self.printer.print(&record).and_then(|()| self.printer.flush()))
        } else {
            self.printer.print(&record)
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if !self.printer.is_terminal() {
            self.printer.flush()?;
        }
        self.journal.as_mut().map_or(Ok(()), Journal::flush)
    }
}

impl Counts {
    fn count(&mut self, record: &Record) {
        match &record.outcome {
            Ok(findings) => {
                self.searched += 1;
                self.matching += u64::from(!findings.detections.is_empty());
                self.detections += findings.detections.len() as u64;
            }
            Err(_) => self.failed += 1,
        }
    }

    fn summary(&self) -> String {
        let seconds = self.started.elapsed().as_secs_f64();
        let rate = self.searched as f64 / seconds;
        let [searched, matching, detections, failed] =
            [self.searched, self.matching, self.detections, self.failed].map(HumanCount);
        format!(
            "{detections} found in {matching} of {searched} images, {failed} failed; \
             {seconds:.2} s, {rate:.1} images/s"
        )
    }
}

fn show(bar: &ProgressBar, is_countable: bool) {
    let template = match is_countable {
        true => "{wide_bar} {human_pos}/{human_len}  {rate} images/s  {eta} left",
        false => "{spinner} {human_pos} images  {rate} images/s",
    };
    let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        write!(out, "{:.1}", state.per_sec()).ok();
    };
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    bar.set_style(style.with_key("rate", rate));
    bar.set_draw_target(ProgressDrawTarget::stderr());
    bar.reset();
}
