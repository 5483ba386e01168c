//! The options that say how to search, shared by all the commands that do.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use haarscan::{
    Cascade, ChannelRecipe, DecodeOptions, Decoder, Detector, Device, Kind, Mask, Pyramid, Rect,
    Setting, Settings, Size, Source,
};

use super::{cascades, values};
use crate::input::explain;
use crate::records::Classes;

const DEFAULT_CASCADE: &str = "frontalface_alt2";
const RESULTS: &str = "Which results to keep";
const VIEWS: &str = "More views (not for soft cascades)";
const SOFT: &str = "Soft cascades";
/// With [`Aim::Hide`], the least scores of a thorough search and of a plain one. `docs/accuracy.md`
/// has what they find.
const HIDING_SCORES: [f64; 2] = [0.46, 0.5];
pub const RESOURCES: &str = "Resources";
pub const NO_THREADS: &str = "cannot start threads (-j asks for fewer)";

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

    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N", help_heading = RESOURCES)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Refuse images of more than N pixels
    #[arg(long, value_name = "N", default_value_t = DecodeOptions::default().max_pixels)]
    #[arg(help_heading = RESOURCES, value_parser = clap::value_parser!(u64).range(1..))]
    max_pixels: u64,
    #[arg(skip)]
    pub aim: Aim,
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// Where to search: auto, cpu, cuda[:N] or opencl[:N]
    ///
    /// The results are the same on all. auto starts on the CPU and moves to the first GPU if the
    /// run goes on long enough. cuda and opencl never fall back: they run, or fail with the
    /// reason. `haarscan devices` gives the numbers.
    #[arg(short, long, env = "HAARSCAN_DEVICE", default_value = "auto", help_heading = RESOURCES)]
    #[arg(value_parser = values::device)]
    pub device: Device,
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

/// The options, loaded and checked.
pub struct Setup {
    cascades: Vec<Cascade>,
    pub settings: Settings,
    /// For frames that have a time.
    pub video_settings: Settings,
    pub classes: Classes,
    pub decoding: DecodeOptions,
    pub jobs: usize,
}

impl Setup {
    pub fn detector(&self, device: Device) -> Result<Detector> {
        Ok(Detector::new(&self.cascades, &self.settings, device)?)
    }
}

impl SearchArgs {
    /// Also sizes the pool of threads that the CPU scans with.
    pub fn load(&self) -> Result<Setup> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = self.jobs.map_or_else(cores, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs);
        pool.build_global().context(NO_THREADS)?;

