//! Writing each image's pictures and labels, and removing those that an earlier run has left.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use haarscan::{Error, Findings, Photo, Picture, Result, annotate};

use super::claims::Claims;
use super::mark::{is_marked, is_unchanged};
use super::names::{self, EarlierOutputs, Stale};
use super::{AtomicFile, Keeper, Names, Product, Readers, yolo};
use crate::input::{Inputs, Origin};
use crate::paths::{Identity, directory};
use crate::records::Classes;

/// The pictures and labels to write.
pub struct Products {
    /// What to make of each image, and the file or directory for it.
    pub places: Vec<(Product, PathBuf)>,
    pub classes: Classes,
    /// The quality of JPEG pictures, if one was asked for.
    pub quality: Option<u8>,
    /// Keep no copy of a file that is in the way.
    pub overwrite: bool,
}

pub struct Outputs {
    pub names: Arc<Names>,
    claims: Mutex<Claims>,
    earlier: Mutex<EarlierOutputs>,
    pub keeper: Keeper,
    pub classes: Classes,
    quality: Option<u8>,
}

impl Outputs {
    /// Makes the output directories, and has `inputs` stay out of those for pictures. `read` are the
    /// files that the command line names.
    pub fn new(products: Products, inputs: &mut Inputs, read: &[Identity]) -> anyhow::Result<Self> {
        let Products { places, classes, quality, overwrite } = products;
        let names = Arc::new(Names::new(places, inputs.only())?);
        inputs.filter.outputs = Some((names.make_directories(), is_marked));
        let (claims, keeper) = (Mutex::new(Claims::new(&names, read)), Keeper::new(overwrite));
        Ok(Self { names, claims, earlier: Mutex::default(), keeper, classes, quality })
    }

    pub fn is_empty(&self) -> bool {
        self.names.places.is_empty()
    }

    pub fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the outputs of an image with so many `detections` are there, and are not another's.
    /// A draft means that a run was killed while it made them again.
    pub fn exist(&self, origin: &Origin, frame: Option<u64>, detections: usize) -> bool {
        self.names.of(&origin.path, frame).iter().all(|(product, name)| {
            // An original may have been copied over it. One file of frames is read just once.
            let is_doubtful = matches!(product, Product::Blurred(_))
                && (frame.unwrap_or(0) == 0 || self.names.copy_of_frames(&origin.path).is_none());
            let is_own =
                |path: &Path| self.claims().other_owner(path, origin.index, product).is_none();
            !AtomicFile::has_draft(&product.file(name, 1))
                && (!is_doubtful || is_unchanged(name))
                && product.files(name, detections).all(|path| path.is_file() && is_own(&path))
        })
    }

    /// Fails if an output of an image with so many `detections` would take another file's place.
    pub fn check(&self, origin: &Origin, detections: usize) -> Result<()> {
        for (product, name) in self.names.of(&origin.path, origin.frame()) {
            let mut files = product.files(&name, detections.max(1));
            files.try_for_each(|path| self.check_file(&path, origin, product))?;
        }
        if origin.position.is_some() {
            // Frames are not known beforehand, so the name that they are numbered after stands in.
            for (product, name) in self.names.of(&origin.path, None) {
                self.claims().check(&product.file(&name, 1), None, origin.index, product)?;
            }
        }
        Ok(())
    }

