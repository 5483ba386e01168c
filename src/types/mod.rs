//! The words that every layer shares.

mod detection;
mod error;
mod geometry;
mod grey;
mod image;
mod image_buffers;
mod mask;
mod setting;
mod settings;
mod summary;

pub use self::image::{Image, PixelFormat, Samples};
pub use detection::{Detection, Landmarks};
pub use error::{Error, Result, contain_panic};
pub use geometry::{Point, Rect, Size};
pub use grey::Grey;
pub use mask::Mask;
pub use setting::Setting;
pub use settings::{ChannelRecipe, Pyramid, Settings, SoftSettings};
pub use summary::{Kind, Summary};
