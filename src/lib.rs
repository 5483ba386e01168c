//! Finds faces, and anything else a cascade was trained for, with exactly OpenCV's rectangles.
//!
//! Load a [`Cascade`], make a [`Detector`] for it once, and give that each [`Image`]:
//!
//! ```
//! use haarscan::{Cascade, Detector, Device, Image, Rect, Settings};
//!
//! let cascade = Cascade::builtin("frontalface_alt2")?;
//! let mut settings = Settings::default();
//! settings.min_neighbors = 5;
//! let detector = Detector::new(&[cascade], &settings, Device::Auto)?;
//!
//! // Pixels can come from anywhere. These are the `image` crate's.
//! let photo = image::open("assets/astronaut.jpg")?.into_rgb8();
//! let faces = detector.detect(Image::rgb(photo.width(), photo.height(), &photo)?)?;
//! assert_eq!(faces[0].rect, Rect::new(176, 66, 97, 97));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The CPU scans on [rayon](https://docs.rs/rayon)'s current thread pool. Messages about which
//! device runs go to the [log](https://docs.rs/log) crate.

mod compute;
mod detect;
mod models;
mod types;

pub use detect::{Cascade, Detector, Device};
pub use types::{
    ChannelRecipe, Detection, Error, Image, Kind, Mask, Pyramid, Rect, Result, Setting, Settings,
    Size, SoftSettings, Summary,
};
