//! Soft cascades over integral channel features (Benenson et al., CVPR 2012).
//!
//! Ten channels are computed once per image, and the features are resized instead of the image.
//! A window adds up the votes of small trees, and is dropped as soon as its score is too low.

mod cascade;
mod cpu;
mod cuda;
mod levels;
mod pixel;
mod plan;

use std::cmp::Reverse;

use crate::compute::cache::Recent;
use crate::compute::cuda::Gpu;
use crate::models::Search;
use crate::models::common::region::Region;
use crate::models::common::suppress;
use crate::types::{Detection, Error, Image, Pyramid, Rect, Result, Settings, Size};
pub use cascade::Soft;
use levels::{Level, Scales};
use plan::{CellGrid, Hit, Plan};

/// Each level holds a copy of an octave.
const MAX_SCALES: u32 = 500;
const MAX_PADDING: u32 = 1024;

/// Prepares `model` for the card, or without one for the processor.
pub fn open(model: &Soft, settings: &Settings, gpu: Option<&Gpu>) -> Result<Box<dyn Search>> {
    check(settings)?;
    let scales = Scales::new(model, settings.soft.scales);
    let recipe = settings.soft.recipe.unwrap_or(model.recipe);
    let scanner = match gpu {
        Some(gpu) => Scanner::Cuda(cuda::Scanner::new(gpu, &scales, recipe)?.into()),
        None => Scanner::Cpu(cpu::Scanner::new(recipe)),
    };
    Ok(Box::new(SoftSearch {
        settings: settings.clone(),
        shrinkage: model.shrinkage,
        scales,
        scanner,
        plans: Recent::default(),
    }))
}

fn check(settings: &Settings) -> Result<()> {
    let (scales, padding) = (settings.soft.scales, settings.soft.padding);
    let foreign = [
        (settings.equalize, "equalising"),
        (settings.mirror, "mirroring"),
        (!settings.rotations.is_empty(), "rotating"),
        (settings.pyramid != Pyramid::Image, "the integral pyramid"),
    ];
    let fault = if let Some((_, name)) = foreign.iter().find(|(is_set, _)| *is_set) {
        format!("{name} does not apply to a soft cascade")
    } else if !(1..=MAX_SCALES).contains(&scales) {
        format!("the number of scales is {scales}; it must be from 1 to {MAX_SCALES}")
    } else if padding > MAX_PADDING {
        format!("the padding is {padding} pixels; it may be at most {MAX_PADDING}")
    } else {
        return Ok(());
    };
    Err(Error::Settings(fault))
}

struct SoftSearch {
    settings: Settings,
    shrinkage: u32,
    scales: Scales,
    scanner: Scanner,
    plans: Recent<Plan>,
}

enum Scanner {
    Cpu(cpu::Scanner),
    Cuda(Box<cuda::Scanner>),
}

impl Search for SoftSearch {
    fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        let plan = self.plans.get_or_make(image.size(), || self.plan(image.size()))?;
        let hits = match &self.scanner {
            _ if plan.tiles.is_empty() => Vec::new(),
            Scanner::Cpu(cpu) => cpu.scan(image, &plan, &self.scales)?,
            Scanner::Cuda(cuda) => cuda.scan(image, &plan)?,
        };
        let detections = self.choose(hits, &plan);
        let clipped = |found: Detection| {
            Some(Detection {
                rect: found.rect.intersection(Rect::covering(image.size()))?,
                ..found
            })
        };
        Ok(detections.into_iter().filter_map(clipped).collect())
    }
}

impl SoftSearch {
    fn plan(&self, image: Size) -> Result<Plan> {
        let grid = CellGrid::new(image, self.settings.soft.padding, self.shrinkage)?;
        Ok(Plan::new(grid, Region::new(&self.settings, image)?, &self.scales, &self.settings))
    }

    /// The whole windows to report, best first, whatever the order of `hits`.
    fn choose(&self, mut hits: Vec<Hit>, plan: &Plan) -> Vec<Detection> {
        hits.sort_unstable_by_key(|hit| (Reverse(hit.score), hit.level, hit.y, hit.x));
        let sizes: Vec<Size> = self.scales.levels.iter().map(Level::window).collect();
        let detection = |hit: &Hit| Detection {
            rect: plan.grid.window_at(hit.x, hit.y, sizes[hit.level as usize]),
            neighbors: 1,
            score: f64::from(hit.score) * self.scales.vote_unit,
            cascade: 0,
        };
        let windows = hits.iter().map(detection).filter(|window| plan.region.keeps(window.rect));
        match hits.iter().map(|hit| hit.level as usize).max() {
            Some(top) if self.settings.soft.suppress => suppress::suppress(windows, sizes[top]),
            _ => windows.collect(),
        }
    }
}
