//! Loading any model, and running it on the device that the caller chose.

mod auto;
mod cascade;
mod detector;
mod device;
mod model_file;
mod race;

pub use cascade::Cascade;
pub use detector::Detector;
pub use device::Device;
