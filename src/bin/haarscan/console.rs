//! Messages on standard error, which they share with the progress bar.

use std::io::{self, Write};

use indicatif::ProgressBar;
use log::{Level, LevelFilter, Log, Metadata, Record};

struct Console {
    bar: ProgressBar,
}

/// Shows messages up to `level`. Returns the bar that they keep clear of, still hidden.
pub fn install(level: LevelFilter) -> ProgressBar {
    let bar = ProgressBar::hidden();
    if log::set_boxed_logger(Box::new(Console { bar: bar.clone() })).is_ok() {
        log::set_max_level(level);
    }
    bar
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

impl Log for Console {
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
