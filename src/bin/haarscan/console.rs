//! The log's messages and the progress bar, which share standard error.

use std::fmt;
use std::io::ErrorKind::BrokenPipe;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use log::{Level, Log, Metadata, Record};

/// The progress bar, which advances for each image that is searched and each frame that is copied.
#[derive(Clone)]
pub struct Progress {
    pub bar: ProgressBar,
}

impl Progress {
    /// Creates a hidden bar, and installs a logger that prints its messages without garbling the
    /// bar.
    pub fn install() -> Self {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        log::set_boxed_logger(Box::new(Self { bar: bar.clone() })).ok();
        Self { bar }
    }

    /// Hides the bar and sets its length to zero, so that another job can use it.
    pub fn restart(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        self.bar.set_length(0);
    }

    /// Shows the bar, if progress is to be shown at all. Without `has_length`, the total number of
    /// steps is unknown, so a spinner stands in for the bar.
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

/// Whether standard error is a terminal, and `--quiet` was not given.
pub fn shows_progress() -> bool {
    io::stderr().is_terminal() && log::max_level() >= Level::Warn
}

/// Treats a closed pipe as success, since a reader such as `head` closes it on purpose.
pub fn ignore_closed_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == BrokenPipe { Ok(()) } else { Err(error) })
}

/// The message for an `error`. If a limit caused the error, it names the option that raises the
/// limit.
pub fn explain(error: haarscan::Error) -> String {
    match error {
        haarscan::Error::TooManyPixels(fault) => format!("{fault}; --max-pixels raises the limit"),
        other => other.to_string(),
    }
}

/// Logs the error that ended the command. Faults in a set of labels get one line each, and only
/// `--verbose` lists them all.
pub fn report_error(error: &anyhow::Error) {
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

/// Describes `count` files, with the `first` as an example. `one` and `several` are the singular
/// and the plural of what they are.
pub fn describe_files(count: usize, [one, several]: [&str; 2], first: &Path) -> String {
    match count {
        1 => format!("1 {one}, {}", first.display()),
        _ => format!("{count} {several}, such as {}", first.display()),
    }
}

/// Writes one line to standard error. A failure is ignored, since it could not be reported.
pub fn print_message(line: &str) {
    io::stderr().write_all(format!("{}\n", printable(line)).as_bytes()).ok();
}

/// Escapes the control characters in `text`, so that it stays on one line and cannot send commands
/// to a terminal.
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
            self.bar.suspend(|| print_message(&format!("haarscan: {kind}{}", record.args())));
        }
    }

    fn flush(&self) {}
}
