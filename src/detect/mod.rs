//! Loading a model, and running it on a device.

mod auto;
pub mod cascade;
mod detector;
mod device;

pub use cascade::Cascade;
pub use detector::Detector;
pub use device::Device;
