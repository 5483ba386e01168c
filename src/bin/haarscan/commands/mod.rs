//! The commands that run no job.

mod bench;
mod models;

pub use bench::Bench;
pub use models::{convert, devices, info};
