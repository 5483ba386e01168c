//! The records that `--boxes` reads back in place of a search, perhaps after somebody has edited
//! them.
//!
//! A box that is lost or misplaced leaves a face showing, so any doubt about an input is an error.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::ops::Bound::{Excluded, Included};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use haarscan::{Detection, Findings, Object, Photo, Position, Record, Rect, Size};

use crate::input::Origin;
use crate::paths::{path_from_bytes, resolve};

pub struct Boxes {
    pub path: PathBuf,
    /// The records of each input, by its real path.
    inputs: HashMap<PathBuf, Input>,
}

/// All the records of one input.
#[derive(Default)]
struct Input {
    /// The path as its first record spells it.
    path: PathBuf,
    /// The records of each image, by its frame.
    images: BTreeMap<Option<u64>, Image>,
    /// The records that have `until`.
    spans: Vec<(RangeInclusive<u64>, Image)>,
    /// The digests that the records state, by frame, since each image of a stream has its own.
    digests: BTreeMap<u64, Vec<String>>,
    /// The number of the input's last line that has a box.
    line_with_box: Option<usize>,
    /// Whether any record states the image's size, as the result of every search does.
    has_size: bool,
    /// Whether any record is the result of a search, even if it has been edited since.
    was_searched: bool,
    /// Whether a searched frame follows the last record that has no frame. If that record is an
    /// error for the whole file, a later run has then succeeded.
    was_searched_again: bool,
}

/// All the records of one image, merged.
#[derive(Default)]
struct Image {
    /// The number of the image's last line.
    line: usize,
    size: Option<Size>,
    faces: Vec<Detection>,
    has_error: bool,
    was_searched: bool,
}

/// A path that has boxes, and that may have been written by mistake for another, unless it is an
/// input.
pub struct DoubtfulPath<'a> {
    file: &'a Path,
    line: usize,
    pub path: &'a Path,
    pub real_path: &'a Path,
    pub suspects: Suspects<'a>,
}

/// The inputs that the boxes may be meant for, besides any input that has the path as its output.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspects<'a> {
    None,
    /// The input with this real path, whose record somebody seems to have copied.
    One(&'a Path),
    /// The inputs with the same name, in any folder and with any extension.
    SameName,
    /// The inputs with the same name, or all inputs if none has it.
    Any,
}

impl fmt::Display for DoubtfulPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (file, line, path) = (self.file.display(), self.line, self.path.display());
        write!(f, "{file}: line {line}: a box is for {path}, which is not an input")
    }
}

impl Boxes {
    pub fn read(path: &Path) -> Result<Self> {
        let mut inputs = HashMap::<_, Input>::new();
        let name = || path.display().to_string();
        let file = File::open(path).with_context(name)?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        let text = decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(file);
        let add = |line, _, record: Record| {
            let path = path_from_bytes(record.path_bytes());
            let input = inputs.entry(resolve(&path)).or_insert(Input { path, ..Input::default() });
            input.add(line, record);
        };
        Record::read_each(BufReader::new(text), add).with_context(name)?;
        Ok(Self { path: path.to_owned(), inputs })
    }

