//! The record of one image: what the command writes as JSON, and what it reads back.

use std::io::{BufRead, Read};
use std::ops::{Not, Range};
use std::path::Path;
use std::sync::Arc;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Detection, Error, Landmarks, Rect, Result, Size};

/// One image's line in the command's JSON output. A record that a person wrote needs only the path,
/// the frame if there are several, and the place and size of each detection. Reading a
/// `Record<IgnoredAny>` skips the objects, and is several times as fast.
///
/// ```
/// let text = r#"{"path": "a.jpg", "detections": [{"x": 4.5, "y": 6, "width": 9, "height": 11}]}"#;
/// let (line, record) = &haarscan::Record::read_all(text)?[0];
/// assert_eq!((*line, record.objects()[0].rect), (1, haarscan::Rect::new(4, 6, 10, 11)));
/// # Ok::<(), haarscan::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a record, such as {\"path\": \"a.jpg\", \"detections\": []}")]
#[non_exhaustive]
pub struct Record<Objects = Vec<Object>> {
    /// The image's file, or `-` for standard input.
    pub path: String,
    /// The bytes of a path that is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_bytes: Option<Vec<u8>>,
    /// The number of a frame or a page, from 0.
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub frame: Option<u64>,
    /// For `--boxes`, the last frame that the boxes apply to. The first is `frame`.
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub until: Option<u64>,
    /// The seconds from the start of a video or an animation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The width of the upright image.
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    /// The height of the upright image.
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
    /// In a file's first record from `blur` or `crop`: `sha256:` and the hash of the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// What was found, unless there is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detections: Option<Objects>,
    /// The boxes that `blur` nearly took for faces. They have no effect unless a review accepts
    /// them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestions: Option<Objects>,
    /// A warning about an image that was searched nevertheless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Why the image could not be searched, or one of its outputs not written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A [`Detection`] as a record has it, with names in place of its cascade's index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenObject")]
#[non_exhaustive]
pub struct Object {
    /// The object's box.
    #[serde(flatten)]
    pub rect: Rect,
    /// See [`Detection::neighbors`].
    pub neighbors: u32,
    /// See [`Detection::score`].
    pub score: f64,
    /// The model that found it, if there were several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cascade: Option<Arc<str>>,
    /// The name that the user gave the object's class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Arc<str>>,
    /// The eyes, nose and mouth. They are boxed to save memory, as an image may have millions of
    /// objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<Box<Landmarks>>,
    /// See [`Detection::track`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<u32>,
    /// See [`Detection::estimated`].
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
    /// See [`Detection::keep`].
    #[serde(skip_serializing_if = "Not::not")]
    pub keep: bool,
}

/// An object as a person or another program may write it: with fractions, and with fields left out.
#[derive(Deserialize)]
#[serde(expecting = "a box, such as {\"x\": 0, \"y\": 0, \"width\": 9, \"height\": 9}")]
struct WrittenObject {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    neighbors: Option<f64>,
    score: Option<f64>,
    cascade: Option<Value>,
    label: Option<Value>,
    landmarks: Option<Box<Landmarks>>,
    #[serde(default, deserialize_with = "whole_number")]
    track: Option<u32>,
    estimated: Option<bool>,
    keep: Option<bool>,
}

impl Record {
    /// A record of the image at `path`, whose other fields are still to be set.
    pub fn new(path: &Path) -> Self {
        let path_bytes =
            path.to_str().is_none().then(|| path.as_os_str().as_encoded_bytes().into());
        Self { path: path.to_string_lossy().into(), path_bytes, ..Self::default() }
    }

    /// Reads the records in `text`, and gives each with the number of its first line. They may be
    /// JSON lines, take several lines each as `jq` prints them, or be in an array.
    pub fn read_all(text: &str) -> Result<Vec<(usize, Self)>> {
        let mut records = Vec::new();
        Self::read_each(text.as_bytes(), |line, _, record| records.push((line, record)))?;
        Ok(records)
    }

    /// Reads one record, which begins at this `line` of its file.
    pub fn read(json: &[u8], line: usize) -> Result<Self> {
        serde_json::from_slice::<Self>(json).map_err(|fault| malformed(line, &fault))?.checked(line)
    }

