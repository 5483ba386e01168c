//! Giving each box of a frame to the path that it continues, or to a new one.

use std::array::from_fn;
use std::collections::HashMap;

use super::path::Path;
use super::place::{Place, Speed};
use super::seen::{CLEAR, Candidate, Moment, SLACK, Seen};

/// A box may lie this far from where a path's speed leads, in sizes of the face.
const REACH: f64 = 0.6;
/// That grows by so much each second: if the speed is known, and if it is not.
const DRIFT: f64 = 1.2;
const UNKNOWN_DRIFT: f64 = 12.0;
const MAX_REACH: f64 = 3.0;
/// A box is at most this many times as large or as small as the one that it follows.
const MAX_RATIO: f64 = 1.5;
/// A doubtful box that overlaps a better one by more than this starts no path of its own.
const DUPLICATE: f64 = 0.2;
/// A path whose speed is unknown counts as this much further from each box.
const NOVELTY: f64 = 0.3;
/// The paths that have reached this confidence tell how the camera moves.
const LIKELY: f64 = 0.5;
/// Each path competes for only its nearest boxes, so that a pile of them takes little memory.
const CHOICES: usize = 4;
/// With this many boxes, a new path's speed is known well enough to follow it backwards.
const ESTABLISHED: usize = 4;

/// Where a path leads from one of its ends.
struct Forecast<'a> {
    from: &'a Seen,
    place: Place,
    speed: Speed,
    is_speed_known: bool,
}

impl Forecast<'_> {
    /// Where it is at `moment`, and how far from there a box may be.
    fn at(&self, moment: &Moment) -> (Place, f64) {
        let seconds = moment.start - self.from.moment.start;
        let drift = if self.is_speed_known { DRIFT } else { UNKNOWN_DRIFT };
        (self.place.moved(self.speed, seconds), (REACH + drift * seconds.abs()).min(MAX_REACH))
    }

    /// How unlikely `seen` is to be the same face. `None` if it cannot be.
    fn cost(&self, seen: &Seen) -> Option<f64> {
        let ((place, reach), [own, other]) =
            (self.at(&seen.moment), [self.from, seen].map(|seen| &seen.candidate.detection));
        let (distance, ratio) = (place.distance(&seen.place()), place.ratio(&seen.place()));
        let is_alike =
            (own.cascade, own.keep, own.track) == (other.cascade, other.keep, other.track);
        let seconds = (seen.moment.start - self.from.moment.start).abs();
        (is_alike && distance <= reach && ratio <= MAX_RATIO)
            .then(|| distance + libm::log(ratio) + seconds)
    }
}

/// The `paths` are all of the shot that `now` is in.
pub fn link(paths: &mut Vec<Path>, candidates: Vec<Candidate>, now: &Moment, hold: f64) {
    let mut boxes =
        Vec::from_iter(candidates.into_iter().map(|candidate| Seen { moment: *now, candidate }));
    boxes.sort_by(|a, b| a.place().centre[0].total_cmp(&b.place().centre[0]));
    let owners = owners(paths, &boxes, now, hold);
    let are_duplicates = Vec::from_iter(boxes.iter().map(|seen| is_duplicate(seen, &boxes)));
    for ((seen, owner), is_duplicate) in boxes.into_iter().zip(owners).zip(are_duplicates) {
        match owner {
            Some(owner) => paths[owner].push(seen),
            None if is_duplicate => {}
            None => paths.push(Path::new(seen)),
        }
    }
    link_backwards(paths, now, hold);
}

