//! Adds each box of a frame to the path that it continues, or starts a new path with it.

use std::array::from_fn;
use std::collections::HashMap;

use super::float_rect::{FloatRect, Velocity};
use super::observation::{CLEAR_CONFIDENCE, Candidate, Moment, TIME_TOLERANCE, TimedBox};
use super::path::{End, Path};

/// The search radius: how far a box may lie from where a path predicts it, in face sizes.
const BASE_RADIUS: f64 = 0.6;
/// The face sizes that the radius gains for each second of prediction.
const RADIUS_GROWTH: f64 = 1.2;
const RADIUS_GROWTH_WITHOUT_VELOCITY: f64 = 12.0;
const MAX_RADIUS: f64 = 3.0;
/// A box may be at most this many times as large, or as small, as the box that it follows.
const MAX_SIZE_RATIO: f64 = 1.5;
/// A doubtful box that overlaps a better one by more than this does not start a path.
const DUPLICATE_OVERLAP: f64 = 0.2;
/// The extra cost of linking any box to a path whose velocity is unknown.
const UNKNOWN_VELOCITY_COST: f64 = 0.3;
/// Only the paths that have reached this confidence are used to estimate the camera's motion.
const CAMERA_MOTION_CONFIDENCE: f64 = 0.5;
/// Each path competes only for its cheapest few boxes, so that a pile of boxes takes little memory.
const MAX_PAIRS_PER_PATH: usize = 4;
/// With this many boxes, a new path's velocity is known well enough to extrapolate it backwards.
const BOXES_TO_LINK_BACKWARDS: usize = 4;

/// A prediction of a path's motion beyond one of its ends.
struct Prediction<'a> {
    /// The box at that end.
    from: &'a TimedBox,
    rect: FloatRect,
    velocity: Velocity,
    is_velocity_known: bool,
}

impl Prediction<'_> {
    /// The predicted rectangle at `moment`, and the search radius around it.
    fn at(&self, moment: &Moment) -> (FloatRect, f64) {
        let seconds = moment.start - self.from.moment.start;
        let growth =
            if self.is_velocity_known { RADIUS_GROWTH } else { RADIUS_GROWTH_WITHOUT_VELOCITY };
        let radius = (BASE_RADIUS + growth * seconds.abs()).min(MAX_RADIUS);
        (self.rect.moved(self.velocity, seconds), radius)
    }

    /// The cost of linking `found` to the path, which is lower for a likelier match. Returns `None`
    /// if it cannot be the same face.
    fn cost(&self, found: &TimedBox) -> Option<f64> {
        let (rect, radius) = self.at(&found.moment);
        let (distance, ratio) = (rect.distance(&found.rect()), rect.size_ratio(&found.rect()));
        let (own, other) = (&self.from.candidate.detection, &found.candidate.detection);
        let is_compatible =
            (own.cascade, own.keep, own.track) == (other.cascade, other.keep, other.track);
        let seconds = (found.moment.start - self.from.moment.start).abs();
        (is_compatible && distance <= radius && ratio <= MAX_SIZE_RATIO)
            .then(|| distance + libm::log(ratio) + seconds)
    }
}

/// Links the `candidates` of the frame `now` to `paths`, which must all be in that frame's shot.
pub fn link(paths: &mut Vec<Path>, candidates: Vec<Candidate>, now: &Moment, hold: f64) {
    let timed = |candidate| TimedBox { moment: *now, candidate };
    let mut boxes = Vec::from_iter(candidates.into_iter().map(timed));
    boxes.sort_by(|a, b| a.rect().centre[0].total_cmp(&b.rect().centre[0]));
    let owners = assign(paths, &boxes, now, hold);
    let are_duplicates = Vec::from_iter(boxes.iter().map(|found| is_duplicate(found, &boxes)));
    for ((found, owner), is_duplicate) in boxes.into_iter().zip(owners).zip(are_duplicates) {
        match owner {
            Some(owner) => paths[owner].push(found),
            None if is_duplicate => {}
            None => paths.push(Path::new(found)),
        }
    }
    link_backwards(paths, now, hold);
}

