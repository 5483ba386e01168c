//! How much a box needs to be checked by a person, which is called its *doubt*.

use haarscan::{Object, Record};

/// A large box with this score is seldom a face.
const WEAK_SCORE: f64 = 0.5;
/// A large box with at least this score is nearly always a face.
const SURE_SCORE: f64 = 0.85;
/// Few suggestions are faces, so only the part of their score above this counts.
const UNLIKELY_SCORE: f64 = 0.35;
/// If a box's side is less than this fraction of the picture's, a false cover does too little harm
/// to ask about.
const LARGE_SHARE: f64 = 0.05;
/// A cascade's scores have no common scale, so its boxes are judged by their neighbours. This many
/// neighbours count as a score of 1.
const SURE_NEIGHBORS: f64 = 8.0;

/// The doubt about an `object` of `record`, which is 0 if it needs no check. The doubt grows with
/// the box's size, since a large face is easier to recognise, and a large false cover spoils more
/// of the picture.
pub fn of_object(record: &Record, object: &Object, is_suggested: bool) -> f32 {
    let Some(size) = record.size().filter(|size| size.area() > 0) else { return 0.0 };
    let share = (object.rect.area() as f64 / size.area() as f64).sqrt();
    let confidence = match object.landmarks.is_some() || object.estimated || is_suggested {
        false if object.score != 1.0 => f64::from(object.neighbors) / SURE_NEIGHBORS,
        _ => object.score,
    };
    let doubt = match is_suggested {
        true => share * (confidence - UNLIKELY_SCORE).clamp(0.05, 1.0),
        false if share < LARGE_SHARE || object.keep => 0.0,
        false => share * ((SURE_SCORE - confidence) / (SURE_SCORE - WEAK_SCORE)).clamp(0.0, 1.0),
    };
    doubt as f32
}

/// Each of the record's objects, with whether it is only suggested.
pub fn objects(record: &Record) -> impl Iterator<Item = (&Object, bool)> {
    let suggested = record.suggestions.iter().flatten().map(|object| (object, true));
    record.objects().iter().map(|object| (object, false)).chain(suggested)
}
