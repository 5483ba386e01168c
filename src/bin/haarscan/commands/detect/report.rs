//! Where `detect`'s records end up: the results, the progress bar and the summary.

use std::io::{self, IsTerminal};
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::console;
use crate::records::{Printer, Record};

pub struct Report {
    printer: Printer,
    bar: ProgressBar,
    counts: Counts,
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

impl Report {
    /// `total` is the number of images to come, if that is known.
    pub fn new(printer: Printer, bar: ProgressBar, total: Option<usize>) -> Self {
        if shows_progress() {
            show(&bar, total);
        }
        let started = Instant::now();
        let counts = Counts { started, searched: 0, matching: 0, detections: 0, failed: 0 };
        Self { printer, bar, counts }
    }

    pub fn has_failures(&self) -> bool {
        self.counts.failed > 0
    }

    /// Completes the results, and replaces the bar with the summary.
    pub fn end(self) -> io::Result<()> {
        self.bar.finish_and_clear();
        self.printer.end()?;
        if shows_progress() {
            console::say(&self.counts.summary());
        } else {
            log::info!("{}", self.counts.summary());
        }
        Ok(())
    }

    pub fn add(&mut self, record: Record) -> io::Result<()> {
        self.counts.count(&record);
        self.bar.inc(1);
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
        if self.printer.is_terminal() { Ok(()) } else { self.printer.flush() }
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

fn show(bar: &ProgressBar, total: Option<usize>) {
    let template = match total {
        Some(total) => {
            bar.set_length(total as u64);
            "{wide_bar} {human_pos}/{human_len}  {rate} images/s  {eta} left"
        }
        None => "{spinner} {human_pos} images  {rate} images/s",
    };
    let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        write!(out, "{:.1}", state.per_sec()).ok();
    };
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    bar.set_style(style.with_key("rate", rate));
    bar.set_draw_target(ProgressDrawTarget::stderr());
    bar.reset();
}
