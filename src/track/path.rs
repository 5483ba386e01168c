//! A path is a chain of linked boxes within one shot. It smooths those boxes, interpolates across
//! the gaps between them, and extrapolates beyond both ends for the time of the *hold*.

use std::collections::VecDeque;

use super::evidence::Evidence;
use super::float_rect::{FloatRect, Velocity};
use super::identity::{Identity, TrackNumbers};
use super::observation::{CLEAR_CONFIDENCE, Moment, TIME_TOLERANCE, TimedBox};
use crate::types::{Detection, Rect};

/// The default time for which a track is extended at each end, in seconds.
pub const DEFAULT_HOLD: f64 = 0.2;
/// After a gap of more than this many seconds, a face is not assumed to be the same person's.
const LONG_GAP: f64 = 0.6;
/// A gap is filled with estimated boxes if it lasts at most this many times the hold.
pub const FILLED_GAP_IN_HOLDS: f64 = 3.0;
/// Two boxes that are more than this many seconds apart do not give a reliable velocity.
const MAX_VELOCITY_STEP: f64 = 0.25;

/// The seconds on each side of a box over which its centre is smoothed.
const CENTRE_SPAN: f64 = 0.1;
/// The seconds on each side of a box over which its size is smoothed.
const SIZE_SPAN: f64 = 0.2;
/// The seconds over which a velocity is measured. A longer hold lengthens this, up to the maximum.
const VELOCITY_SPAN: f64 = 0.3;
const MAX_VELOCITY_SPAN: f64 = 1.0;
/// A movement of less than this many face sizes is put down to the detector's jitter.
const JITTER: f64 = 0.1;

/// A weak box often holds only part of its face, so it is enlarged. Its sides grow by this factor
/// times the amount by which its confidence falls short of [`CLEAR_CONFIDENCE`].
const WEAK_BOX_GROWTH: f64 = 0.25;
/// A weak box above this share of the frame's size grows by no more pixels than one of that size.
const SMALL_BOX_SHARE: f64 = 0.08;
/// An estimated box gets less certain with time, so its sides grow by this share for each second
/// from the nearest found box, up to the default hold.
const ESTIMATE_GROWTH: f64 = 0.75;

#[derive(Debug)]
pub struct Path {
    /// The boxes in order of time, of which there is always at least one. Old boxes are dropped
    /// once they can affect no frame that is still to be emitted.
    boxes: VecDeque<TimedBox>,
    evidence: Evidence,
    is_face: bool,
    /// The person in the latest frame that was emitted as a face, if there has been one.
    person: Option<Person>,
    /// The path's number as a near miss, if it has been emitted as one.
    near_miss_number: Option<u32>,
}

/// One of the two ends of a path.
#[derive(Clone, Copy, Debug)]
pub enum End {
    First,
    Last,
}

/// The boxes that the paths yield for one frame.
#[derive(Debug, Default)]
pub struct FrameBoxes {
    pub faces: Vec<Detection>,
    /// The boxes of the paths that fell just short of being faces.
    pub near_misses: Vec<Detection>,
}

/// The person who is currently on a path.
#[derive(Debug)]
struct Person {
    identity: Identity,
    track: u32,
    /// The frame of the latest box that was compared with `identity`.
    checked_frame: u64,
    /// The segment that `track` numbers.
    segment: Segment,
}

/// Where a path passes from one person to another across a gap, the boxes in the gap may show
/// either of them. So each half of the gap is a track of its own, before the new person's track.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Segment {
    FirstHalfOfGap,
    SecondHalfOfGap,
    Person,
}

impl Path {
    pub fn new(first: TimedBox) -> Self {
        let mut path = Self {
            boxes: VecDeque::new(),
            evidence: Evidence::default(),
            is_face: false,
            person: None,
            near_miss_number: None,
        };
        path.push(first);
        path
    }

    pub fn push(&mut self, found: TimedBox) {
        self.evidence.add(&found);
        self.boxes.push_back(found);
    }

    /// Continues this path with the boxes of a `later` one.
    pub fn append(&mut self, later: Self) {
        later.boxes.into_iter().for_each(|found| self.push(found));
    }

    pub fn first(&self) -> &TimedBox {
        &self.boxes[0]
    }

    pub fn last(&self) -> &TimedBox {
        &self.boxes[self.index_of(End::Last)]
    }