/// For each of the `boxes`, the index of the path that it continues. The likeliest pairs go first.
fn owners(paths: &[Path], boxes: &[Seen], now: &Moment, hold: f64) -> Vec<Option<usize>> {
    let mut given: HashMap<_, _> =
        paths.iter().enumerate().filter_map(|(index, path)| Some((path.given()?, index))).collect();
    let mut owners =
        Vec::from_iter(boxes.iter().map(|seen| given.remove(&seen.candidate.detection.track?)));

    let is_waiting = |(_, path): &(usize, &Path)| {
        path.given().is_none() && path.last().moment.pause(now) <= path.patience(hold) + SLACK
    };
    let waiting = paths.iter().enumerate().filter(is_waiting);
    let waiting = Vec::from_iter(waiting.map(|(index, path)| (index, path, path.motion(false))));
    // A path of one box is taken to move with the other faces, as it does when the camera pans.
    let likely = waiting.iter().filter(|(_, path, _)| path.best() >= LIKELY && path.has_speed());
    let common = median(likely.filter_map(|(.., (_, speed))| *speed).collect());

    let mut pairs = Vec::new();
    for (index, path, (place, speed)) in waiting {
        let (from, is_speed_known) = (path.last(), path.has_speed());
        let forecast = Forecast { from, place, speed: speed.unwrap_or(common), is_speed_known };
        let (place, reach) = forecast.at(now);
        let mut choices =
            Vec::from_iter(near(boxes, place, reach * MAX_RATIO).filter_map(|(at, seen)| {
                // Known faces and strong boxes are served before doubtful ones.
                let doubt = 1.0 - path.best().midpoint(seen.candidate.confidence);
                let novelty = if is_speed_known { 0.0 } else { NOVELTY };
                Some((forecast.cost(seen)? + doubt + novelty, index, at))
            }));
        choices.sort_by(|a, b| a.0.total_cmp(&b.0));
        pairs.extend(choices.into_iter().take(CHOICES));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut is_continued = vec![false; paths.len()];
    for (_, path, at) in pairs {
        if !is_continued[path] && owners[at].is_none() {
            (is_continued[path], owners[at]) = (true, Some(path));
        }
    }
    owners
}

/// Joins each path that has just become established to a lost one that its speed leads back to. The
/// lost one may have had no speed of its own, or a wrong one.
fn link_backwards(paths: &mut Vec<Path>, now: &Moment, hold: f64) {
    let is_new = |path: &mut Path| {
        path.unpublished() == Some(ESTABLISHED)
            && path.last().moment.frame == now.frame
            && path.given().is_none()
    };
    let new = Vec::from_iter(paths.extract_if(.., is_new));
    let lost =
        Vec::from_iter((0..paths.len()).filter(|&at| paths[at].last().moment.frame < now.frame));
    for path in new {
        let (from, (place, speed)) = (path.first(), path.motion(true));
        let forecast =
            Forecast { from, place, speed: speed.unwrap_or_default(), is_speed_known: true };
        let costs = lost.iter().filter_map(|&index| {
            let last = paths[index].last();
            let is_in_time = last.moment.frame < from.moment.frame
                && last.moment.pause(&from.moment) <= path.patience(hold);
            Some((forecast.cost(last).filter(|_| is_in_time)?, index))
        });
        match costs.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, index)) => paths[index].append(path),
            None => paths.push(path),
        }
    }
}

fn is_duplicate(seen: &Seen, boxes: &[Seen]) -> bool {
    let Candidate { detection, confidence, .. } = &seen.candidate;
    *confidence < CLEAR
        && near(boxes, seen.place(), 2.0).any(|(_, Seen { candidate: other, .. })| {
            other.confidence > *confidence
                && other.detection.rect.overlap(detection.rect) > DUPLICATE
        })
}

/// The `boxes`, which are sorted from the left, whose centres are within so many `sizes` of `place`
/// across. Each comes with its index.
fn near(boxes: &[Seen], place: Place, sizes: f64) -> impl Iterator<Item = (usize, &Seen)> {
    let [first, end] = [-sizes, sizes].map(|sizes| {
        let limit = place.centre[0] + sizes * place.size();
        boxes.partition_point(|seen| seen.place().centre[0] < limit)
    });
    (first..).zip(&boxes[first..end])
}

/// With fewer than two speeds there is no common one.
fn median(mut speeds: Vec<Speed>) -> Speed {
    from_fn(|axis| {
        speeds.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        match speeds.len() {
            0 | 1 => 0.0,
            count => speeds[count / 2][axis].midpoint(speeds[(count - 1) / 2][axis]),
        }
    })
}
