//! The results of searching a whole image or frame.

use serde::{Deserialize, Serialize};

use crate::media::{Photo, Position, Warning};
use crate::types::{Detection, Error, Size};

/// What was found in one image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// The size of the upright image.
    #[serde(flatten)]
    pub size: Size,
    /// The objects, in the order of [`Detector::detect`](super::Detector::detect).
    pub detections: Vec<Detection>,
    /// The boxes that a [`Redactor`](crate::Redactor) nearly took for faces, but does not hide. In
    /// a video, their tracks are numbered separately from those of the detections.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<Detection>,
    /// The warnings in words, as the command's record has them.
    pub warning: Option<String>,
    /// What is doubtful about the image, or about a picture that was made of it.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// What was found in one frame of a video or an animation, or in one page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frame {
    /// The frame's number, from 0.
    pub number: u64,
    /// The seconds from the start, to the microsecond. Pages have none.
    pub time: Option<f64>,
    /// The frame's size, detections and warnings.
    #[serde(flatten)]
    pub findings: Findings,
}

impl Findings {
    /// Findings that have these `detections`, and the size and any warnings of `photo`.
    pub fn new(photo: &Photo, detections: Vec<Detection>) -> Self {
        let (warning, warnings) = (photo.warning().map(str::to_owned), photo.warnings().into());
        Self { size: photo.size(), detections, suggestions: Vec::new(), warning, warnings }
    }

    /// Sets the suggestions to the `near_misses`, less those that merely show a part of a face that
    /// was found, or its whole head.
    pub(crate) fn suggest(&mut self, mut near_misses: Vec<Detection>) {
        near_misses.retain(|miss| {
            let (x, y) = miss.rect.centre();
            let is_found = |&Detection { rect, .. }: &Detection| {
                rect.grown(rect.width / 5).contains(x, y) && 6 * rect.area() > miss.rect.area()
            };
            !self.detections.iter().any(is_found)
        });
        near_misses.iter_mut().for_each(|miss| miss.landmarks = None);
        // The caller may keep the boxes of a whole film, so spare capacity would add up.
        near_misses.shrink_to_fit();
        self.suggestions = near_misses;
    }

    /// Adds the `warning`, if there is one and it is new.
    pub(crate) fn warn(&mut self, warning: Option<Warning>) {
        if let Some(warning) = warning.filter(|warning| !self.warnings.contains(warning)) {
            warning.append_to(&mut self.warning);
            self.warnings.push(warning);
        }
    }
}

/// Adds the frame's number to its `error`, unless it is the first frame.
pub fn numbered_error(position: Position, error: Error) -> Error {
    if position.frame == 0 { error } else { error.about(format_args!("frame {}", position.frame)) }
}
