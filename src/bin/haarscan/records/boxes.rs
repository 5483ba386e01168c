//! Records that are read back as the boxes to use, perhaps after somebody has edited them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use haarscan::{Detection, Findings, Landmarks, Photo, Point, Rect, Size};
use serde::Deserialize;

use crate::files::resolve;
use crate::input::{Origin, path_from_bytes};

/// No image is larger, and sums of such numbers fit in 32 bits.
const MAX_COORDINATE: f64 = (1 << 26) as f64;

pub struct Boxes {
    file: String,
    /// By their real paths.
    inputs: HashMap<PathBuf, Input>,
}

#[derive(Default)]
struct Input {
    /// By frame.
    images: BTreeMap<Option<u64>, Image>,
    /// The number and the path of a line with boxes that somebody else than haarscan wrote.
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

#[derive(Deserialize)]
#[serde(expecting = "a record, such as {\"path\": \"a.jpg\", \"detections\": []}")]
struct Line {
    path: String,
    path_bytes: Option<Vec<u8>>,
    /// Data frames write whole numbers with a point.
    frame: Option<f64>,
    width: Option<f64>,
    height: Option<f64>,
    detections: Option<Vec<Face>>,
    error: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a box, such as {\"x\": 0, \"y\": 0, \"width\": 9, \"height\": 9}")]
struct Face {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    neighbors: Option<f64>,
    score: Option<f64>,
    landmarks: Option<[[f32; 2]; 5]>,
}

impl Boxes {
    /// A record may take several lines, as `jq` prints it, and all may be in one array.
    pub fn read(path: &Path) -> Result<Self> {
        let mut boxes = Self { file: path.display().to_string(), inputs: HashMap::new() };
        let bytes = fs::read(path).context(boxes.file.clone())?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let in_array = text.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let mut rest = in_array.unwrap_or(&text).trim();
        let (mut number, mut counted) = (1, 0);
        while !rest.is_empty() {
            let start = rest.as_ptr().addr() - text.as_ptr().addr();
            (number, counted) = (number + text[counted..start].matches('\n').count(), start);
            let mut lines = serde_json::Deserializer::from_str(rest).into_iter();
            let line = lines.next().transpose().map_err(|fault| {
                // Its own place is counted from the start of the record.
                fault.to_string().split(" at line ").next().unwrap_or_default().to_owned()
            });
            line.and_then(|line| line.map_or(Ok(()), |line| boxes.add(line, number)))
                .map_err(|fault| anyhow!("{}: line {number}: {fault}", boxes.file))?;
            rest = rest[lines.byte_offset()..].trim_start().trim_start_matches(',').trim_start();
        }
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
        let frame = origin.frame();
        for (_, Image { size, faces, .. }) in images.range(frame..=frame.or(Some(0))) {
            if let Some(size) = size.filter(|&size| size != findings.size) {
                return Err(format!(
                    "it is {}, but its record in {file} is for {size}",
                    findings.size
                ));
            }
            findings
                .detections
                .extend(faces.as_ref().ok_or_else(|| format!("its record in {file} is an error"))?);
            is_recorded = true;
        }
        if let Some(frame) = frame.filter(|_| !is_recorded) {
            findings.warning = self.excuse_missing(frame, images)?.or(findings.warning);
        }
        let whole = Rect::covering(findings.size);
        match findings
            .detections
            .iter()
            .map(|it| it.rect)
            .find(|it| it.intersection(whole).is_none())
        {
            Some(Rect { x, y, .. }) => {
                Err(format!("its box at {x}, {y} in {file} is outside its {}", findings.size))
            }
            None => Ok(findings),
        }
    }

    /// A box that was added under a wrong path leaves its face showing.
    pub fn warn_of_unused(&self) {
        let unused = self.inputs.values().filter(|input| !input.is_used.load(Ordering::Relaxed));
        let mut added: Vec<_> = unused.filter_map(|input| input.added.as_ref()).collect();
        added.sort();
        for (number, path) in added {
            log::warn!(
                "{}: line {number}: {} is not an input, so its boxes were not used",
                self.file,
                path.display()
            );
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
            return fault(
                image,
                "the record has no `frame`, and the file has several; detect --all-frames gives each one",
            );
        }
        let last = origin.position.map_or(Some(0), |it| it.is_last.then_some(it.frame));
        match last.and_then(|last| images.range(Some(last + 1)..).next()) {
            Some((_, image)) => fault(image, "the file has no such frame"),
            None => Ok(()),
        }
    }

    /// People write boxes for just the frames that need them. But haarscan's own records, which have
    /// sizes, stop short only if its run did. Gives a warning for an input's first such frame.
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
                let is_first = images.range(Some(0)..Some(frame)).count() as u64 == frame;
                Ok(is_first.then(|| format!("{file} has no record of this frame, so it and any others with none have no boxes")))
            }
        }
    }

    /// Two records of one image add up.
    fn add(&mut self, line: Line, number: usize) -> Result<(), String> {
        let path = line.path_bytes.map_or(line.path.into(), |bytes| path_from_bytes(&bytes));
        let input = self.inputs.entry(resolve(&path)).or_default();
        let size = line
            .width
            .zip(line.height)
            .map(|(width, height)| Size::new(width as u32, height as u32));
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

impl Face {
    /// Fractions of a pixel are rounded outwards.
    fn detection(&self) -> Result<Detection, &'static str> {
        let &Self { x, y, width, height, .. } = self;
        if width < 1.0 || height < 1.0 {
            return Err("a box's width and height are in pixels, and must be at least 1");
        }
        if [x, y, width, height].iter().any(|it| it.abs() > MAX_COORDINATE) {
            return Err("a box is larger or farther out than any image");
        }
        let [width, height] =
            [(x, width), (y, height)].map(|(at, side)| ((at + side).ceil() - at.floor()) as u32);
        let rect = Rect::new(x.floor() as i32, y.floor() as i32, width, height);
        let mut detection = Detection::new(rect, self.score.unwrap_or(1.0));
        detection.neighbors = self.neighbors.map_or(1, |it| it as u32);
        detection.landmarks = self.landmarks.map(|points| {
            let [right_eye, left_eye, nose, mouth_right, mouth_left] =
                points.map(|[x, y]| Point { x, y });
            Landmarks { right_eye, left_eye, nose, mouth_right, mouth_left }
        });
        Ok(detection)
    }
}
