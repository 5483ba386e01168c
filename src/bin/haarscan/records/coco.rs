//! Records as one COCO data set.

use std::io::{self, BufWriter, Seek, Write};
use std::sync::Arc;

use haarscan::{Landmarks, Point, Record, Rect, Size};
use serde_json::{Value, json};
use tempfile::SpooledTempFile;

use super::{Classes, json};

const MAX_BYTES_IN_MEMORY: usize = 4 << 20;
/// The lines that viewers draw between keypoints, which are numbered from 1. Each line ends at the
/// nose.
const SKELETON: [[u32; 2]; 4] = [[1, 3], [2, 3], [4, 3], [5, 3]];

/// A COCO data set that is being written. Images are written as they come. Annotations must follow
/// all the images, so they wait in a temporary file.
pub struct Coco<'a> {
    classes: &'a Classes,
    images: u64,
    annotations: u64,
    waiting: BufWriter<SpooledTempFile>,
}

impl<'a> Coco<'a> {
    pub fn begin(out: &mut dyn Write, classes: &'a Classes) -> io::Result<Self> {
        let category = |(name, id): (&Arc<str>, u32)| match classes.with_landmarks.contains(name) {
            true => {
                json!({"id": id, "name": name, "keypoints": Landmarks::NAMES, "skeleton": SKELETON})
            }
            false => json!({"id": id, "name": name}),
        };
        let categories: Vec<_> = classes.names.iter().zip(1..).map(category).collect();
        write!(out, r#"{{"info":{{}},"licenses":[],"categories":"#)?;
        json::write(out, &categories)?;
        write!(out, r#","images":["#)?;
        let waiting = BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
        Ok(Self { classes, images: 0, annotations: 0, waiting })
    }

    pub fn add(&mut self, out: &mut dyn Write, record: &Record) -> io::Result<()> {
        let Some(size @ Size { width, height }) = record.size() else { return Ok(()) };
        write!(out, "{}", json::separator(self.images))?;
        self.images += 1;
        let mut image =
            json!({"id": self.images, "file_name": record.path, "width": width, "height": height});
        record.frame.inspect(|&frame| image["frame"] = frame.into());
        record.time.inspect(|&time| image["time"] = time.into());
        json::write(out, &image)?;

        for detection in record.objects() {
            write!(self.waiting, "{}", json::separator(self.annotations))?;
            self.annotations += 1;
            let Rect { x, y, width, height } = detection.rect;
            let mut annotation = json!({
                "id": self.annotations,
                "image_id": self.images,
                "category_id": self.classes.index(detection) + 1,
                "bbox": [x, y, width, height],
                "area": u64::from(width) * u64::from(height),
                // Tools use this key to distinguish a set of boxes from a set of captions.
                "segmentation": [],
                "iscrowd": 0,
                "score": detection.score,
                "neighbors": detection.neighbors,
            });
            if let Some(track) = detection.track {
                annotation["track_id"] = track.into();
                annotation["estimated"] = detection.estimated.into();
            }
            if let Some(landmarks) = &detection.landmarks {
                let keypoints = landmarks.points().map(|point| keypoint(point, size));
                annotation["num_keypoints"] = keypoints.iter().flatten().count().into();
                annotation["keypoints"] = keypoints
                    .into_iter()
                    .flat_map(|point| point.unwrap_or([0, 0, 0].map(Value::from)))
                    .collect();
            }
            json::write(&mut self.waiting, &annotation)?;
        }
        Ok(())
    }

    pub fn end(mut self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "\n],\"annotations\":[")?;
        self.waiting.rewind()?;
        io::copy(self.waiting.get_mut(), out)?;
        writeln!(out, "\n]}}")
    }
}

/// A keypoint's x, its y, and COCO's flag for a visible point, or `None` if the point is outside
/// the image.
fn keypoint(Point { x, y }: Point, image: Size) -> Option<[Value; 3]> {
    let within = |at: f32, side: u32| {
        // Widening to the f64 of a `Value` would add spurious digits, so the result is rounded to
        // tenths.
        Some((f64::from(at) * 10.0).round() / 10.0).filter(|at| (0.0..side.into()).contains(at))
    };
    Some([within(x, image.width)?.into(), within(y, image.height)?.into(), 2.into()])
}
