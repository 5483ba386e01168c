//! Finds faces, and anything else a cascade was trained for, with exactly OpenCV's rectangles.
//! A built-in neural network finds the faces that cascades miss.
//!
//! Load a [`Cascade`], make a [`Detector`] for it once, and give that each image:
//!
//! ```
//! use haarscan::{Cascade, Detector, Device, Photo, Rect, Settings};
//!
//! let cascade = Cascade::builtin("frontalface_alt2")?;
//! let detector = Detector::new(&[cascade], &Settings::default(), Device::Auto)?;
//!
//! let photo = Photo::open("assets/astronaut.jpg", detector.decode_options())?;
//! let faces = detector.detect(photo.image())?;
//! assert_eq!(faces[0].rect, Rect::new(176, 66, 96, 96));
//! # Ok::<(), haarscan::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Decode a file or its bytes just as the `haarscan` command does | [`Photo`] |
//! | Search pixels of your own: grey, RGB, BGR, with alpha, or strided | [`Image`] |
//! | Search many files, buffers or frames of video on all cores | [`Batch`] |
//! | Take the frames of a video or an animation, or a file's pages | [`Source::frames`] |
//! | Write a copy of a video with its frames changed | [`transcode()`] |
//! | Find more faces, and their [`Landmarks`], with a neural network | `Cascade::builtin("yunet")` |
//! | Search with other [`Settings`] | [`Detector::with_settings`] |
//!
//! # Pixels from elsewhere
//!
//! A cascade is sensitive to small changes. A [`Photo`] of a JPEG has the file's own luma, as
//! OpenCV's `IMREAD_GRAYSCALE` does. Grey that is computed from decoded colours differs a little,
//! which here makes the box one pixel larger:
//!
//! ```
//! # use haarscan::{Cascade, Detector, Device, Image, Rect, Settings};
//! # let cascade = Cascade::builtin("frontalface_alt2")?;
//! # let detector = Detector::new(&[cascade], &Settings::default(), Device::Auto)?;
//! let colours = image::open("assets/astronaut.jpg")?;
//! let faces = detector.detect(Image::try_from(&colours)?)?;
//! assert_eq!(faces[0].rect, Rect::new(176, 66, 97, 97));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Threads, messages and features
//!
//! The CPU scans on [rayon](https://docs.rs/rayon)'s current thread pool, which for a [`Batch`] is
//! the global one, unless the detector has [`Threads`] of its own.
//! Warnings, and messages about which device runs, go to the
//! [log](https://docs.rs/log) crate.
//!
//! The default feature, `cli`, builds the command. A program that wants only the library leaves its
//! dependencies out with `default-features = false`.

#![warn(missing_debug_implementations)]

mod batch;
mod compute;
mod detect;
mod edit;
mod media;
mod models;
mod track;
mod types;

pub use batch::{Batch, Findings, Results, Stop};
pub use compute::cpu::threads::Threads;
pub use detect::{Cascade, Detector, Device};
pub use edit::{Cover, Framing, Outline, Shape, Style, annotated, cropped, leaning_landmarks};
pub use media::video::{Container, Plane, transcode};
pub use media::{
    DecodeOptions, Decoder, FileFormat, JpegCoding, Metadata, Photo, Position, Source,
};
pub use media::{Format, Picture, Quality};
pub use track::{Sighting, held, is_same_face};
pub use types::{
    ChannelRecipe, Detection, Error, Image, Kind, Landmarks, Mask, PixelFormat, Point, Pyramid,
    Rect, Result, Setting, Settings, Size, SoftSettings, Summary,
};
