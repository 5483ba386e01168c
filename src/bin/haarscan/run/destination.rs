//! Where the results go: standard output, a pipe or a device, or a file that one run has to itself.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::cli::outputs::OutputArgs;
use crate::commands::WriteFailed;
use crate::output::Exports;
use crate::output::files::{Busy, Identity, Keeper, ResultsFile, Stream};
use crate::resume::{self, Done, Journal, StoredSettings};

/// Each write to a file of results renews its mark, so records are gathered for this long.
const FILE_FLUSH_INTERVAL: Duration = Duration::from_millis(20);

pub enum Destination {
    Nowhere,
    Stdout,
    Special(File),
    File(Box<ResultsFile>),
}

impl Destination {
    /// An existing file is locked, but not yet changed.
    pub fn open(args: &OutputArgs) -> Result<Self> {
        let Some(path) = args.file() else {
            return Ok(if args.is_silent { Self::Nowhere } else { Self::Stdout });
        };
        let opened = match path.metadata() {
            Ok(metadata) if !metadata.is_file() => File::create(path).map(Self::Special),
            _ => ResultsFile::open(path).map(|file| Self::File(file.into())),
        };
        opened.map_err(|error| blame(error, path))
    }

    pub fn start_afresh(&mut self, args: &OutputArgs, keeper: &Keeper) -> Result<()> {
        let (Self::File(file), Some(path)) = (self, args.file()) else { return Ok(()) };
        let cleared = file.clear(keeper).and_then(|()| resume::start_afresh(path, file));
        cleared.map_err(|error| blame(error, path))
    }

    /// `settings` are the run's, and the defaults.
    pub fn carry_on(
        &mut self,
        args: &OutputArgs,
        settings: [StoredSettings; 2],
        keeper: &Keeper,
        exports: Option<&Exports>,
    ) -> Result<(Done, Journal)> {
        let (Self::File(file), Some(path)) = (self, args.file()) else {
            anyhow::bail!("--resume needs an output file in JSON lines");
        };
        let resumed = resume::carry_on(path, file, settings, keeper, |input, note| {
            if let Some(exports) = exports {
                exports.claims().add_resumed(input, note.depth.map(usize::from));
            }
        });
        let (done, journal) = resumed.map_err(|error| blame(error, path))?;
        log::info!("{} images have records already", done.len());
        Ok((done, journal))
    }

    pub fn writer(&mut self) -> Box<dyn Write + '_> {
        match self {
            Self::Nowhere => Box::new(io::sink()),
            Self::Stdout => Box::new(io::stdout()),
            Self::Special(file) => Box::new(file),
            Self::File(file) => Box::new(file),
        }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Stdout) && io::stdout().is_terminal()
    }

    /// That of the regular file that the results are in, if they are in one.
    pub fn identity(&self) -> Option<Identity> {
        match self {
            Self::Stdout => Stream::Output.identity(),
            Self::Nowhere | Self::Special(_) => None,
            Self::File(file) => Identity::of(file.path()),
        }
    }

    /// How long a record may wait for others before it is written.
    pub fn flush_interval(&self) -> Duration {
        if matches!(self, Self::File(_)) { FILE_FLUSH_INTERVAL } else { Duration::ZERO }
    }

    /// `has_repeats` says that some records were written in place of old ones.
    pub fn close(self, has_repeats: bool, keeper: &Keeper) -> io::Result<()> {
        match self {
            Self::File(mut file) if has_repeats => resume::tidy(&mut file, keeper),
            Self::File(file) => file.sync(),
            _ => Ok(()),
        }
    }
}

/// A file that is in use, or is not this run's, is a refusal to start. The rest are failed writes.
fn blame(error: io::Error, path: &Path) -> anyhow::Error {
    let shown = path.display().to_string();
    if error.kind() == ErrorKind::InvalidData {
        anyhow::Error::from(error).context(format!("cannot resume {shown}"))
    } else if error.get_ref().is_some_and(|cause| cause.is::<Busy>()) {
        anyhow::Error::from(error).context(shown)
    } else {
        anyhow::Error::from(error).context(WriteFailed(shown))
    }
}
