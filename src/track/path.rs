//! One face's boxes through time: whether they are a face at all, and where it is in each frame.

use std::collections::VecDeque;

use super::evidence::Evidence;
use super::identity::{Identity, Numbers};
use super::place::{Place, Speed};
use super::seen::{CLEAR, Moment, SLACK, Seen};
use crate::types::{Detection, Rect};

/// The default for how long a track is carried on at each end, in seconds.
pub const USUAL_HOLD: f64 = 0.2;
/// A face that is unseen for longer than this many seconds may come back as somebody else.
pub const LONGEST_GAP: f64 = 0.6;
/// A gap is filled if it is at most this many times the hold.
pub const FILLED_HOLDS: f64 = 3.0;
/// Boxes that are further apart than this in time do not give a speed to rely on.
const SPARSE: f64 = 0.25;

/// The seconds on each side over which a centre and a size are smoothed.
const CENTRE_SPAN: f64 = 0.1;
const SIZE_SPAN: f64 = 0.2;
/// The seconds over which a speed is measured. A long hold takes more, up to the limit.
const SPEED_SPAN: f64 = 0.3;
const MAX_SPEED_SPAN: f64 = 1.0;
/// Motion by less than this share of a box's size is the search's jitter.
const JITTER: f64 = 0.1;

/// A weak box often holds only a part of its face, so it grows by this share of what it lacks to be
/// clear.
const WEAK_GROWTH: f64 = 0.25;
/// A box above this share of the frame's size grows by only as many pixels as one of that size.
const SMALL: f64 = 0.08;
/// An estimate gets less sure with time, so it grows by this share each second, for the usual hold.
const UNSEEN_GROWTH: f64 = 0.75;

#[derive(Debug)]
pub struct Path {
    /// It is never empty. Boxes are forgotten once they can bear on no frame that is to come out.
    seen: VecDeque<Seen>,
    evidence: Evidence,
    is_face: bool,
    /// Who it is in the frames that are coming out. `None` before the first.
    person: Option<Person>,
    /// Its number as a near miss, if it has come out as one.
    near_miss: Option<u32>,
}

/// The boxes of one frame.
#[derive(Debug, Default)]
pub struct Boxes {
    pub faces: Vec<Detection>,
    /// Those of the paths that fell just short of being faces.
    pub near_misses: Vec<Detection>,
}

/// The person on a path, as of its latest box to have come out.
#[derive(Debug)]
struct Person {
    identity: Identity,
    number: u32,
    /// The frame of that box.
    frame: u64,
    stretch: Stretch,
}

/// What a number stands for. A gap between two people is neither's, and its halves may be on either.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stretch {
    Leaving,
    Arriving,
    Person,
}

impl Path {
    pub fn new(first: Seen) -> Self {
        let (seen, evidence, is_face, person, near_miss) = Default::default();
        let mut path = Self { seen, evidence, is_face, person, near_miss };
        path.push(first);
        path
    }

    pub fn push(&mut self, seen: Seen) {
        self.evidence.add(&seen);
        self.seen.push_back(seen);
    }

    /// Continues it with the boxes of a `later` path.
    pub fn append(&mut self, later: Self) {
        later.seen.into_iter().for_each(|seen| self.push(seen));
    }

    pub fn first(&self) -> &Seen {
        &self.seen[0]
    }

    pub fn last(&self) -> &Seen {
        &self.seen[self.seen.len() - 1]
    }

    pub fn best(&self) -> f64 {
        self.evidence.best()
    }

    /// The number of its boxes, as long as none has come out.
    pub fn unpublished(&self) -> Option<usize> {
        self.person.is_none().then_some(self.evidence.count)
    }

    /// The track that its boxes were given with. Such a path has been filled and held already.
    pub fn given(&self) -> Option<u32> {
        self.first().candidate.detection.track
    }

    pub fn has_speed(&self) -> bool {
        let before = self.seen.iter().nth_back(1);
        before.is_some_and(|before| self.last().moment.start - before.moment.start <= SPARSE)
    }

    /// Where it is at its first or its last box, and its speed there if it has several.
    pub fn motion(&self, is_first: bool) -> (Place, Option<Speed>) {
        let index = if is_first { 0 } else { self.seen.len() - 1 };
        let speed = (self.seen.len() > 1).then(|| self.speed(index, SPEED_SPAN));
        (self.fit(index, self.near(index, CENTRE_SPAN)).0, speed)
    }

    /// Takes note of a new frame, before any of its boxes are linked.
    pub fn note(&mut self, now: &Moment) {
        let last = &mut self.seen.back_mut().expect("a path has a box").moment;
        if last.frame + 1 == now.frame {
            last.end = now.start;
        }
        if last.shot == now.shot {
            self.evidence.chances = self.evidence.chances.max(now.run);
        }
    }

