//! Measuring the stages on the photos that were held back: when to stop, and with which threshold.

use std::sync::Arc;

use rayon::prelude::*;

use super::set::{Example, TrainingSet};
use crate::labels::{Comparison, Evaluation, Row, Threshold};
use crate::models::haar::search::{LoadedCascades, Search};
use crate::types::{Result, Settings};

/// Training ends after this many stages that do not improve the quality.
const PATIENCE: usize = 6;
/// A cascade is measured once it passes no more than about this many windows of the largest photo.
const MAX_HITS: f64 = 5000.0;

/// The measurements so far, from the fewest stages up.
pub struct HeldBack<'a> {
    set: &'a TrainingSet<'a>,
    measurements: Vec<Measurement<'a>>,
}

struct Measurement<'a> {
    stages: usize,
    comparison: Comparison<'a>,
    /// The mean of the best F1 and the F1 with the default settings, which should also work well.
    quality: f64,
    /// Whether the default settings give more false boxes than misses, which further stages can
    /// mend.
    is_too_permissive: bool,
    /// Roughly how much one object more or less changes an F1.
    noise: f64,
}

impl<'a> HeldBack<'a> {
    pub fn new(set: &'a TrainingSet) -> Self {
        Self { set, measurements: Vec::new() }
    }

    /// Measures a `cascade` that passes the share `passing` of the background, unless it would give
    /// too many hits.
    pub fn measure(&mut self, cascade: &Arc<LoadedCascades>, passing: f64) -> Result<()> {
        let (set, varied) = (self.set, Threshold::MinNeighbors);
        if set.held_back.iter().any(|photo| passing * photo.size.area() as f64 > MAX_HITS) {
            return Ok(());
        }
        let settings = self.settings().with_min_neighbors(1);
        let search = |example: &'a Example| {
            let grey = set.pixels(example)?;
            let found =
                Search::new(cascade.clone(), grey.size, &settings)?.run(grey.image().into())?;
            Ok((
                &example.labelled.boxes[..],
                found.iter().map(|found| varied.candidate(found)).collect(),
            ))
        };
        let photos = set.held_back.par_iter().map(search).collect::<Result<_>>()?;
        let comparison = Comparison { photos, iou: Evaluation::IOU, varied, takes_first: false };
        let with_defaults = comparison.evaluation(Some(Settings::default().min_neighbors.into()));
        self.measurements.push(Measurement {
            stages: cascade.rules[0].cascade.stages().len(),
            comparison,
            quality: with_defaults.given.f1.midpoint(with_defaults.best().unwrap_or_default().f1),
            is_too_permissive: with_defaults.given.precision < with_defaults.given.recall,
            noise: 1.0 / with_defaults.objects.max(20) as f64,
        });
        Ok(())
    }

    /// Whether more stages no longer help.
    pub fn has_levelled_off(&self) -> bool {
        let (earlier, latest) =
            self.measurements.split_at(self.measurements.len().saturating_sub(PATIENCE));
        best_quality(earlier) > 0.0
            && best_quality(latest) <= best_quality(earlier)
            && !latest[PATIENCE - 1].is_too_permissive
    }

    /// The largest number of stages whose quality is within the noise of the best.
    pub fn best_stages(&self) -> Option<usize> {
        let best = best_quality(&self.measurements);
        self.measurements
            .iter()
            .rfind(|measurement| measurement.quality >= best - measurement.noise)
            .map(|measurement| measurement.stages)
    }

    /// The settings to recommend for a cascade with this many `stages`, and its evaluation with
    /// those settings if it was measured.
    pub fn recommendation(&self, stages: usize) -> (Settings, Option<Evaluation>) {
        let Some(measurement) =
            self.measurements.iter().find(|measurement| measurement.stages == stages)
        else {
            return (self.settings(), None);
        };
        let all = measurement.comparison.evaluation(Some(self.settings().min_neighbors.into()));
        let least = all.best().unwrap_or_default().f1 - measurement.noise;
        let good: Vec<&Row> = all.rows.iter().filter(|row| row.f1 >= least).collect();
        // Other photos will have harder objects, so the choice leans to the low end of the good
        // thresholds. Pasted cut-outs are easier still, and get the lowest.
        let threshold = good[if self.set.has_cut_outs() { 0 } else { good.len() / 3 }].threshold;
        let settings = self.settings().with_min_neighbors(threshold.unwrap_or_default() as u32);
        (settings, Some(measurement.comparison.evaluation(threshold)))
    }

    fn settings(&self) -> Settings {
        Settings::default().with_min_size(self.set.min_size)
    }
}

fn best_quality(measurements: &[Measurement]) -> f64 {
    measurements.iter().map(|measurement| measurement.quality).fold(0.0, f64::max)
}
