//! What a network keeps from one call to the next, and its search from end to end.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::network::OUTPUTS;
use super::plan::Plan;
use super::vote::{Candidate, Face, Scoring, least_logit, merge};
use crate::compute::cuda::Gpu;
use crate::compute::{Cache, Frame};
use crate::models::Prepared;
use crate::types::{Detection, Landmarks, Point, Rect, Result, Settings, Size};

/// Weaker candidates take no part, unless results that weak are asked for.
const LEAST_CANDIDATE: f64 = 0.3;
/// The default `min_score`, for the score of one pass.
const USUAL_SCORE: f64 = 0.75;
/// The mean of two passes is lower than the best one, so it takes less for as few false faces.
const USUAL_MEAN_SCORE: f64 = 0.7;

pub struct PreparedNetwork {
    backend: Box<dyn Backend>,
    gpu: Option<Gpu>,
    plans: Cache<(Size, Settings), Plan>,
}

impl PreparedNetwork {
    pub fn new(backend: Box<dyn Backend>, gpu: Option<Gpu>) -> Self {
        Self { backend, gpu, plans: Cache::default() }
    }
}

impl Prepared for PreparedNetwork {
    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let plan = self.plans.get_or_make((frame.size(), settings.clone()), || {
            Plan::new(frame.size(), settings, self.backend.batch_pixels())
        })?;
        if plan.tiles.is_empty() {
            return Ok(Vec::new());
        }
        let (scoring, usual_score) = match settings.mirror {
            true => (Scoring::TwoBestPasses, USUAL_MEAN_SCORE),
            false => (Scoring::BestPass, USUAL_SCORE),
        };
        let min_score = settings.min_score.unwrap_or(usual_score);
        let least = min_score.min(LEAST_CANDIDATE);

        let hits = self.backend.scan(frame, &plan, least_logit(least))?;
        let candidates = hits.into_iter().filter_map(|hit| Candidate::new(&hit, &plan));
        let faces = merge(candidates.filter(|it| it.score >= least).collect(), scoring);
        let found = faces.iter().filter_map(|face| detection(face, frame.size()));
        let is_wanted = |it: &Detection| {
            it.score >= min_score && settings.allows(it.rect.size()) && plan.region.keeps(it.rect)
        };
        Ok(found.filter(is_wanted).collect())
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }
}

/// `None` if nothing of the box lies in the image.
fn detection(&Face { score, shape, neighbors }: &Face, image: Size) -> Option<Detection> {
    let span = |axis, side: u32| {
        let [start, end] = shape.span(axis).map(|at| (at.round() as u32).min(side));
        (start < end).then(|| (start as i32, end - start))
    };
    let ((x, width), (y, height)) = (span(0, image.width)?, span(1, image.height)?);
    // Adding zero turns -0 into 0.
    let in_tenths = |at: f64| ((at * 10.0).round() / 10.0 + 0.0) as f32;
    let [right_eye, left_eye, nose, mouth_right, mouth_left] =
        shape.landmarks.map(|[x, y]| Point { x: in_tenths(x), y: in_tenths(y) });
    let landmarks = Some(Landmarks { right_eye, left_eye, nose, mouth_right, mouth_left });
    Some(Detection {
        neighbors,
        landmarks,
        ..Detection::new(Rect::new(x, y, width, height), score)
    })
}

/// A cell whose two logits are both high enough. Also in `cuda/yunet/hits.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// An index into the plan's tiles.
    pub tile: u32,
    /// An index into `STRIDES`.
    pub level: u32,
    /// In that level's cells, from the corner of the tile's area.
    pub x: u32,
    pub y: u32,
    pub outputs: [f32; OUTPUTS],
}

/// Runs the network over a plan's tiles. All back ends compute the same bits.
pub trait Backend: Send + Sync {
    /// The most pixels whose maps it holds at once.
    fn batch_pixels(&self) -> usize;

    /// The cells with no logit under `least_logit`, in any order. `plan` has tiles, and was made
    /// for the size of `frame`.
    fn scan(&self, frame: Frame, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>>;
}