    /// How long after its last box another may continue it.
    pub fn patience(&self, hold: f64) -> f64 {
        match self.best() >= CLEAR {
            true => LONGEST_GAP.max(2.0 * hold),
            false if self.evidence.count > 1 => LONGEST_GAP,
            false => USUAL_HOLD,
        }
    }

    /// Whether nothing can continue it any more. A new path may, until its own speed is known.
    pub fn has_ended(&self, now: &Moment, hold: f64) -> bool {
        let last = &self.last().moment;
        last.shot != now.shot || last.pause(now) > LONGEST_GAP.max(self.patience(hold)) + SPEED_SPAN
    }

    /// Whether it has no box for `now`, or for any later frame.
    pub fn is_over(&self, now: &Moment, hold: f64) -> bool {
        let last = &self.last().moment;
        last.frame < now.frame && !last.is_within(hold, now)
    }

    /// Whether it is a face, by all its boxes so far. Once it is one, it stays so.
    fn judge(&mut self) -> bool {
        self.is_face |= self.evidence.is_enough();
        self.is_face
    }

    /// Whether it is a face, or else worth suggesting as one.
    pub fn is_of_interest(&mut self) -> bool {
        self.judge() || self.evidence.is_near()
    }

    /// Adds its box for the frame that comes out `now`, if it has one, to the faces or the near misses.
    pub fn advance(&mut self, now: &Moment, hold: f64, numbers: &mut Numbers, boxes: &mut Boxes) {
        let Some((nearest, mut face)) = self.box_at(now, hold) else { return };
        if self.judge() {
            face.track = Some(self.number(nearest, now, numbers));
            boxes.faces.push(face);
        } else if self.evidence.is_near() {
            face.track = Some(*self.near_miss.get_or_insert_with(|| numbers.next_near_miss()));
            boxes.near_misses.push(face);
        }
    }

    /// The box comes with the index of the one that it is made from.
    fn box_at(&mut self, now: &Moment, hold: f64) -> Option<(usize, Detection)> {
        let memory = hold.max(MAX_SPEED_SPAN);
        let is_past =
            |seen: &Seen| seen.moment.frame < now.frame && seen.moment.pause(now) > memory;
        // Two boxes always stay, for a speed. None goes after the end, so that the speed stays the same.
        while self.seen.get(2).is_some_and(is_past) && now.frame <= self.last().moment.frame + 1 {
            self.seen.pop_front();
        }
        let next = self.seen.partition_point(|seen| seen.moment.frame < now.frame);
        let nearest = next.min(self.seen.len() - 1);
        let mut face = self.seen[nearest].candidate.detection;
        if self.seen[nearest].moment.frame != now.frame {
            // A box that is kept stands for nothing but itself, and must not uncover other frames.
            face.rect =
                self.estimate(now, next, hold).filter(|_| !face.keep)?.in_image(now.size)?;
            (face.estimated, face.neighbors, face.landmarks) = (true, 0, None);
        } else if !self.seen[nearest].candidate.is_exact {
            face.rect = self.smoothed(nearest).in_image(now.size).unwrap_or(face.rect);
        }
        Some((nearest, face))
    }

    /// The number of its track `now`, which is at the box at `index` or is estimated from that.
    ///
    /// The gap between two people has numbers of its own. So a track ends in an estimate only where
    /// the hold ended it, which tells a later run whether a longer hold should carry it further.
    fn number(&mut self, index: usize, now: &Moment, numbers: &mut Numbers) -> u32 {
        let (given, at) = (self.given(), self.seen[index].moment);
        let is_soon = |later: &&Seen| later.moment.start - at.start <= LONGEST_GAP;
        let soon = Vec::from_iter(self.seen.range(index..).take_while(is_soon));
        let before = index.checked_sub(1).map(|before| self.seen[before].moment);
        let was_lost = before.is_some_and(|before| before.pause(&at) > LONGEST_GAP + SLACK);
        let is_same = |person: &mut Person| {
            given.is_some()
                || person.frame == at.frame
                || (!was_lost && person.identity.goes_on(&soon))
        };
        let stretch = match before.filter(|_| now.frame < at.frame) {
            Some(before) if now.frame <= before.frame.midpoint(at.frame) => Stretch::Leaving,
            Some(_) => Stretch::Arriving,
            None => Stretch::Person,
        };
        let mut person = self.person.take_if(is_same).unwrap_or_else(|| {
            let (identity, number) = (Identity::new(&soon), numbers.next(given));
            Person { identity, number, frame: at.frame, stretch }
        });
        if person.stretch < stretch {
            (person.number, person.stretch) = (numbers.next(given), stretch);
        }
        person.frame = at.frame;
        self.person.insert(person).number
    }

