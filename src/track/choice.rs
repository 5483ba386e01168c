//! Whom to leave visible: finding the faces that a person has pointed at, and pursuing them both ways.

use std::collections::VecDeque;

use super::place::Place;
use super::pursuit::{Choice, Chosen, Notice, Pursuit};
use super::seen::{Moment, SLACK};
use super::spot::Spot;
use crate::types::{Detection, Error, Result};

/// Holds frames back until the last spot's time has passed, and then lets each through at once.
#[derive(Debug)]
pub struct Chooser {
    /// The spots that have not been looked up.
    spots: Vec<Spot>,
    waiting: VecDeque<Chosen>,
    forwards: Pursuit,
}

impl Chooser {
    pub fn new(choice: Choice, spots: &[Spot]) -> Self {
        let forwards = Pursuit::new(choice, Some(Notice::Ends));
        Self { spots: spots.to_vec(), waiting: VecDeque::new(), forwards }
    }

    /// The frame is at these `seconds` as spots count them. Fails if there is no face at a spot.
    pub fn push(&mut self, seconds: f64, moment: Moment, mut faces: Vec<Detection>) -> Result<()> {
        if self.forwards.choice == Choice::Only {
            faces.iter_mut().for_each(|face| face.keep = true);
        }
        if self.spots.iter().all(|spot| spot.seconds + SLACK < seconds) {
            self.look_up_spots()?;
        }
        let mut frame = Chosen { faces, seconds, moment, ..Chosen::default() };
        if self.spots.is_empty() {
            self.forwards.advance(&mut frame);
        }
        self.waiting.push_back(frame);
        Ok(())
    }

    /// Lets all the remaining frames come out. Fails if a spot is after their end, or has no face.
    pub fn finish(&mut self) -> Result<()> {
        let mut times = self.waiting.iter().rev().map(|frame| frame.seconds);
        let last = times.next().unwrap_or(0.0);
        let end = 2.0 * last - times.next().unwrap_or(last);
        match self.spots.iter().find(|spot| spot.seconds > end + SLACK) {
            Some(spot) => Err(Error::Image(format!("{spot} is after the end, at {end:.2} s"))),
            None => self.look_up_spots(),
        }
    }

    pub fn pop(&mut self) -> Option<Chosen> {
        self.waiting.pop_front_if(|_| self.spots.is_empty())
    }

    fn look_up_spots(&mut self) -> Result<()> {
        if self.spots.is_empty() || self.waiting.is_empty() {
            return Ok(());
        }
        let choice = self.forwards.choice;
        for spot in &self.spots {
            let shown =
                self.waiting.iter().rposition(|frame| frame.seconds <= spot.seconds + SLACK);
            let frame = &mut self.waiting[shown.unwrap_or(0)];
            let (named, size) = (faces_at(choice, spot, &frame.faces), frame.moment.size);
            if named.is_empty() {
                return Err(Error::Image(format!(
                    "no face was found at {spot} in its {size} pixels"
                )));
            }
            frame.named.extend(named);
        }
        self.spots.clear();
        // Nobody needs to hear that a face was hidden before it came into view.
        let mut backwards =
            Pursuit::new(choice, (choice == Choice::Only).then_some(Notice::Begins));
        self.waiting.iter_mut().rev().for_each(|frame| backwards.advance(frame));
        self.waiting.iter_mut().for_each(|frame| self.forwards.advance(frame));
        Ok(())
    }
}

/// Where boxes overlap at a spot, only the one whose middle is nearest is kept, but all are hidden.
fn faces_at(choice: Choice, spot: &Spot, faces: &[Detection]) -> Vec<usize> {
    let point = Place { centre: [spot.x, spot.y].map(f64::from), sides: [0.0; 2] };
    let distance = |index: &usize| point.distance(&faces[*index].rect.into());
    let there =
        (0..faces.len()).filter(|&at| faces[at].rect.contains(spot.x.into(), spot.y.into()));
    match choice {
        Choice::Keep => {
            there.min_by(|a, b| distance(a).total_cmp(&distance(b))).into_iter().collect()
        }
        Choice::Only => there.collect(),
    }
}
