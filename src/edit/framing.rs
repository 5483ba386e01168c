//! Chooses the part of a photo that a portrait shows.
//!
//! One rule serves every angle and shape. A view that overhangs the photo is first shifted into it.
//! If that is not enough, the margin is reduced. If that is not enough either, the view shows just
//! the subject, and is padded.

use super::portrait::{View, centre, half_extents};
use crate::types::{Rect, Size};

/// The margin is reduced in this many steps, so that each is about a pixel of the default portrait.
const MARGIN_STEPS: u32 = 100;
/// The largest percentage that is trimmed off a box's width and height to avoid padding. A face's
/// box can be higher than a tight head shot is wide, and a turned box has corners that stick out of
/// the photo. Trimming this much looks better than padding, and leaves the eyes and the mouth.
const MAX_TRIM_PERCENT: u32 = 20;
/// A fraction of a pixel that is too small to see, but larger than any rounding error.
const TOLERANCE: f64 = 1e-3;

/// The view of one `face`, whose eyes lean by `angle`.
pub fn portrait(face: Rect, angle: f64, margin: f64, size: Size, photo: Size) -> View {
    let (sin, cos) = libm::sincos(angle);
    let mut sides = sides(face.size());
    if sin.abs() > cos.abs() {
        // The width of the box is the height of a face that lies on its side.
        sides.reverse();
    }
    let subject = Subject { centre: centre(face), sides, angle, size, photo };
    let wanted = subject.scale_with(sides.map(|side| side * margin));
    let trimmed = |percent| Subject {
        sides: sides.map(|side| side * f64::from(100 - percent) / 100.0),
        ..subject
    };
    let unpadded = (0..=MAX_TRIM_PERCENT).find_map(|percent| trimmed(percent).unpadded(wanted));
    unpadded.unwrap_or_else(|| subject.padded())
}

/// The view of all the `faces`. If there are none, it is the largest view of the photo's middle.
pub fn group(faces: &[Rect], margin: f64, size: Size, photo: Size) -> View {
    let all = faces.iter().copied().reduce(Rect::union);
    let subject = Subject {
        centre: centre(all.unwrap_or(Rect::covering(photo))),
        sides: all.map_or([0.0; 2], |all| sides(all.size())),
        angle: 0.0,
        size,
        photo,
    };
    let margins = faces.iter().map(|face| sides(face.size()).map(|side| side * margin));
    let widest = margins.fold([0.0_f64; 2], |[a, b], [across, down]| [a.max(across), b.max(down)]);
    // More of the scene makes a better thumbnail than a small face that is enlarged to a blur.
    let wanted = if all.is_some() { subject.scale_with(widest).max(1.0) } else { f64::INFINITY };
    subject.unpadded(wanted).unwrap_or_else(|| subject.padded())
}

/// The part of a photo that a portrait must show. A *scale* is the number of the photo's pixels
/// along one pixel of the portrait.
struct Subject {
    centre: [f64; 2],
    /// The width and the height along the portrait's rows and columns, in the photo's pixels.
    sides: [f64; 2],
    angle: f64,
    /// The size of the portrait.
    size: Size,
    photo: Size,
}

impl Subject {
    /// The least scale that shows the subject with these `margins` beside and above it.
    fn scale_with(&self, margins: [f64; 2]) -> f64 {
        let along = |axis: usize| (self.sides[axis] + 2.0 * margins[axis]) / sides(self.size)[axis];
        along(0).max(along(1))
    }

    /// The widest view, up to the `wanted` scale, that shows the whole subject and no padding.
    fn unpadded(&self, wanted: f64) -> Option<View> {
        let (photo, extents) = (sides(self.photo), half_extents(self.size, self.angle));
        let least = self.scale_with([0.0; 2]);
        let most = wanted.min((photo[0] / extents[0]).min(photo[1] / extents[1]) / 2.0);
        if most < least {
            return None;
        }
        let scale_at = |step| most + (least - most) * f64::from(step) / f64::from(MARGIN_STEPS);
        (0..=MARGIN_STEPS).map(scale_at).find_map(|scale| {
            let shift = self.shift_into_photo(scale);
            let allowed = self.limited(shift, scale);
            let excess = libm::hypot(shift[0] - allowed[0], shift[1] - allowed[1]);
            (excess < TOLERANCE).then(|| self.view(shift, scale))
        })
    }

    /// The view with no margin, which needs the least padding.
    fn padded(&self) -> View {
        let scale = self.scale_with([0.0; 2]);
        self.view(self.limited(self.shift_into_photo(scale), scale), scale)
    }

    fn view(&self, [across, down]: [f64; 2], scale: f64) -> View {
        View::at([self.centre[0] + across, self.centre[1] + down], scale, self.angle, self.size)
    }

    /// The least shift that brings the view inside the photo. Along a side of the photo that is
    /// too short for that, the padding is shared evenly between both ends.
    fn shift_into_photo(&self, scale: f64) -> [f64; 2] {
        [0, 1].map(|axis| {
            let (side, centre) = (sides(self.photo)[axis], self.centre[axis]);
            let near = (half_extents(self.size, self.angle)[axis] * scale).min(side / 2.0);
            centre.clamp(near, side - near) - centre
        })
    }

    /// The part of the shift `[x, y]` that keeps the subject in view.
    fn limited(&self, [x, y]: [f64; 2], scale: f64) -> [f64; 2] {
        let (sin, cos) = libm::sincos(self.angle);
        let limit = |axis: usize, shift: f64| {
            let room = (sides(self.size)[axis] * scale - self.sides[axis]).max(0.0) / 2.0;
            shift.clamp(-room, room)
        };
        let (across, down) = (limit(0, x * cos + y * sin), limit(1, y * cos - x * sin));
        [across * cos - down * sin, across * sin + down * cos]
    }
}

fn sides(size: Size) -> [f64; 2] {
    size.sides().map(f64::from)
}
