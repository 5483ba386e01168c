//! The options that every job has: what to search, how, and on which device.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use haarscan::Device;

use super::search::{RESOURCES, SearchArgs};
use crate::input::{Filter, Inputs, Separator, Shard, expand_wildcards};
use crate::output::Products;
use crate::records::{Boxes, Classes};
use crate::run::{Finder, Job, Records, choose_cuda_queues};

#[derive(Clone, clap::Args)]
pub struct JobArgs {
    /// The quality of JPEG pictures and of video, from 1 to 100
    ///
    /// By default, blur and crop keep a JPEG's own quality, and --annotate keeps a baseline JPEG's.
    /// Otherwise the default is 92, or 80 for video.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// Replace whatever file is in the way of an output, unless it is an input
    ///
    /// Without this, only haarscan's own unchanged output of the same kind is replaced.
    #[arg(long)]
    overwrite: bool,
    /// Images, videos, directories (searched recursively), or - for standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["files_from", "files0_from"])]
    #[arg(help_heading = None)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    walk: WalkArgs,
    /// Read more inputs from FILE, one a line
    #[arg(long, value_name = "FILE|-", conflicts_with = "files0_from")]
    files_from: Option<PathBuf>,
    /// Read more inputs from FILE, each ended by NUL
    #[arg(long, value_name = "FILE|-")]
    files0_from: Option<PathBuf>,
    /// Also search every frame of an animation, every page, and the videos in directories
    #[arg(long)]
    all_frames: bool,
    /// Do only the Ith of N shares of the inputs, which are divided by a hash of their paths
    #[arg(long, value_name = "I/N", default_value = "1/1", hide_default_value = true)]
    shard: Shard,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    device: DeviceArg,
}

#[derive(Clone, clap::Args)]
pub struct DeviceArg {
    /// Where to search: auto, cpu, cuda[:N] or opencl[:N]
    ///
    /// The results are the same on all devices. auto starts on the CPU and moves to the first GPU
    /// if the run goes on long enough. cuda and opencl never fall back: they run, or fail with the
    /// reason. `haarscan devices` gives the numbers.
    #[arg(short, long, env = "HAARSCAN_DEVICE", default_value = "auto", help_heading = RESOURCES)]
    #[arg(value_parser = device)]
    pub device: Device,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct WalkArgs {
    /// Leave matching files and directories out of a directory's search; repeatable
    ///
    /// GLOB is like a line of a .gitignore in that directory: `old/`, `*.gif`, `/2019/scans`.
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Also search hidden files and folders, and a NAS's thumbnails and recycle bins
    #[arg(long)]
    hidden: bool,
}

impl JobArgs {
    /// Makes a job with no products yet. It takes its boxes from the file `boxes` if that is given,
    /// and otherwise searches.
    pub fn job(self, records: Records, labels: &[String], boxes: Option<&Path>) -> Result<Job> {
        let named = expand_wildcards(self.inputs);
        let mut filter = self.walk.filter(&named)?;
        filter.all_frames = self.all_frames;
        let lines = self.files_from.map(|path| (path, Separator::Line));
        let list = lines.or(self.files0_from.map(|path| (path, Separator::Nul)));
        let inputs = Inputs { named, list, filter, shard: self.shard };

        // With no search to do, there is no need to open a GPU.
        let device = if boxes.is_some() { Device::Cpu } else { self.device.device };
        // SAFETY: no thread starts before the search is loaded, just below. Only the second job of
        // a review comes later, and that has `boxes`, so its device is the CPU.
        unsafe { choose_cuda_queues(&inputs, device) };
        let search = self.search.load()?;
        let detector = search.detector(device)?;
        let classes = Classes::new(&search.cascades, &search.models, search.settings.pool, labels)?;
        let boxes = boxes.map(Boxes::read).transpose()?;
        let is_correction = boxes.is_some();
        let finder = Finder { search, detector, boxes, tracks: false };
        let Self { quality, overwrite, .. } = self;
        let products = Products {
            places: Vec::new(),
            classes,
            quality,
            is_correction,
            overwrite,
            are_postponed: false,
        };
        Ok(Job { inputs, finder, products, records })
    }
}

impl WalkArgs {
    pub fn filter(&self, roots: &[PathBuf]) -> Result<Filter> {
        let mut filter = Filter::excluding(&self.exclude, roots).context("--exclude")?;
        filter.takes_hidden = self.hidden;
        Ok(filter)
    }
}

/// Parses a device. Empty text means `auto`, so that an empty environment variable counts as unset.
fn device(text: &str) -> haarscan::Result<Device> {
    if text.is_empty() { Ok(Device::Auto) } else { text.parse() }
}