    fn index_of(&self, end: End) -> usize {
        match end {
            End::First => 0,
            End::Last => self.boxes.len() - 1,
        }
    }

    pub fn best_confidence(&self) -> f64 {
        self.evidence.best_confidence()
    }

    /// The number of boxes, or `None` once the path has been emitted with a track number.
    pub fn box_count_if_unnumbered(&self) -> Option<usize> {
        self.person.is_none().then_some(self.evidence.box_count)
    }

    /// The track number that the caller supplied with the boxes, if any. Such boxes come from an
    /// earlier run, which has already filled their gaps and extended their ends.
    pub fn given_track(&self) -> Option<u32> {
        self.first().candidate.detection.track
    }

    /// Whether the last two boxes are close enough in time to give a velocity.
    pub fn has_reliable_velocity(&self) -> bool {
        let previous = self.boxes.iter().nth_back(1);
        previous.is_some_and(|previous| {
            self.last().moment.start - previous.moment.start <= MAX_VELOCITY_STEP
        })
    }

    /// The smoothed rectangle at one `end`, and the velocity there if the path has several boxes.
    pub fn motion(&self, end: End) -> (FloatRect, Option<Velocity>) {
        let index = self.index_of(end);
        let velocity = (self.boxes.len() > 1).then(|| self.velocity(index, VELOCITY_SPAN));
        (self.fit(index, CENTRE_SPAN).0, velocity)
    }

    /// Takes note of a new frame, before any of that frame's boxes are linked.
    pub fn begin_frame(&mut self, now: &Moment) {
        let last = &mut self.boxes.back_mut().expect("a path has a box").moment;
        if last.frame + 1 == now.frame {
            last.end = now.start;
        }
        if last.shot == now.shot {
            self.evidence.note_run(now.run_length);
        }
    }

    /// The longest gap that the path can bridge, in seconds. A more convincing path waits longer.
    pub fn max_gap(&self, hold: f64) -> f64 {
        match self.best_confidence() >= CLEAR_CONFIDENCE {
            true => LONG_GAP.max(2.0 * hold),
            false if self.evidence.box_count > 1 => LONG_GAP,
            false => DEFAULT_HOLD,
        }
    }

    /// Whether nothing can continue the path any more. It outlasts its longest gap, because a new
    /// path may be linked back to it once that path's own velocity is known.
    pub fn has_ended(&self, now: &Moment, hold: f64) -> bool {
        let last = &self.last().moment;
        last.shot != now.shot || last.gap_to(now) > LONG_GAP.max(self.max_gap(hold)) + VELOCITY_SPAN
    }

    /// Whether the path has no box to emit for `now`, or for any later frame.
    pub fn is_exhausted(&self, now: &Moment, hold: f64) -> bool {
        let last = &self.last().moment;
        last.frame < now.frame && !last.is_within(hold, now)
    }

    /// Judges by its boxes so far whether the path is a face. Once it is one, it stays one.
    fn judge(&mut self) -> bool {
        self.is_face |= self.evidence.is_sufficient();
        self.is_face
    }

    /// Whether the path is a face or a near miss.
    pub fn is_worth_keeping(&mut self) -> bool {
        self.judge() || self.evidence.passes_as_photo()
    }

    /// Adds the path's box for the frame `now`, if it has one, to the faces or the near misses in
    /// `output`. Frames must be emitted in order.
    pub fn emit_box(
        &mut self,
        now: &Moment,
        hold: f64,
        numbers: &mut TrackNumbers,
        output: &mut FrameBoxes,
    ) {
        self.drop_old_boxes(now, hold);
        let Some((source, mut face)) = self.box_at(now, hold) else { return };
        if self.judge() {
            face.track = Some(self.track_number(source, now, numbers));
            output.faces.push(face);
        } else if self.evidence.passes_as_photo() {
            let number = self.near_miss_number.get_or_insert_with(|| numbers.next_near_miss());
            face.track = Some(*number);
            output.near_misses.push(face);
        }
    }

    /// Two old boxes always remain, to give a velocity. No box is dropped while the path is being
    /// extrapolated past its end, so that the velocity stays constant there.
    fn drop_old_boxes(&mut self, now: &Moment, hold: f64) {
        let max_age = hold.max(MAX_VELOCITY_SPAN);
        let is_old =
            |found: &TimedBox| found.moment.frame < now.frame && found.moment.gap_to(now) > max_age;
        while self.boxes.get(2).is_some_and(is_old) && now.frame <= self.last().moment.frame + 1 {
            self.boxes.pop_front();
        }
    }

