//! Records that are read back as the boxes to use, perhaps after somebody has edited them.
//!
//! A box that goes astray leaves a face showing, so any doubt about an input is an error.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use haarscan::{Detection, Findings, Object, Photo, Position, Record, Rect, Size};

use crate::input::Origin;
use crate::paths::{path_from_bytes, resolve};

pub struct Boxes {
    pub path: PathBuf,
    /// The records of each input, by its real path.
    inputs: HashMap<PathBuf, Input>,
}

#[derive(Default)]
struct Input {
    /// The path as its first record spells it.
    path: PathBuf,
    /// The records of each image, by its frame.
    images: BTreeMap<Option<u64>, Image>,
    /// The records that have `until`.
    spans: Vec<(RangeInclusive<u64>, Image)>,
    digests: Vec<String>,
    /// The number of its last line that has a box.
    line_with_box: Option<usize>,
    /// Whether a record states a size, as all of haarscan's do.
    has_size: bool,
    /// Whether a record is the result of a search, even if it has been edited since.
    was_searched: bool,
}

/// Two records of one image add up.
#[derive(Default)]
struct Image {
    /// The number of its last line.
    line: usize,
    size: Option<Size>,
    faces: Vec<Detection>,
    has_error: bool,
}

/// A path with boxes that may be a slip for another, unless it is an input.
pub struct Doubt<'a> {
    file: &'a Path,
    line: usize,
    pub path: &'a Path,
    pub real_path: &'a Path,
    /// Whether it was never searched, and is either missing or the odd one among searched files.
    pub is_unknown: bool,
}

impl fmt::Display for Doubt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (file, line, path) = (self.file.display(), self.line, self.path.display());
        write!(f, "{file}: line {line}: a box is for {path}, which is not an input")
    }
}

impl Boxes {
    pub fn read(path: &Path) -> Result<Self> {
        let mut inputs = HashMap::<_, Input>::new();
        let name = || path.display().to_string();
        let bytes = fs::read(path).with_context(name)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        for (line, record) in Record::read_all(&text).with_context(name)? {
            let path = path_from_bytes(record.path_bytes());
            let input = inputs.entry(resolve(&path)).or_insert(Input { path, ..Input::default() });
            input.add(line, record);
        }
        Ok(Self { path: path.to_owned(), inputs })
    }

    /// The boxes of one image, or why it must not be copied.
    pub fn findings(&self, origin: &Origin, photo: &Photo) -> Result<Findings> {
        let (file, input) = (self.path.display(), self.inputs.get(&resolve(&origin.path)));
        let input = input.with_context(|| format!("{file} has no record of it"))?;
        let digest = || origin.digest().map(|digest| digest.to_string());
        ensure!(
            input.digests.iter().all(|stated| Some(stated) == digest().as_ref()),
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
        if let Some(frame) = frame.filter(|_| !input.has_frame(frame)) {
            // People write boxes for just the frames that need them, but haarscan records each.
            ensure!(
                !input.has_size,
                "{file} has no record of this frame; for one with no face, write `\"detections\": []`"
            );
            if (0..frame).rev().all(|earlier| input.has_frame(Some(earlier))) {
                let outcome = "so it and any others with none have no boxes";
                findings.warning = Some(format!("{file} has no record of this frame, {outcome}"));
            }
        }
        Ok(findings)
    }

    /// The paths with boxes that are unknown or lie among the `outputs`, in the order of their
    /// lines. A run may leave out any other recorded file.
    pub fn doubts(&self, outputs: &Path) -> Vec<Doubt<'_>> {
        let outputs = resolve(outputs);
        let has_digests = self.inputs.values().any(|input| !input.digests.is_empty());
        let has_sizes = self.inputs.values().any(|input| input.has_size);
        let doubts = self.inputs.iter().filter_map(|(real, input)| {
            let stands_out = has_digests || (has_sizes && !input.has_size);
            let is_unknown =
                !input.was_searched && (stands_out || !(real.exists() || input.path == *"-"));
            let (file, line, path) = (&*self.path, input.line_with_box?, &*input.path);
            let doubt = Doubt { file, line, path, real_path: real, is_unknown };
            (is_unknown || real.starts_with(&outputs)).then_some(doubt)
        });
        let mut doubts: Vec<_> = doubts.collect();
        doubts.sort_by_key(|doubt| doubt.line);
        doubts
    }

    /// Refuses records of images that the input does not have.
    fn check_frames(&self, position: Option<Position>, input: &Input) -> Result<()> {
        let file = self.path.display();
        if let Some(whole) = input.images.get(&None).filter(|_| position.is_some()) {
            ensure!(
                whole.size.is_none() && whole.has_error && whole.faces.is_empty(),
                "{file}: line {}: the record has no `frame`, and the file has several; \
                 detect --all-frames gives each one",
                whole.line
            );
            // A later run that went well has put its frames after the error.
            let is_outdated =
                input.images.values().any(|image| image.line > whole.line && image.size.is_some());
            ensure!(is_outdated, "its record in {file} is an error");
        }
        let last = position.map_or(Some(0), |position| position.is_last.then_some(position.frame));
        let Some(last) = last else { return Ok(()) };
        let later = input.images.range(Some(last + 1)..).map(|(_, image)| image);
        let longer = input.spans.iter().filter(|(span, _)| *span.end() > last);
        match later.chain(longer.map(|(_, image)| image)).next() {
            Some(Image { line, .. }) => {
                bail!("{file}: line {line}: the file has no such frame, as its last is {last}")
            }
            None => Ok(()),
        }
    }
}

impl Input {
    fn add(&mut self, line: usize, record: Record) {
        let (size, boxes) = (record.size(), record.objects());
        // A box that a person wrote has neither a score nor neighbours, which then count as 1.
        let was_found = |object: &Object| (object.score, object.neighbors) != (1.0, 1);
        self.was_searched |= record.digest.is_some()
            || (size.is_some() && (boxes.is_empty() || boxes.iter().any(was_found)));
        self.has_size |= size.is_some();
        self.line_with_box = boxes.first().map(|_| line).or(self.line_with_box);
        self.digests.extend(record.digest);
        let image = match record.frame.zip(record.until) {
            Some((first, last)) => &mut self.spans.push_mut((first..=last, Image::default())).1,
            None => self.images.entry(record.frame).or_default(),
        };
        (image.line, image.size) = (line, size.or(image.size));
        image.has_error |= record.detections.is_none();
        image.faces.extend(record.detections.into_iter().flatten().map(Detection::from));
    }

    /// The records that hold for a frame. Those of a photo may also call it frame 0.
    fn images_at(&self, frame: Option<u64>) -> impl Iterator<Item = &Image> {
        let number = frame.unwrap_or(0);
        let spans = self.spans.iter().filter(move |(span, _)| span.contains(&number));
        let own = self.images.range(frame..=Some(number)).map(|(_, image)| image);
        own.chain(spans.map(|(_, image)| image))
    }

    fn has_frame(&self, frame: Option<u64>) -> bool {
        self.images_at(frame).next().is_some()
    }
}

impl Image {
    /// A box that was added to an error does not stand for the faces that a search would find.
    fn has_failed(&self) -> bool {
        self.has_error && self.size.is_none()
    }
}
