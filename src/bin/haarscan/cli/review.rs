//! `haarscan review`, and the options for its page, which `blur --review` shares.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use haarscan::{Cascade, DecodeOptions, Detector, Device, Redactor, Settings};

use super::job::WalkArgs;
use crate::input::{Entry, expand_wildcards, walk};
use crate::review::Review;

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// Records from `blur --records` or `detect`; if it is missing and inputs are given, it is made
    file: PathBuf,
    /// Images, videos or directories to show too; those with no record start empty
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    page: PageArgs,
    /// Refuse images of more than N pixels
    #[arg(long, value_name = "N", default_value_t = DecodeOptions::default().max_pixels)]
    max_pixels: u64,
    #[command(flatten)]
    walk: WalkArgs,
}

#[derive(Clone, clap::Args)]
pub struct PageArgs {
    /// Serve the page on this port of 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the page's address, and start no browser
    #[arg(long)]
    no_open: bool,
}

impl ReviewArgs {
    pub fn review(self) -> Result<Review> {
        // Nothing is searched, so any model will do.
        let models = [Cascade::builtin("lbp_frontalface")?];
        let detector = Detector::new(&models, &Settings::default(), Device::Cpu)?;
        let redactor = Redactor::new(&detector.with_max_pixels(self.max_pixels));
        let inputs = expand_wildcards(self.inputs);
        let mut filter = self.walk.filter(&inputs)?;
        filter.all_frames = true;
        let file = |entry| match entry {
            Entry::Failed(path, cause) => bail!("{}: {cause}", path.display()),
            Entry::Named(path) if !path.is_file() => bail!("{}: no such file", path.display()),
            entry => Ok(entry.path().to_owned()),
        };
        let paths = walk(inputs.into_iter().map(Entry::Named), filter).map(file);
        Ok(self.page.review(&self.file, paths.collect::<Result<_>>()?, redactor))
    }
}

impl PageArgs {
    pub fn review(&self, records: &Path, paths: Vec<PathBuf>, redactor: Redactor) -> Review {
        let (port, opens_browser) = (self.port.unwrap_or(0), !self.no_open);
        let records = records.to_owned();
        Review { records, paths, redactor, port, opens_browser, search: None, copies: None }
    }
}
