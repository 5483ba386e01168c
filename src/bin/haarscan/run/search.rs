//! Loading the models that the command line names, and the settings that they search with.

use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, bail};
use haarscan::{Cascade, DecodeOptions, Detector, Device, Mask, Photo, Settings, Stop};

use crate::console::explain;

pub const NO_THREADS: &str = "cannot start threads (-j asks for fewer)";

/// The options of a search, loaded and checked.
pub struct Search {
    /// The name or path of each cascade, as given on the command line.
    pub models: Vec<PathBuf>,
    pub cascades: Vec<Cascade>,
    pub settings: Settings,
    /// The file that the mask in the `settings` is read from.
    pub mask: Option<PathBuf>,
    pub threads: usize,
    pub max_pixels: u64,
}

impl Search {
    /// Reads the mask, warns of limits that have no effect, and starts the CPU's thread pool.
    pub fn start(mut self) -> Result<Self> {
        if let Some(path) = &self.mask {
            let mut options = DecodeOptions::default();
            options.max_pixels = self.max_pixels;
            let photo = Photo::open(path, options).map_err(|error| anyhow!(explain(error)))?;
            if let Some(warning) = photo.warning() {
                bail!("{}: {warning}", path.display());
            }
            self.settings.mask = Some(Mask::new(photo.image()));
        }
        for (name, cascade) in self.models.iter().zip(&self.cascades) {
            self.warn_of_ineffective_limits(name, cascade);
        }
        start_threads(self.threads).and(Ok(self))
    }

    /// Makes a detector with a new [`Stop`], which every redactor, cropper or batch made from it
    /// shares.
    pub fn detector(&self, device: Device) -> Result<Detector> {
        let detector = Detector::new(&self.cascades, &self.settings, device)?;
        Ok(detector.with_max_pixels(self.max_pixels).with_stop(&Stop::default()))
    }

    /// Warns of limits on score or size that lie outside this cascade's range, as happens when they
    /// were chosen for another detector.
    fn warn_of_ineffective_limits(&self, name: &Path, cascade: &Cascade) {
        let name = name.display();
        if let Some((asked, lowest)) = self.settings.min_score.zip(cascade.lowest_score())
            && asked < lowest
            && !self.cascades.iter().any(Cascade::is_network)
        {
            log::warn!(
                "--min-score {asked} has no effect on {name}, whose scores begin at {lowest:.2} \
                 and are not probabilities"
            );
        }
        // As in OpenCV, a size of 0 is no limit.
        let (Settings { min_size, max_size, .. }, smallest) =
            (&self.settings, cascade.smallest_window());
        let is_smaller = min_size.width < smallest.width && min_size.height < smallest.height;
        if min_size.area() > 0 && is_smaller && !cascade.is_network() {
            log::warn!(
                "--min-size {min_size} has no effect on {name}, whose smallest window is \
                 {smallest}; enlarge the images to find smaller objects"
            );
        }
        if max_size.area() > 0 && !smallest.fits_in(*max_size) {
            log::warn!(
                "--max-size {max_size} lets {name} find nothing of that size: its smallest window is \
                 {smallest}"
            );
        }
    }
}

/// Starts the CPU's thread pool. Only the first call does so, and the second job of a review reuses
/// that pool.
pub fn start_threads(count: usize) -> Result<()> {
    static POOL: Once = Once::new();
    let mut started = Ok(());
    POOL.call_once(|| started = rayon::ThreadPoolBuilder::new().num_threads(count).build_global());
    started.context(NO_THREADS)
}

/// The names of the built-in cascades, and then of the networks.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    Cascade::builtin_names().chain(Cascade::builtin_network_names())
}

/// Loads a built-in model or a file. If there is none called `name`, the error suggests what may
/// have been meant.
pub fn load_model(name: &Path) -> Result<Cascade> {
    let (shown, text, is_file) =
        (name.display(), name.to_string_lossy(), Cascade::is_file_name(name));
    if !is_file && !builtin_names().any(|builtin| builtin == text) {
        let advice = match builtin_for_opencv_file(name).or_else(|| builtin_spelt_like(&text)) {
            _ if name.is_file() => format!("for the file, say ./{shown}"),
            Some(builtin) => format!("did you mean `{builtin}`?"),
            None => "`haarscan info` lists them".to_owned(),
        };
        bail!("{shown}: no such built-in cascade; {advice}");
    }
    if let Some(builtin) = builtin_for_opencv_file(name).filter(|_| is_file && !name.exists()) {
        bail!("{shown}: no such file; for the built-in copy of that cascade, say `{builtin}`");
    }
    Ok(Cascade::named(name)?)
}

/// The built-in cascade that corresponds to OpenCV's file called `name`.
fn builtin_for_opencv_file(name: &Path) -> Option<&'static str> {
    let stem = name.file_prefix()?.to_str()?.to_lowercase();
    let short = stem.replace("haarcascade_", "").replace("lbpcascade_", "lbp_");
    builtin_names().find(|builtin| builtin.eq_ignore_ascii_case(&short))
}

/// The built-in cascade that `name` is most likely a misspelling of.
fn builtin_spelt_like(name: &str) -> Option<&'static str> {
    /// clap uses the same limit for its own suggestions.
    const MIN_SIMILARITY: f64 = 0.7;
    let scored = builtin_names().map(|own| (strsim::jaro(&name.to_lowercase(), own), own));
    let (similarity, builtin) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (similarity > MIN_SIMILARITY).then_some(builtin)
}
