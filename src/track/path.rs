//! One face's boxes through time: whether they are a face at all, and where it is in each frame.

use std::collections::VecDeque;

use super::place::{Place, Speed};
use super::shots::{Moment, SLACK};
use super::{Candidate, Numbers, USUAL_HOLD};
use crate::types::{Detection, Rect, Thumbnail};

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

/// A box with this confidence shows a face clearly, and one with the next is a face whatever its size.
pub const CLEAR: f64 = 0.8;
const CERTAIN: f64 = 0.85;
/// Otherwise a path needs its best box to reach the first bar, or the mean of its best few the second.
/// Both rise by the box's share of the frame's size, since large false boxes do nearly all the damage.
const BEST_BAR: f64 = 0.65;
const MEAN_BAR: f64 = 0.48;
const BEST_FEW: usize = 5;
/// What counts for each of those that a short path lacks.
const UNSEEN: f64 = 0.3;
/// A frame with no neighbours is judged as a photo is.
const PHOTO_BAR: f64 = 0.53;

/// A weak box often holds only a part of its face, so it grows by this share of what it lacks to be
/// clear. Above the next share of the frame's size, it grows by no more pixels.
const WEAK_GROWTH: f64 = 0.5;
const SMALL: f64 = 0.08;
/// An estimate gets less sure with time, so it grows by this share each second, for the usual hold.
const UNSEEN_GROWTH: f64 = 1.5;

/// A head is somebody else's if more than this share of its look changes by more than the tolerance.
const OTHER_LOOK: f64 = 0.35;
const LOOK_TOLERANCE: u8 = 5;

/// A box in its frame.
#[derive(Debug)]
pub struct Seen {
    pub moment: Moment,
    pub candidate: Candidate,
}

impl Seen {
    pub fn place(&self) -> Place {
        self.candidate.detection.rect.into()
    }
}

#[derive(Debug)]
pub struct Path {
    /// It is never empty. Boxes are forgotten once they can bear on no frame that is to come out.
    seen: VecDeque<Seen>,
    evidence: Evidence,
    is_face: bool,
    /// Who it is in the frames that are coming out. `None` before the first.
    identity: Option<Identity>,
}

#[derive(Debug, Default)]
struct Evidence {
    /// The highest confidences, from the best down.
    best: Vec<f64>,
    count: usize,
    /// The sum of the boxes' sizes, as shares of the frame's.
    sizes: f64,
    /// The number of frames in which it could have been seen, as far as that matters.
    chances: usize,
}

#[derive(Debug)]
struct Identity {
    number: u32,
    look: Thumbnail<6>,
    /// The frame of the latest box that has been given this number.
    frame: u64,
}

impl Identity {
    fn fits(&self, Seen { candidate, .. }: &Seen) -> bool {
        candidate.look.change(&self.look, LOOK_TOLERANCE) <= OTHER_LOOK
    }
}

impl Path {
    pub fn new(first: Seen) -> Self {
        let evidence = Evidence { chances: first.moment.run, ..Evidence::default() };
        let mut path = Self { seen: VecDeque::new(), evidence, is_face: false, identity: None };
        path.push(first);
        path
    }

    pub fn push(&mut self, seen: Seen) {
        let (evidence, confidence) = (&mut self.evidence, seen.candidate.confidence);
        evidence.best.insert(evidence.best.partition_point(|&best| best > confidence), confidence);
        evidence.best.truncate(BEST_FEW);
        evidence.count += 1;
        evidence.sizes += seen.place().share_of(seen.moment.size);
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
        self.evidence.best[0]
    }

    /// The number of its boxes, as long as none has come out.
    pub fn unpublished(&self) -> Option<usize> {
        self.identity.is_none().then_some(self.evidence.count)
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
    pub fn judge(&mut self) -> bool {
        let Evidence { best, count, sizes, chances } = &self.evidence;
        let (few, share) = (BEST_FEW.min(*chances), sizes / *count as f64);
        let mean = best.iter().chain(&[UNSEEN; BEST_FEW]).take(few).sum::<f64>() / few as f64;
        let in_video = (few - 1) as f64 / (BEST_FEW - 1) as f64;
        self.is_face |= best[0] >= CERTAIN.min(BEST_BAR + share)
            || mean >= PHOTO_BAR + (CLEAR.min(MEAN_BAR + share) - PHOTO_BAR) * in_video;
        self.is_face
    }

    /// Its box in the frame that comes out `now`, if it has one.
    pub fn advance(&mut self, now: &Moment, hold: f64, numbers: &mut Numbers) -> Option<Detection> {
        let memory = hold.max(MAX_SPEED_SPAN);
        let is_past =
            |seen: &Seen| seen.moment.frame < now.frame && seen.moment.pause(now) > memory;
        while self.seen.get(2).is_some_and(is_past) && now.frame < self.last().moment.frame + 2 {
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
        self.judge().then(|| {
            face.track = Some(self.identify(nearest, numbers));
            face
        })
    }

    /// The number of the person in the box at `index`. It changes after a long gap, and where the
    /// look changes for good: something may pass in front of a face, but then it looks as it did.
    fn identify(&mut self, index: usize, numbers: &mut Numbers) -> u32 {
        let (given, seen) = (self.given(), &self.seen[index]);
        let is_soon = |later: &&Seen| later.moment.start - seen.moment.start <= LONGEST_GAP;
        let mut soon = self.seen.range(index..).take_while(is_soon);
        let is_same = |identity: &Identity| {
            given.is_some()
                || identity.frame == seen.moment.frame
                || (index == 0
                    || self.seen[index - 1].moment.pause(&seen.moment) <= LONGEST_GAP + SLACK)
                    && soon.any(|later| identity.fits(later))
        };
        let fresh = || Identity {
            number: numbers.next(given),
            look: seen.candidate.look.clone(),
            frame: 0,
        };
        let mut identity = self.identity.take().filter(is_same).unwrap_or_else(fresh);
        if identity.fits(seen) {
            identity.look = seen.candidate.look.clone();
        }
        identity.frame = seen.moment.frame;
        self.identity.insert(identity).number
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
