//! Messages on standard error, which they share with the progress bar.

use std::fmt;
use std::io::ErrorKind::BrokenPipe;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use log::{Level, Log, Metadata, Record};

/// The progress bar. It takes a step for each image that is searched and each frame that is copied.
#[derive(Clone)]
pub struct Progress {
    pub bar: ProgressBar,
}

impl Progress {
    /// Shows the log's messages from now on, clear of the bar, which is still hidden.
    pub fn install() -> Self {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        log::set_boxed_logger(Box::new(Self { bar: bar.clone() })).ok();
        Self { bar }
    }

    /// Hides the bar and empties it, for another job.
    pub fn restart(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        self.bar.set_length(0);
    }

    /// `has_length` says that the bar is given the number of steps to come.
    pub fn show(&self, has_length: bool) {
        let template = match has_length {
            true => "{wide_bar} {human_pos}/{human_len}  {rate} images/s  {eta} left",
            false => "{spinner} {human_pos} images  {rate} images/s",
        };
        let rate = |state: &ProgressState, out: &mut dyn fmt::Write| {
            write!(out, "{:.1}", state.per_sec()).ok();
        };
        let style = ProgressStyle::with_template(template).expect("the templates above are valid");
        self.bar.set_style(style.with_key("rate", rate));
        if shows_progress() && self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.reset();
        }
    }
}

/// Whether a person is watching, and has not asked for quiet.
pub fn shows_progress() -> bool {
    io::stderr().is_terminal() && log::max_level() >= Level::Warn
}

/// A reader such as `head` that has seen enough is no failure.
pub fn forgive_closed_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == BrokenPipe { Ok(()) } else { Err(error) })
}

/// Why an image could not be searched, with the option that lifts a limit.
pub fn explain(error: haarscan::Error) -> String {
    match error {
        haarscan::Error::TooManyPixels(fault) => format!("{fault}; --max-pixels raises the limit"),
        other => other.to_string(),
    }
}

/// Logs the error that ended the command. A set of labels has a line for each of its first faults.
pub fn report(error: &anyhow::Error) {
    const MAX_FAULTS: usize = 20;
    let Some(haarscan::Error::Labels(faults)) = error.downcast_ref() else {
        return log::error!("{error:#}");
    };
    let shown = if log::max_level() >= Level::Info { faults.len() } else { MAX_FAULTS };
    faults.iter().take(shown).for_each(|fault| log::error!("{fault}"));
    if faults.len() > shown {
        log::error!("and {} more, which --verbose lists", faults.len() - shown);
    }
}

/// So many files in words, with the `first` as an example. `one` and `several` say what they are.
pub fn files_in_words(count: usize, [one, several]: [&str; 2], first: &Path) -> String {
    match count {
        1 => format!("1 {one}, {}", first.display()),
        _ => format!("{count} {several}, such as {}", first.display()),
    }
}

/// Writes one line. If standard error is closed, there is nobody left to tell.
pub fn say(line: &str) {
    io::stderr().write_all(format!("{}\n", printable(line)).as_bytes()).ok();
}

/// `text` with its control characters escaped, so that it is one line and cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}

impl Log for Progress {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_PKG_NAME"))
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let kind = match record.level() {
                Level::Error => "error: ",
                Level::Warn => "warning: ",
                _ => "",
            };
            self.bar.suspend(|| say(&format!("haarscan: {kind}{}", record.args())));
        }
    }

    fn flush(&self) {}
}
