//! Precision, recall and average precision, with COCO's way of matching boxes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::iter::successors;
use std::path::Path;

use serde::Serialize;

use super::set::{Label, LabelledPhoto, Labels, overlap};
use crate::types::{Detection, Error, Result};

/// How well detections agree with [`Labels`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of labelled photos.
    pub photos: usize,
    /// The number of objects in those photos.
    pub objects: usize,
    /// The least intersection over union at which a detection counts as having found an object.
    pub iou: f64,
    /// The outcome with the settings as they were given. For a file of records, the outcome with
    /// all its detections.
    #[serde(flatten)]
    pub given: Row,
    /// COCO's average precision of the detections in `given`, ranked by their scores.
    pub average_precision: f64,
    /// The setting that the rows vary.
    pub varied: Threshold,
    /// The outcome at each value of the varied setting, from the lowest.
    pub rows: Vec<Row>,
}

/// The outcome at one threshold. A ratio whose denominator is 0 is given as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The value of the setting that is [varied](Evaluation::varied), if it has one.
    pub threshold: Option<f64>,
    /// The number of objects that were found.
    pub found: usize,
    /// The number of detections that match no object, or only one that a better detection has
    /// found.
    #[serde(rename = "false")]
    pub false_boxes: usize,
    /// The share of the detections that are objects.
    pub precision: f64,
    /// The share of the objects that were found.
    pub recall: f64,
    /// The harmonic mean of the precision and the recall.
    pub f1: f64,
}

/// A setting that trades recall for precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Threshold {
    /// [`Settings::min_neighbors`](crate::Settings::min_neighbors)
    MinNeighbors,
    /// [`Settings::min_score`](crate::Settings::min_score)
    MinScore,
}

/// A detection that counts or not, depending on the threshold.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub bounds: [f64; 4],
    pub score: f64,
    /// The highest threshold that keeps the detection.
    pub strength: f64,
}

impl Threshold {
    /// Makes a candidate of `detection`, with the strength that it has for this setting.
    pub(crate) fn candidate(self, detection: &Detection) -> Candidate {
        let Detection { rect, score, neighbors, .. } = *detection;
        Candidate { bounds: rect.bounds(), score, strength: self.strength(score, neighbors) }
    }

    fn strength(self, score: f64, neighbors: u32) -> f64 {
        if self == Self::MinScore { score } else { f64::from(neighbors) - 1.0 }
    }

    /// Chooses the thresholds of the rows: round values that span the `strengths`, and are few
    /// enough to read.
    fn values(self, strengths: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
        const MAX_STEPS: f64 = 20.0;
        let finite = strengths.filter(|strength| strength.is_finite());
        let (least, most) =
            (finite.clone().fold(f64::MAX, f64::min), finite.fold(f64::MIN, f64::max));
        if self == Self::MinNeighbors {
            let step = |value: f64| if value < 20.0 { 1.0 } else { 5.0 * (value / 25.0).round() };
            let all = successors(Some(least.min(1.0)), |&value| Some(value + step(value)));
            return all.take_while(|&value| value <= most).collect();
        }
        // The steps between rows are in hundredths of a score.
        let mut steps =
            (0..9).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
        let Some(step) = steps.find(|step| step * MAX_STEPS >= 100.0 * (most - least)) else {
            return Vec::new();
        };
        let first = (100.0 * least / step).floor();
        let all = (0..=MAX_STEPS as u32 + 1).map(|index| (first + f64::from(index)) * step / 100.0);
        all.take_while(|&value| value <= most).collect()
    }
}

/// The labels and the candidates of each photo, and the rules for comparing them.
pub struct Comparison<'a> {
    pub photos: Vec<(&'a [Label], Vec<Candidate>)>,
    pub iou: f64,
    pub varied: Threshold,
    /// Whether only the first candidate that a threshold keeps counts in each photo.
    pub takes_first: bool,
}