    /// The boxes of one image. Fails if the records give reason not to copy it.
    pub fn findings(&self, origin: &Origin, photo: &Photo) -> Result<Findings> {
        let (file, input) = (self.path.display(), self.inputs.get(&resolve(&origin.path)));
        let input = input.with_context(|| format!("{file} has no record of it"))?;
        let digest = || origin.digest().map(|digest| digest.to_string());
        let number = origin.frame().unwrap_or(0);
        let frames = if origin.is_file() { 0..=u64::MAX } else { number..=number };
        ensure!(
            input
                .digests
                .range(frames)
                .flat_map(|(_, all)| all)
                .all(|stated| Some(stated) == digest().as_ref()),
            "it is not the file that its record in {file} was made from; search it again, or \
             delete that record's `digest` if the boxes still fit"
        );
        self.check_frames(origin.position, input)?;
        let mut findings = Findings::new(photo, Vec::new());
        let (frame, actual) = (origin.frame(), findings.size);
        for image in input.images_at(frame) {
            ensure!(!image.has_failed(), "its record in {file} is an error");
            if let Some(stated) = image.size.filter(|&stated| stated != actual) {
                bail!("it is {actual}, but its record in {file} is for {stated}");
            }
            for Detection { rect: rect @ Rect { x, y, .. }, .. } in &image.faces {
                let inside = rect.intersection(Rect::covering(actual));
                ensure!(inside.is_some(), "its box at {x}, {y} in {file} is outside the image");
            }
            findings.detections.extend(&image.faces);
        }
        if let Some(frame) = frame.filter(|&frame| !input.has_frame(frame)) {
            // People write boxes for just the frames that need them, but haarscan records every
            // frame.
            ensure!(
                !input.has_size,
                "{file} has no record of frame {frame}; for one with no face, write `\"detections\": []`"
            );
            if (0..frame).rev().all(|earlier| input.has_frame(earlier)) {
                let outcome = "so it and any others with none have no boxes";
                findings.warning = Some(format!("{file} has no record of this frame, {outcome}"));
            }
        }
        Ok(findings)
    }

    /// The paths that may be mistakes, in the order of their lines. Any other recorded file may be
    /// left out of a run, as may one that was deleted after its search. `outputs` is where the run
    /// writes.
    pub fn doubtful_paths(&self, outputs: &Path) -> Vec<DoubtfulPath<'_>> {
        let exists = |real: &Path, input: &Input| real.exists() || input.path == *"-";
        let searched: Vec<_> = self
            .inputs
            .iter()
            .filter(|(real, input)| input.was_searched && exists(real, input))
            .collect();
        let by_digest: HashMap<_, _> = searched
            .iter()
            .filter_map(|&pair| Some((pair.1.digests.values().next()?, pair)))
            .collect();
        let all_have_digests =
            !searched.is_empty() && searched.iter().all(|(_, input)| !input.digests.is_empty());
        let has_sizes = self.inputs.values().any(|input| input.has_size);
        let suspects = |real, input: &Input| match (input.was_searched, exists(real, input)) {
            (true, true) => Suspects::None,
            // The other paths were searched and this one was not, so it may be the wrong one.
            (false, true) if !by_digest.is_empty() || (has_sizes && !input.has_size) => {
                Suspects::Any
            }
            (false, true) => Suspects::None,
            (false, false) => Suspects::Any,
            // The file is gone, or else somebody copied a record to add a box, and mistyped its
            // path.
            (true, false) => {
                match input.digests.values().next().map(|digest| by_digest.get(digest)) {
                    Some(Some((real, twin))) if !input.boxes().is_subset(&twin.boxes()) => {
                        Suspects::One(real)
                    }
                    Some(_) => Suspects::None,
                    None if all_have_digests => Suspects::Any,
                    None => Suspects::SameName,
                }
            }
        };
        let outputs = resolve(outputs);
        let doubts = self.inputs.iter().filter_map(|(real_path, input)| {
            let (file, line, path) = (&*self.path, input.line_with_box?, &*input.path);
            let suspects = suspects(real_path, input);
            let is_doubtful = suspects != Suspects::None || real_path.starts_with(&outputs);
            is_doubtful.then_some(DoubtfulPath { file, line, path, real_path, suspects })
        });
        let mut doubts: Vec<_> = doubts.collect();
        doubts.sort_by_key(|doubt| doubt.line);
        doubts
    }

    /// Fails if there are records for frames after `last`, where a stream turned out to end.
    pub fn check_end(&self, last: &Origin) -> Result<()> {
        let mut position = last.position.unwrap_or_default();
        position.is_last = true;
        self.inputs
            .get(&resolve(&last.path))
            .map_or(Ok(()), |input| self.check_frames(Some(position), input))
    }

    /// Fails if the records do not fit the input's frames, as far as an image at `position` shows
    /// them.
    fn check_frames(&self, position: Option<Position>, input: &Input) -> Result<()> {
        let file = self.path.display();
        if let Some(whole) = input.images.get(&None).filter(|_| position.is_some()) {
            ensure!(
                whole.size.is_none() && whole.has_error && whole.faces.is_empty(),
                "{file}: line {}: the record has no `frame`, and the file has several; \
                 detect --all-frames gives each one",
                whole.line
            );
            ensure!(input.was_searched_again, "its record in {file} is an error");
        }
        let last = position.map_or(Some(0), |position| position.is_last.then_some(position.frame));
        let Some(last) = last else { return Ok(()) };
        let later = input.images.range(Some(last + 1)..).map(|(_, image)| image);
        let longer = input.spans.iter().filter(|(span, _)| *span.end() > last);
        match later.chain(longer.map(|(_, image)| image)).next() {
            Some(Image { line, .. }) => {
                bail!("{file}: line {line}: the file has no such frame; it has only 0 to {last}")
            }
            None => Ok(()),
        }
    }
}

