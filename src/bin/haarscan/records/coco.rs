//! Records as one COCO data set.

use std::io::{self, BufWriter, Seek, Write};

use haarscan::{Findings, Rect};
use serde_json::json;
use tempfile::SpooledTempFile;

use super::{Classes, json};
use crate::input::Origin;

const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

/// Images are written as they come. Annotations must follow them all, so they wait in a file.
pub struct Coco {
    images: u64,
    annotations: u64,
    waiting: BufWriter<SpooledTempFile>,
}

impl Coco {
    pub fn begin(out: &mut dyn Write, classes: &Classes) -> io::Result<Self> {
        let categories: Vec<_> = classes
            .names()
            .iter()
            .zip(1..)
            .map(|(name, id)| json!({"id": id, "name": name}))
            .collect();
        write!(out, r#"{{"info":{{}},"licenses":[],"categories":"#)?;
        json::write(out, &categories)?;
        write!(out, r#","images":["#)?;
        let waiting = BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
        Ok(Self { images: 0, annotations: 0, waiting })
    }

    pub fn add(
        &mut self,
        out: &mut dyn Write,
        origin: &Origin,
        findings: &Findings,
        classes: &Classes,
    ) -> io::Result<()> {
        write!(out, "{}", json::separator(self.images))?;
        self.images += 1;
        let mut image = json!({
            "id": self.images,
            "file_name": origin.path.to_string_lossy(),
            "width": findings.size.width,
            "height": findings.size.height,
        });
        if let Some(frame) = origin.frame {
            image["frame"] = frame.into();
        }
        json::write(out, &image)?;

        for detection in &findings.detections {
            write!(self.waiting, "{}", json::separator(self.annotations))?;
            self.annotations += 1;
            let Rect { x, y, width, height } = detection.rect;
            let annotation = json!({
                "id": self.annotations,
                "image_id": self.images,
                "category_id": classes.index(detection) + 1,
                "bbox": [x, y, width, height],
                "area": u64::from(width) * u64::from(height),
                // Tools tell a set of boxes from one of captions by this key.
                "segmentation": [],
                "iscrowd": 0,
                "score": detection.score,
                "neighbors": detection.neighbors,
            });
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
