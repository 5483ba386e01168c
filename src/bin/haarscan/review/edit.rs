//! The edits that a person can make to the records. Fields that haarscan does not know keep their
//! text and order.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use haarscan::{Object, Record, Rect, Size};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::store::{CONFLICT, Refusal, Store};
use crate::records::json;

/// The most frames that one edit fills in. That is over five minutes of video.
const MAX_FILLED: u64 = 10_000;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Edit {
    /// Adds a new box, which in a video starts a track.
    Draw { frame: u64, rect: Rect, label: String, size: Size },
    /// Moves a box to `rect`. If the target is a track with no box in that frame yet, it gets one.
    Place { frame: u64, rect: Rect, target: Target },
    /// Changes a box, or its track in all these frames.
    Change { frames: (u64, u64), change: Change, target: Target },
    /// Records that a photo has nothing to mark.
    Empty { size: Size },
    /// Takes back a saved step. The undo is a step too, so undoing it redoes the first step.
    Undo { step: usize },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Delete,
    /// Turns a suggestion into a detection, or confirms a weak detection.
    Accept,
    Keep(bool),
    Label(String),
}

/// Identifies a box by its track, or without one by its rectangle. Unlike an index, that stays
/// valid whatever another tab has added.
#[derive(Clone, Copy, Deserialize)]
pub struct Target {
    #[serde(flatten)]
    rect: Rect,
    track: Option<u32>,
    #[serde(default)]
    suggested: bool,
}

/// Applies edits to the records of one input.
pub struct Editor<'a> {
    pub store: &'a mut Store,
    pub input: usize,
    pub is_video: bool,
}

/// A JSON object whose values are left as they were written.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fields(IndexMap<String, Box<RawValue>>);

