//! What a network keeps from one call to the next, and its search from end to end.

use std::sync::Arc;

use super::backend::{Backend, Copying, Scanner};
use super::plan::Plan;
use super::second_look::{Round, SecondLook};
use super::vote::{Candidate, Merging, candidates, merge};
use crate::compute::cuda::Gpu;
use crate::compute::{Cache, Frame};
use crate::models::Prepared;
use crate::models::common::region::Region;
use crate::types::{Detection, Landmarks, Rect, Result, Settings, Size};

/// The default `min_score` when a face's score is that of its best pass.
const DEFAULT_SCORE: f64 = 0.75;
/// The default `min_score` when a face's score is the mean of two passes. That mean is lower than
/// the best score, so a lower threshold gives equally few false faces.
const DEFAULT_MEAN_SCORE: f64 = 0.7;

pub struct PreparedNetwork {
    backend: Box<dyn Backend>,
    gpu: Option<Gpu>,
    plans: Cache<(Size, Settings, Round), Plan>,
}

impl PreparedNetwork {
    pub fn new(backend: Box<dyn Backend>, gpu: Option<Gpu>) -> Self {
        Self { backend, gpu, plans: Cache::default() }
    }

    /// The plan of a second look's `round`, or the only one of a plain search.
    fn plan(&self, image: Size, settings: &Settings, round: Round) -> Result<Arc<Plan>> {
        self.plans.get_or_make((image, settings.clone(), round), || {
            let batch_pixels = self.backend.batch_pixels();
            if !settings.second_look {
                return Plan::new(image, settings, batch_pixels);
            }
            Ok(Plan::of(
                round.passes(image, settings)?,
                Region::new(settings, image)?,
                batch_pixels,
            ))
        })
    }
}

impl Prepared for PreparedNetwork {
    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let image = frame.size();
        let plan = self.plan(image, settings, Round::default())?;
        if plan.tiles.is_empty() {
            return Ok(Vec::new());
        }
        let min_score = settings.min_score.unwrap_or(default_min_score(settings));
        let brightens = settings.second_look || settings.brighten;
        let copying = Copying { brightens, halvings: plan.halvings() };
        let mut faces = Vec::new();
        self.backend.load(frame, copying, &mut |scanner| {
            faces = match settings.second_look {
                true => {
                    let plan = &|round| self.plan(image, settings, round);
                    SecondLook { scanner, plan, image }.faces(settings)?
                }
                false => plain_search(scanner, &plan, min_score, settings.mirror)?,
            };
            Ok(())
        })?;
        let is_wanted = |&Detection { rect, score, .. }: &Detection| {
            score >= min_score && settings.allows(rect.size()) && plan.region.keeps(rect)
        };
        Ok(faces.iter().filter_map(|face| detection(face, image)).filter(is_wanted).collect())
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }
}

pub fn default_min_score(settings: &Settings) -> f64 {
    match settings {
        Settings { second_look: true, .. } => Settings::SECOND_LOOK_SCORE,
        Settings { mirror: true, .. } => DEFAULT_MEAN_SCORE,
        _ => DEFAULT_SCORE,
    }
}

fn plain_search(
    scanner: &mut dyn Scanner,
    plan: &Arc<Plan>,
    min_score: f64,
    is_mirrored: bool,
) -> Result<Vec<Candidate>> {
    let cells = candidates(scanner, plan, min_score.min(Settings::LEAST_CANDIDATE_SCORE))?;
    let mut faces = merge(cells, Merging::PLAIN);
    if is_mirrored {
        faces.iter_mut().for_each(|face| face.score = face.mean_of_two());
    }
    Ok(faces)
}

/// Makes a detection of a candidate, or gives `None` if its box lies wholly outside the image.
fn detection(
    &Candidate { score, shape, neighbors, .. }: &Candidate,
    image: Size,
) -> Option<Detection> {
    let span = |axis, side: u32| {
        let [start, end] = shape.span(axis).map(|at| (at.round() as u32).min(side));
        (start < end).then(|| (start as i32, end - start))
    };
    let ((x, width), (y, height)) = (span(0, image.width)?, span(1, image.height)?);
    // Adding zero turns -0 into 0.
    let in_tenths = |at: f64| ((at * 10.0).round() / 10.0 + 0.0) as f32;
    let landmarks = Some(Landmarks::from(shape.landmarks.map(|point| point.map(in_tenths))));
    Some(Detection {
        neighbors,
        landmarks,
        ..Detection::new(Rect::new(x, y, width, height), score)
    })
}
