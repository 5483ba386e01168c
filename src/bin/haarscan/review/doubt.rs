//! How much a box needs a person's eye.

use haarscan::{Object, Record};

/// A large box is seldom a face at the first score, and nearly always from the second on.
const WEAK: f64 = 0.5;
const SURE: f64 = 0.85;
/// Few suggestions are faces, so only their score above this counts.
const UNLIKELY: f64 = 0.35;
/// Under this share of the picture's size, a false cover does too little harm to ask about.
const LARGE: f64 = 0.05;
/// A cascade's scores have no common scale, so its boxes are judged by their neighbours. With this
/// many, a box is sure.
const SURE_NEIGHBORS: f64 = 8.0;

/// The doubt about an `object` of `record`, which is 0 if there is none. It grows with the size, since a
/// large face is known sooner, and a large false cover spoils more.
pub fn of_object(record: &Record, object: &Object, is_suggested: bool) -> f32 {
    let Some(size) = record.size().filter(|size| size.area() > 0) else { return 0.0 };
    let share = (object.rect.area() as f64 / size.area() as f64).sqrt();
    let confidence = match object.landmarks.is_some() || object.estimated || is_suggested {
        false if object.score != 1.0 => f64::from(object.neighbors) / SURE_NEIGHBORS,
        _ => object.score,
    };
    let doubt = match is_suggested {
        true => share * (confidence - UNLIKELY).clamp(0.05, 1.0),
        false if share < LARGE || object.keep => 0.0,
        false => share * ((SURE - confidence) / (SURE - WEAK)).clamp(0.0, 1.0),
    };
    doubt as f32
}

/// Each of the record's objects, with whether it is only suggested.
pub fn objects(record: &Record) -> impl Iterator<Item = (&Object, bool)> {
    let suggested = record.suggestions.iter().flatten().map(|object| (object, true));
    record.objects().iter().map(|object| (object, false)).chain(suggested)
}
