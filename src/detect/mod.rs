//! Loads any model, and runs it on the device that the caller chose.

mod auto;
mod cascade;
mod detector;
mod device;
mod findings;
mod options;
mod parts;
mod tracker;
mod trainer;

pub use cascade::Cascade;
pub use detector::Detector;
pub use device::Device;
pub use findings::{Findings, Frame, numbered_error};
pub use options::{SearchOption, Setter};
pub use tracker::{Sighting, Tracker};
pub use trainer::Training;
