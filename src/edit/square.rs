//! Handles frames whose pixels are not square, as in DV and HDV. Such a frame is searched and
//! edited as a player would show it, but boxes are reported in its stored pixels, as in every
//! record.

use std::borrow::Cow;

use crate::detect::{Detector, Findings};
use crate::media::Photo;
use crate::types::{Detection, Landmarks, Mask, Rect, Result, Size};

/// A photo that has been stretched to have square pixels. Most photos need no stretching.
pub struct Squared<'a> {
    pub photo: Cow<'a, Photo>,
    /// The size before stretching.
    stored: Size,
}

impl<'a> Squared<'a> {
    pub fn new(photo: &'a Photo) -> Self {
        let stored = photo.size();
        Self { photo: photo.with_square_pixels().map_or(Cow::Borrowed(photo), Cow::Owned), stored }
    }

    /// Converts a `face` from the stored pixels to the square ones.
    pub fn shown_face(&self, face: &Detection) -> Detection {
        scaled(face, self.stored, self.size())
    }

    /// Converts a `face` from the square pixels to the stored ones.
    pub fn stored_face(&self, face: &Detection) -> Detection {
        scaled(face, self.size(), self.stored)
    }

    /// Converts all the `findings` from the square pixels to the stored ones.
    pub fn stored_findings(&self, mut findings: Findings) -> Findings {
        findings.detections.iter_mut().for_each(|face| *face = self.stored_face(face));
        Findings { size: self.stored, ..findings }
    }

    /// Converts the regions and the mask of `detector` from the stored pixels to the square ones.
    pub fn detector(&self, detector: Detector) -> Result<Detector> {
        let (from, to) = (self.stored, self.size());
        if from == to {
            return Ok(detector);
        }
        let mut settings = detector.settings().clone();
        settings.regions.iter_mut().for_each(|region| *region = scaled_rect(*region, from, to));
        if let Some(mask) = settings.mask.as_mut().filter(|mask| mask.size == from) {
            let nearest = |at, from, to| (u64::from(at) * u64::from(from) / u64::from(to)) as usize;
            let row = |y| &mask.pixels[nearest(y, from.height, to.height) * from.width as usize..];
            let rows = (0..to.height).map(row);
            let pixels = rows
                .flat_map(|row| (0..to.width).map(move |x| row[nearest(x, from.width, to.width)]));
            *mask = Mask { size: to, pixels: pixels.collect() };
        }
        detector.with_settings(&settings)
    }

    fn size(&self) -> Size {
        self.photo.size()
    }
}

fn scaled(face: &Detection, from: Size, to: Size) -> Detection {
    if from == to {
        return *face;
    }
    let tenths = |at: f32, from, to| (at * to as f32 / from as f32 * 10.0).round() / 10.0;
    let point =
        |[x, y]: [f32; 2]| [tenths(x, from.width, to.width), tenths(y, from.height, to.height)];
    let landmarks = face.landmarks.map(|points| Landmarks::from(<[_; 5]>::from(points).map(point)));
    Detection { rect: scaled_rect(face.rect, from, to), landmarks, ..*face }
}

/// Scales `rect` and rounds it outwards, so that it still contains everything that it did.
fn scaled_rect(rect: Rect, from: Size, to: Size) -> Rect {
    let span = |start: i32, length: u32, from: u32, to: u32| {
        let at = |edge: f64| edge * f64::from(to) / f64::from(from);
        let (first, end) =
            (at(start.into()).floor(), at(f64::from(start) + f64::from(length)).ceil());
        (first as i32, (end - first) as u32)
    };
    let (x, width) = span(rect.x, rect.width, from.width, to.width);
    let (y, height) = span(rect.y, rect.height, from.height, to.height);
    Rect::new(x, y, width, height)
}
