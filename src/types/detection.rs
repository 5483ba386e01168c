//! What a search finds.

use std::cmp::{Ordering, Reverse};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{Error, Point, Rect, Result, Size};

/// One object that was found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detection {
    /// Where it is. As in NCV, the integral pyramid's can overhang the image a little.
    #[serde(flatten)]
    pub rect: Rect,
    /// The number of windows, or of a network's candidates, that it stands for.
    pub neighbors: u32,
    /// The best of those windows' last stage sums: OpenCV's level weight. For a soft cascade, the
    /// sum of its trees' votes. For a network, its confidence from 0 to 1.
    pub score: f64,
    /// The index of the cascade that found it; when pooled, of the one that scored best.
    pub cascade: usize,
    /// The parts of the face, if a neural network found it.
    pub landmarks: Option<Landmarks>,
    /// Within one video that was tracked, the same number is the same face.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track: Option<u32>,
    /// Whether no search found it in this frame, and only its track gives it. It then has the score of a
    /// box nearby in that track.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub estimated: bool,
    /// Whether blurring leaves it visible.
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

    /// The fields, in order.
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
    /// One that stands for one window of the first cascade.
    pub fn new(rect: Rect, score: f64) -> Self {
        let (cascade, landmarks, track, estimated, keep) = Default::default();
        Self { rect, neighbors: 1, score, cascade, landmarks, track, estimated, keep }
    }

    /// Fails if one of `all` is wholly outside the `image`, as a box for another image may be.
    pub(crate) fn check_inside(all: &[Self], image: Size) -> Result<()> {
        let is_outside = |rect: &Rect| rect.intersection(Rect::covering(image)).is_none();
        all.iter().map(|face| face.rect).find(is_outside).map_or(Ok(()), |Rect { x, y, .. }| {
            Err(Error::Image(format!("the box at {x}, {y} is outside its {image} image")))
        })
    }

    /// Cuts off what overhangs an image of this size. `false` if nothing is left.
    pub(crate) fn clip_to(&mut self, image: Size) -> bool {
        self.rect.intersection(Rect::covering(image)).map(|rect| self.rect = rect).is_some()
    }

    /// Largest first, then by position. The rest only makes the order the same on every device.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        let key = |&Self { rect, cascade, neighbors, .. }: &Self| {
            (Reverse(rect.area()), rect.y, rect.x, rect.width, cascade, Reverse(neighbors))
        };
        key(self).cmp(&key(other)).then(other.score.total_cmp(&self.score))
    }
}
