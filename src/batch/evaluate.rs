//! Measures a detector on labelled photos.

use super::Batch;
use crate::detect::{Cascade, Detector};
use crate::labels::{Candidate, Comparison, Evaluation, Labels, Threshold};
use crate::types::{Detection, Error, Result, Setting, Settings};

impl Detector {
    /// Searches the labelled photos once, and compares what it finds with their boxes. The result
    /// covers the detector's own settings, and also other values of `min_neighbors`, or of
    /// `min_score` where that does not apply. A detection must overlap its object by `iou`, which
    /// is usually [`Evaluation::IOU`].
    ///
    /// `on_photo` is called after each photo.
    pub fn evaluate(
        &self,
        labels: &Labels,
        iou: f64,
        mut on_photo: impl FnMut(),
    ) -> Result<Evaluation> {
        Evaluation::check_iou(iou).and(labels.check_objects())?;
        labels.check_present()?;
        let (varied, given, lenient) = self.threshold();
        let has_network = self.cascades().iter().any(Cascade::is_network);
        let candidate = |found: &Detection| {
            let model = &self.cascades()[found.cascade];
            let applies = match varied {
                Threshold::MinNeighbors => model.supports(Setting::MinNeighbors),
                Threshold::MinScore => model.is_network() == has_network,
            };
            let candidate = varied.candidate(found);
            // A model to which the varied setting does not apply keeps its results at every value.
            if applies { candidate } else { Candidate { strength: f64::INFINITY, ..candidate } }
        };
        let paths: Vec<_> = labels.photos.iter().map(|photo| labels.path(photo)).collect();
        let results = Batch::new(&self.with_settings(&lenient)?).search_files(paths)?;
        let (mut photos, mut faults) = (Vec::new(), Vec::new());
        for (photo, (_, result)) in labels.photos.iter().zip(results) {
            match result {
                Ok(findings) => {
                    if let Some(warning) = findings.warning {
                        log::warn!("{}", labels.fault(photo, photo.line, warning));
                    }
                    faults.extend(labels.size_faults(photo, findings.size));
                    let candidates = findings.detections.iter().map(candidate).collect();
                    photos.push((&photo.boxes[..], candidates));
                }
                Err(error @ Error::Device(_)) => return Err(error),
                Err(error) => faults.push(labels.fault(photo, photo.line, error)),
            }
            on_photo();
        }
        self.control.check().and(Error::check_no_faults(faults))?;
        let comparison = Comparison { photos, iou, varied, takes_first: self.settings().largest };
        Ok(comparison.evaluation(given))
    }

    /// Returns the setting to vary, its present value, and settings that are lenient enough for one
    /// search to include the results for all of its values.
    fn threshold(&self) -> (Threshold, Option<f64>, Settings) {
        let settings = self.settings().clone().with_largest(false);
        let network_score =
            self.cascades().iter().find_map(|model| model.default_min_score(&settings));
        let groups = self.cascades().iter().any(|model| model.supports(Setting::MinNeighbors));
        if let Some(default) = network_score {
            let given = settings.min_score.unwrap_or(default);
            let lenient = settings.with_min_score(given.min(Settings::LEAST_CANDIDATE_SCORE));
            (Threshold::MinScore, Some(given), lenient)
        } else if groups && settings.min_neighbors > 0 {
            let given = settings.min_neighbors.into();
            (Threshold::MinNeighbors, Some(given), settings.with_min_neighbors(1))
        } else {
            (Threshold::MinScore, settings.min_score, Settings { min_score: None, ..settings })
        }
    }
}
