//! Loading a model, and running it on a device.

mod auto;
pub mod cascade;
pub mod detector;
pub mod device;