    /// The detection for the frame `now`, after the index of the box that it is based on. That is
    /// the frame's own box, or else the next one, or else the last.
    fn box_at(&self, now: &Moment, hold: f64) -> Option<(usize, Detection)> {
        let next = self.boxes.partition_point(|found| found.moment.frame < now.frame);
        let source = next.min(self.boxes.len() - 1);
        let mut face = self.boxes[source].candidate.detection;
        if self.boxes[source].moment.frame != now.frame {
            // A box that is marked `keep` must not leave anything visible in other frames.
            let estimate = self.estimate(now, next, hold).filter(|_| !face.keep)?;
            face.rect = estimate.clipped_to(now.size)?;
            (face.estimated, face.neighbors, face.landmarks) = (true, 0, None);
        } else if !self.boxes[source].candidate.is_exact {
            face.rect = self.smoothed(source).clipped_to(now.size).unwrap_or(face.rect);
        }
        Some((source, face))
    }

    /// The track number for the frame `now`, whose detection is based on the box at `index`.
    ///
    /// A gap between two people gets [numbers of its own](Segment). So a person's track ends in an
    /// estimated box only where the hold ran out, which tells a later run with a longer hold that
    /// it should extend the track.
    fn track_number(&mut self, index: usize, now: &Moment, numbers: &mut TrackNumbers) -> u32 {
        let (given, source) = (self.given_track(), self.boxes[index].moment);
        let is_soon = |later: &&TimedBox| later.moment.start - source.start <= LONG_GAP;
        let upcoming = Vec::from_iter(self.boxes.range(index..).take_while(is_soon));
        let previous = index.checked_sub(1).map(|previous| self.boxes[previous].moment);
        let was_lost =
            previous.is_some_and(|previous| previous.gap_to(&source) > LONG_GAP + TIME_TOLERANCE);
        let is_same = |person: &mut Person| {
            given.is_some()
                || person.checked_frame == source.frame
                || (!was_lost && person.identity.continues_in(&upcoming))
        };
        let segment = match previous.filter(|_| now.frame < source.frame) {
            Some(previous) if now.frame <= previous.frame.midpoint(source.frame) => {
                Segment::FirstHalfOfGap
            }
            Some(_) => Segment::SecondHalfOfGap,
            None => Segment::Person,
        };
        let mut person = self.person.take_if(is_same).unwrap_or_else(|| {
            let (identity, track) = (Identity::new(&upcoming), numbers.next(given));
            Person { identity, track, checked_frame: source.frame, segment }
        });
        if person.segment < segment {
            (person.track, person.segment) = (numbers.next(given), segment);
        }
        person.checked_frame = source.frame;
        self.person.insert(person).track
    }

    /// Estimates where the face is in a frame that has no box of its own. `next` is the index of
    /// the first later box.
    fn estimate(&self, now: &Moment, next: usize, hold: f64) -> Option<FloatRect> {
        match next {
            0 => self.extrapolate(now, End::First, hold),
            _ if next == self.boxes.len() => self.extrapolate(now, End::Last, hold),
            _ => self.interpolate(now, next, hold),
        }
    }

    /// Estimates where the face is in the gap before the box at `next`. A gap that is too long to
    /// fill has boxes only within the hold of its edges.
    fn interpolate(&self, now: &Moment, next: usize, hold: f64) -> Option<FloatRect> {
        let (before, after) = (&self.boxes[next - 1].moment, &self.boxes[next].moment);
        let is_filled = before.gap_to(after) <= FILLED_GAP_IN_HOLDS * hold + TIME_TOLERANCE
            || before.is_within(hold, now)
            || after.is_within(hold, now);
        let fraction = (now.start - before.start) / (after.start - before.start);
        let seconds_to_box = (now.start - before.start).min(after.start - now.start);
        (is_filled && self.given_track().is_none()).then(|| {
            self.smoothed(next - 1)
                .interpolated(self.smoothed(next), fraction)
                .grown(self.estimate_growth(seconds_to_box))
        })
    }

