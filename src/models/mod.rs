//! The models, with a folder for each family.
//!
//! A [`Family`] reads files into a [`Model`]. That is [`Prepared`] once for a processor, and then
//! searches any number of images, with the settings given in each call.

mod common;
mod haar;
mod model;
mod soft;
mod yunet;

pub use common::storage::parse as parse_storage;
pub use haar::train::{Trainer, TrainingProgress};
use model::has_no_opencl_kernels;
pub use model::{Builtins, Family, FileContent, MaybeModel, Model, Prepared};

/// The families, in the order in which a file is offered to them. `haar` is last because it takes
/// any OpenCV storage that is left, in order to say what the file lacks.
pub static FAMILIES: &[&Family] = &[&yunet::FAMILY, &soft::FAMILY, &haar::FAMILY];
