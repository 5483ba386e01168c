//! The forms in which images, boxes and results pass between Python and the library.

use std::path::PathBuf;

use haarscan::{DecodeOptions, Detection, Findings, Frame, Landmarks, Photo, Rect};
use numpy::PyUntypedArray;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::pixels::{Pixels, RGB};

/// A detection's x, y, width, height, neighbours, score, cascade index, landmarks and tracking.
pub type DetectionRow = (i32, i32, u32, u32, u32, f64, usize, Option<[(f64, f64); 5]>, Tracking);
/// The track's number, whether the box is estimated, and whether it is kept.
type Tracking = (Option<u32>, bool, bool);

/// The width, the height, the detections and any warning.
pub type FindingsRow = (u32, u32, Vec<DetectionRow>, Option<String>);
/// A frame's number, its time, and what was found in it.
pub type FrameRow = (u64, Option<f64>, FindingsRow);
/// A box from Python: its `[x, y, width, height]`, score, class, landmarks and tracking.
pub type GivenBox = ([f64; 4], f64, usize, Option<[[f32; 2]; 5]>, Tracking);

pub fn findings_row(Findings { size, detections, warning, .. }: Findings) -> FindingsRow {
    (size.width, size.height, detection_rows(detections), warning)
}

pub fn frame_row(Frame { number, time, findings, .. }: Frame) -> FrameRow {
    (number, time, findings_row(findings))
}

pub fn detections(boxes: Vec<GivenBox>) -> PyResult<Vec<Detection>> {
    let detection = |(rect, score, class, landmarks, tracking): GivenBox| {
        let mut detection = Detection::new(Rect::around(rect).map_err(exception)?, score);
        (detection.cascade, detection.landmarks) = (class, landmarks.map(Landmarks::from));
        (detection.track, detection.estimated, detection.keep) = tracking;
        Ok(detection)
    };
    boxes.into_iter().map(detection).collect()
}

pub fn detection_rows(detections: Vec<Detection>) -> Vec<DetectionRow> {
    // Landmarks get the values that the command prints, such as 0.1 rather than the nearest f32.
    let tenths = |value: f32| (f64::from(value) * 10.0).round() / 10.0;
    let points =
        |landmarks: Landmarks| landmarks.points().map(|point| (tenths(point.x), tenths(point.y)));
    let row = |face: Detection| {
        let (Rect { x, y, width, height }, points) = (face.rect, face.landmarks.map(points));
        let tracking = (face.track, face.estimated, face.keep);
        (x, y, width, height, face.neighbors, face.score, face.cascade, points, tracking)
    };
    detections.into_iter().map(row).collect()
}

/// An image's file: its content, or its path.
#[derive(FromPyObject)]
pub enum File {
    Content(Vec<u8>),
    Path(PathBuf),
}

impl File {
    pub fn decode(&self, options: DecodeOptions) -> haarscan::Result<Photo> {
        match self {
            Self::Content(bytes) => Photo::from_bytes(bytes, options),
            Self::Path(path) => Photo::open(path, options),
        }
    }
}

/// An image to make a picture from. It holds no Python object, so another thread may take it.
pub enum Original {
    Pixels(Box<Photo>),
    File(File),
}

impl Original {
    /// `image` is an array, a file's content, or its path.
    pub fn of(image: &Bound<PyAny>) -> PyResult<Self> {
        Ok(match image.cast::<PyUntypedArray>() {
            Ok(array) => Self::Pixels(Photo::from(Pixels::of(array, RGB)?.image()?).into()),
            Err(_) => Self::File(image.extract()?),
        })
    }

    /// Decodes the pixels that `options` ask to search, and also those for making a picture.
    pub fn decode(self, mut options: DecodeOptions) -> haarscan::Result<Photo> {
        options.picture = true;
        match self {
            Self::Pixels(photo) => Ok(*photo),
            Self::File(file) => file.decode(options),
        }
    }
}
