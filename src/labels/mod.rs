//! Photos with labelled objects, and how well detections agree with the labels.

mod evaluation;
mod formats;
mod set;

pub use evaluation::{Candidate, Comparison, Evaluation, Row, Threshold};
pub use formats::photos_below;
pub use set::{Label, LabelledPhoto, Labels, overlap};
