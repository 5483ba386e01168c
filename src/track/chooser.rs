//! Decides whom to leave visible. It looks up the faces that the user pointed at, and propagates
//! that choice both backwards and forwards in time.

use std::collections::VecDeque;

use super::float_rect::FloatRect;
use super::observation::{Moment, TIME_TOLERANCE};
use super::propagation::{Choice, MarkedFrame, Notice, Propagation};
use super::spot::Spot;
use crate::types::{Detection, Error, Result};

/// Marks the faces that are to stay visible. It holds frames back until the time of the last spot
/// has passed, and after that lets each frame through at once.
#[derive(Debug)]
pub struct Chooser {
    /// The spots that have not yet been looked up.
    spots: Vec<Spot>,
    waiting: VecDeque<MarkedFrame>,
    forwards: Propagation,
}

impl Chooser {
    pub fn new(choice: Choice, spots: &[Spot]) -> Self {
        let forwards = Propagation::new(choice, Some(Notice::Ends));
        Self { spots: spots.to_vec(), waiting: VecDeque::new(), forwards }
    }

    /// Takes the next frame. `seconds` is its time as spots count it. Fails if a spot has no face.
    pub fn push(&mut self, seconds: f64, moment: Moment, mut faces: Vec<Detection>) -> Result<()> {
        if self.forwards.choice == Choice::Only {
            faces.iter_mut().for_each(|face| face.keep = true);
        }
        if self.spots.iter().all(|spot| spot.seconds + TIME_TOLERANCE < seconds) {
            self.look_up_spots()?;
        }
        let mut frame = MarkedFrame { faces, seconds, moment, ..MarkedFrame::default() };
        if self.spots.is_empty() {
            self.forwards.advance(&mut frame);
        }
        self.waiting.push_back(frame);
        Ok(())
    }

    /// Marks the end of the video, after which all the remaining frames can be popped. Fails if a
    /// spot is after the end, or has no face.
    pub fn finish(&mut self) -> Result<()> {
        let mut times = self.waiting.iter().rev().map(|frame| frame.seconds);
        let last = times.next().unwrap_or(0.0);
        // The last frame is assumed to last as long as the one before it.
        let end = 2.0 * last - times.next().unwrap_or(last);
        match self.spots.iter().find(|spot| spot.seconds > end + TIME_TOLERANCE) {
            Some(spot) => Err(Error::Image(format!("{spot} is after the end, at {end:.2} s"))),
            None => self.look_up_spots(),
        }
    }

    pub fn pop(&mut self) -> Option<MarkedFrame> {
        self.waiting.pop_front_if(|_| self.spots.is_empty())
    }

    fn look_up_spots(&mut self) -> Result<()> {
        if self.spots.is_empty() || self.waiting.is_empty() {
            return Ok(());
        }
        let choice = self.forwards.choice;
        for spot in &self.spots {
            let shown = self
                .waiting
                .iter()
                .rposition(|frame| frame.seconds <= spot.seconds + TIME_TOLERANCE);
            let frame = &mut self.waiting[shown.unwrap_or(0)];
            let (indices, size) = (faces_at(choice, spot, &frame.faces), frame.moment.size);
            if indices.is_empty() {
                return Err(Error::Image(format!(
                    "no face was found at {spot} in its {size} pixels"
                )));
            }
            frame.pointed_at.extend(indices);
        }
        self.spots.clear();
        // With `Keep`, a face is hidden before its track begins. That is safe, and needs no notice.
        let mut backwards =
            Propagation::new(choice, (choice == Choice::Only).then_some(Notice::Begins));
        self.waiting.iter_mut().rev().for_each(|frame| backwards.advance(frame));
        self.waiting.iter_mut().for_each(|frame| self.forwards.advance(frame));
        Ok(())
    }
}

/// The indices of the faces that `spot` chooses. Where several boxes contain it, `Keep` takes only
/// the one whose centre is nearest and `Only` takes them all, so that doubt always hides a face.
fn faces_at(choice: Choice, spot: &Spot, faces: &[Detection]) -> Vec<usize> {
    let point = FloatRect { centre: [spot.x, spot.y].map(f64::from), sides: [0.0; 2] };
    let distance = |index: &usize| point.distance(&faces[*index].rect.into());
    let containing =
        (0..faces.len()).filter(|&index| faces[index].rect.contains(spot.x.into(), spot.y.into()));
    match choice {
        Choice::Keep => {
            containing.min_by(|a, b| distance(a).total_cmp(&distance(b))).into_iter().collect()
        }
        Choice::Only => containing.collect(),
    }
}
