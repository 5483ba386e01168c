//! Finds faces, and anything else a cascade was trained for, with exactly OpenCV's rectangles.
//! A built-in neural network finds the faces that cascades miss.
//!
//! ```
//! let detector = haarscan::Detector::named("yunet")?;
//! let faces = detector.detect_file("assets/astronaut.jpg")?.detections;
//! assert_eq!(faces[0].rect, haarscan::Rect::new(180, 66, 89, 108));
//! # Ok::<(), haarscan::Error>(())
//! ```
//!
//! To choose the [`Settings`] and the [`Device`], load a [`Cascade`], make a [`Detector`] for it
//! once, and give that each image:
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
//! | Hide the faces in a photo or a video, as `haarscan blur` does | [`Redactor`] |
//! | Hide the faces in a Y4M stream, as it arrives | [`Redactor::blur_stream`] |
//! | Make portraits, as `haarscan crop` does | [`Cropper`] |
//! | Outline what was found, and save a picture | [`annotate()`], [`Picture::save`] |
//! | Search each frame of a video; follow each face | [`Detector::detect_video`], [`Detector::track_video`] |
//! | Train a cascade, or measure a model, on [`Labels`] of your own | [`Trainer`], [`Detector::evaluate`] |
//! | Read or write the command's JSON | [`Record`] |
//! | Decode a file or its bytes just as the `haarscan` command does | [`Photo`] |
//! | Search pixels of your own: grey, RGB, BGR, with alpha, or strided | [`Image`] |
//! | Search many files, buffers or frames of video on all cores | [`Batch`] |
//! | Take the frames of a video or an animation, or a file's pages | [`Video`], [`Source::frames`] |
//! | Write a copy of a video with its frames changed | [`Video::copy`], [`transcode()`] |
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
//! Unless a detector has [`Threads`] of its own, the CPU scans on [rayon](https://docs.rs/rayon)'s
//! current thread pool, which for a [`Batch`] is the global one. A [`Stop`] ends work early.
//!
//! A [`Warning`] about an image comes with its [`Findings`]. Messages about the choice of device go
//! to the [log](https://docs.rs/log) crate.
//!
//! The default feature, `cli`, builds the command. A program that wants only the library leaves its
//! dependencies out with `default-features = false`.

#![warn(missing_debug_implementations)]
#![cfg_attr(feature = "fuzzing", allow(missing_debug_implementations, missing_docs))]

mod batch;
mod compute;
mod detect;
mod edit;
mod labels;
mod media;
mod models;
mod track;
mod types;

/// The parsers that no public call reaches without a GPU or ffmpeg, for the fuzz targets.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::media::heif::properties::Properties;
    pub use crate::media::jpeg::cuda::{abi::Piece, baseline::Baseline, packed::PackedFile};
    pub use crate::media::tags::{Tags, video as video_tags};
    pub use crate::media::video::{
        hidden::Hidden, length::is_cut, packets::PacketList, playback::FrameLog, probe::Probe,
    };
}

pub use batch::{Batch, Results, Worker};
pub use compute::Stop;
pub use compute::cpu::threads::Threads;
pub use detect::{
    Cascade, Detector, Device, Findings, Frame, SearchOption, Setter, Sighting, Tracker, Training,
};
pub use edit::{
    CopyPlan, Cropper, Effort, GivenBoxes, Redactor, Shape, StreamOutput, Style, annotate,
};
pub use labels::{Evaluation, Labels, Row, Threshold};
pub use media::{
    Container, DecodeOptions, Decoder, FileFormat, MetadataKind, Photo, Picture, PictureFormat,
    Plane, Position, Source, Video, Warning, sync_file, transcode,
};
pub use models::{Trainer, TrainingProgress};
pub use track::Spot;
pub use types::{
    ChannelRecipe, Detection, Error, Image, Kind, Landmarks, Mask, Object, PixelFormat, Point,
    Pyramid, Record, Rect, Result, Setting, Settings, Size, SoftSettings, Summary,
};
