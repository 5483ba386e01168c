//! What a run was asked to search: the named paths, a list of further paths, and the run's shard.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{iter, thread};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Entries, Entry, Filter, looks_like_video};
use crate::digest::short_digest;
use crate::paths::{Identity, StandardStream, is_stream, normal_components, path_from_bytes};

#[derive(Clone)]
pub struct Inputs {
    /// Files, directories, or `-` for standard input.
    pub named: Vec<PathBuf>,
    pub list: Option<(PathBuf, Separator)>,
    /// What to take from directories.
    pub filter: Filter,
    pub shard: Shard,
}

impl Inputs {
    /// The inputs that the command line names, followed by those in the list.
    pub fn entries(&self) -> Result<Entries> {
        let stdin_uses = self.paths().filter(|&path| path == "-").count();
        ensure!(stdin_uses <= 1, "standard input can be read only once");
        ensure!(
            !(self.has_stdin_image() && io::stdin().is_terminal()),
            "`-` stands for standard input, which is a terminal; pipe an image to it, as in \
             `cat photo.jpg | haarscan detect -`"
        );
        let listed = self.list.as_ref().map(|(path, separator)| {
            read_list(path, *separator).with_context(|| path.display().to_string())
        });
        let entry = |path: PathBuf| if path == *"-" { Entry::Stdin } else { Entry::Named(path) };
        let named = self.named.clone().into_iter().map(entry);
        Ok(Box::new(named.chain(listed.transpose()?.into_iter().flatten())))
    }

    /// The files that the command line names as inputs or as the list. That includes a file that is
    /// redirected to standard input.
    pub fn files(&self) -> impl Iterator<Item = Identity> {
        let identity =
            |path| if path == "-" { StandardStream::Input.identity() } else { Identity::of(path) };
        self.paths().filter_map(identity)
    }

    /// Whether all the inputs' names can be read without waiting. A list that comes through a pipe
    /// may pause.
    pub fn are_listed_at_once(&self) -> bool {
        self.list.as_ref().is_none_or(|(path, _)| match path == "-" {
            true => StandardStream::Input.metadata().is_some(),
            false => path.is_file(),
        })
    }

    /// Whether all the inputs and the list can be read a second time, which a pipe does not allow.
    pub fn are_repeatable(&self) -> bool {
        !self.paths().any(is_stream)
    }

    /// Whether the number of images can be known before they are searched.
    pub fn is_countable(&self) -> bool {
        self.are_listed_at_once() && !self.has_stdin_image() && !self.names_video()
    }

    /// A quick guess at the number of images, which stops counting at about `limit`. Any file
    /// counts as an image, and a piped list or a video counts as `limit` images.
    pub fn guess_count(&self, limit: usize) -> usize {
        const BYTES_PER_NAME: u64 = 20;
        if self.names_video() {
            return limit;
        }
        let listed = self.list.as_ref().map_or(0, |(list, _)| match list.metadata() {
            Ok(list) if list.is_file() => (list.len() / BYTES_PER_NAME).min(limit as u64) as usize,
            _ => limit,
        });
        let (mut count, mut unread) = (listed + self.named.len(), self.named.clone());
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
        match (&self.named[..], &self.list) {
            ([only], None) => Some(only),
            _ => None,
        }
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(PathBuf::as_path).chain(self.list.as_ref().map(|(path, _)| &**path))
    }

    fn has_stdin_image(&self) -> bool {
        self.named.iter().any(|path| path == "-")
    }

    fn names_video(&self) -> bool {
        self.named.iter().any(|path| looks_like_video(path))
    }
}

/// One of several shares of the inputs, all of about equal size.
#[derive(Clone, Copy)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// Whether `entry` belongs to this shard. That depends on a hash of its path below the
    /// directory that was searched, so an input has the same shard on every host, whatever other
    /// inputs there are.
    pub fn holds(self, entry: &Entry) -> bool {
        let depth = match entry {
            _ if self.count == 1 => return true,
            // A directory or a list that cannot be read may hold files of any shard.
            Entry::Failed(..) => return true,
            Entry::Found { depth, .. } => *depth,
            Entry::Named(_) | Entry::Stdin => usize::MAX,
        };
        let parts = normal_components(entry.path()).rev().take(depth);
        let hash = short_digest(parts.flat_map(|part| [part.as_os_str().as_encoded_bytes(), b"/"]));
        hash % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        parsed
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

/// A list that pauses for this long is assumed to be waiting for results.
const PAUSE: Duration = Duration::from_millis(10);
/// If a list never pauses, work on it still begins after this long.
const LONGEST_BURST: Duration = Duration::from_secs(1);

/// The character that ends each path in a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Line,
    Nul,
}

/// The entries of the list at `path`, or on standard input for `-`.
fn read_list(path: &Path, separator: Separator) -> io::Result<impl Iterator<Item = Entry> + use<>> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let source: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    // Paths are bytes, unless a byte order mark says that Windows saved them as text.
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let names = BufReader::new(text).split(if separator == Separator::Line { b'\n' } else { 0 });
    let (list, mut failed) = (path.to_owned(), false);
    let entries = names.map_while(move |name| match name {
        Ok(line) if separator == Separator::Line => Some(Entry::Named(line_to_path(&line))),
        Ok(name) => Some(Entry::Named(path_from_bytes(&name))),
        Err(_) if failed => None,
        Err(error) => {
            failed = true;
            Some(Entry::Failed(list.clone(), error.to_string()))
        }
    });
    let mut entries = entries.filter(|entry| entry.path() != "").peekable();
    let list = path.to_owned();
    let checked = iter::once_with(move || {
        if entries.peek().is_none() {
            log::warn!("{}: the list names no inputs", list.display());
        }
        entries
    });
    Ok(checked.flatten())
}

/// The path on a line of a list. Spaces around it are dropped, unless a file really has that name.
fn line_to_path(line: &[u8]) -> PathBuf {
    // Windows opens a name with spaces at its end as if it had none.
    let line = if cfg!(windows) { line.trim_ascii_end() } else { line };
    let as_written = path_from_bytes(line.strip_suffix(b"\r").unwrap_or(line));
    let trimmed = path_from_bytes(line.trim_ascii());
    if as_written == trimmed || as_written.exists() { as_written } else { trimmed }
}

/// The entries of a piped list, in the groups in which they arrive. An output can be checked only
/// against the inputs that are known so far, so each group is made as large as it can be without
/// waiting.
pub fn bursts(mut entries: Entries) -> io::Result<impl Iterator<Item = Vec<Entry>> + Send> {
    let (sender, arrivals) = mpsc::channel();
    thread::Builder::new().spawn(move || entries.try_for_each(|entry| sender.send(entry)).ok())?;
    Ok(iter::from_fn(move || {
        let mut burst = vec![arrivals.recv().ok()?];
        let started = Instant::now();
        while started.elapsed() < LONGEST_BURST
            && let Ok(entry) = arrivals.recv_timeout(PAUSE)
        {
            burst.push(entry);
        }
        Some(burst)
    }))
}