/// Returns, for each of the `boxes`, the index of the path that it continues. A box that came with
/// a track number goes to that track. The others are assigned greedily, the cheapest pair first.
fn assign(paths: &[Path], boxes: &[TimedBox], now: &Moment, hold: f64) -> Vec<Option<usize>> {
    let mut given: HashMap<_, _> = (paths.iter().enumerate())
        .filter_map(|(index, path)| Some((path.given_track()?, index)))
        .collect();
    let mut owners =
        Vec::from_iter(boxes.iter().map(|found| given.remove(&found.candidate.detection.track?)));

    let is_active = |(_, path): &(usize, &Path)| {
        path.given_track().is_none()
            && path.last().moment.gap_to(now) <= path.max_gap(hold) + TIME_TOLERANCE
    };
    let active = paths.iter().enumerate().filter(is_active);
    let active = Vec::from_iter(active.map(|(index, path)| (index, path, path.motion(End::Last))));
    // A path of one box is assumed to move with the other faces, as it does when the camera pans.
    let reliable = active.iter().filter(|(_, path, _)| {
        path.best_confidence() >= CAMERA_MOTION_CONFIDENCE && path.has_reliable_velocity()
    });
    let camera = median(reliable.filter_map(|(.., (_, velocity))| *velocity).collect());

    let mut pairs = Vec::new();
    for (path_index, path, (rect, velocity)) in active {
        let (velocity, is_velocity_known) =
            (velocity.unwrap_or(camera), path.has_reliable_velocity());
        let prediction = Prediction { from: path.last(), rect, velocity, is_velocity_known };
        let (rect, radius) = prediction.at(now);
        let penalty = if is_velocity_known { 0.0 } else { UNKNOWN_VELOCITY_COST };
        let nearby = boxes_near(boxes, rect, radius * MAX_SIZE_RATIO);
        let mut own_pairs = Vec::from_iter(nearby.filter_map(|(box_index, found)| {
            // Known faces and strong boxes are matched before doubtful ones.
            let doubt = 1.0 - path.best_confidence().midpoint(found.candidate.confidence);
            Some((prediction.cost(found)? + doubt + penalty, path_index, box_index))
        }));
        own_pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        pairs.extend(own_pairs.into_iter().take(MAX_PAIRS_PER_PATH));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut is_continued = vec![false; paths.len()];
    for (_, path_index, box_index) in pairs {
        if !is_continued[path_index] && owners[box_index].is_none() {
            is_continued[path_index] = true;
            owners[box_index] = Some(path_index);
        }
    }
    owners
}

/// Extrapolates backwards each new path whose velocity has just become known, and appends it to any
/// lost path that it leads to. The lost path may have had no velocity of its own, or a wrong one.
fn link_backwards(paths: &mut Vec<Path>, now: &Moment, hold: f64) {
    let is_new = |path: &mut Path| {
        path.box_count_if_unnumbered() == Some(BOXES_TO_LINK_BACKWARDS)
            && path.last().moment.frame == now.frame
            && path.given_track().is_none()
    };
    let new = Vec::from_iter(paths.extract_if(.., is_new));
    let is_lost = |&index: &usize| paths[index].last().moment.frame < now.frame;
    let lost = Vec::from_iter((0..paths.len()).filter(is_lost));
    for path in new {
        let (from, (rect, velocity)) = (path.first(), path.motion(End::First));
        let velocity = velocity.unwrap_or_default();
        let prediction = Prediction { from, rect, velocity, is_velocity_known: true };
        let costs = lost.iter().filter_map(|&index| {
            let last = paths[index].last();
            let is_in_time = last.moment.frame < from.moment.frame
                && last.moment.gap_to(&from.moment) <= path.max_gap(hold);
            Some((prediction.cost(last).filter(|_| is_in_time)?, index))
        });
        match costs.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, index)) => paths[index].append(path),
            None => paths.push(path),
        }
    }
}

fn is_duplicate(found: &TimedBox, boxes: &[TimedBox]) -> bool {
    let Candidate { detection, confidence, .. } = &found.candidate;
    *confidence < CLEAR_CONFIDENCE
        && boxes_near(boxes, found.rect(), 2.0).any(|(_, TimedBox { candidate: other, .. })| {
            other.confidence > *confidence
                && other.detection.rect.overlap(detection.rect) > DUPLICATE_OVERLAP
        })
}

/// The boxes, with their indices, whose centres are horizontally within `radius` face sizes of the
/// centre of `rect`. The `boxes` must be sorted by their centres, from the left.
fn boxes_near(
    boxes: &[TimedBox],
    rect: FloatRect,
    radius: f64,
) -> impl Iterator<Item = (usize, &TimedBox)> {
    let [first, end] = [-radius, radius].map(|offset| {
        let limit = rect.centre[0] + offset * rect.size();
        boxes.partition_point(|found| found.rect().centre[0] < limit)
    });
    (first..).zip(&boxes[first..end])
}

/// The median along each axis. It is zero for fewer than two velocities, because one face alone
/// says nothing of the camera.
fn median(mut velocities: Vec<Velocity>) -> Velocity {
    from_fn(|axis| {
        velocities.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        match velocities.len() {
            0 | 1 => 0.0,
            count => velocities[count / 2][axis].midpoint(velocities[(count - 1) / 2][axis]),
        }
    })
}