impl Comparison<'_> {
    /// Evaluates the candidates at a range of thresholds, with `given` for the headline figures.
    pub fn evaluation(&self, given: Option<f64>) -> Evaluation {
        let strengths = self.photos.iter().flat_map(|(_, found)| found).map(|found| found.strength);
        let mut values = self.varied.values(strengths);
        values.extend(given);
        values.sort_by(f64::total_cmp);
        values.dedup();
        Evaluation {
            photos: self.photos.len(),
            objects: self.objects(),
            iou: self.iou,
            given: self.row(given),
            average_precision: average_precision(self.match_detections(given), self.objects()),
            varied: self.varied,
            rows: values.into_iter().map(|value| self.row(Some(value))).collect(),
        }
    }

    fn objects(&self) -> usize {
        self.photos.iter().flat_map(|(boxes, _)| *boxes).filter(|label| !label.is_crowd).count()
    }

    fn row(&self, threshold: Option<f64>) -> Row {
        let (outcomes, objects) = (self.match_detections(threshold), self.objects());
        let found = outcomes.iter().filter(|(_, is_object)| *is_object).count();
        Row {
            threshold,
            found,
            false_boxes: outcomes.len() - found,
            precision: ratio(found, outcomes.len()),
            recall: ratio(found, objects),
            f1: ratio(2 * found, outcomes.len() + objects),
        }
    }

    /// Gives the score of each detection that the threshold keeps, and whether it found an object.
    /// From the best score down, each detection is matched with the unmatched object that it
    /// overlaps most. A detection that matches none but lies in a crowd is left out.
    fn match_detections(&self, threshold: Option<f64>) -> Vec<(f64, bool)> {
        let mut outcomes = Vec::new();
        for (boxes, candidates) in &self.photos {
            let kept = candidates.iter().filter(|found| Some(found.strength) >= threshold);
            let mut kept: Vec<_> =
                kept.take(if self.takes_first { 1 } else { usize::MAX }).collect();
            kept.sort_by(|a, b| b.score.total_cmp(&a.score));
            let (crowds, mut unmatched): (Vec<_>, Vec<_>) =
                boxes.iter().partition(|label| label.is_crowd);
            for found in kept {
                let fit = |label: &&Label| overlap(found.bounds, label.bounds, label.is_crowd);
                let fitting =
                    unmatched.iter().map(fit).enumerate().filter(|&(_, fit)| fit >= self.iou);
                let taken =
                    fitting.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| unmatched.remove(at));
                if taken.is_some() || crowds.iter().all(|crowd| fit(crowd) < self.iou) {
                    outcomes.push((found.score, taken.is_some()));
                }
            }
        }
        outcomes
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The mean, over 101 levels of recall, of the best precision at that recall or higher.
fn average_precision(mut outcomes: Vec<(f64, bool)>, objects: usize) -> f64 {
    outcomes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let ranks = (1..).zip(outcomes).filter(|(_, (_, is_object))| *is_object).map(|(rank, _)| rank);
    let curve: Vec<_> =
        (1..).zip(ranks).map(|(found, rank)| (ratio(found, objects), ratio(found, rank))).collect();
    let best_at = |level: u32| {
        // COCO computes a level as this product, which for some is a little above `level / 100`.
        let reaching = curve.iter().filter(|(recall, _)| *recall >= f64::from(level) * 0.01);
        reaching.map(|(_, precision)| *precision).fold(0.0, f64::max)
    };
    (0..=100).map(best_at).sum::<f64>() / 101.0
}

impl Evaluation {
    /// The usual least intersection over union of a detection with its object.
    pub const IOU: f64 = 0.5;

    /// The row with the highest F1. If several rows share that, the middle one of them.
    pub fn best(&self) -> Option<Row> {
        let highest = self.rows.iter().map(|row| row.f1).fold(0.0, f64::max);
        let tied: Vec<_> = self.rows.iter().filter(|row| row.f1 == highest).collect();
        tied.get(tied.len() / 2).copied().copied()
    }

    pub(crate) fn check_iou(iou: f64) -> Result<()> {
        Error::check_range("the intersection over union", iou, 0.01..=1.0)
    }
}

impl Labels {
    /// Compares the detections in a file of `records`, in haarscan's format or COCO's, with these
    /// labels. No photo is read. If any photo is not at its path, photos are matched with records
    /// by their file names, which must then be unique.
    pub fn evaluate_records(&self, records: impl AsRef<Path>, iou: f64) -> Result<Evaluation> {
        Evaluation::check_iou(iou).and(self.check_objects())?;
        let mut records = Self::read(records)?;
        // The only class of a file of records may be named after its model, so the class must match
        // the labels' by name only if the records have several.
        if let Err(several) = records.check_one_class() {
            records = records.choose(Some(self.classes().first().ok_or(several)?), None)?;
        }
        let is_probability = |label: &Label| (0.0..=1.0).contains(&label.score);
        let are_clusters = records.boxes().any(|label| label.neighbors > 1)
            && !records.boxes().all(is_probability);
        let varied = if are_clusters { Threshold::MinNeighbors } else { Threshold::MinScore };
        let candidate = |&Label { bounds, score, neighbors, .. }: &Label| Candidate {
            bounds,
            score,
            strength: varied.strength(score, neighbors),
        };
        let pairs = self.photos.iter().zip(self.matching_records(&records)?);
        let photos = pairs.map(|(photo, record)| {
            (&photo.boxes[..], record.boxes.iter().map(candidate).collect())
        });
        Ok(Comparison { photos: photos.collect(), iou, varied, takes_first: false }
            .evaluation(None))
    }

    /// Finds the record of each labelled photo, in the order of the photos.
    fn matching_records<'a>(&self, records: &'a Self) -> Result<Vec<&'a LabelledPhoto>> {
        let are_present = |set: &Self| set.photos.iter().all(|photo| set.path(photo).exists());
        let by_name = !are_present(self) || !are_present(records);
        let key = |set: &Self, photo: &LabelledPhoto| match by_name {
            true => photo.name.file_name().map(OsStr::to_owned),
            false => set.path(photo).canonicalize().ok().map(Into::into),
        };
        let (mut unpaired, mut faults) = (HashMap::new(), Vec::new());
        for record in &records.photos {
            if let Some(LabelledPhoto { line, .. }) = unpaired.insert(key(records, record), record)
            {
                let cause = format!("it cannot be told from the photo of line {line}");
                faults.push(records.fault(record, record.line, cause));
            }
        }
        let (mut matched, file) = (Vec::new(), records.file.display());
        for photo in &self.photos {
            let record = unpaired.remove(&key(self, photo));
            faults.extend(match record {
                Some(record) => {
                    record.size.map(|size| self.size_faults(photo, size)).unwrap_or_default()
                }
                None => vec![self.fault(photo, photo.line, format!("{file} has no record of it"))],
            });
            matched.extend(record);
        }
        Error::check_no_faults(faults)?;
        if let Some(first) = unpaired.values().min_by_key(|record| record.line) {
            let cause =
                format!("it has no labels; such records are left out, {} in all", unpaired.len());
            log::warn!("{}", records.fault(first, first.line, cause));
        }
        Ok(matched)
    }
}