impl Editor<'_> {
    /// Applies an `edit`, and returns the number of any track that it started.
    pub fn apply(&mut self, edit: Edit) -> Result<Option<u32>> {
        let has_failed = self.store.inputs[self.input].error.is_some();
        ensure!(!has_failed, Refusal("its search failed, so a box would not make it safe"));
        match edit {
            Edit::Draw { frame, rect, label, size } => {
                let track = self.is_video.then(|| self.unused_track());
                let mut new = Fields::default();
                new.place(rect, false);
                new.label(&label);
                new.set("track", track);
                self.add(frame, Some(size), Some(new)).and(Ok(track))
            }
            Edit::Place { frame, rect, target } => self.place(frame, rect, target).and(Ok(None)),
            Edit::Change { frames: (first, last), change, target } => {
                self.change(first..=last, &change, target)
            }
            Edit::Empty { size } if self.entries(0..=u64::MAX).is_empty() && !self.is_video => {
                self.add(0, Some(size), None).and(Ok(None))
            }
            Edit::Empty { .. } => Ok(None),
            Edit::Undo { step } => self.store.undo(self.input, step).and(Ok(None)),
        }
    }

    fn change(
        &mut self,
        frames: RangeInclusive<u64>,
        change: &Change,
        target: Target,
    ) -> Result<Option<u32>> {
        let known = self.frames_of(target).unwrap_or(frames.clone());
        let frames = *frames.start().max(known.start())..=*frames.end().min(known.end());
        let is_promoted = matches!(change, Change::Accept) && target.suggested;
        let track = target.track.filter(|_| is_promoted).map(|_| self.unused_track());
        let found = self.rewrite(frames, target, |mut fields| {
            match change {
                Change::Delete => return None,
                Change::Accept => fields.set("score", Some(1.0)),
                Change::Keep(keep) => fields.set("keep", keep.then_some(true)),
                Change::Label(label) => fields.label(label),
            }
            track.inspect(|number| fields.set("track", Some(number)));
            Some(fields)
        })?;
        ensure!(found, CONFLICT);
        Ok(track)
    }

    /// Puts the target at `rect` in this `frame`. On each side, its estimated boxes are
    /// interpolated anew, up to the next box that was found or placed. If the track had no box in
    /// this frame, the frames that it lacks on the way are filled in too.
    fn place(&mut self, frame: u64, rect: Rect, target: Target) -> Result<()> {
        let present = self.find(frame, target)?;
        let (first, last) = self.frames_of(target).unwrap_or(frame..=frame).into_inner();
        let crosses_gaps = present.is_none();
        let before = self.anchor((first..frame.min(last + 1)).rev(), target, crosses_gaps)?;
        let after = self.anchor(first.max(frame + 1)..=last, target, crosses_gaps)?;
        let mut anchors = Vec::from_iter(before.into_iter().chain(after));
        anchors.sort_by_key(|(other, _)| frame.abs_diff(*other));
        let mut template =
            present.or(anchors.first().map(|(_, fields)| fields.clone())).ok_or(CONFLICT)?;
        // Between a kept box and a hidden one, the face is hidden, which is the safer choice.
        for (_, fields) in &anchors {
            if !fields.object()?.keep {
                template.0.shift_remove("keep");
            }
        }
        self.put(frame, rect, false, target, &template)?;
        for (other, fields) in anchors {
            let distance = frame.abs_diff(other);
            ensure!(
                distance <= MAX_FILLED,
                Refusal("the boxes are over 10,000 frames apart; add one between them first")
            );
            let far = fields.object()?.rect;
            for between in frame.min(other) + 1..frame.max(other) {
                let fraction = frame.abs_diff(between) as f64 / distance as f64;
                self.put(between, interpolate(rect, far, fraction)?, true, target, &template)?;
            }
        }
        Ok(())
    }

    /// The first of the `frames` in which the target's box is not estimated, and that box. Unless
    /// `crosses_gaps`, the search ends at a frame with no box.
    fn anchor(
        &self,
        frames: impl Iterator<Item = u64>,
        target: Target,
        crosses_gaps: bool,
    ) -> Result<Option<(u64, Fields)>> {
        for frame in frames {
            match self.find(frame, target)? {
                Some(fields) if !fields.object()?.estimated => return Ok(Some((frame, fields))),
                None if !crosses_gaps => break,
                _ => {}
            }
        }
        Ok(None)
    }

    /// Moves the target in one frame, or adds it there with the other fields of `template`.
    fn put(
        &mut self,
        frame: u64,
        rect: Rect,
        is_estimated: bool,
        target: Target,
        template: &Fields,
    ) -> Result<()> {
        let placed = |mut fields: Fields| {
            fields.place(rect, is_estimated);
            Some(fields)
        };
        match self.rewrite(frame..=frame, target, placed)? {
            true => Ok(()),
            false => self.add(frame, None, placed(template.clone())),
        }
    }

    /// Replaces the target with what `change` makes of it, in all these `frames`. A suggestion
    /// thereby becomes a detection. Returns `false` if the target is in none of the frames.
    fn rewrite(
        &mut self,
        frames: RangeInclusive<u64>,
        target: Target,
        change: impl Fn(Fields) -> Option<Fields>,
    ) -> Result<bool> {
        let mut was_found = false;
        for entry in self.entries(frames.clone()) {
            let mut record = self.fields(entry)?;
            let mut boxes = record.list(target.list())?;
            let Some(index) = target.position(&boxes)? else { continue };
            let old = boxes.remove(index);
            let mut new = change(old.clone());
            let (first, last) = self.store.frames(entry).into_inner();
            let (from, to) = (first.max(*frames.start()), last.min(*frames.end()));
            // If the record also applies to other frames, the box is split into records of its own.
            if (from, to) != (first, last) {
                if first < from {
                    self.add_span(first..=from - 1, target.list(), old.clone())?;
                }
                if to < last {
                    self.add_span(to + 1..=last, target.list(), old)?;
                }
                new.take().map(|new| self.add_span(from..=to, "detections", new)).transpose()?;
            }
            if target.suggested {
                record.set("suggestions", Some(boxes).filter(|rest| !rest.is_empty()));
                boxes = record.list("detections")?;
                boxes.extend(new);
            } else if let Some(new) = new {
                boxes.insert(index, new);
            }
            record.set("detections", Some(boxes));
            self.store.put(self.input, Some(entry), &json::line(&record))?;
            was_found = true;
        }
        Ok(was_found)
    }

    /// Adds a record for a range of `frames`, with `only` one box in the named `list`.
    fn add_span(&mut self, frames: RangeInclusive<u64>, list: &str, only: Fields) -> Result<()> {
        let mut record = self.new_record()?;
        record.set("frame", Some(frames.start()));
        record.set("until", Some(frames.end()));
        record.set("detections", Some([(); 0]));
        record.set(list, Some([only]));
        self.store.put(self.input, None, &json::line(&record))
    }

    /// Adds the `new` box, if any, to the frame's own record, which is created if there is none.
    fn add(&mut self, frame: u64, size: Option<Size>, new: Option<Fields>) -> Result<()> {
        let is_own = |&entry: &usize| {
            self.store
                .record(entry)
                .is_ok_and(|record| record.until.is_none() && record.detections.is_some())
        };
        let entry = self.entries(frame..=frame).into_iter().find(is_own);
        let mut record = entry.map_or_else(|| self.new_record(), |entry| self.fields(entry))?;
        // A size in a video's record would tell `--boxes` to expect one for every frame.
        match size.filter(|_| !self.is_video) {
            _ if entry.is_some() => {}
            Some(Size { width, height }) => {
                record.set("width", Some(width));
                record.set("height", Some(height));
            }
            None => record.set("frame", Some(frame)),
        }
        let mut boxes = record.list("detections")?;
        boxes.extend(new);
        record.set("detections", Some(boxes));
        self.store.put(self.input, entry, &json::line(&record))
    }

    fn find(&self, frame: u64, target: Target) -> Result<Option<Fields>> {
        for entry in self.entries(frame..=frame) {
            let mut boxes = self.fields(entry)?.list(target.list())?;
            if let Some(index) = target.position(&boxes)? {
                return Ok(Some(boxes.swap_remove(index)));
            }
        }
        Ok(None)
    }

    fn entries(&self, frames: RangeInclusive<u64>) -> Vec<usize> {
        self.store.entries(self.input, frames).map(|(entry, _)| entry).collect()
    }

    fn new_record(&self) -> Result<Fields> {
        let record = Record::new(&self.store.inputs[self.input].path);
        Ok(serde_json::from_slice(&json::line(&record))?)
    }

    fn fields(&self, entry: usize) -> Result<Fields> {
        Ok(serde_json::from_slice(&self.store.text(entry)?)?)
    }

    fn frames_of(&self, target: Target) -> Option<RangeInclusive<u64>> {
        self.store.inputs[self.input].tracks.get(&(target.suggested, target.track?)).cloned()
    }

    fn unused_track(&self) -> u32 {
        let tracks = &self.store.inputs[self.input].tracks;
        let last = tracks.keys().filter(|(is_suggested, _)| !is_suggested).map(|key| key.1).max();
        let mut later = (1..).map(|step| last.unwrap_or(0).wrapping_add(step));
        later.find(|&number| !tracks.contains_key(&(false, number))).expect("some number is free")
    }
}