    /// Where it is in a frame in which it was not seen. `next` is the index of the first later box.
    fn estimate(&self, now: &Moment, next: usize, hold: f64) -> Option<Place> {
        if next == 0 || next == self.seen.len() {
            return self.carried(now, next == 0, hold);
        }
        let (before, after) = (&self.seen[next - 1].moment, &self.seen[next].moment);
        let is_filled = before.pause(after) <= FILLED_HOLDS * hold + SLACK
            || before.is_within(hold, now)
            || after.is_within(hold, now);
        let part = (now.start - before.start) / (after.start - before.start);
        let unseen = (now.start - before.start).min(after.start - now.start);
        (is_filled && self.given().is_none()).then(|| {
            self.smoothed(next - 1)
                .towards(self.smoothed(next), part)
                .grown(self.unseen_growth(unseen))
        })
    }

    /// Where its speed takes it, before its first box or after its last.
    fn carried(&self, now: &Moment, is_before: bool, hold: f64) -> Option<Place> {
        let index = if is_before { 0 } else { self.seen.len() - 1 };
        let (Seen { moment, candidate }, mut all) = (&self.seen[index], self.seen.iter());
        let is_found = |seen: &&Seen| self.given().is_none() || !seen.candidate.detection.estimated;
        let found = if is_before { all.find(is_found) } else { all.rfind(is_found) }?;
        // A given track goes further only for a longer hold, and only if the hold is what ended it.
        let Detection { rect, estimated, .. } = candidate.detection;
        let is_inside = rect.grown(1).intersection(Rect::covering(now.size)) == Some(rect.grown(1));
        let may_go_on = self.given().is_none() || (hold > USUAL_HOLD && estimated && is_inside);
        (may_go_on && moment.shot == now.shot && found.moment.is_within(hold, now)).then(|| {
            let speed = self.speed(index, hold.clamp(SPEED_SPAN, MAX_SPEED_SPAN));
            self.smoothed(index)
                .moved(speed, now.start - moment.start)
                .grown(self.unseen_growth(now.start - moment.start))
        })
    }

    fn unseen_growth(&self, seconds: f64) -> f64 {
        let rate = if self.first().candidate.is_exact { 0.0 } else { UNSEEN_GROWTH };
        rate * seconds.abs().min(USUAL_HOLD)
    }

    fn smoothed(&self, index: usize) -> Place {
        if self.seen[index].candidate.is_exact {
            return self.seen[index].place();
        }
        let [centre, sides] =
            [CENTRE_SPAN, SIZE_SPAN].map(|span| self.fit(index, self.near(index, span)).0);
        let confidences = self.near(index, SIZE_SPAN).map(|seen| seen.candidate.confidence);
        let confidence = confidences.clone().sum::<f64>() / confidences.count() as f64;
        let smallness = (SMALL / sides.share_of(self.seen[index].moment.size)).min(1.0);
        let growth = WEAK_GROWTH * (CLEAR - confidence).max(0.0) * smallness;
        Place { centre: centre.centre, ..sides }.grown(growth)
    }

    /// The speed at the first or the last box, over `span` seconds or to the box next to it.
    fn speed(&self, index: usize, span: f64) -> Speed {
        let time = |index: usize| self.seen[index.min(self.seen.len() - 1)].moment.start;
        let step = (time(index + 1) - time(index)).max(time(index) - time(index.saturating_sub(1)));
        let (place, speed) = self.fit(index, self.near(index, span.max(step)));
        let duration = span.max(step).min(self.last().moment.start - self.first().moment.start);
        if place.distance(&place.moved(speed, duration)) < JITTER { [0.0; 2] } else { speed }
    }

    /// The boxes within `span` seconds of the one at `index`.
    fn near(&self, index: usize, span: f64) -> impl Iterator<Item = &Seen> + Clone {
        let middle = self.seen[index].moment.start;
        let until = |limit: f64| self.seen.partition_point(|seen| seen.moment.start < limit);
        self.seen.range(until(middle - span - SLACK)..until(middle + span + SLACK))
    }

    /// The steady motion of `boxes`, at the time of the one at `index`. Weak boxes count for less.
    fn fit<'a>(
        &self,
        index: usize,
        boxes: impl Iterator<Item = &'a Seen> + Clone,
    ) -> (Place, Speed) {
        let middle = self.seen[index].moment.start;
        Place::fit(boxes.map(move |seen| {
            let confidence = seen.candidate.confidence;
            (seen.place(), seen.moment.start - middle, confidence * confidence)
        }))
    }
}
