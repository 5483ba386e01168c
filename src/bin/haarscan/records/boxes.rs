//! Records that are read back as the boxes to use, perhaps after somebody has edited them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use haarscan::{Detection, Findings, Landmarks, Photo, Point, Rect, Size};
use serde::Deserialize;

use crate::files::resolve;
use crate::input::{Origin, path_from_bytes};

/// No image is larger, and sums of such numbers fit in 32 bits.
const MAX_COORDINATE: f64 = (1 << 26) as f64;

/// By each input's real path, and then by frame.
pub struct Boxes {
    file: String,
    inputs: HashMap<PathBuf, BTreeMap<Option<u64>, Image>>,
}

#[derive(Default)]
struct Image {
    size: Option<Size>,
    /// `None` if its records are all errors.
    faces: Option<Vec<Detection>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a record, such as {\"path\": \"a.jpg\", \"detections\": []}")]
struct Line {
    path: String,
    path_bytes: Option<Vec<u8>>,
    frame: Option<u64>,
    width: Option<u32>,
    height: Option<u32>,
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
    neighbors: Option<u32>,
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
        while !rest.is_empty() {
            let mut lines = serde_json::Deserializer::from_str(rest).into_iter();
            let line = lines.next().transpose().map_err(|fault| {
                // Its own place is counted from the start of the record.
                fault.to_string().split(" at line ").next().unwrap_or_default().to_owned()
            });
            if let Err(fault) = line.and_then(|line| line.map_or(Ok(()), |line| boxes.add(line))) {
                let number =
                    1 + text[..rest.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count();
                return Err(anyhow!("{}: line {number}: {fault}", boxes.file));
            }
            rest = rest[lines.byte_offset()..].trim_start().trim_start_matches(',').trim_start();
        }
        Ok(boxes)
    }

    /// The boxes of one image, or why it must not be copied.
    pub fn findings(&self, origin: &Origin, photo: &Photo) -> Result<Findings, String> {
        let file = &self.file;
        let images = self
            .inputs
            .get(&resolve(&origin.path))
            .ok_or_else(|| format!("{file} has no record of it"))?;
        let mut findings = Findings::new(photo, Vec::new());
        let frame = origin.frame();
        let only = || images.get(&Some(0)).filter(|_| frame.is_none() && images.len() == 1);
        let Some(Image { size, faces }) = images.get(&frame).or_else(only) else {
            findings.warning = self.excuse_missing(frame, images)?.or(findings.warning);
            return Ok(findings);
        };
        if let Some(size) = size.filter(|&size| size != findings.size) {
            return Err(format!("it is {}, but its record in {file} is for {size}", findings.size));
        }
        findings.detections =
            faces.clone().ok_or_else(|| format!("its record in {file} is an error"))?;
        match findings
            .detections
            .iter()
            .find(|it| it.rect.intersection(Rect::covering(findings.size)).is_none())
        {
            Some(Detection { rect: Rect { x, y, .. }, .. }) => {
                Err(format!("its box at {x}, {y} in {file} is outside its {}", findings.size))
            }
            None => Ok(findings),
        }
    }

    /// People write boxes for just the frames that need them. But haarscan's own records, which have
    /// sizes, stop short only if its run did. Gives a warning for an input's first such frame.
    fn excuse_missing(
        &self,
        frame: Option<u64>,
        images: &BTreeMap<Option<u64>, Image>,
    ) -> Result<Option<String>, String> {
        let file = &self.file;
        match (frame, images.last_key_value()) {
            (None, _) => {
                Err(format!("its records in {file} are of frames, and it has just one image"))
            }
            (_, Some((None, _))) => Err(format!(
                "its record in {file} is of one image, and it has several; give detect --all-frames"
            )),
            (_, Some((last, Image { size: Some(_), .. }))) if frame > *last => {
                Err(format!("its records in {file} end before this frame"))
            }
            (Some(frame), _) => {
                let is_first =
                    images.range(Some(0)..Some(frame)).take(frame as usize).count() as u64 == frame;
                Ok(is_first.then(|| format!("{file} has no record of this frame, so it and any others with none have no boxes")))
            }
        }
    }

    /// Two records of one image add up.
    fn add(&mut self, line: Line) -> Result<(), String> {
        let path = line.path_bytes.map_or(line.path.into(), |bytes| path_from_bytes(&bytes));
        let image = self.inputs.entry(resolve(&path)).or_default().entry(line.frame).or_default();
        image.size = line
            .width
            .zip(line.height)
            .map(|(width, height)| Size::new(width, height))
            .or(image.size);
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
        if width <= 0.0 || height <= 0.0 {
            return Err("a box's width and height must be above 0");
        }
        if [x, y, width, height].iter().any(|it| it.abs() > MAX_COORDINATE) {
            return Err("a box is larger or farther out than any image");
        }
        let [width, height] =
            [(x, width), (y, height)].map(|(at, side)| ((at + side).ceil() - at.floor()) as u32);
        let rect = Rect::new(x.floor() as i32, y.floor() as i32, width, height);
        let mut detection = Detection::new(rect, self.score.unwrap_or(1.0));
        detection.neighbors = self.neighbors.unwrap_or(1);
        detection.landmarks = self.landmarks.map(|points| {
            let [right_eye, left_eye, nose, mouth_right, mouth_left] =
                points.map(|[x, y]| Point { x, y });
            Landmarks { right_eye, left_eye, nose, mouth_right, mouth_left }
        });
        Ok(detection)
    }
}