impl Target {
    /// The name of the record's field that holds the target.
    fn list(self) -> &'static str {
        if self.suggested { "suggestions" } else { "detections" }
    }

    fn position(self, boxes: &[Fields]) -> Result<Option<usize>> {
        for (index, fields) in boxes.iter().enumerate() {
            let track = fields.get::<f64>("track")?.map(|number| number as u32);
            if track == self.track && (track.is_some() || fields.object()?.rect == self.rect) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

impl Fields {
    fn get<T: DeserializeOwned>(&self, name: &str) -> serde_json::Result<Option<T>> {
        self.0.get(name).map_or(Ok(None), |value| serde_json::from_str(value.get()))
    }

    fn list(&self, name: &str) -> serde_json::Result<Vec<Self>> {
        self.get(name).map(Option::unwrap_or_default)
    }

    fn object(&self) -> serde_json::Result<Object> {
        serde_json::from_slice(&json::line(self))
    }

    /// Sets a field, or removes it if `value` is `None`.
    fn set(&mut self, name: &str, value: Option<impl Serialize>) {
        match value.map(|value| to_raw_value(&value).expect("these are plain values")) {
            Some(value) => self.0.insert(name.to_owned(), value),
            None => self.0.shift_remove(name),
        };
    }

    fn label(&mut self, label: &str) {
        self.set("label", (!label.is_empty()).then_some(label));
    }

    /// Moves the box. A box that a person has placed is certain, so its score becomes 1, and its
    /// landmarks no longer fit.
    fn place(&mut self, Rect { x, y, width, height }: Rect, is_estimated: bool) {
        let sides = [x.into(), y.into(), i64::from(width), height.into()];
        for (name, side) in ["x", "y", "width", "height"].into_iter().zip(sides) {
            self.set(name, Some(side));
        }
        self.set("score", Some(1.0));
        self.set("estimated", is_estimated.then_some(true));
        self.0.shift_remove("landmarks");
    }
}

/// The box that lies this `fraction` of the way from one box to another, rounded outwards.
fn interpolate(from: Rect, to: Rect, fraction: f64) -> haarscan::Result<Rect> {
    let sides =
        |Rect { x, y, width, height }| [x.into(), y.into(), width.into(), f64::from(height)];
    let (from, to) = (sides(from), sides(to));
    Rect::around(std::array::from_fn(|side| from[side] + (to[side] - from[side]) * fraction))
}
