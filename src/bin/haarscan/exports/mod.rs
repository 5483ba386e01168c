//! Writing one image's pictures and labels.

mod claims;
mod draw;
mod encode;
mod names;

use std::path::Path;
use std::{fs, io};

use haarscan::{Findings, Photo};
use image::{DynamicImage, ImageFormat};

use crate::atomic_file::AtomicFile;
use crate::input::Origin;
use crate::records::Classes;
pub use claims::Claims;
use encode::encode;
pub use encode::picture_format;
pub use names::{Names, Product};

pub struct Exports {
    pub names: Names,
    pub claims: Claims,
    pub classes: Classes,
    pub blur_margin: f64,
    pub crop_margin: f64,
}

impl Exports {
    /// Writes nothing if any of the image's outputs would take another file's place.
    pub fn write(&self, origin: &Origin, photo: &Photo, findings: &Findings) -> Result<(), String> {
        let outputs = self.names.of(&origin.path, origin.frame);
        let detections = &findings.detections;
        for (product, path) in &outputs {
            let check = |path: &Path| self.claims.check(path, origin.index, *product);
            match product {
                Product::Crops => (1..=detections.len().max(1))
                    .try_for_each(|number| check(&names::crop(path, number)))?,
                _ => check(path)?,
            }
        }
        let rects = || detections.iter().map(|detection| detection.rect);
        outputs.iter().try_for_each(|(product, path)| match product {
            Product::Annotated => {
                let classes = detections.iter().map(|detection| self.classes.index(detection));
                save_picture(path, &draw::annotated(photo.picture(), rects().zip(classes)), photo)
            }
            Product::Blurred => save_picture(
                path,
                &draw::blurred(photo.picture(), rects(), self.blur_margin),
                photo,
            ),
            Product::Crops => self.write_crops(path, origin, photo, findings),
            Product::Labels => save(path, self.yolo_labels(findings).as_bytes()),
        })
    }

    fn write_crops(
        &self,
        name: &Path,
        origin: &Origin,
        photo: &Photo,
        findings: &Findings,
    ) -> Result<(), String> {
        let mut paths = (1..).map(|number| names::crop(name, number));
        for (detection, path) in findings.detections.iter().zip(&mut paths) {
            if let Some(crop) = draw::cropped(photo.picture(), detection.rect, self.crop_margin) {
                save_picture(&path, &crop, photo)?;
            }
        }
        // An earlier run may have found more, and its last crops would pass for this run's.
        let is_ours = |path: &Path| self.claims.check(path, origin.index, Product::Crops).is_ok();
        paths
            .take_while(|path| path.is_file() && is_ours(path))
            .try_for_each(|path| fs::remove_file(&path).map_err(|error| failure(&path, &error)))
    }

    /// A line for each detection: its class, then its centre and size as parts of the image's.
    fn yolo_labels(&self, findings: &Findings) -> String {
        let (across, down) = (f64::from(findings.size.width), f64::from(findings.size.height));
        let lines = findings.detections.iter().map(|detection| {
            let rect = detection.rect;
            let (width, height) = (f64::from(rect.width) / across, f64::from(rect.height) / down);
            let x = f64::from(rect.x) / across + width / 2.0;
            let y = f64::from(rect.y) / down + height / 2.0;
            format!("{} {x:.6} {y:.6} {width:.6} {height:.6}\n", self.classes.index(detection))
        });
        lines.collect()
    }
}

fn save_picture(path: &Path, picture: &DynamicImage, photo: &Photo) -> Result<(), String> {
    let format = picture_format(path).unwrap_or(ImageFormat::Jpeg);
    let encoded = encode(picture, format, photo.icc_profile());
    save(path, &encoded.map_err(|error| failure(path, &error))?)
}

fn save(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        AtomicFile::write(path, bytes)
    };
    write().map_err(|error| failure(path, &error))
}

fn failure(path: &Path, cause: &dyn std::error::Error) -> String {
    format!("cannot write {}: {cause}", path.display())
}
