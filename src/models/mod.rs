//! A whole search on one device: from pixels to detections.

pub mod common;
pub mod soft;
pub mod staged;

use crate::compute::cuda::Gpu;
use crate::detect::Cascade;
use crate::detect::cascade::Model;
use crate::types::{Detection, Error, Image, Result, Settings};
use staged::search::StagedSearch;
use staged::{Rules, cpu, cuda};

/// Cascades of one family, ready on one device.
pub trait Search: Send + Sync {
    /// Detections in any order. `min_score` and `largest` are left to the caller.
    fn detect(&self, image: Image) -> Result<Vec<Detection>>;

    /// Waits for any tuning that is under way in the background.
    fn warm_up(&self) {}
}

/// Prepares a search on `gpu`, or else on the CPU.
pub fn open(
    cascades: &[Cascade],
    settings: &Settings,
    gpu: Option<&Gpu>,
) -> Result<Box<dyn Search>> {
    let mut rules = Vec::new();
    for cascade in cascades {
        match &cascade.model {
            Model::Staged(staged) => rules.push(Rules::new(staged.clone(), settings.pyramid)?),
            Model::Soft(model) if cascades.len() == 1 => return soft::open(model, settings, gpu),
            Model::Soft(_) => return Err(Error::Settings("a soft cascade runs alone".to_owned())),
        }
    }
    let backend = match gpu {
        Some(gpu) => cuda::open(gpu, &rules)?,
        None => cpu::open(&rules),
    };
    Ok(Box::new(StagedSearch::new(rules, settings, backend)))
}
