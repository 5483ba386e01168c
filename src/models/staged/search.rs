//! The search with Haar and LBP cascades: plan, scan, group.

use std::ops::ControlFlow;

use crate::compute::cache::Recent;
use crate::models::Search;
use crate::models::common::hits;
use crate::models::common::region::Region;
use crate::models::common::view::View;
use crate::models::staged::group::group;
use crate::models::staged::plan::{Level, Pass};
use crate::models::staged::{Backend, Hit, Rules, is_skipped};
use crate::types::{Detection, Grey, Image, Pyramid, Rect, Result, Settings, Size};

pub struct StagedSearch {
    rules: Vec<Rules>,
    settings: Settings,
    backend: Box<dyn Backend>,
    plans: Recent<Plan>,
}

struct Plan {
    region: Region,
    passes: Vec<Pass>,
}

impl StagedSearch {
    pub fn new(rules: Vec<Rules>, settings: &Settings, backend: Box<dyn Backend>) -> Self {
        Self { rules, settings: settings.clone(), backend, plans: Recent::default() }
    }

    /// NCV looks for the largest object one scale at a time, and stops at the first that has any.
    /// Views and cascades have scales of their own, so with several the whole search is done.
    fn stops_early(&self) -> bool {
        let Settings { largest, pyramid, mirror, rotations, .. } = &self.settings;
        *largest
            && *pyramid != Pyramid::Image
            && self.rules.len() == 1
            && !mirror
            && rotations.is_empty()
    }

    fn plan(&self, image: Size) -> Result<Plan> {
        let region = Region::new(&self.settings, image)?;
        let mut passes = Vec::new();
        // An image thinner than every window holds none at any angle, though its views may be huge.
        let shorter = |size: Size| size.width.min(size.height);
        if self.rules.iter().all(|rules| shorter(rules.cascade.window()) > shorter(image)) {
            return Ok(Plan { region, passes });
        }
        for view in View::all(image, &self.settings)? {
            for (cascade, rules) in self.rules.iter().enumerate() {
                let tile_shape = |level: &Level| self.backend.tile_shape(cascade, level);
                let pass = |levels| Pass::new(view, cascade, levels, &region, tile_shape);
                let levels = Level::all(view.size, rules.cascade.window(), &self.settings);
                if self.stops_early() {
                    passes.extend(levels.into_iter().rev().map(|level| pass(vec![level])));
                } else {
                    passes.push(pass(levels));
                }
            }
        }
        passes.retain(|pass| !pass.tiles.is_empty());
        Ok(Plan { region, passes })
    }

    /// The hit as a window of the image, unless it is outside the region or was to be skipped.
    fn candidate(&self, image: &Grey, plan: &Plan, pass: &Pass, hit: &Hit) -> Option<Detection> {
        let rect = pass.view.window_in_image(pass.levels[hit.level].window_at(hit.x, hit.y));
        let kept = plan.region.keeps(rect)
            && !(hit.needs_skip_check && is_skipped(&self.rules[pass.cascade], image, pass, hit));
        kept.then_some(Detection { rect, neighbors: 1, score: hit.score, cascade: pass.cascade })
    }

    fn grouped(&self, candidates: &mut [Detection]) -> Vec<Detection> {
        let Settings { min_neighbors, pool, .. } = self.settings;
        candidates.sort_by_key(|candidate| candidate.cascade);
        let together = candidates.chunk_by_mut(|a, b| pool || a.cascade == b.cascade);
        together.flat_map(|candidates| group(candidates, min_neighbors)).collect()
    }
}

impl Search for StagedSearch {
    fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        let plan = self.plans.get_or_make(image.size(), || self.plan(image.size()))?;
        if plan.passes.is_empty() {
            return Ok(Vec::new());
        }
        let grey =
            if self.settings.equalize { image.to_grey().equalized() } else { image.to_grey() };

        let mut candidates = Vec::new();
        self.backend.scan(&grey, &plan.passes, &mut |pass, hits| {
            candidates
                .extend(hits.iter().filter_map(|hit| self.candidate(&grey, &plan, pass, hit)));
            if hits::check_count(candidates.len()).is_err() {
                return ControlFlow::Break(());
            }
            let is_result = |found: &Detection| self.settings.accepts(found.score);
            match self.stops_early() && self.grouped(&mut candidates).iter().any(is_result) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        hits::check_count(candidates.len())?;

        let mut found = self.grouped(&mut candidates);
        // OpenCV clips last of all. NCV does not, though a cluster's mean can overhang by a pixel.
        if self.settings.pyramid == Pyramid::Image {
            let clip = |rect: Rect| rect.intersection(Rect::covering(grey.size));
            found.retain_mut(|found| clip(found.rect).map(|rect| found.rect = rect).is_some());
        }
        Ok(found)
    }

    fn warm_up(&self) {
        self.backend.warm_up();
    }
}