impl Input {
    fn add(&mut self, line: usize, record: Record) {
        let (size, boxes) = (record.size(), record.objects());
        // A box that a person wrote has neither a score nor neighbours, and both then default to 1.
        let was_found = |object: &Object| (object.score, object.neighbors) != (1.0, 1);
        let was_searched = record.digest.is_some()
            || (size.is_some() && (boxes.is_empty() || boxes.iter().any(was_found)));
        self.was_searched |= was_searched;
        self.was_searched_again = record.frame.is_some()
            && (self.was_searched_again || (was_searched && record.until.is_none()));
        self.has_size |= size.is_some();
        self.line_with_box = boxes.first().map(|_| line).or(self.line_with_box);
        if let Some(digest) = record.digest {
            self.digests.entry(record.frame.unwrap_or(0)).or_default().push(digest);
        }
        let image = match record.frame.zip(record.until) {
            Some((first, last)) => &mut self.spans.push_mut((first..=last, Image::default())).1,
            None => self.images.entry(record.frame).or_default(),
        };
        (image.line, image.size) = (line, size.or(image.size));
        image.was_searched |= was_searched;
        image.has_error |= record.detections.is_none();
        image.faces.extend(record.detections.into_iter().flatten().map(Detection::from));
    }

    /// The records that apply to a frame. A photo's records may also call it frame 0.
    fn images_at(&self, frame: Option<u64>) -> impl Iterator<Item = &Image> {
        let number = frame.unwrap_or(0);
        let spans = self.spans.iter().filter(move |(span, _)| span.contains(&number));
        let own = self.images.range(frame..=Some(number)).map(|(_, image)| image);
        own.chain(spans.map(|(_, image)| image))
    }

    /// Whether the frame has a record. A record with `until` that spans searched frames only adds
    /// boxes to them, so it does not make up for a frame whose own record is missing.
    fn has_frame(&self, frame: u64) -> bool {
        let stands_in = |span: &RangeInclusive<u64>| {
            let mut later =
                self.images.range((Excluded(Some(*span.start())), Included(Some(*span.end()))));
            frame == *span.start()
                || !self.has_size
                || !later.any(|(_, image)| image.size.is_some())
        };
        self.images.contains_key(&Some(frame))
            || self.spans.iter().any(|(span, _)| span.contains(&frame) && stands_in(span))
    }

    fn boxes(&self) -> HashSet<Rect> {
        let images = self.images.values().chain(self.spans.iter().map(|(_, image)| image));
        images.flat_map(|image| &image.faces).map(|face| face.rect).collect()
    }
}

impl Image {
    /// Whether the search failed. A box that a person added to an error is no substitute for the
    /// faces that a search would find.
    fn has_failed(&self) -> bool {
        self.has_error && !self.was_searched
    }
}
