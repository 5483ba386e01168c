//! Parsing the command line into a `Command`. No clap type leaves this module.

mod detect;
mod help;
mod job;
mod labels;
mod pictures;
mod review;
mod search;

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use haarscan::Device;
use log::LevelFilter;

use crate::commands::{Bench, Evaluate, Train};
use crate::input::expand_wildcards;
use crate::review::Review;
use crate::run::Job;
use job::WalkArgs;
use search::SearchArgs;

/// What the command line asks for, loaded and checked.
pub enum Command {
    Run(Box<Job>),
    Review(Box<Review>),
    Train(Box<Train>),
    Evaluate(Box<Evaluate>),
    Bench(Box<Bench>),
    Convert {
        input: PathBuf,
        output: PathBuf,
        force: bool,
    },
    Info(Option<PathBuf>),
    Devices,
    /// A completion script or the manual page, to print.
    Print(String),
}

/// Find, blur and crop the faces in photos and videos
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = help::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Subcommand,
    /// Show errors only: no warnings, progress or summary
    #[arg(short, long, global = true, overrides_with = "verbose")]
    quiet: bool,
    /// Say what was done, and on which device
    #[arg(short, long, global = true, overrides_with = "quiet")]
    verbose: bool,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Search images, and print a record for each
    #[command(after_help = help::DETECT_BRIEF, after_long_help = help::DETECT)]
    Detect(Box<detect::DetectArgs>),
    /// Hide the faces in photos, animations and videos
    #[command(after_help = help::BLUR_BRIEF, after_long_help = help::BLUR)]
    Blur(Box<pictures::BlurArgs>),
    /// Write a portrait of each face, all of one size
    #[command(after_help = help::CROP)]
    Crop(Box<pictures::CropArgs>),
    /// See and correct records in a browser, or label pictures
    #[command(after_help = help::REVIEW)]
    Review(Box<review::ReviewArgs>),
    /// Make a cascade for your own object, from photos with boxes
    #[command(after_help = help::TRAIN)]
    Train(Box<labels::TrainArgs>),
    /// Measure a model, or a file of records, on photos with boxes
    #[command(after_help = help::EVALUATE)]
    Evaluate(Box<labels::EvaluateArgs>),
    /// Convert a cascade between OpenCV's XML and NVIDIA's NVBIN
    #[command(after_help = help::CONVERT)]
    Convert {
        /// A built-in cascade or, with a dot or a slash, a file
        #[arg(value_name = "IN")]
        input: PathBuf,
        /// The file to write, ending in .xml or .nvbin
        #[arg(value_name = "OUT")]
        output: PathBuf,
        /// Replace OUT if it exists
        #[arg(long)]
        force: bool,
    },
    /// Describe a model, or list the built-in ones
    Info {
        /// A built-in model or, with a dot or a slash, a file
        cascade: Option<PathBuf>,
    },
    /// List the devices, and why one cannot be used
    Devices,
    /// Time detection on each device, and check that they agree
    #[command(after_help = help::BENCH)]
    Bench(Box<BenchArgs>),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the manual page, as roff
    Man,
}

#[derive(clap::Args)]
struct BenchArgs {
    /// Images or directories; all are held in memory
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// A device to time: cpu, cuda[:N] or opencl[:N]; repeatable [default: the CPU and every NVIDIA
    /// GPU]
    #[arg(short, long)]
    device: Vec<Device>,
    #[command(flatten)]
    walk: WalkArgs,
    #[command(flatten)]
    search: SearchArgs,
}

/// Parses the arguments and loads what they name. Exits after a usage error or after printing help.
/// Call it before starting any thread, since it may set an environment variable.
pub fn parse() -> Result<Command> {
    let cli = Cli::try_parse().unwrap_or_else(|error| help::suggest_detect(error).exit());
    log::set_max_level(match (cli.quiet, cli.verbose) {
        (true, _) => LevelFilter::Error,
        (_, true) => LevelFilter::Info,
        _ => LevelFilter::Warn,
    });
    Ok(match cli.command {
        Subcommand::Detect(args) => Command::Run(args.job()?.into()),
        Subcommand::Blur(args) if args.review => Command::Review(args.review_plan()?.into()),
        Subcommand::Review(args) => Command::Review(args.review()?.into()),
        Subcommand::Blur(args) => Command::Run(args.job()?.into()),
        Subcommand::Crop(args) => Command::Run(args.job()?.into()),
        Subcommand::Train(args) => Command::Train(args.train()?.into()),
        Subcommand::Evaluate(args) => Command::Evaluate(args.evaluate()?.into()),
        Subcommand::Convert { input, output, force } => Command::Convert { input, output, force },
        Subcommand::Info { cascade } => Command::Info(cascade),
        Subcommand::Devices => Command::Devices,
        Subcommand::Bench(args) => {
            let BenchArgs { inputs, json, device, walk, search } = *args;
            let inputs = expand_wildcards(inputs);
            let (filter, search) = (walk.filter(&inputs)?, search.load()?);
            Command::Bench(
                Bench { inputs, filter, search, devices: device, prints_json: json }.into(),
            )
        }
        Subcommand::Completions { shell } => {
            Command::Print(help::completions(Cli::command(), shell))
        }
        Subcommand::Man => Command::Print(help::manual(Cli::command())),
    })
}
