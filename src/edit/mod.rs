//! Makes pictures from what was found, by hiding faces, cutting them out, or outlining them.

mod annotate;
mod arcface;
mod copy;
mod cover;
mod cropper;
mod follow;
mod framing;
mod lean;
mod portrait;
mod redactor;
mod square;
mod stream;

pub use annotate::annotate;
pub use copy::CopyPlan;
pub use cover::{Shape, Style};
pub use cropper::Cropper;
pub use follow::GivenBoxes;
pub use redactor::{Effort, Redactor};
pub use stream::StreamOutput;
