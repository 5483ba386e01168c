//! What a soft cascade keeps from one call to the next, and its search from end to end.

use std::cmp::Reverse;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::Soft;
use super::levels::{Level, Scales};
use super::plan::Plan;
use crate::compute::{Cache, Frame};
use crate::models::Prepared;
use crate::models::common::suppress::suppress;
use crate::types::{Detection, Image, Result, Settings, Size};

pub struct PreparedSoft {
    cascade: Arc<Soft>,
    backend: Box<dyn Backend>,
    /// The rescaled cascade for each number of scales.
    scales: Cache<u32, Scales>,
    plans: Cache<(Size, Settings), Plan>,
}

impl PreparedSoft {
    pub fn new(cascade: Arc<Soft>, backend: Box<dyn Backend>) -> Self {
        Self { cascade, backend, scales: Cache::default(), plans: Cache::default() }
    }

    fn scales(&self, settings: &Settings) -> Result<Arc<Scales>> {
        let count = settings.soft.scales;
        self.scales.get_or_make(count, || Ok(Scales::new(&self.cascade, count)))
    }
}

impl Prepared for PreparedSoft {
    fn load(&self, settings: &Settings) -> Result<()> {
        self.backend.load(&self.scales(settings)?)
    }

    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let image = frame.on_host()?;
        let plan = self.plans.get_or_make((image.size(), settings.clone()), || {
            Plan::new(&self.cascade, self.scales(settings)?, image.size(), settings)
        })?;
        if plan.tiles().is_empty() {
            return Ok(Vec::new());
        }
        let mut found = choose(self.backend.scan(image, &plan)?, &plan, settings);
        found.retain_mut(|found| found.clip_to(image.size()));
        Ok(found)
    }
}

/// Chooses the windows to report, best first and not yet clipped. The order of `hits` has no
/// effect.
fn choose(mut hits: Vec<Hit>, plan: &Plan, settings: &Settings) -> Vec<Detection> {
    hits.sort_unstable_by_key(|hit| (Reverse(hit.score), hit.level, hit.y, hit.x));
    let sizes: Vec<Size> = plan.scales().levels.iter().map(Level::window).collect();
    let detection = |hit: &Hit| {
        let window = plan.grid().window_at(hit.x, hit.y, sizes[hit.level as usize]);
        Detection::new(window, f64::from(hit.score) * plan.scales().vote_unit)
    };
    let windows = hits.iter().map(detection).filter(|window| plan.region.keeps(window.rect));
    match hits.iter().map(|hit| hit.level as usize).max() {
        Some(top) if settings.soft.suppress => suppress(windows, sizes[top]),
        _ => windows.collect(),
    }
}

/// A window that no tree has rejected. `cuda/soft/scan.cuh` has the same struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    pub level: u32,
    /// The top left corner, in cells.
    pub x: u32,
    pub y: u32,
    /// The sum of the votes, in units of [`Scales::vote_unit`].
    pub score: i32,
}

/// Runs a soft cascade over the windows that a plan lists. All back ends find the same ones.
pub trait Backend: Send + Sync {
    /// Does at once whatever preparation the first scan with these scales would have to do.
    fn load(&self, _scales: &Arc<Scales>) -> Result<()> {
        Ok(())
    }

    /// Finds the hits, in any order. `plan` must have tiles, and be made for the size of `image`.
    fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>>;
}
