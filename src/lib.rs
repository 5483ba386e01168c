//! Finds faces, and anything else a cascade was trained for, with exactly OpenCV's rectangles.

mod auto;
mod backend;
mod background;
mod cascade;
mod detector;
mod device;
mod error;
mod geometry;
mod gpu;
mod group;
mod hits;
mod image;
mod plan;
mod pool;
mod recent;
mod region;
mod search;
mod settings;
mod soft;

pub use cascade::{Cascade, Kind, Summary};
pub use detector::{Detection, Detector};
pub use device::Device;
pub use error::{Error, Result};
pub use geometry::{Rect, Size};
pub use image::Image;
pub use settings::{ChannelRecipe, Mask, Pyramid, Settings, SoftSettings};
