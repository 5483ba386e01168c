//! The options of `detect` that say what to search.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use haarscan::FileFormat;

use crate::input::{self, Entries, Entry, Filter, Separator, Shard};
use crate::output::files::{Identity, Stream, resolve};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Images, videos, directories (searched recursively), or - for images or Y4M on standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["files_from", "files0_from"])]
    inputs: Vec<PathBuf>,
    /// Read more inputs from FILE, one a line
    #[arg(long, value_name = "FILE|-", conflicts_with = "files0_from")]
    files_from: Option<PathBuf>,
    /// Read more inputs from FILE, each ended by NUL
    #[arg(long, value_name = "FILE|-")]
    files0_from: Option<PathBuf>,
    /// Also search every frame of an animation, every page, and the videos in directories
    #[arg(long)]
    pub all_frames: bool,
    /// Leave matching files and directories out of a directory's search; repeatable
    ///
    /// GLOB is like a line of a .gitignore in that directory: `@eaDir/`, `*.gif`, `/2019/scans`.
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Search only every Nth input, starting with the Ith
    #[arg(long, value_name = "I/N", default_value = "1/1", hide_default_value = true)]
    pub shard: Shard,
    #[arg(skip)]
    pub skips_hidden: bool,
}

impl InputArgs {
    /// What the command line names, then what the list does.
    pub fn entries(&self) -> Result<Entries> {
        ensure!(self.stdin_uses() <= 1, "standard input can be read only once");
        ensure!(
            !(self.has_stdin_image() && io::stdin().is_terminal()),
            "`-` stands for standard input, which is a terminal; pipe an image to it, as in \
             `cat photo.jpg | haarscan detect -`"
        );
        let listed = self.list().map(|(path, separator)| {
            input::read_list(path, separator).with_context(|| path.display().to_string())
        });
        let named = self.inputs.clone().into_iter().map(Entry::from_argument);
        Ok(Box::new(named.chain(listed.transpose()?.into_iter().flatten())))
    }

    /// What to take from the directories among the entries.
    pub fn filter(&self) -> Result<Filter> {
        for pattern in &self.exclude {
            self.inputs.iter().for_each(|root| warn_if_spelt_from_outside(pattern, root));
        }
        let mut filter = Filter::excluding(&self.exclude).context("--exclude")?;
        filter.takes_videos = self.all_frames;
        filter.skips_hidden = self.skips_hidden;
        Ok(filter)
    }

    /// Whether frames with times are asked for, as far as the command line tells.
    pub fn expects_times(&self) -> bool {
        let is_video = |path: &PathBuf| input::held_format(path) == Some(FileFormat::Video);
        self.all_frames || self.inputs.iter().any(is_video)
    }

    /// What the command line names to be read: inputs and the list, on standard input too.
    pub fn files(&self) -> impl Iterator<Item = Identity> {
        let identity =
            |path| if path == "-" { Stream::Input.identity() } else { Identity::of(path) };
        self.paths().filter_map(identity)
    }

    /// Whether the next input is never waited for, as it may be from a pipe.
    pub fn are_at_hand(&self) -> bool {
        self.list().is_none_or(|(path, _)| match path == "-" {
            true => Stream::Input.metadata().is_some(),
            false => path.is_file(),
        })
    }

    /// Whether the number of images can be known before they are searched.
    pub fn is_countable(&self) -> bool {
        self.are_at_hand() && !self.has_stdin_image() && !self.names_video()
    }

    /// A quick guess at the number of images, which stops at about `limit`. It takes any file for
    /// an image, and a piped list or a video for a long one.
    pub fn guess_count(&self, limit: usize) -> usize {
        const BYTES_PER_NAME: u64 = 20;
        if self.names_video() {
            return limit;
        }
        let listed = self.list().map_or(0, |(list, _)| match list.metadata() {
            Ok(list) if list.is_file() => (list.len() / BYTES_PER_NAME).min(limit as u64) as usize,
            _ => limit,
        });
        let (mut count, mut unread) = (listed + self.inputs.len(), self.inputs.clone());
        while let Some(path) = unread.pop().filter(|_| count < limit) {
            let entries = path.is_dir().then(|| path.read_dir().ok()).flatten();
            for entry in entries.into_iter().flatten().flatten().take(limit) {
                count += 1;
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    unread.push(entry.path());
                }
            }
        }
        count
    }

    /// The input, if there is exactly one.
    pub fn only(&self) -> Option<&Path> {
        match (&self.inputs[..], self.list()) {
            ([only], None) => Some(only),
            _ => None,
        }
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(PathBuf::as_path).chain(self.list().map(|(path, _)| path))
    }

    fn stdin_uses(&self) -> usize {
        self.paths().filter(|&path| path == "-").count()
    }

    fn has_stdin_image(&self) -> bool {
        self.inputs.iter().any(|path| path == "-")
    }

    fn names_video(&self) -> bool {
        self.inputs.iter().any(|path| input::looks_like_video(path))
    }

    fn list(&self) -> Option<(&Path, Separator)> {
        let lines = self.files_from.as_deref().map(|path| (path, Separator::Line));
        lines.or(self.files0_from.as_deref().map(|path| (path, Separator::Nul)))
    }
}

/// A shell completes `photos/old`, where a search of `photos` needs `/old`.
fn warn_if_spelt_from_outside(pattern: &str, root: &Path) {
    if pattern.contains('/')
        && root.is_dir()
        && let Ok(below) = resolve(Path::new(pattern)).strip_prefix(resolve(root))
        && below != ""
        && below != Path::new(pattern.trim_start_matches("./"))
    {
        let (root, below) = (root.display(), below.display());
        log::warn!("--exclude is matched below {root}, so `{pattern}` may be meant as `/{below}`");
    }
}
