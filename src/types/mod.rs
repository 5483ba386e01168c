//! The words that every layer shares.

mod detection;
mod error;
mod geometry;
mod grey;
mod image;
mod mask;
mod setting;
mod settings;
mod summary;

pub use detection::Detection;
pub use error::{Error, Result};
pub use geometry::{Rect, Size};
pub use grey::Grey;
pub use image::Image;
pub(crate) use image::Samples;
pub use mask::Mask;
pub use setting::Setting;
pub use settings::{ChannelRecipe, Pyramid, Settings, SoftSettings};
pub use summary::{Kind, Summary};
