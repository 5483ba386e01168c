//! The options of `detect` that say what to search.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::input::{self, Entries, Entry, Separator, Shard};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Images, directories (searched recursively), or - for an image or Y4M video on standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["files_from", "files0_from"])]
    inputs: Vec<PathBuf>,
    /// Read more inputs from FILE, one a line
    #[arg(long, value_name = "FILE|-", conflicts_with = "files0_from")]
    files_from: Option<PathBuf>,
    /// Read more inputs from FILE, each ended by NUL
    #[arg(long, value_name = "FILE|-")]
    files0_from: Option<PathBuf>,
    /// Search only every Nth input, starting with the Ith
    #[arg(long, value_name = "I/N", default_value = "1/1", hide_default_value = true)]
    pub shard: Shard,
}

impl InputArgs {
    /// What the command line names, then what the list does.
    pub fn entries(&self) -> Result<Entries> {
        ensure!(self.stdin_uses() <= 1, "standard input can be read only once");
        let listed = self.list().map(|(path, separator)| {
            input::read_list(path, separator).with_context(|| path.display().to_string())
        });
        let named = self.inputs.clone().into_iter().map(Entry::from_argument);
        Ok(Box::new(named.chain(listed.transpose()?.into_iter().flatten())))
    }

    /// The paths that stand on the command line: inputs and the list.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(PathBuf::as_path).chain(self.list().map(|(path, _)| path))
    }

    pub fn stdin_uses(&self) -> usize {
        self.paths().filter(|&path| path == "-").count()
    }

    /// Whether the next input is never waited for, as it may be from a pipe.
    pub fn are_at_hand(&self) -> bool {
        self.stdin_uses() == 0 && self.list().is_none_or(|(path, _)| path.is_file())
    }

    /// The input, if there is exactly one.
    pub fn only(&self) -> Option<&Path> {
        match (&self.inputs[..], self.list()) {
            ([only], None) => Some(only),
            _ => None,
        }
    }

    fn list(&self) -> Option<(&Path, Separator)> {
        let lines = self.files_from.as_deref().map(|path| (path, Separator::Line));
        lines.or(self.files0_from.as_deref().map(|path| (path, Separator::Nul)))
    }
}