    /// The detections. A record of an error has none.
    pub fn objects(&self) -> &[Object] {
        self.detections.as_deref().unwrap_or_default()
    }
}

impl<Objects: DeserializeOwned> Record<Objects> {
    /// Like [`Record::read_all`], but streams a `text` of any length. `each` gets the number of a
    /// record's first line, the range of its bytes in the text, and the record.
    pub fn read_each(
        mut text: impl BufRead,
        mut each: impl FnMut(usize, Range<u64>, Self),
    ) -> Result<()> {
        const BLOCK_BYTES: usize = 1 << 18;
        let count_lines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count();
        let (mut block, mut offset, mut line) = (Vec::new(), 0, 1);
        loop {
            // A block ends at the end of a line, so that it cuts no word or number in two.
            let wanted = BLOCK_BYTES.max(block.len());
            let is_last = text.by_ref().take(wanted as u64).read_to_end(&mut block)? < wanted;
            text.read_until(b'\n', &mut block)?;
            let mut start = 0;
            loop {
                // An array's punctuation is not checked, since deleting a record can leave a comma.
                let gap = block[start..].iter().take_while(|byte| b"[,] \t\r\n".contains(byte));
                let gap = &block[start..][..gap.count()];
                (line, start) = (line + count_lines(gap), start + gap.len());
                let mut rest = serde_json::Deserializer::from_slice(&block[start..]).into_iter();
                let record: Self = match rest.next() {
                    None => break,
                    Some(Err(fault)) if fault.is_eof() && !is_last => break,
                    Some(read) => read.map_err(|fault| malformed(line, &fault))?,
                };
                let end = start + rest.byte_offset();
                each(line, offset + start as u64..offset + end as u64, record.checked(line)?);
                (line, start) = (line + count_lines(&block[start..end]), end);
            }
            if is_last {
                return Ok(());
            }
            block.drain(..start);
            offset += start as u64;
        }
    }

    fn checked(self, line: usize) -> Result<Self> {
        let cause = match self {
            Self { detections: None, error: None, .. } => "missing field `detections`",
            Self { until: Some(_), frame: None, .. } => "`until` needs a `frame` to start from",
            Self { until: Some(last), frame: Some(first), .. } if last < first => {
                "`until` is before `frame`"
            }
            record => return Ok(record),
        };
        Err(Error::Record { line, cause: cause.to_owned() })
    }

    /// The bytes of the path, whether or not they are UTF-8.
    pub fn path_bytes(&self) -> &[u8] {
        self.path_bytes.as_deref().unwrap_or(self.path.as_bytes())
    }

    /// The size of the upright image, if the record states it.
    pub fn size(&self) -> Option<Size> {
        Some(Size::new(self.width?, self.height?))
    }
}

impl From<Detection> for Object {
    fn from(detection: Detection) -> Self {
        let Detection { rect, neighbors, score, landmarks, track, estimated, keep, .. } = detection;
        let (cascade, label, landmarks) = (None, None, landmarks.map(Box::new));
        Self { rect, neighbors, score, cascade, label, landmarks, track, estimated, keep }
    }
}

impl From<Object> for Detection {
    fn from(object: Object) -> Self {
        let Object { rect, neighbors, score, landmarks, track, estimated, keep, .. } = object;
        let landmarks = landmarks.map(|boxed| *boxed);
        Self { rect, neighbors, score, cascade: 0, landmarks, track, estimated, keep }
    }
}

impl TryFrom<WrittenObject> for Object {
    type Error = Error;

    fn try_from(written: WrittenObject) -> Result<Self> {
        // Other detectors may give a class as a number instead of a name.
        let name = |name: Value| name.as_str().map_or_else(|| name.to_string().into(), Arc::from);
        Ok(Self {
            rect: Rect::around([written.x, written.y, written.width, written.height])?,
            neighbors: written.neighbors.map_or(1, |count| count as u32),
            score: written.score.unwrap_or(1.0),
            cascade: written.cascade.map(name),
            label: written.label.map(name),
            landmarks: written.landmarks,
            track: written.track,
            estimated: written.estimated.unwrap_or(false),
            keep: written.keep.unwrap_or(false),
        })
    }
}

/// Reads a whole number, even if it has a decimal point, as data frame libraries write it.
fn whole_number<'de, D: Deserializer<'de>, T: TryFrom<u64>>(
    json: D,
) -> std::result::Result<Option<T>, D::Error> {
    let Some(number) = Option::<f64>::deserialize(json)? else { return Ok(None) };
    let whole = T::try_from(number as u64).ok().filter(|_| number as u64 as f64 == number);
    whole
        .map(Some)
        .ok_or_else(|| de::Error::custom(format!("{number} is not a whole number from 0")))
}

/// Makes an error of a `fault` in JSON that begins at `first_line` of its file. The position in the
/// fault's own message counts from there, so it is replaced by the line in the file.
pub fn malformed(first_line: usize, fault: &serde_json::Error) -> Error {
    let message = fault.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Error::Record { line: first_line + fault.line().saturating_sub(1), cause: cause.to_owned() }
}
