//! The native side of `haarscan.train` and `haarscan.evaluate`.

use std::path::PathBuf;

use haarscan::{Device, Evaluation, Kind, Labels, Row, Threshold, Trainer};
use pyo3::prelude::*;

use crate::detector::{Searcher, thread_count};
use crate::errors::{Error, exception};
use crate::options::Options;
use crate::{process, waiting};

type RowFields = (Option<f64>, usize, usize, f64, f64, f64);
type EvaluationFields = (usize, usize, f64, RowFields, f64, &'static str, Vec<RowFields>);
type TrainingFields = (u32, (u32, u32), Option<EvaluationFields>);

/// The path of a file of labels, the class to choose from it, and the folder of its images.
#[derive(FromPyObject)]
pub struct LabelSource(PathBuf, Option<String>, Option<PathBuf>);

impl LabelSource {
    fn read(self) -> haarscan::Result<Labels> {
        Labels::read(self.0)?.choose(self.1.as_deref(), self.2)
    }
}

#[pyfunction]
pub fn train(
    py: Python,
    labels: LabelSource,
    output: PathBuf,
    options: Options,
) -> PyResult<TrainingFields> {
    let mut trainer = Trainer::default();
    trainer.features = match options.get::<String>("features")?.as_deref() {
        None | Some("haar") => Kind::Haar,
        Some("lbp") => Kind::Lbp,
        Some(other) => {
            return Err(Error::new_err(format!("features is haar or lbp, not {other:?}")));
        }
    };
    (trainer.window, trainer.stages) = (options.size("window")?, options.get("stages")?);
    (trainer.mirror, trainer.seed) = (options.is_set("mirror")?, options.get("seed")?.unwrap_or(0));
    trainer.backgrounds = options.get("backgrounds")?;
    trainer.max_pixels = options.get("max_pixels")?.unwrap_or(trainer.max_pixels);
    trainer.threads = Some(process::threads(py, thread_count(options.get("jobs")?)?)?);
    let device = options.get::<String>("device")?.map_or(Ok(Device::Auto), |name| name.parse());
    let (device, stop) = (process::claim(device.map_err(exception)?)?, trainer.stop.clone());
    let training = waiting::until_stopped(py, &stop, move || {
        trainer.train_file(&labels.read()?, output, device)
    })?;
    let (settings, evaluation) = (training.settings, training.evaluation.map(fields));
    Ok((settings.min_neighbors, (settings.min_size.width, settings.min_size.height), evaluation))
}

#[pyfunction]
pub fn evaluate(
    py: Python,
    labels: LabelSource,
    searcher: &Searcher,
    iou: f64,
) -> PyResult<EvaluationFields> {
    let detector = searcher.detector(py)?;
    waiting::for_search(py, &detector, move |detector| {
        detector.evaluate(&labels.read()?, iou, || ())
    })
    .map(fields)
}

#[pyfunction]
pub fn evaluate_records(
    py: Python,
    labels: LabelSource,
    records: PathBuf,
    iou: f64,
) -> PyResult<EvaluationFields> {
    waiting::interruptibly(py, move || labels.read()?.evaluate_records(records, iou)).map(fields)
}

fn fields(evaluation: Evaluation) -> EvaluationFields {
    let Evaluation { photos, objects, iou, given, average_precision, varied, rows, .. } =
        evaluation;
    let row =
        |row: Row| (row.threshold, row.found, row.false_boxes, row.precision, row.recall, row.f1);
    let varied = if varied == Threshold::MinNeighbors { "min_neighbors" } else { "min_score" };
    (
        photos,
        objects,
        iou,
        row(given),
        average_precision,
        varied,
        rows.into_iter().map(row).collect(),
    )
}
