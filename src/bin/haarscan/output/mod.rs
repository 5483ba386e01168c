//! Writing one image's pictures and labels.

mod claims;
mod earlier;
pub mod files;
mod locator;
mod names;
mod stale;
mod whole;
mod yolo;

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use haarscan::{Container, Findings, Photo};

use crate::input::Origin;
use crate::output::files::{
    AtomicFile, Identity, Keeper, Output, Readers, directory, is_unchanged,
};
use crate::records::Classes;
pub use claims::Claims;
pub use earlier::EarlierOutputs;
use haarscan::{Cover, Format, Framing, Outline, Picture, Quality, annotated, cropped};
pub use names::{Names, Product};

const NO_VIDEO: &str = "a video is made only from a video";

pub struct Exports {
    pub names: Names,
    pub claims: Mutex<Claims>,
    pub earlier: Mutex<EarlierOutputs>,
    pub keeper: Arc<Keeper>,
    pub classes: Classes,
    pub cover: Cover,
    /// The seconds for which a face stays covered before and after it is seen.
    pub hold: f64,
    pub framing: Framing,
    pub quality: Quality,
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
            // An original may have been copied over it. One file of frames is read just once.
            let is_doubtful = *product == Product::Anonymised
                && (frame.unwrap_or(0) == 0 || self.names.whole(&origin.path).is_none());
            !AtomicFile::has_draft(&product.file(name, 1))
                && (!is_doubtful || is_unchanged(name))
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
            // Frames are not known beforehand, so the name that they are numbered after stands in.
            for (product, name) in self.names.of(&origin.path, None) {
                self.claims().check(&product.file(&name, 1), None, origin.index, product)?;
            }
        }
        if self.is_part_of_whole(origin) {
            let is_file = !origin.is_stdin && origin.path.is_file();
            let fault =
                "frames are read twice to make one file of them, so they cannot come from a pipe";
            return if is_file { Ok(()) } else { Err(fault.to_owned()) };
        }
        let subject = Subject { origin, photo, findings, readers: readers(origin) };
        outputs.iter().try_for_each(|(product, name)| self.write_product(*product, name, &subject))
    }

    /// Writes what a trainer needs beside the YOLO labels, if their classes were given names.
    pub fn describe_labels(&self) -> Result<(), String> {
        let mut places = self.names.places.iter();
        let Some((_, labels)) =
            places.find(|it| it.0 == Product::Labels && self.classes.are_named())
        else {
            return Ok(());
        };
        let path = &labels.join(yolo::DESCRIPTION_NAME);
        self.claims().check_unclaimed(path)?;
        let text = yolo::description(labels, self.names.root.as_deref(), &self.classes);
        self.save(&Output {
            path,
            first_of_series: path,
            bytes: text.as_bytes(),
            readers: Readers::ANY,
            may_be_empty: false,
        })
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
        let detections = &subject.findings.detections;
        match product {
            Product::Annotated => {
                let outlines = detections.iter().map(|detection| Outline {
                    detection,
                    class: self.classes.index(detection),
                    label: self.classes.label(detection),
                });
                self.save_picture(name, name, annotated(subject.photo(), outlines), subject)
            }
            Product::Blurred | Product::Anonymised => {
                let mut picture = Picture::of(subject.photo());
                self.cover
                    .apply(&mut picture, &Vec::from_iter(detections.iter().map(|it| it.rect)));
                self.save_picture(name, name, picture, subject)
            }
            Product::Crops => {
                let first = names::crop(name, 1);
                for (face, path) in detections.iter().zip(product.files(name, detections.len())) {
                    if let Some(crop) = cropped(subject.photo(), face, self.framing) {
                        self.save_picture(&path, &first, crop, subject)?;
                    }
                }
                AtomicFile::clear_draft(&first).map_err(|error| failure(&first, &error))?;
                self.remove_stale_crops(name, subject.origin, detections.len())
            }
            Product::Labels => self.save(&Output {
                path: name,
                first_of_series: name,
                bytes: yolo::labels(subject.findings, &self.classes).as_bytes(),
                readers: subject.readers,
                may_be_empty: true,
            }),
        }
    }

    fn save_picture(
        &self,
        path: &Path,
        first_of_series: &Path,
        picture: Picture,
        subject: &Subject,
    ) -> Result<(), String> {
        if Container::from_extension(path).is_some() {
            return Err(failure(path, &NO_VIDEO));
        }
        let encoded = Format::of(path).unwrap_or(Format::Jpeg).encode(picture, self.quality);
        let bytes = &encoded.map_err(|error| failure(path, &error))?;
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
}

/// Who may read what is made of an input.
fn readers(origin: &Origin) -> Readers {
    origin.metadata().filter(|it| it.is_file()).map_or(Readers::ANY, |it| Readers::of(&it))
}

fn failure(path: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("cannot write {}: {cause}", path.display())
}