        let cascades: Vec<_> =
            self.cascade.iter().map(|name| cascades::load(name)).collect::<Result<_>>()?;
        cascades.iter().try_for_each(|cascade| self.check_applicable(cascade))?;
        self.cascade
            .iter()
            .zip(&cascades)
            .for_each(|(name, it)| self.warn_of_idle_limits(name, it));
        let decoding = self.decoding(cascades.iter().any(Cascade::needs_colour));
        let names = self.cascade.iter().map(|name| name.display().to_string()).collect();
        let has_landmarks = cascades.iter().any(|it| it.summary().kind == Kind::Neural);
        let classes = Classes::new(names, self.pool, has_landmarks);
        let settings = self.settings(&cascades[0], self.aim == Aim::Hide && has_landmarks)?;
        let video_settings = if self.aim == Aim::Hide {
            self.settings(&cascades[0], false)?
        } else {
            settings.clone()
        };
        Ok(Setup { settings, video_settings, cascades, classes, decoding, jobs })
    }

    pub fn uses_default_cascade(&self) -> bool {
        self.cascade == [Path::new(DEFAULT_CASCADE)]
    }

    /// The files that these options read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let cascades = self.cascade.iter().filter(|name| cascades::is_file(name));
        cascades.chain(&self.mask).map(PathBuf::as_path)
    }

    /// An option that the cascade does not support is refused even if it is given its default.
    fn check_applicable(&self, cascade: &Cascade) -> Result<()> {
        let options = [
            ("--scale-factor", Setting::ScaleFactor, self.scale_factor.is_some()),
            ("--min-neighbors", Setting::MinNeighbors, self.min_neighbors.is_some()),
            ("--equalize", Setting::Equalize, self.equalize),
            ("--pyramid", Setting::Pyramid, self.pyramid.is_some()),
            ("--pixel-step", Setting::Pyramid, self.pixel_step.is_some()),
            ("--mirror", Setting::Mirror, self.mirror),
            ("--rotate", Setting::Rotations, !self.rotate.is_empty()),
            ("--thorough", Setting::Rotations, self.thorough),
            ("--double", Setting::Double, self.double),
            ("--pool", Setting::Pool, self.pool),
            ("--scales", Setting::Scales, self.scales.is_some()),
            ("--channels", Setting::Recipe, self.channels.is_some()),
            ("--pad", Setting::Padding, self.pad.is_some()),
            ("--no-suppress", Setting::Suppress, self.no_suppress),
        ];
        for (option, setting, is_given) in options {
            if is_given && !cascade.supports(setting) {
                bail!("{option} does not apply to {}s", cascade.summary().kind.noun());
            }
        }
        ensure!(
            self.pixel_step.is_none() || self.pyramid == Some(PyramidKind::Integral),
            "--pixel-step applies only to --pyramid integral"
        );
        Ok(())
    }

    /// A limit that suits another detector can be far from this cascade's scale.
    fn warn_of_idle_limits(&self, name: &Path, cascade: &Cascade) {
        let name = name.display();
        if let Some((asked, lowest)) = self.min_score.zip(cascade.lowest_score())
            && asked < lowest
        {
            log::warn!(
                "--min-score {asked} has no effect on {name}, whose scores begin at {lowest:.2} \
                 and are not probabilities"
            );
        }
        // As in OpenCV, a size of 0 is no limit.
        let given = |size: Option<Size>| {
            size.filter(|size| size.area() > 0).map(|size| (size, cascade.smallest_window()))
        };
        if let Some((asked, smallest)) = given(self.min_size)
            && cascade.summary().kind != Kind::Neural
            && asked.width < smallest.width
            && asked.height < smallest.height
        {
            log::warn!(
                "--min-size {asked} has no effect on {name}, whose smallest window is {smallest}; \
                 enlarge the images to find smaller objects"
            );
        }
        if let Some((asked, smallest)) = given(self.max_size)
            && !smallest.fits_in(asked)
        {
            log::warn!(
                "--max-size {asked} lets {name} find nothing: its smallest window is {smallest}"
            );
        }
    }

    fn settings(&self, cascade: &Cascade, is_thorough: bool) -> Result<Settings> {
        let is_thorough = is_thorough || self.thorough;
        let mut settings = cascade.thorough_settings().filter(|_| is_thorough).unwrap_or_default();
        if self.aim != Aim::Find && cascade.summary().kind == Kind::Neural {
            settings.min_score = Some(HIDING_SCORES[usize::from(!is_thorough)]);
        }
        settings.scale_factor = self.scale_factor.unwrap_or(settings.scale_factor);
        settings.min_neighbors = self.min_neighbors.unwrap_or(settings.min_neighbors);
        settings.min_size = self.min_size.unwrap_or(settings.min_size);
        settings.max_size = self.max_size.unwrap_or(settings.max_size);
        settings.min_score = self.min_score.or(settings.min_score);
        settings.equalize |= self.equalize;
        settings.largest |= self.largest;
        settings.mirror |= self.mirror;
        settings.double |= self.double;
        settings.pool |= self.pool;
        settings.regions.clone_from(&self.roi);
        if !self.rotate.is_empty() {
            settings.rotations.clone_from(&self.rotate);
        }
        settings.pyramid = match self.pyramid {
            None | Some(PyramidKind::Image) => Pyramid::Image,
            Some(PyramidKind::Integral) => {
                Pyramid::Integral { pixel_step: self.pixel_step.unwrap_or(1) }
            }
            Some(PyramidKind::Features) => Pyramid::Features,
        };
        if let Some(path) = &self.mask {
            settings.mask = Some(self.read_mask(path).with_context(|| path.display().to_string())?);
        }
        let soft = &mut settings.soft;
        soft.scales = self.scales.unwrap_or(soft.scales);
        soft.padding = self.pad.unwrap_or(soft.padding);
        soft.suppress = !self.no_suppress;
        soft.recipe = self.channels.map(|channels| match channels {
            Channels::Sobel => ChannelRecipe::Sobel,
            Channels::Blurred => ChannelRecipe::Blurred,
        });
        Ok(settings)
    }

    fn decoding(&self, colour: bool) -> DecodeOptions {
        let mut options = DecodeOptions::default();
        (options.colour, options.max_pixels) = (colour, self.max_pixels);
        options
    }

    fn read_mask(&self, path: &Path) -> Result<Mask> {
        let decoded = Decoder::new(self.decoding(false)).decode(Source::file(path));
        let photo = decoded.map_err(|error| anyhow!(explain(error)))?;
        if let Some(warning) = photo.warning() {
            bail!("{warning}");
        }
        Ok(Mask::new(photo.image()))
    }
}
