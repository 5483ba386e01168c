//! Making pictures of detections.

mod annotate;
mod caption;
mod cover;
mod level;
mod portrait;

pub use annotate::{Outline, annotated};
pub use cover::{Cover, Shape, Style};
pub use level::leaning_landmarks;
pub use portrait::{Framing, cropped};
