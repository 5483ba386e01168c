//! The types that all layers share.

mod detection;
mod error;
mod geometry;
mod image;
mod record;
mod settings;
mod summary;
mod thumbnail;

pub use self::image::{Grey, Image, PixelFormat, Samples};
pub use detection::{Detection, Landmarks};
pub use error::{Error, Result, contain_panic};
pub use geometry::{Point, Rect, Size, intersection_over_union, shared_area};
pub use record::{Object, Record, malformed};
pub use settings::{ChannelRecipe, Mask, Pyramid, Setting, Settings, SoftSettings};
pub use summary::{Kind, Summary};
pub use thumbnail::Thumbnail;
