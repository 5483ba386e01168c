//! Where the records go: standard output, a pipe, a device, or a file that the run has locked.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::exit::WriteFailed;
use crate::input::{holds_image, looks_like_image};
use crate::output::ResultsFile;
use crate::paths::{Identity, StandardStream, is_stream, open_stream};
use crate::records::Format;
use crate::resume::{RunSettings, settings_digest};

/// The records that a job asks for.
pub struct Records {
    /// Where to write them. `-` stands for standard output, and `None` discards them.
    pub path: Option<PathBuf>,
    pub format: Format,
    pub resume: bool,
    /// Whether the first record of each input gets the input's digest.
    pub with_digests: bool,
}

pub enum Destination {
    Nowhere,
    Stdout,
    Stream(File),
    File(Box<ResultsFile>),
}

impl Records {
    /// The path, unless it stands for standard output.
    pub fn file(&self) -> Option<&PathBuf> {
        self.path.as_ref().filter(|&path| path != "-")
    }

    /// Fails if `--resume` cannot use this destination, or if the records would replace a picture
    /// or one of the files that the run will `read`.
    pub fn check(&self, read: &[Identity]) -> Result<()> {
        let file = self.file();
        let is_regular = file.is_some_and(|path| !is_stream(path) && !path.is_dir());
        let can_resume = is_regular && self.format == Format::JsonLines;
        ensure!(can_resume || !self.resume, "--resume needs an output file in JSON lines");
        let Some(path) = file else { return Ok(()) };
        let (shown, is_picture) = (path.display(), looks_like_image(path) || holds_image(path));
        ensure!(!is_picture, "{shown}: records are text; for a picture, use `detect --annotate`");
        let is_input =
            path.is_file() && Identity::of(path).is_some_and(|file| read.contains(&file));
        ensure!(!is_input, "{shown}: the output is an input");
        Ok(())
    }

    /// Opens the destination. An existing file is locked, but not yet changed. Fails if that file
    /// is in the way.
    pub fn open(&self, settings: Option<&RunSettings>, overwrite: bool) -> Result<Destination> {
        let path = match &self.path {
            None => return Ok(Destination::Nowhere),
            Some(path) if path == "-" => return Ok(Destination::Stdout),
            Some(path) => path,
        };
        if let Some(stream) = open_stream(path) {
            return Ok(Destination::Stream(stream?));
        }
        let mut file = ResultsFile::open(path, settings.map(settings_digest))?;
        if !self.resume && !overwrite {
            file.check_replaceable(self.format.start())?;
        }
        Ok(Destination::File(file.into()))
    }

    /// Adds the destination's name to an `error`. An I/O error becomes a failed write. Any other
    /// error, such as a file that is in use or that another kind of run made, is a refusal to
    /// start.
    pub fn add_context(&self, error: anyhow::Error) -> anyhow::Error {
        let file = self.file();
        let name = file.map_or("standard output".to_owned(), |path| path.display().to_string());
        match error.is::<io::Error>() {
            true => error.context(WriteFailed(name)),
            false if self.resume => error.context(format!("cannot resume {name}")),
            false => error.context(name),
        }
    }
}

impl Destination {
    pub fn writer(&mut self) -> Box<dyn Write + '_> {
        match self {
            Self::Nowhere => Box::new(io::sink()),
            Self::Stdout => Box::new(io::stdout()),
            Self::Stream(file) => Box::new(file),
            Self::File(file) => Box::new(file),
        }
    }

    pub fn is_terminal(&self) -> bool {
        match self {
            Self::Stdout => io::stdout().is_terminal(),
            Self::Stream(file) => file.is_terminal(),
            Self::Nowhere | Self::File(_) => false,
        }
    }

    /// The identity of the regular file that receives the records, if there is one.
    pub fn identity(&self) -> Option<Identity> {
        match self {
            Self::Stdout => StandardStream::Output.identity(),
            Self::Nowhere => None,
            Self::Stream(file) => {
                Identity::of_file(file).filter(|_| file.metadata().is_ok_and(|file| file.is_file()))
            }
            Self::File(file) => Identity::of(file.path()),
        }
    }
}
