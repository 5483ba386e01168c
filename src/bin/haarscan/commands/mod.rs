//! The subcommands, a module for each, and the choice among them.

mod bench;
mod convert;
mod devices;
mod info;

use std::env;
use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use indicatif::ProgressBar;
use log::LevelFilter;

use crate::cli::run::RunArgs;
use crate::cli::{blur, crop, help};
use crate::exit::Status;
use crate::{console, run as detect};

/// Sets how many hardware queues the CUDA driver opens.
const CUDA_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

/// Find, blur and crop the faces in photos and videos
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = help::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show errors only: no warnings, progress or summary
    #[arg(short, long, global = true, overrides_with = "verbose", help_heading = "Messages")]
    quiet: bool,
    /// Say what ran, and where
    #[arg(short, long, global = true, overrides_with = "quiet", help_heading = "Messages")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Search images, and print a record for each
    #[command(after_help = help::DETECT_BRIEF, after_long_help = help::DETECT)]
    Detect(Box<RunArgs>),
    /// Hide the faces in photos, animations and videos
    #[command(after_help = help::BLUR)]
    Blur(Box<blur::Args>),
    /// Write a portrait of each face, all of one size
    #[command(after_help = help::CROP)]
    Crop(Box<crop::Args>),
    /// Convert a cascade between OpenCV's XML and NVIDIA's NVBIN
    #[command(after_help = help::CONVERT)]
    Convert(convert::Args),
    /// Describe a model, or list the built-in ones
    Info(info::Args),
    /// List the devices, and why one cannot be used
    Devices,
    /// Time detection on each device, and check that they agree
    #[command(after_help = help::BENCH)]
    Bench(Box<bench::Args>),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the manual page, as roff
    Man,
}

/// The context of an error in writing. Any other error means that nothing could start.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {0}")]
pub struct WriteFailed(pub String);

pub fn run() -> Status {
    let cli = Cli::try_parse().unwrap_or_else(|error| help::suggest_detect(error).exit());
    let level = match (cli.quiet, cli.verbose) {
        (true, _) => LevelFilter::Error,
        (_, true) => LevelFilter::Info,
        _ => LevelFilter::Warn,
    };
    let bar = console::install(level);
    let outcome = match cli.command {
        Command::Detect(args) => search(&args, &bar),
        Command::Blur(args) => search(&(*args).into(), &bar),
        Command::Crop(args) => search(&(*args).into(), &bar),
        Command::Convert(args) => convert::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Devices => devices::run(),
        Command::Bench(args) => bench::run(&args),
        Command::Completions { shell } => print(help::completions(Cli::command(), shell)),
        Command::Man => help::manual(Cli::command()).and_then(print),
    };
    bar.finish_and_clear();
    outcome.unwrap_or_else(|error| {
        log::error!("{error:#}");
        if error.is::<WriteFailed>() { Status::Incomplete } else { Status::Refused }
    })
}

fn search(args: &RunArgs, bar: &ProgressBar) -> Result<Status> {
    if env::var_os(CUDA_QUEUES).is_none()
        && let Some(queues) = detect::cuda_queues(args)
    {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(CUDA_QUEUES, queues.to_string()) };
    }
    detect::run(args, bar.clone())
}

/// Writes a command's whole result to standard output.
fn print(text: impl AsRef<[u8]>) -> Result<Status> {
    let mut stdout = io::stdout();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    forgive_closed_pipe(written).context(WriteFailed("standard output".to_owned()))?;
    Ok(Status::Success)
}

/// A reader such as `head` that has seen enough is no failure.
pub fn forgive_closed_pipe(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|it| if it.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(it) })
}
