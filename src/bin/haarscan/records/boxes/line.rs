//! The text of a file of boxes: JSON records, as haarscan, `jq` or a person writes them.

use haarscan::{Detection, Landmarks, Point, Rect};
use serde::Deserialize;

/// No image is larger, and sums of such numbers fit in 32 bits.
const MAX_COORDINATE: f64 = (1 << 26) as f64;

#[derive(Deserialize)]
#[serde(expecting = "a record, such as {\"path\": \"a.jpg\", \"detections\": []}")]
pub struct Line {
    pub path: String,
    pub path_bytes: Option<Vec<u8>>,
    /// Data frames write whole numbers with a point.
    pub frame: Option<f64>,
    pub width: Option<f64>,
    pub height: Option<f64>,
    pub detections: Option<Vec<Face>>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a box, such as {\"x\": 0, \"y\": 0, \"width\": 9, \"height\": 9}")]
pub struct Face {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    neighbors: Option<f64>,
    score: Option<f64>,
    landmarks: Option<[[f32; 2]; 5]>,
}

/// Gives `add` each record with the number of its first line, up to the first fault. A record may
/// take several lines, as `jq` prints it, and all may be in one array.
pub fn for_each(
    text: &str,
    mut add: impl FnMut(Line, usize) -> Result<(), String>,
) -> Result<(), String> {
    let in_array = text.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let mut rest = in_array.unwrap_or(text).trim();
    let (mut number, mut counted) = (1, 0);
    while !rest.is_empty() {
        let start = rest.as_ptr().addr() - text.as_ptr().addr();
        (number, counted) = (number + text[counted..start].matches('\n').count(), start);
        let mut lines = serde_json::Deserializer::from_str(rest).into_iter();
        let line = lines.next().transpose().map_err(|fault| {
            // serde_json counts lines from the start of the record, so its place is left out.
            fault.to_string().split(" at line ").next().unwrap_or_default().to_owned()
        });
        line.and_then(|line| line.map_or(Ok(()), |line| add(line, number)))
            .map_err(|fault| format!("line {number}: {fault}"))?;
        rest = rest[lines.byte_offset()..].trim_start().trim_start_matches(',').trim_start();
    }
    Ok(())
}

impl Face {
    /// Fractions of a pixel are rounded outwards.
    pub fn detection(&self) -> Result<Detection, &'static str> {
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
