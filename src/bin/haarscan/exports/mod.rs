//! Writing one image's pictures and labels.

mod claims;
mod draw;
mod earlier_crops;
mod encode;
mod locator;
mod names;

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use haarscan::{Findings, Photo};
use image::{DynamicImage, ImageFormat};

use crate::files::{AtomicFile, Identity, Keeper, Output, Readers, directory, is_marked};
use crate::input::Origin;
use crate::records::Classes;
pub use claims::Claims;
pub use earlier_crops::EarlierCrops;
use encode::encode;
pub use encode::picture_format;
pub use names::{Names, Product};

pub struct Exports {
    pub names: Names,
    pub claims: Mutex<Claims>,
    pub earlier_crops: Mutex<EarlierCrops>,
    pub keeper: Arc<Keeper>,
    pub classes: Classes,
    pub blur_margin: f64,
    pub crop_margin: f64,
}

/// One image, and what its outputs are made from.
struct Subject<'a> {
    origin: &'a Origin,
    photo: Option<&'a Photo>,
    findings: &'a Findings,
    readers: Readers,
}

impl Subject<'_> {
    fn photo(&self) -> &Photo {
        self.photo.expect("a run that writes pictures decodes them on the host")
    }
}

impl Exports {
    pub fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the outputs of an image with so many `detections` are there, and are not another's.
    /// A draft means that a run was killed while it made them again.
    pub fn exist(&self, origin: &Origin, frame: Option<u64>, detections: usize) -> bool {
        self.names.of(&origin.path, frame).iter().all(|(product, name)| {
            !AtomicFile::has_draft(&product.file(name, 1))
                && product.files(name, detections).all(|path| {
                    path.is_file() && self.claims().rival(&path, origin.index, *product).is_none()
                })
        })
    }

    /// Writes nothing if any of the image's outputs would take another file's place. Only labels
    /// can do without the `photo`.
    pub fn write(
        &self,
        origin: &Origin,
        photo: Option<&Photo>,
        findings: &Findings,
    ) -> Result<(), String> {
        let outputs = self.names.of(&origin.path, origin.frame());
        for (product, name) in &outputs {
            let mut files = product.files(name, findings.detections.len().max(1));
            files.try_for_each(|path| self.check(&path, origin, *product))?;
        }
        if origin.position.is_some() {
            // Frames are not known beforehand, so the name that they are numbered after stands for them.
            for (product, name) in self.names.of(&origin.path, None) {
                self.claims().check(&product.file(&name, 1), None, origin.index, product)?;
            }
        }
        let readers = origin.metadata().filter(|it| it.is_file()).map(|it| Readers::of(&it));
        let subject = Subject { origin, photo, findings, readers: readers.unwrap_or(Readers::ANY) };
        outputs.iter().try_for_each(|(product, name)| self.write_product(*product, name, &subject))
    }

    fn check(&self, path: &Path, origin: &Origin, product: Product) -> Result<(), String> {
        let present = Identity::of(path);
        self.claims().check(path, present, origin.index, product)
    }

    fn write_product(
        &self,
        product: Product,
        name: &Path,
        subject: &Subject,
    ) -> Result<(), String> {
        let (picture, detections) = (|| subject.photo().picture(), &subject.findings.detections);
        let rects = detections.iter().map(|detection| detection.rect);
        let save_picture = |picture| self.save_picture(name, name, &picture, subject);
        match product {
            Product::Annotated => {
                let classes = detections.iter().map(|detection| self.classes.index(detection));
                save_picture(draw::annotated(picture(), detections.iter().zip(classes)))
            }
            Product::Blurred => save_picture(draw::blurred(picture(), rects, self.blur_margin)),
            Product::Crops => {
                let first = names::crop(name, 1);
                for (rect, path) in rects.zip(product.files(name, detections.len())) {
                    if let Some(crop) = draw::cropped(picture(), rect, self.crop_margin) {
                        self.save_picture(&path, &first, &crop, subject)?;
                    }
                }
                AtomicFile::clear_draft(&first).map_err(|error| failure(&first, &error))?;
                self.remove_stale_crops(name, subject)
            }
            Product::Labels => self.save(&Output {
                path: name,
                first_of_series: name,
                bytes: self.yolo_labels(subject.findings).as_bytes(),
                readers: subject.readers,
                may_be_empty: true,
            }),
        }
    }

    /// An earlier run may have found more, and its last crops would pass for this run's.
    fn remove_stale_crops(&self, name: &Path, subject: &Subject) -> Result<(), String> {
        let count = subject.findings.detections.len();
        let earlier =
            self.earlier_crops.lock().unwrap_or_else(PoisonError::into_inner).beyond(name, count);
        // From the last, so that a kill leaves no gap.
        for (index, number) in earlier.into_iter().enumerate().rev() {
            let path = names::crop(name, number);
            // Somebody's `a.jpg-2024.jpg` is not taken for a crop.
            let is_crop = path.is_file() && (number == count + 1 + index || is_marked(&path));
            if is_crop && self.check(&path, subject.origin, Product::Crops).is_ok() {
                self.keeper.remove(&path).map_err(|error| failure(&path, &error))?;
            }
        }
        Ok(())
    }

    fn save_picture(
        &self,
        path: &Path,
        first_of_series: &Path,
        picture: &DynamicImage,
        subject: &Subject,
    ) -> Result<(), String> {
        let format = picture_format(path).unwrap_or(ImageFormat::Jpeg);
        let bytes = &encode(picture, format, subject.photo().icc_profile())
            .map_err(|it| failure(path, &it))?;
        self.save(&Output {
            path,
            first_of_series,
            bytes,
            readers: subject.readers,
            may_be_empty: false,
        })
    }

    fn save(&self, output: &Output) -> Result<(), String> {
        let saved =
            fs::create_dir_all(directory(output.path)).and_then(|()| self.keeper.write(output));
        saved.map_err(|error| failure(output.path, &error))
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

fn failure(path: &Path, cause: &dyn std::error::Error) -> String {
    format!("cannot write {}: {cause}", path.display())
}
