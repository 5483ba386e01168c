//! Records that are read back as the boxes to use, perhaps after somebody has edited them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use haarscan::{Detection, Findings, Photo, Position, Record, Rect, Size};

use crate::input::Origin;
use crate::paths::{path_from_bytes, resolve};

pub struct Boxes {
    pub path: PathBuf,
    /// The records of each input, by its real path.
    inputs: HashMap<PathBuf, Input>,
}

/// The records of each image of an input, by its frame.
type Images = BTreeMap<Option<u64>, Image>;

#[derive(Default)]
struct Input {
    images: Images,
    /// The number and the path of a line with boxes but no size, which haarscan did not write.
    added: Option<(usize, PathBuf)>,
    is_used: AtomicBool,
}

#[derive(Default)]
struct Image {
    /// The number of its last line.
    line: usize,
    size: Option<Size>,
    /// `None` if its records are all errors.
    faces: Option<Vec<Detection>>,
}

impl Boxes {
    pub fn read(path: &Path) -> Result<Self> {
        let mut boxes = Self { path: path.to_owned(), inputs: HashMap::new() };
        let name = || path.display().to_string();
        let bytes = fs::read(path).with_context(name)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        for (line, record) in Record::read_all(&text).with_context(name)? {
            boxes.add(line, record);
        }
        Ok(boxes)
    }

    /// The boxes of one image, or why it must not be copied.
    pub fn findings(&self, origin: &Origin, photo: &Photo) -> Result<Findings> {
        let (file, input) = (self.path.display(), self.inputs.get(&resolve(&origin.path)));
        let Input { images, is_used, .. } =
            input.with_context(|| format!("{file} has no record of it"))?;
        is_used.store(true, Ordering::Relaxed);
        self.check_frames(origin.position, images)?;
        let (mut findings, mut is_recorded) = (Findings::new(photo, Vec::new()), false);
        let (frame, actual) = (origin.frame(), findings.size);
        for (_, Image { size, faces, .. }) in images.range(frame..=frame.or(Some(0))) {
            if let Some(stated) = size.filter(|&stated| stated != actual) {
                bail!("it is {actual}, but its record in {file} is for {stated}");
            }
            let faces =
                faces.as_ref().with_context(|| format!("its record in {file} is an error"))?;
            for Detection { rect: rect @ Rect { x, y, .. }, .. } in faces {
                let inside = rect.intersection(Rect::covering(actual));
                ensure!(inside.is_some(), "its box at {x}, {y} in {file} is outside the image");
            }
            findings.detections.extend(faces);
            is_recorded = true;
        }
        if let Some(frame) = frame.filter(|_| !is_recorded) {
            findings.warning = self.check_missing_frame(frame, images)?.or(findings.warning);
        }
        Ok(findings)
    }

    /// Warns of added boxes whose path was no input. If it is mistyped, a face is left showing.
    pub fn warn_of_unused(&self) {
        let unused = self.inputs.values().filter(|input| !input.is_used.load(Ordering::Relaxed));
        let mut added: Vec<_> = unused.filter_map(|input| input.added.as_ref()).collect();
        added.sort();
        for (number, path) in added {
            let (file, path) = (self.path.display(), path.display());
            log::warn!("{file}: line {number}: {path} is not an input, so its boxes were not used");
        }
    }

    /// Refuses records of images that the input does not have.
    fn check_frames(&self, position: Option<Position>, images: &Images) -> Result<()> {
        let file = self.path.display();
        let unnumbered = images.get(&None).filter(|image| image.faces.is_some());
        if let Some(Image { line, .. }) = unnumbered.filter(|_| position.is_some()) {
            bail!(
                "{file}: line {line}: the record has no `frame`, and the file has several; \
                 detect --all-frames gives each one"
            );
        }
        let last = position.map_or(Some(0), |position| position.is_last.then_some(position.frame));
        match last.and_then(|last| images.range(Some(last + 1)..).next()) {
            Some((_, Image { line, .. })) => {
                bail!("{file}: line {line}: the file has no such frame")
            }
            None => Ok(()),
        }
    }

    /// People write boxes for just the frames that need them. But haarscan's own records, which
    /// have sizes, stop short only if its run did. Gives a warning for an input's first such frame.
    fn check_missing_frame(&self, frame: u64, images: &Images) -> Result<Option<String>> {
        let file = self.path.display();
        match images.last_key_value() {
            Some((None, _)) => bail!("its record in {file} is an error"),
            Some((&last, Image { size: Some(_), .. })) if Some(frame) > last => {
                bail!("its records in {file} end before this frame")
            }
            _ => {
                let has = |frame| images.contains_key(&Some(frame));
                let is_first = (0..frame).rev().all(has);
                let outcome = "so it and any others with none have no boxes";
                Ok(is_first.then(|| format!("{file} has no record of this frame, {outcome}")))
            }
        }
    }

    /// Two records of one image add up.
    fn add(&mut self, line: usize, record: Record) {
        let (path, size) = (path_from_bytes(record.path_bytes()), record.size());
        let input = self.inputs.entry(resolve(&path)).or_default();
        if size.is_none() && !record.objects().is_empty() {
            input.added = Some((line, path));
        }
        if record.frame.is_none() && record.error.is_some() {
            // The whole file has failed, so any records of its frames are from an earlier run.
            input.images.retain(|frame, _| frame.is_none());
        }
        let image = input.images.entry(record.frame).or_default();
        (image.line, image.size) = (line, size.or(image.size));
        if let Some(faces) = record.detections {
            image.faces.get_or_insert_default().extend(faces.into_iter().map(Detection::from));
        }
    }
}
