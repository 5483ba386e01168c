//! The options of `detect` that say what to write.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::inputs::InputArgs;
use crate::input::{holds_image, looks_like_image};
use crate::output::files::Identity;
use crate::records::{Format, Style};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print the results [default: jsonl]
    #[arg(short, long, conflicts_with = "paths")]
    format: Option<Format>,
    /// Write the results to FILE as they come, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the good records in the output FILE, and search only the other images
    #[arg(long, requires = "output", conflicts_with = "paths")]
    pub resume: bool,
    /// Keep no copy of a replaced file that haarscan did not write, or that has changed since
    ///
    /// Without this, each is kept in a directory .haarscan-kept beside the new file.
    #[arg(long)]
    pub overwrite: bool,
    /// Print only the paths of images with a detection
    #[arg(short = 'l', long, group = "paths")]
    files_with_matches: bool,
    /// Print only the paths of images with none
    #[arg(short = 'L', long, group = "paths")]
    files_without_match: bool,
    /// End each of those paths with NUL instead of a newline
    #[arg(short = '0', long, requires = "paths")]
    null: bool,
    /// Whether the records go nowhere.
    #[arg(skip)]
    pub is_silent: bool,
}

impl OutputArgs {
    /// JSON lines in the file for `records`, if there is one.
    pub fn of_preset(records: Option<PathBuf>, resume: bool, overwrite: bool) -> Self {
        let (format, is_silent) = (Some(Format::Jsonl), records.is_none());
        Self { format, output: records, resume, overwrite, is_silent, ..Self::default() }
    }

    pub fn style(&self, input: &InputArgs) -> Style {
        if self.files_with_matches || self.files_without_match {
            let terminator = if self.null { 0 } else { b'\n' };
            Style::Paths { matching: self.files_with_matches, terminator }
        } else if self.format == Some(Format::Csv) && input.expects_times() {
            Style::CsvWithTimes
        } else {
            Style::Records(self.format.unwrap_or(Format::Jsonl))
        }
    }

    /// `None` stands for standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-")
    }

    /// Refuses an output file that would replace a photo, or any of the files being `read`.
    pub fn check(&self, read: &[Identity]) -> Result<()> {
        let is_plain_file = |path: &Path| path.is_file() || !path.exists();
        let is_json_lines = self.format.is_none_or(|it| it == Format::Jsonl)
            && !self.files_with_matches
            && !self.files_without_match;
        let can_resume = is_json_lines && self.file().is_some_and(is_plain_file);
        ensure!(can_resume || !self.resume, "--resume needs an output file in JSON lines");
        let Some(path) = self.file() else { return Ok(()) };
        let shown = path.display();
        ensure!(
            !looks_like_image(path) && !holds_image(path),
            "{shown}: the records are text; for a picture, use `detect --annotate`"
        );
        let is_input = path.is_file() && Identity::of(path).is_some_and(|it| read.contains(&it));
        ensure!(!is_input, "{shown}: the output is an input");
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if is_json_lines && self.format.is_none() && ["csv", "json"].contains(&&*extension) {
            log::warn!(
                "{shown} will hold JSON lines, whatever its name; say -f {extension} for that \
                 format, or -f jsonl to silence this"
            );
        }
        Ok(())
    }
}
