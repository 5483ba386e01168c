//! What a search finds.

use std::cmp::{Ordering, Reverse};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{Error, Point, Rect, Result, Size};

/// One object that was found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detection {
    /// The object's box. With the integral pyramid it can overhang the image a little, as in NCV.
    #[serde(flatten)]
    pub rect: Rect,
    /// The number of windows, or of a network's candidates, that were merged into this detection.
    pub neighbors: u32,
    /// For a Haar or LBP cascade, the highest last-stage sum among the merged windows, which is
    /// OpenCV's level weight. For a soft cascade, the sum of its trees' votes. For a network, its
    /// confidence from 0 to 1.
    pub score: f64,
    /// The index of the cascade that found the object. If cascades are pooled, that of the one that
    /// scored best.
    pub cascade: usize,
    /// The eyes, nose and mouth, if a neural network found the face.
    pub landmarks: Option<Landmarks>,
    /// The number of the face's track. Within one tracked video, equal numbers mean the same face.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track: Option<u32>,
    /// Whether the box was estimated from its track, because no search found it in this frame. It
    /// then has the score of a nearby box of that track.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub estimated: bool,
    /// Whether blurring leaves the face visible.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub keep: bool,
}

/// Five points of a face, to a tenth of a pixel. Right and left are the person's own, so the right
/// eye of an upright face is on the image's left. If the image cuts a face, points may lie outside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[[f32; 2]; 5]", into = "[[f32; 2]; 5]")]
pub struct Landmarks {
    /// The middle of the right eye.
    pub right_eye: Point,
    /// The middle of the left eye.
    pub left_eye: Point,
    /// The tip of the nose.
    pub nose: Point,
    /// The right corner of the mouth.
    pub mouth_right: Point,
    /// The left corner of the mouth.
    pub mouth_left: Point,
}

impl Landmarks {
    /// The names of the fields, in order.
    pub const NAMES: [&str; 5] = ["right_eye", "left_eye", "nose", "mouth_right", "mouth_left"];

    /// The five points, in the order of the fields.
    pub fn points(self) -> [Point; 5] {
        [self.right_eye, self.left_eye, self.nose, self.mouth_right, self.mouth_left]
    }
}

impl From<[[f32; 2]; 5]> for Landmarks {
    fn from(points: [[f32; 2]; 5]) -> Self {
        let [right_eye, left_eye, nose, mouth_right, mouth_left] =
            points.map(|[x, y]| Point { x, y });
        Self { right_eye, left_eye, nose, mouth_right, mouth_left }
    }
}

impl From<Landmarks> for [[f32; 2]; 5] {
    fn from(landmarks: Landmarks) -> Self {
        landmarks.points().map(|Point { x, y }| [x, y])
    }
}

impl Detection {
    /// Makes a detection that stands for one window of the first cascade.
    pub fn new(rect: Rect, score: f64) -> Self {
        let (cascade, landmarks, track, estimated, keep) = Default::default();
        Self { rect, neighbors: 1, score, cascade, landmarks, track, estimated, keep }
    }

    /// Fails if any of `all` lies wholly outside the `image`, as a box meant for another image may.
    pub(crate) fn check_inside(all: &[Self], image: Size) -> Result<()> {
        let is_outside = |rect: &Rect| rect.intersection(Rect::covering(image)).is_none();
        all.iter().map(|face| face.rect).find(is_outside).map_or(Ok(()), |Rect { x, y, .. }| {
            Err(Error::Image(format!("the box at {x}, {y} is outside its {image} image")))
        })
    }

    /// Cuts off what overhangs an image of this size. Returns `false` if nothing would be left.
    pub(crate) fn clip_to(&mut self, image: Size) -> bool {
        self.rect.intersection(Rect::covering(image)).map(|rect| self.rect = rect).is_some()
    }

    /// Orders detections from the largest down, and then by position. The further keys only make
    /// the order the same on every device.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        let key = |&Self { rect, cascade, neighbors, .. }: &Self| {
            (Reverse(rect.area()), rect.y, rect.x, rect.width, cascade, Reverse(neighbors))
        };
        key(self).cmp(&key(other)).then(other.score.total_cmp(&self.score))
    }
}
