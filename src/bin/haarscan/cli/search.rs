//! The options that say how to search. Most are generated from the library's [`SearchOption::ALL`].

use std::num::NonZero;
use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use haarscan::{Cascade, DecodeOptions, Rect, SearchOption, Setter, Setting, Settings, Size};

use crate::run::{Search, load_model};

pub const RESOURCES: &str = "Resources";

#[derive(Clone, Args)]
#[command(next_help_heading = "Detection")]
pub struct SearchArgs {
    /// A built-in model or, with a dot or a slash, a file; repeatable
    ///
    /// yunet is a neural network, which finds many faces that cascades miss. `haarscan info` lists
    /// all built-in models.
    #[arg(short, long, value_name = "NAME|FILE", default_value = "frontalface_alt2")]
    #[arg(visible_alias = "model")]
    cascade: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Keep windows centred on a pixel of IMAGE that is not black, or in any --roi
    #[arg(long, value_name = "IMAGE")]
    mask: Option<PathBuf>,
    #[command(flatten)]
    resources: ResourceArgs,
}

#[derive(Clone, Args)]
pub struct ResourceArgs {
    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N", help_heading = RESOURCES)]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Refuse images of more than N pixels
    #[arg(long, value_name = "N", default_value_t = DecodeOptions::default().max_pixels)]
    #[arg(help_heading = RESOURCES, value_parser = value_parser!(u64).range(1..))]
    pub max_pixels: u64,
}

/// The parsed values of the options in [`SearchOption::ALL`].
#[derive(Clone)]
struct Options(ArgMatches);

impl SearchArgs {
    /// The names of the options that choose what is found.
    pub fn names() -> impl Iterator<Item = &'static str> {
        SearchOption::ALL.iter().map(|option| option.name).chain(["cascade", "mask"])
    }

    /// Whether the option called `name` was typed on the command line.
    pub fn is_given(&self, name: &str) -> bool {
        self.options.0.value_source(name) == Some(clap::parser::ValueSource::CommandLine)
    }

    /// Loads the models, and starts the threads.
    pub fn load(self) -> Result<Search> {
        let cascades =
            self.cascade.iter().map(|name| load_model(name)).collect::<Result<Vec<_>>>()?;
        let mut settings = Settings::default();
        for option in SearchOption::ALL.iter().filter(|option| self.is_given(option.name)) {
            option.check(&cascades, &settings, |name| format!("--{name}"))?;
            self.options.apply(option, &cascades, &mut settings);
        }
        let (threads, max_pixels) = (self.resources.threads(), self.resources.max_pixels);
        Search { models: self.cascade, cascades, settings, mask: self.mask, threads, max_pixels }
            .start()
    }
}

impl ResourceArgs {
    pub fn threads(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        self.jobs.map_or_else(cores, usize::from)
    }
}

impl Options {
    fn apply(&self, option: &SearchOption, cascades: &[Cascade], settings: &mut Settings) {
        match option.setter {
            Setter::Preset(preset) => *settings = preset(cascades),
            Setter::Flag(set) => set(settings, true),
            Setter::Count(_, set) => set(settings, self.values(option)[0]),
            Setter::Number(_, set) => set(settings, self.values(option)[0]),
            Setter::Size(set) => set(settings, self.values(option)[0]),
            Setter::Angles(set) => set(settings, self.values(option)),
            Setter::Regions(set) => set(settings, self.values(option)),
            Setter::Choice(_, choices) => {
                let word = &self.values::<String>(option)[0];
                let chosen = choices.iter().filter(|(name, ..)| name == word);
                chosen.for_each(|(.., set)| set(settings));
            }
        }
    }

    fn values<T: Clone + Send + Sync + 'static>(&self, option: &SearchOption) -> Vec<T> {
        self.0.get_many(option.name).into_iter().flatten().cloned().collect()
    }
}

impl Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(SearchOption::ALL.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

/// Defines the clap argument for an `option`.
fn argument(option: &SearchOption) -> Arg {
    use Setting::*;
    let heading = match option.setting {
        Some(ScaleFactor | MinNeighbors | Equalize | Pyramid | Pool) => "Haar and LBP cascades",
        Some(Scales | Recipe | Padding | Suppress) => "Soft cascades",
        _ => "Detection",
    };
    let arg = Arg::new(option.name).long(option.name).help_heading(heading);
    let arg = match option.help.split_once("\n\n") {
        Some((brief, _)) => arg.help(brief).long_help(option.help),
        None => arg.help(option.help),
    };
    let repeatable = |arg: Arg| arg.action(ArgAction::Append).allow_hyphen_values(true);
    match option.setter {
        Setter::Preset(_) | Setter::Flag(_) => arg.action(ArgAction::SetTrue),
        Setter::Count(name, _) => arg.value_name(name).value_parser(value_parser!(u32)),
        Setter::Number(name, _) => {
            arg.value_name(name).value_parser(value_parser!(f64)).allow_negative_numbers(true)
        }
        Setter::Size(_) => arg.value_name("N|WxH").value_parser(size),
        Setter::Angles(_) => repeatable(arg)
            .value_name("DEG,...")
            .value_delimiter(',')
            .value_parser(value_parser!(f64)),
        Setter::Regions(_) => repeatable(arg).value_name("X,Y,W,H").value_parser(rect),
        Setter::Choice(name, choices) => {
            let words = choices.iter().map(|(word, help, _)| PossibleValue::new(word).help(help));
            arg.value_name(name).value_parser(Vec::from_iter(words))
        }
    }
}

pub fn size(text: &str) -> Result<Size, &'static str> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    let sides = width.parse().ok().zip(height.parse().ok());
    sides.map(|(width, height)| Size::new(width, height)).ok_or("expected N or WxH, in pixels")
}

fn rect(text: &str) -> Result<Rect, &'static str> {
    let parse = || {
        let parts: Vec<_> = text.split(',').map(str::trim).collect();
        let [x, y, width, height] = parts[..] else { return None };
        Some(Rect::new(x.parse().ok()?, y.parse().ok()?, width.parse().ok()?, height.parse().ok()?))
    };
    parse().filter(|rect| rect.area() > 0).ok_or("expected X,Y,W,H in pixels, with W and H above 0")
}
