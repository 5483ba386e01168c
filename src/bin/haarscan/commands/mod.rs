//! The commands that run no job.

mod bench;
mod evaluate;
mod models;
mod train;

pub use bench::Bench;
pub use evaluate::{Detections, Evaluate};
pub use models::{convert, devices, info};
pub use train::Train;
