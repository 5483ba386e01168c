//! `haarscan evaluate`: how well a model, or a file of records, agrees with a set of labels.

use std::path::PathBuf;

use anyhow::Result;
use haarscan::{Detector, Evaluation, Labels, Row, Threshold};

use crate::console::Progress;

pub struct Evaluate {
    pub labels: Labels,
    pub detections: Detections,
    pub iou: f64,
    pub prints_json: bool,
}

pub enum Detections {
    Searched(Detector),
    Recorded(PathBuf),
}

impl Evaluate {
    pub fn run(&self, progress: &Progress) -> Result<String> {
        let evaluation = match &self.detections {
            Detections::Recorded(file) => self.labels.evaluate_records(file, self.iou),
            Detections::Searched(detector) => {
                progress.bar.set_length(self.labels.photo_count() as u64);
                progress.show(true);
                detector.evaluate(&self.labels, self.iou, || progress.bar.inc(1))
            }
        };
        progress.bar.finish_and_clear();
        Ok(match self.prints_json {
            true => serde_json::to_string(&evaluation?)? + "\n",
            false => table(&evaluation?),
        })
    }
}

/// The main figures, as a clause that begins with "found".
pub fn outcome(Evaluation { photos, objects, given, .. }: &Evaluation) -> String {
    let Row { found, false_boxes, recall, precision, .. } = given;
    format!(
        "found {found} of {objects} objects in {photos} photos, with {false_boxes} false: \
         recall {recall:.3}, precision {precision:.3}"
    )
}

fn table(evaluation: &Evaluation) -> String {
    let Evaluation { iou, average_precision, given, varied, rows, .. } = evaluation;
    let option = if *varied == Threshold::MinNeighbors { "--min-neighbors" } else { "--min-score" };
    let mut text = format!("{}\n", outcome(evaluation));
    text += &format!("average precision {average_precision:.3} at an IoU of {iou}\n\n");
    text += &format!("{option:>15}   found   false  precision  recall     F1\n");
    let best = evaluation.best();
    for row @ Row { threshold, found, false_boxes, precision, recall, f1, .. } in rows {
        let notes = [(row == given, "  as given"), (Some(*row) == best, "  best")];
        let notes: String =
            notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
        let threshold = threshold.unwrap_or_default();
        text += &format!(
            "{threshold:>15} {found:>7} {false_boxes:>7} {precision:>10.3} {recall:>7.3} {f1:>6.3}{notes}\n"
        );
    }
    text
}
