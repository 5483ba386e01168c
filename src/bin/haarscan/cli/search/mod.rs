//! The options that say how to search, shared by all the commands that do.

mod checks;
mod setup;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use haarscan::{Rect, Size};

use super::{cascades, values};
pub use setup::Setup;

const DEFAULT_CASCADE: &str = "frontalface_alt2";
const RESULTS: &str = "Which results to keep";
const VIEWS: &str = "More views (not for soft cascades)";
const SOFT: &str = "Soft cascades";

#[derive(clap::Args)]
#[command(next_help_heading = "Detection")]
pub struct SearchArgs {
    /// A built-in model or, with a dot or a slash, a file; repeatable
    ///
    /// yunet is a neural network, which finds many faces that cascades miss. `haarscan info` lists
    /// all built-in models.
    #[arg(short, long, value_name = "NAME|FILE", default_value = DEFAULT_CASCADE)]
    #[arg(visible_alias = "model")]
    pub cascade: Vec<PathBuf>,
    /// Group all cascades' windows together instead of labelling each one's
    #[arg(long)]
    pool: bool,
    /// How much larger each window is than the last [default: 1.1]
    #[arg(long, value_name = "F")]
    scale_factor: Option<f64>,
    /// A result needs more than N windows; 0 gives the raw windows [default: 3]
    #[arg(long, value_name = "N")]
    min_neighbors: Option<u32>,
    /// The smallest window to try, or face for yunet to find
    #[arg(long, value_name = "N|WxH", value_parser = values::size)]
    min_size: Option<Size>,
    /// The largest window to try, or face for yunet to find
    #[arg(long, value_name = "N|WxH", value_parser = values::size)]
    max_size: Option<Size>,
    /// Equalise the histogram first
    #[arg(long)]
    equalize: bool,
    /// Whose algorithm to follow [default: image]
    #[arg(long, value_name = "KIND")]
    pyramid: Option<PyramidKind>,
    /// The distance between windows with --pyramid integral [default: 1]
    #[arg(long, value_name = "1|2", value_parser = clap::value_parser!(u32).range(1..=2))]
    pixel_step: Option<u32>,

    /// Keep results that score at least S [default: all; for yunet 0.75, or 0.7 with --mirror]
    #[arg(long, value_name = "S", allow_negative_numbers = true, help_heading = RESULTS)]
    min_score: Option<f64>,
    /// Keep only the largest result
    #[arg(long, help_heading = RESULTS)]
    largest: bool,
    /// Keep windows centred in this rectangle; repeatable
    #[arg(long, value_name = "X,Y,W,H", value_parser = values::rect)]
    #[arg(allow_hyphen_values = true, help_heading = RESULTS)]
    roi: Vec<Rect>,
    /// Keep windows centred on a pixel of IMAGE that is not black, or in any --roi
    #[arg(long, value_name = "IMAGE", help_heading = RESULTS)]
    pub mask: Option<PathBuf>,

    /// Search the mirror image too
    #[arg(long, help_heading = VIEWS)]
    mirror: bool,
    /// Also search for objects that lean clockwise by these angles
    #[arg(long, value_name = "DEG,...", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true, help_heading = VIEWS)]
    rotate: Vec<f64>,
    /// Have yunet search a copy of twice the size too
    #[arg(long, help_heading = VIEWS)]
    double: bool,
    /// Find more faces, at several times the cost
    ///
    /// A preset that later releases may improve: of --mirror, --rotate, --scale-factor and
    /// --min-neighbors for a cascade, and of --mirror and --double for yunet. Options given beside
    /// it override their part.
    #[arg(long, help_heading = VIEWS)]
    thorough: bool,

    /// The number of window sizes [default: 55]
    #[arg(long, value_name = "N", help_heading = SOFT)]
    scales: Option<u32>,
    /// The channels that the model was trained on [default: by the model's file]
    #[arg(long, value_name = "RECIPE", help_heading = SOFT)]
    channels: Option<Channels>,
    /// Repeat the edge pixels N times outwards, to find people near the border [default: 0]
    #[arg(long, value_name = "N", help_heading = SOFT)]
    pad: Option<u32>,
    /// Keep windows that overlap a better one
    #[arg(long, help_heading = SOFT)]
    no_suppress: bool,

    #[arg(skip)]
    pub aim: Aim,
}

/// What a network's defaults are chosen for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aim {
    /// Few false results.
    #[default]
    Find,
    /// Few missed faces. Only photos are searched thoroughly: a video has many chances at each.
    Hide,
    HideQuickly,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PyramidKind {
    /// OpenCV's CascadeClassifier
    Image,
    /// NVIDIA's NCV, with whole-number scales
    Integral,
    /// OpenCV up to 3.4, which scaled the features
    Features,
}

#[derive(Clone, Copy, ValueEnum)]
enum Channels {
    /// Sobel gradients, as OpenCV's trainer made them
    Sobel,
    /// Blurred pixels, as in Benenson et al. (2012)
    Blurred,
}

impl SearchArgs {
    /// Those of all these options.
    pub fn ids() -> Vec<clap::Id> {
        let command = <Self as clap::Args>::augment_args(clap::Command::new("search"));
        command.get_arguments().map(|option| option.get_id().clone()).collect()
    }

    pub fn uses_default_cascade(&self) -> bool {
        self.cascade == [Path::new(DEFAULT_CASCADE)]
    }

    /// The files that these options read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let cascades = self.cascade.iter().filter(|name| cascades::is_file(name));
        cascades.chain(&self.mask).map(PathBuf::as_path)
    }
}
