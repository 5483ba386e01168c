//! A search from end to end: plan, scan, group.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::group::group;
use super::integrals::PlainIntegrals;
use super::plan::{Level, Pass};
use super::{Backend, Hit, Input, Method, Rules};
use crate::compute::Frame;
use crate::models::common::hits;
use crate::models::common::region::Region;
use crate::models::common::view::View;
use crate::types::{Detection, Error, Result, Settings, Size};

/// Back ends hold a scaled copy of the cascade for each level of a pass. This many nodes in all
/// take about 20 MB, and are enough for a usual search.
const MAX_SCALED_NODES: usize = 250_000;

/// Cascades, and the back end that was opened for them.
pub struct LoadedCascades {
    pub rules: Vec<Rules>,
    pub backend: Box<dyn Backend>,
}

/// The search of all images of one size, with one set of settings.
pub struct Search {
    loaded: Arc<LoadedCascades>,
    settings: Settings,
    region: Region,
    passes: Vec<Pass>,
}

impl Search {
    pub fn new(loaded: Arc<LoadedCascades>, image: Size, settings: &Settings) -> Result<Self> {
        let region = Region::new(settings, image)?;
        let search = Self { loaded, settings: settings.clone(), region, passes: Vec::new() };
        Ok(Self { passes: search.plan(image)?, ..search })
    }

    /// Searches `frame`, which must be of the size that the search was made for. Results are in the
    /// order of their first windows.
    pub fn run(&self, frame: Frame) -> Result<Vec<Detection>> {
        if self.passes.is_empty() {
            return Ok(Vec::new());
        }
        let input = Input { frame, equalize: self.settings.equalize };
        let (mut candidates, mut counted) = (Vec::new(), Ok(()));
        self.loaded.backend.scan(input, &self.passes, &mut |pass, mut hits| {
            hits.sort_unstable_by_key(|hit| (hit.level, hit.y, hit.x));
            candidates.extend(hits.iter().filter_map(|hit| self.candidate(pass, hit)));
            counted = hits::check_count(candidates.len());
            if counted.is_err() {
                return ControlFlow::Break(());
            }
            let is_result = |found: &Detection| self.settings.accepts(found.score);
            match self.stops_early() && self.grouped(&mut candidates).iter().any(is_result) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        counted?;

        let mut found = self.grouped(&mut candidates);
        // OpenCV clips last of all. NCV does not, though a cluster's mean can overhang by a pixel.
        if self.method() != Method::Integral {
            found.retain_mut(|found| found.clip_to(frame.size()));
        }
        Ok(found)
    }

    fn plan(&self, image: Size) -> Result<Vec<Pass>> {
        let LoadedCascades { rules, backend } = &*self.loaded;
        let mut passes = Vec::new();
        // An image thinner than every window holds none at any angle, though its views may be huge.
        let shorter = |size: Size| size.width.min(size.height);
        if rules.iter().all(|rules| shorter(rules.cascade.window()) > shorter(image)) {
            return Ok(passes);
        }
        for view in View::all(image, &self.settings)? {
            for (cascade, rules) in rules.iter().enumerate() {
                let tile_shape = |level: &Level| backend.tile_shape(cascade, level);
                let pass = |levels| Pass::new(view, cascade, levels, &self.region, tile_shape);
                let levels = Level::all(view.size, rules.cascade.window(), &self.settings);
                if self.stops_early() {
                    passes.extend(levels.into_iter().rev().map(|level| pass(vec![level])));
                } else if rules.method == Method::Features {
                    check_addressable(view.size)?;
                    let together = MAX_SCALED_NODES / rules.cascade.nodes().count();
                    passes.extend(levels.chunks(together).map(|levels| pass(levels.to_vec())));
                } else {
                    passes.push(pass(levels));
                }
            }
        }
        passes.retain(|pass| !pass.tiles.is_empty());
        Ok(passes)
    }

    fn method(&self) -> Method {
        self.settings.pyramid.into()
    }

    /// Whether the search ends at the first pass that gives a result. NCV looks for the largest
    /// object one scale at a time, and stops at the first that has any. Views and cascades have
    /// scales of their own, so a search with several of either always runs to the end.
    fn stops_early(&self) -> bool {
        let Settings { largest, mirror, rotations, .. } = &self.settings;
        *largest
            && self.method() == Method::Integral
            && self.loaded.rules.len() == 1
            && !mirror
            && rotations.is_empty()
    }

    /// The hit as a window of the image, unless it is outside the region.
    fn candidate(&self, pass: &Pass, hit: &Hit) -> Option<Detection> {
        let rect = pass.view.window_in_image(pass.levels[hit.level].window_at(hit.x, hit.y));
        self.region
            .keeps(rect)
            .then_some(Detection { cascade: pass.cascade, ..Detection::new(rect, hit.score) })
    }

    /// Groups each cascade's candidates separately, unless the settings pool them.
    fn grouped(&self, candidates: &mut [Detection]) -> Vec<Detection> {
        let Settings { min_neighbors, pool, .. } = self.settings;
        candidates.sort_by_key(|candidate| candidate.cascade);
        let together = candidates.chunk_by(|a, b| pool || a.cascade == b.cascade);
        together.flat_map(|candidates| group(candidates, min_neighbors)).collect()
    }
}

/// Scaled features address the view's integrals with 32-bit offsets, which limits its size.
fn check_addressable(view: Size) -> Result<()> {
    if u32::try_from(PlainIntegrals::entries(view, true)).is_err() {
        let fault = format!("{view} is too large to be searched with scaled features");
        return Err(Error::Image(fault));
    }
    Ok(())
}
