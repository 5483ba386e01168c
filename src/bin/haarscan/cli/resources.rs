//! The options that say how much of the machine a run may use.

use std::num::NonZero;
use std::thread;

use anyhow::{Context, Result};
use haarscan::{DecodeOptions, Device};

use super::values;

pub const RESOURCES: &str = "Resources";
pub const NO_THREADS: &str = "cannot start threads (-j asks for fewer)";

#[derive(clap::Args)]
pub struct ResourceArgs {
    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N", help_heading = RESOURCES)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Refuse images of more than N pixels
    #[arg(long, value_name = "N", default_value_t = DecodeOptions::default().max_pixels)]
    #[arg(help_heading = RESOURCES, value_parser = clap::value_parser!(u64).range(1..))]
    max_pixels: u64,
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

impl ResourceArgs {
    /// Starts the pool that the CPU scans with, and gives its number of threads.
    pub fn start_threads(&self) -> Result<usize> {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = self.jobs.map_or_else(cores, usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global().context(NO_THREADS)?;
        Ok(jobs)
    }

    pub fn decoding(&self, colour: bool) -> DecodeOptions {
        let mut options = DecodeOptions::default();
        options.colour = colour;
        options.max_pixels = self.max_pixels;
        options
    }
}
