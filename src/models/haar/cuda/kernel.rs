//! The two builds of the scan kernel, and the choice between them.

use std::env;
use std::time::Duration;

use super::generate;
use crate::compute::Background;
use crate::compute::cuda::{Gpu, Kernel, Module};
use crate::models::haar::gpu::layout::Tiling;
use crate::models::haar::{Method, Rules};
use crate::types::{Error, Result};

/// A shorter run would be over before the driver had compiled a new kernel.
const LONG_RUN: Duration = Duration::from_millis(500);

/// Which build to use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    /// Reads the whole cascade from memory.
    General,
    /// Has the cascade's first stages as straight-line code.
    Specialised,
}

impl Build {
    /// The one that `HAARSCAN_KERNEL` forces, if any.
    pub fn forced() -> Result<Option<Self>> {
        match env::var_os("HAARSCAN_KERNEL").unwrap_or_default().to_str() {
            Some("") => Ok(None),
            Some("general") => Ok(Some(Self::General)),
            Some("specialised") => Ok(Some(Self::Specialised)),
            _ => Err(Error::Settings("HAARSCAN_KERNEL must be general or specialised".to_owned())),
        }
    }
}

pub struct ScanKernel {
    pub kernel: Kernel,
    pub settle_skips: Kernel,
    pub generated_stages: u32,
}

impl ScanKernel {
    fn new(gpu: &Gpu, rules: &Rules, tiling: &Tiling, build: Build) -> Result<Self> {
        let stages = match build {
            Build::General => &[],
            Build::Specialised => generate::first_stages(rules),
        };
        let module = Module::load(gpu, &generate::ptx(rules, tiling, stages))?;
        let load = |name| module.kernel(name)?.with_shared_memory(tiling.shared_bytes());
        Ok(Self {
            kernel: load("scan")?,
            settle_skips: load("settle_skips")?,
            generated_stages: stages.len() as u32,
        })
    }
}

/// One cascade's kernel: the forced one, or else the general one until the specialised is ready.
pub struct ScanKernels {
    first: ScanKernel,
    better: Option<Background<Option<ScanKernel>>>,
}

impl ScanKernels {
    pub fn new(gpu: &Gpu, rules: &Rules, tiling: Tiling, forced: Option<Build>) -> Result<Self> {
        // Scaled features differ from level to level, so there is too much to write out.
        let forced = if rules.method == Method::Features { Some(Build::General) } else { forced };
        let first = ScanKernel::new(gpu, rules, &tiling, forced.unwrap_or(Build::General))?;
        let (gpu, rules) = (gpu.clone(), rules.clone());
        let specialised = move || {
            ScanKernel::new(&gpu, &rules, &tiling, Build::Specialised)
                .inspect(|_| log::info!("moving to a kernel specialised to the cascade"))
                .inspect_err(|error| log::info!("staying with the general kernel: {error}"))
                .ok()
        };
        Ok(Self { first, better: forced.is_none().then(|| Background::new(LONG_RUN, specialised)) })
    }

    pub fn best(&self) -> &ScanKernel {
        self.better.as_ref().and_then(|better| better.poll()?.as_ref()).unwrap_or(&self.first)
    }

    pub fn warm_up(&self) {
        self.better.as_ref().map(Background::wait);
    }
}