    /// Estimates from its velocity where the face is, within the hold beyond one `end`.
    fn extrapolate(&self, now: &Moment, end: End, hold: f64) -> Option<FloatRect> {
        let (index, is_given) = (self.index_of(end), self.given_track().is_some());
        let TimedBox { moment, candidate } = &self.boxes[index];
        // The hold counts from the outermost box that a search found. A given track may already
        // have estimated boxes beyond that.
        let was_found = |other: &&TimedBox| !is_given || !other.candidate.detection.estimated;
        let outermost = match end {
            End::First => self.boxes.iter().find(was_found),
            End::Last => self.boxes.iter().rfind(was_found),
        }?;
        // A given track is extended only for a longer hold, and only if it was the hold that ended
        // it. In that case its outermost box is estimated, and clear of the frame's edges.
        let Detection { rect, estimated, .. } = candidate.detection;
        let is_inside = rect.grown(1).intersection(Rect::covering(now.size)) == Some(rect.grown(1));
        let may_extend = !is_given || (hold > DEFAULT_HOLD && estimated && is_inside);
        (may_extend && moment.shot == now.shot && outermost.moment.is_within(hold, now)).then(
            || {
                let velocity = self.velocity(index, hold.clamp(VELOCITY_SPAN, MAX_VELOCITY_SPAN));
                let seconds = now.start - moment.start;
                self.smoothed(index).moved(velocity, seconds).grown(self.estimate_growth(seconds))
            },
        )
    }

    /// The share by which an estimated box grows when it is `seconds` from a found one.
    fn estimate_growth(&self, seconds: f64) -> f64 {
        let rate = if self.first().candidate.is_exact { 0.0 } else { ESTIMATE_GROWTH };
        rate * seconds.abs().min(DEFAULT_HOLD)
    }

    /// The box at `index`, smoothed with its neighbours and enlarged if they are weak. An exact box
    /// is returned unchanged.
    fn smoothed(&self, index: usize) -> FloatRect {
        if self.boxes[index].candidate.is_exact {
            return self.boxes[index].rect();
        }
        let centre = self.fit(index, CENTRE_SPAN).0.centre;
        let rect = FloatRect { centre, sides: self.fit(index, SIZE_SPAN).0.sides };
        let confidences = self.neighbours(index, SIZE_SPAN).map(|found| found.candidate.confidence);
        let confidence = confidences.clone().sum::<f64>() / confidences.count() as f64;
        let smallness = (SMALL_BOX_SHARE / rect.share_of(self.boxes[index].moment.size)).min(1.0);
        rect.grown(WEAK_BOX_GROWTH * (CLEAR_CONFIDENCE - confidence).max(0.0) * smallness)
    }

    /// The velocity at the first or the last box. It is measured over `span` seconds, or as far as
    /// the adjacent box if that is further away.
    fn velocity(&self, index: usize, span: f64) -> Velocity {
        let time = |index: usize| self.boxes[index.min(self.boxes.len() - 1)].moment.start;
        let step = (time(index + 1) - time(index)).max(time(index) - time(index.saturating_sub(1)));
        let span = span.max(step);
        let (rect, velocity) = self.fit(index, span);
        let duration = span.min(self.last().moment.start - self.first().moment.start);
        if rect.distance(&rect.moved(velocity, duration)) < JITTER { [0.0; 2] } else { velocity }
    }

    /// The boxes within `span` seconds of the one at `index`, including that one.
    fn neighbours(&self, index: usize, span: f64) -> impl Iterator<Item = &TimedBox> + Clone {
        let time = self.boxes[index].moment.start;
        let first_at = |limit: f64| self.boxes.partition_point(|found| found.moment.start < limit);
        let first = first_at(time - span - TIME_TOLERANCE);
        self.boxes.range(first..first_at(time + span + TIME_TOLERANCE))
    }

    /// Fits a constant velocity to the boxes within `span` seconds of the one at `index`, giving
    /// weak boxes less weight. Returns the fitted rectangle at that box's time, and the velocity.
    fn fit(&self, index: usize, span: f64) -> (FloatRect, Velocity) {
        let time = self.boxes[index].moment.start;
        FloatRect::fit(self.neighbours(index, span).map(move |found| {
            let confidence = found.candidate.confidence;
            (found.rect(), found.moment.start - time, confidence * confidence)
        }))
    }
}
