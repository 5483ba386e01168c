//! Making pictures of what was found: hiding faces, cutting them out, and outlining them.

mod annotate;
mod cover;
mod cropper;
mod level;
mod portrait;
mod redactor;

pub use annotate::annotate;
pub use cover::{Shape, Style};
pub use cropper::Cropper;
pub use redactor::{Effort, Redactor};
