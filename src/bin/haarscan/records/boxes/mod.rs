//! Records that are read back as the boxes to use, perhaps after somebody has edited them.

mod line;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use haarscan::{Detection, Findings, Photo, Rect, Size};

use crate::input::{Origin, path_from_bytes};
use crate::output::files::resolve;
use line::{Face, Line};

pub struct Boxes {
    file: String,
    /// By their real paths.
    inputs: HashMap<PathBuf, Input>,
}

#[derive(Default)]
struct Input {
    /// By frame.
    images: BTreeMap<Option<u64>, Image>,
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
        let mut boxes = Self { file: path.display().to_string(), inputs: HashMap::new() };
        let bytes = fs::read(path).context(boxes.file.clone())?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        line::for_each(&text, |line, number| boxes.add(line, number))
            .map_err(|fault| anyhow!("{}: {fault}", boxes.file))?;
        Ok(boxes)
    }

    /// The boxes of one image, or why it must not be copied.
    pub fn findings(&self, origin: &Origin, photo: &Photo) -> Result<Findings, String> {
        let (file, input) = (&self.file, self.inputs.get(&resolve(&origin.path)));
        let Input { images, is_used, .. } =
            input.ok_or_else(|| format!("{file} has no record of it"))?;
        is_used.store(true, Ordering::Relaxed);
        self.check_frames(origin, images)?;
        let (mut findings, mut is_recorded) = (Findings::new(photo, Vec::new()), false);
        let (frame, actual) = (origin.frame(), findings.size);
        for (_, Image { size, faces, .. }) in images.range(frame..=frame.or(Some(0))) {
            if let Some(stated) = size.filter(|&stated| stated != actual) {
                return Err(format!("it is {actual}, but its record in {file} is for {stated}"));
            }
            let faces =
                faces.as_ref().ok_or_else(|| format!("its record in {file} is an error"))?;
            findings.detections.extend(faces);
            is_recorded = true;
        }
        if let Some(frame) = frame.filter(|_| !is_recorded) {
            findings.warning = self.excuse_missing(frame, images)?.or(findings.warning);
        }
        let mut rects = findings.detections.iter().map(|it| it.rect);
        match rects.find(|it| it.intersection(Rect::covering(actual)).is_none()) {
            Some(Rect { x, y, .. }) => {
                Err(format!("its box at {x}, {y} in {file} is outside its {actual}"))
            }
            None => Ok(findings),
        }
    }

    /// Warns of added boxes whose path was no input. If it is mistyped, a face is left showing.
    pub fn warn_of_unused(&self) {
        let unused = self.inputs.values().filter(|input| !input.is_used.load(Ordering::Relaxed));
        let mut added: Vec<_> = unused.filter_map(|input| input.added.as_ref()).collect();
        added.sort();
        for (number, path) in added {
            let (file, path) = (&self.file, path.display());
            log::warn!("{file}: line {number}: {path} is not an input, so its boxes were not used");
        }
    }

    /// Refuses records of images that the input does not have.
    fn check_frames(
        &self,
        origin: &Origin,
        images: &BTreeMap<Option<u64>, Image>,
    ) -> Result<(), String> {
        let fault =
            |image: &Image, what: &str| Err(format!("{}: line {}: {what}", self.file, image.line));
        if let Some(image) =
            images.get(&None).filter(|it| origin.position.is_some() && it.faces.is_some())
        {
            let advice = "detect --all-frames gives each one";
            let what = format!("the record has no `frame`, and the file has several; {advice}");
            return fault(image, &what);
        }
        let last = origin.position.map_or(Some(0), |it| it.is_last.then_some(it.frame));
        match last.and_then(|last| images.range(Some(last + 1)..).next()) {
            Some((_, image)) => fault(image, "the file has no such frame"),
            None => Ok(()),
        }
    }

    /// People write boxes for just the frames that need them. But haarscan's own records, which
    /// have sizes, stop short only if its run did. Gives a warning for an input's first such frame.
    fn excuse_missing(
        &self,
        frame: u64,
        images: &BTreeMap<Option<u64>, Image>,
    ) -> Result<Option<String>, String> {
        let file = &self.file;
        match images.last_key_value() {
            Some((None, _)) => Err(format!("its record in {file} is an error")),
            Some((&last, Image { size: Some(_), .. })) if Some(frame) > last => {
                Err(format!("its records in {file} end before this frame"))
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
    fn add(&mut self, line: Line, number: usize) -> Result<(), String> {
        let path = line.path_bytes.map_or(line.path.into(), |bytes| path_from_bytes(&bytes));
        let input = self.inputs.entry(resolve(&path)).or_default();
        let sides = line.width.zip(line.height);
        let size = sides.map(|(width, height)| Size::new(width as u32, height as u32));
        if size.is_none() && line.detections.as_ref().is_some_and(|faces| !faces.is_empty()) {
            input.added = Some((number, path));
        }
        if line.frame.is_some_and(|frame| frame < 0.0 || frame.fract() != 0.0) {
            return Err("a frame's number is whole, and counts from 0".to_owned());
        }
        let image = input.images.entry(line.frame.map(|frame| frame as u64)).or_default();
        (image.line, image.size) = (number, size.or(image.size));
        match line.detections {
            Some(faces) => {
                let faces: Result<Vec<_>, _> = faces.iter().map(Face::detection).collect();
                image.faces.get_or_insert_default().extend(faces?);
            }
            None if line.error.is_some() => {}
            None => return Err("missing field `detections`".to_owned()),
        }
        Ok(())
    }
}