    /// Writes all of an image's outputs, or none if the [check](Outputs::check) fails. Only labels
    /// can do without the `photo`.
    pub fn write(&self, origin: &Origin, photo: Option<&Photo>, findings: &Findings) -> Result<()> {
        let (faces, readers) = (&findings.detections, readers(origin));
        self.check(origin, faces.len())?;
        let photo = || photo.expect("a run that writes pictures decodes them on the host");
        let save = |path: &Path, first_of_series: &Path, picture: Picture| {
            let bytes = picture.with_quality(self.quality).encode(path).map_err(failure(path))?;
            self.keeper
                .write(draft(path, first_of_series, readers)?, &bytes, false)
                .map_err(failure(path))
        };
        for (product, path) in &self.names.of(&origin.path, origin.frame()) {
            match product {
                Product::Annotated => {
                    let faces: Vec<_> =
                        faces.iter().map(|&face| self.classes.merged(face)).collect();
                    let labels: Vec<_> = self.classes.labels.iter().map(|label| &**label).collect();
                    save(path, path, annotate(photo(), &faces, &labels))?;
                }
                Product::Blurred(redactor) => save(path, path, redactor.cover(photo(), faces)?)?,
                Product::Crops(cropper) => {
                    let first = names::crop(path, 1);
                    for (face, path) in faces.iter().zip(product.files(path, faces.len())) {
                        save(&path, &first, cropper.cut(photo(), face)?)?;
                    }
                    AtomicFile::clear_draft(&first).map_err(failure(&first))?;
                    let stale = self.earlier().crops_beyond(path, faces.len());
                    self.remove(stale, origin, product)?;
                }
                Product::Labels => {
                    let (text, draft) =
                        (yolo::labels(findings, &self.classes), draft(path, path, readers)?);
                    self.keeper.write(draft, text.as_bytes(), true).map_err(failure(path))?;
                }
            }
        }
        Ok(())
    }

    /// Has `write` make the copy of all an input's frames, under the name of a draft for `path`.
    pub fn write_copy(
        &self,
        origin: &Origin,
        path: &Path,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        self.check(origin, 0)?;
        let draft = draft(path, path, readers(origin))?;
        let written = draft.write_by_name(|name| write(name).map_err(io::Error::other));
        written.and_then(|()| self.keeper.adopt(draft)).map_err(failure(path))
    }

    /// Writes what a trainer needs beside the YOLO labels, if their classes were given names.
    pub fn describe_labels(&self) -> Result<()> {
        for (product, labels) in &self.names.places {
            if matches!(product, Product::Labels) && !self.classes.labels.is_empty() {
                let path = &labels.join(yolo::DESCRIPTION_NAME);
                self.claims().check_unclaimed(path)?;
                let text = yolo::description(labels, self.names.root.as_deref(), &self.classes);
                let draft = draft(path, path, Readers::ANY)?;
                self.keeper.write(draft, text.as_bytes(), false).map_err(failure(path))?;
            }
        }
        Ok(())
    }

    /// Removes the outputs of later frames, from an input that now has so many `frames`. They would
    /// pass for this run's.
    pub fn remove_stale_frames(&self, origin: &Origin, frames: u64) -> Result<()> {
        for (product, name) in self.names.of(&origin.path, None) {
            if self.claims().other_owner(&product.file(&name, 1), origin.index, product).is_none() {
                let stale = self.earlier().frames_beyond(&name, product, frames);
                self.remove(stale, origin, product)?;
            }
        }
        Ok(())
    }

    /// A file whose number does not follow on may be somebody's `a.jpg-2024.jpg`, and stays unless
    /// haarscan wrote it.
    fn remove(&self, files: Stale, origin: &Origin, product: &Product) -> Result<()> {
        // The last goes first, so that a kill leaves no gap.
        for (path, follows_on) in files.into_iter().rev() {
            let is_ours = path.is_file() && (follows_on || is_marked(&path));
            if is_ours && self.check_file(&path, origin, product).is_ok() {
                self.keeper.remove(&path).map_err(failure(&path))?;
            }
        }
        Ok(())
    }

    fn earlier(&self) -> MutexGuard<'_, EarlierOutputs> {
        self.earlier.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_file(&self, path: &Path, origin: &Origin, product: &Product) -> Result<()> {
        let present = Identity::of(path);
        self.claims().check(path, present, origin.index, product)
    }
}

fn draft(path: &Path, first_of_series: &Path, readers: Readers) -> Result<AtomicFile> {
    fs::create_dir_all(directory(path)).map_err(failure(path))?;
    AtomicFile::in_series(path, first_of_series, readers).map_err(failure(path))
}

/// Who may read what is made of an input.
fn readers(origin: &Origin) -> Readers {
    origin.metadata().filter(|file| file.is_file()).map_or(Readers::ANY, |file| Readers::of(&file))
}

fn failure<E: Display>(path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::Output(format!("cannot write {}: {cause}", path.display()))
}
