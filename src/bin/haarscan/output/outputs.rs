//! Writing each image's pictures and labels, and removing those that an earlier run has left.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use haarscan::{Container, Error, Findings, Photo, Picture, Result, StreamOutput, annotate};

use super::claims::Claims;
use super::earlier::{EarlierOutputs, Stale};
use super::mark::{Kind, is_marked};
use super::target::{Obstacle, Target};
use super::{AtomicFile, Names, Product, strays, yolo};
use crate::input::{Inputs, Origin};
use crate::paths::{Identity, open_stream};
use crate::records::Classes;

/// The pictures and labels to write.
#[derive(Clone)]
pub struct Products {
    /// What to make of each image, and the file or directory for it.
    pub places: Vec<(Product, PathBuf)>,
    pub classes: Classes,
    /// The quality of JPEG pictures, if one was asked for.
    pub quality: Option<u8>,
    /// Whether the boxes are given, so that a blurred copy is a correction.
    pub is_correction: bool,
    /// Whether to replace a file that is in the way.
    pub overwrite: bool,
    /// Whether the products are only checked for now, because a later job writes them after a
    /// review.
    pub are_postponed: bool,
}

/// Checks and writes the outputs of one run.
pub struct Outputs {
    pub names: Arc<Names>,
    claims: Mutex<Claims>,
    earlier: Mutex<EarlierOutputs>,
    pub classes: Classes,
    quality: Option<u8>,
    is_correction: bool,
    pub overwrite: bool,
    pub are_postponed: bool,
}

impl Outputs {
    /// Makes the output directories, and tells the filter of `inputs` to stay out of those for
    /// pictures. `read` lists the files that the command line names for reading.
    pub fn new(products: Products, inputs: &mut Inputs, read: &[Identity]) -> anyhow::Result<Self> {
        let Products { places, classes, quality, is_correction, overwrite, are_postponed } =
            products;
        let names = Arc::new(Names::new(places, inputs)?);
        inputs.filter.outputs = Some((names.make_directories(), is_marked));
        let (claims, earlier) = (Mutex::new(Claims::new(&names, read)), Mutex::default());
        Ok(Self {
            names,
            claims,
            earlier,
            classes,
            quality,
            is_correction,
            overwrite,
            are_postponed,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.names.places.is_empty()
    }

    pub fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the outputs of an image with this number of `detections` all exist and belong to
    /// that image. This also clears any draft that a run left when it was killed while making them
    /// again.
    pub fn exist(&self, origin: &Origin, frame: Option<u64>, detections: usize) -> bool {
        // Postponed outputs are not due yet, and a copy of all the frames is checked only with
        // frame 0.
        if self.are_postponed
            || (frame > Some(0) && self.names.copy_of_frames(&origin.path).is_some())
        {
            return true;
        }
        let exists = |product: &Product, path: &Path| {
            self.target(product, path, Some(origin)).is_done()
                && self.claims().other_owner(path, origin.index, product).is_none()
        };
        self.likely_original(origin).is_none()
            && self.names.outputs(&origin.path, frame).iter().all(|(product, name)| {
                AtomicFile::clear_draft(&product.file(name, 1)).is_ok()
                    && product.files(name, detections).all(|path| exists(product, &path))
            })
    }

    /// Whether the input has a copy that was blurred from given boxes, and neither file has changed
    /// since.
    pub fn has_corrected_copy(&self, origin: &Origin) -> bool {
        let is_corrected = |(product, name): &(&Product, PathBuf)| {
            self.target(product, name, Some(origin)).is_corrected()
        };
        self.likely_original(origin).is_none()
            && self.names.outputs(&origin.path, None).iter().any(is_corrected)
    }

    /// Whether an input is likely to be refused, since something is in the way of its outputs.
    pub fn are_obstructed(&self, origin: &Origin) -> bool {
        let is_obstructed = |(product, path): &(&Product, PathBuf)| {
            self.target(product, path, Some(origin)).obstacle().is_some()
        };
        self.check(origin, 0).is_err()
            || self.names.first_files(&origin.path, None).iter().any(is_obstructed)
    }

    /// Writes all of an image's outputs, or none if one of them would replace a file that the run
    /// uses. `photo` may be `None` only if the outputs are all labels.
    pub fn write(&self, origin: &Origin, photo: Option<&Photo>, findings: &Findings) -> Result<()> {
        let faces = &findings.detections;
        self.check(origin, faces.len())?;
        let photo = || photo.expect("a run that writes pictures decodes them on the host");
        for (product, name) in &self.names.outputs(&origin.path, origin.frame()) {
            if self.are_postponed {
                return self.check_copy(origin, product, name);
            }
            let first = product.file(name, 1);
            let write = |name: &Path, bytes: &[u8]| {
                let target = self.target(product, name, Some(origin));
                target.write(bytes, &first).map_err(write_error(target.path))
            };
            let save = |name: &Path, picture: Picture| {
                write(
                    name,
                    &picture.with_quality(self.quality).encode(name).map_err(write_error(name))?,
                )
            };
            match product {
                Product::Annotated => {
                    let faces: Vec<_> =
                        faces.iter().map(|&face| self.classes.with_model_index(face)).collect();
                    let labels: Vec<_> = self.classes.labels.iter().map(|label| &**label).collect();
                    save(name, annotate(photo(), &faces, &labels))?;
                }
                Product::Blurred(redactor) => save(name, redactor.cover(photo(), faces)?)?,
                Product::Crops(cropper) => {
                    let paths = product.files(name, faces.len());
                    for (picture, path) in cropper.cut(photo(), faces)?.zip(paths) {
                        save(&path, picture?)?;
                    }
                    AtomicFile::clear_draft(&first).map_err(write_error(&first))?;
                    let stale = self.earlier().crops_beyond(name, faces.len());
                    self.remove(stale, origin, product)?;
                }
                Product::Crop(cropper) => save(name, cropper.cut_one(photo(), faces)?)?,
                Product::Labels => write(name, yolo::labels(findings, &self.classes).as_bytes())?,
            }
        }
        self.remove_likely_original(origin)
    }

    /// Fails if a copy is sure to be refused, so that no time is spent on searching its frames or
    /// reviewing it.
    pub fn check_copy(&self, origin: &Origin, product: &Product, name: &Path) -> Result<()> {
        self.check(origin, 0)?;
        let target = self.target(product, name, Some(origin));
        match target.obstacle() {
            // The input has changed since it was corrected, and the review will make a new
            // correction.
            Some(Obstacle::OtherKind(Kind::Corrected))
                if self.are_postponed && target.is_outdated() =>
            {
                Ok(())
            }
            Some(obstacle) if self.are_postponed || !target.may_equal(obstacle) => {
                Err(write_error(name)(obstacle.message()))
            }
            Some(obstacle) => {
                let name = name.display();
                log::warn!("{name} will be refused unless it equals the new copy: {obstacle}");
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// Writes the copy of all an input's frames, by calling `write` with the path of a draft to
    /// fill.
    pub fn write_copy(
        &self,
        origin: &Origin,
        product: &Product,
        name: &Path,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        self.check(origin, 0)?;
        let target = self.target(product, name, Some(origin));
        let written = target.write_by_name(|draft| write(draft).map_err(io::Error::other));
        written.map_err(write_error(target.path))?;
        self.remove_likely_original(origin)
    }

    /// Like [`Outputs::write_copy`], for the copy of a Y4M stream, which `write` produces as the
    /// stream arrives. Any file in the way is refused at once, since the stream could not be read
    /// again.
    pub fn write_stream(
        &self,
        origin: &Origin,
        product: &Product,
        name: &Path,
        write: impl FnOnce(StreamOutput) -> Result<()>,
    ) -> Result<()> {
        self.check(origin, 0)?;
        let target = self.target(product, name, Some(origin));
        target.obstacle().map_or(Ok(()), |obstacle| Err(write_error(name)(obstacle.message())))?;
        let container = Container::from_extension(name);
        if let Some(pipe) = open_stream(target.path).filter(|_| container.is_none()) {
            let written =
                pipe.map_err(Error::from).and_then(|mut pipe| write(StreamOutput::Y4m(&mut pipe)));
            return written.map_err(write_error(target.path));
        }
        self.write_copy(origin, product, name, |draft| match container {
            Some(container) => write(StreamOutput::File(draft, container)),
            None => write(StreamOutput::Y4m(&mut File::create(draft)?)),
        })
    }

    /// Writes the `data.yaml` that a trainer needs beside the YOLO labels, if `--label` has named
    /// their classes.
    pub fn write_data_yaml(&self) -> Result<()> {
        for (product, labels) in &self.names.places {
            if matches!(product, Product::Labels) && !self.classes.labels.is_empty() {
                let path = &labels.join(yolo::DATA_YAML);
                self.claims().check_unclaimed(path)?;
                let text = yolo::data_yaml(labels, self.names.root.as_deref(), &self.classes);
                self.target(product, path, None)
                    .write(text.as_bytes(), path)
                    .map_err(write_error(path))?;
            }
        }
        Ok(())
    }

    /// Removes the outputs that an earlier run made for frames that the input no longer has, given
    /// its present number of `frames`. They would be mistaken for this run's.
    pub fn remove_stale_frames(&self, origin: &Origin, frames: u64) -> Result<()> {
        if self.are_postponed {
            return Ok(());
        }
        for (product, name) in self.names.outputs(&origin.path, None) {
            if self.claims().other_owner(&product.file(&name, 1), origin.index, product).is_none() {
                let stale = self.earlier().frames_beyond(&name, product, frames);
                self.remove(stale, origin, product)?;
            }
        }
        Ok(())
    }

    /// Warns of the pictures that would be published with the blurred copies, but should not be.
    pub fn warn_of_strays(&self) {
        if let Some((_, directory)) =
            self.names.directory_of_copies().filter(|_| !self.are_postponed)
        {
            strays::warn(directory, &mut self.claims(), self.is_correction);
        }
    }

    /// Fails if an output of an image with this number of `detections` would replace a file that
    /// the run uses, or if a blurred copy would lie beside its original.
    fn check(&self, origin: &Origin, detections: usize) -> Result<()> {
        for (product, name) in self.names.outputs(&origin.path, origin.frame()) {
            let mut files = product.files(&name, detections.max(1));
            files.try_for_each(|path| self.check_claim(&path, origin, product))?;
        }
        if origin.position.is_some() {
            // Frames are not known beforehand, so their claim is on the name without a frame
            // number.
            for (product, name) in self.names.outputs(&origin.path, None) {
                let place = self.names.place(product);
                let is_named_crop =
                    matches!(product, Product::Crop(_)) && product.is_single_file(place);
                if is_named_crop || self.names.stream(product).is_some() {
                    return Err(write_error(place)(
                        "it takes one picture, and the input has several",
                    ));
                }
                self.claims().check(&product.file(&name, 1), None, origin.index, product)?;
            }
        }
        let Some((product, path)) = self.likely_original(origin) else { return Ok(()) };
        let obstacle = self.target(product, &path, Some(origin)).obstacle();
        let fault = match (self.check_claim(&path, origin, product), obstacle) {
            (Err(_), _) => "the run itself uses it".to_owned(),
            (_, Some(obstacle)) => format!("{obstacle}; --overwrite removes it"),
            _ => return Ok(()),
        };
        Err(Error::Output(format!(
            "{} would stay beside its blurred copy: {fault}",
            path.display()
        )))
    }

    fn check_claim(&self, path: &Path, origin: &Origin, product: &Product) -> Result<()> {
        let path = self.names.stream(product).unwrap_or(path);
        let present = Identity::of(path);
        self.claims().check(path, present, origin.index, product)
    }

    /// A file among the copies that has the input's own name, when the blurred copy has another, as
    /// with `b.heic` beside `b.heic.jpg`. That file is likely to be the original.
    fn likely_original(&self, origin: &Origin) -> Option<(&Product, PathBuf)> {
        let (product, directory) = self.names.directory_of_copies()?;
        let path = directory.join(self.names.relative(&origin.path));
        let is_copy =
            self.names.outputs(&origin.path, origin.frame()).iter().any(|(_, name)| *name == path);
        (!is_copy && path.is_file()).then_some((product, path))
    }

    fn remove_likely_original(&self, origin: &Origin) -> Result<()> {
        let Some((product, path)) = self.likely_original(origin) else { return Ok(()) };
        self.target(product, &path, Some(origin)).remove().map_err(write_error(&path))
    }

    /// Removes stale numbered outputs. A file whose number does not follow on may be somebody's
    /// `a.jpg-2024.jpg`, so it stays unless haarscan wrote it.
    fn remove(&self, files: Stale, origin: &Origin, product: &Product) -> Result<()> {
        // The last file goes first, so that a killed run leaves no gap in the numbers.
        for (path, follows_on) in files.into_iter().rev() {
            let is_ours = path.is_file() && (follows_on || is_marked(&path));
            if is_ours && self.check_claim(&path, origin, product).is_ok() {
                self.target(product, &path, Some(origin)).remove().map_err(|cause| {
                    Error::Output(format!("cannot remove the surplus {}: {cause}", path.display()))
                })?;
            }
        }
        Ok(())
    }

    fn target<'a>(
        &'a self,
        product: &Product,
        name: &'a Path,
        input: Option<&'a Origin>,
    ) -> Target<'a> {
        let kind = match product {
            Product::Annotated => Kind::Outlined,
            Product::Blurred(_) if self.is_correction => Kind::Corrected,
            Product::Blurred(_) => Kind::Blurred,
            Product::Crops(_) | Product::Crop(_) => Kind::Cropped,
            Product::Labels => Kind::Labels,
        };
        let path = self.names.stream(product).unwrap_or(name);
        let is_named = product.is_single_file(self.names.place(product));
        Target { path, kind, input, is_named, overwrite: self.overwrite }
    }

    fn earlier(&self) -> MutexGuard<'_, EarlierOutputs> {
        self.earlier.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn write_error<E: Display>(path: &Path) -> impl FnOnce(E) -> Error {
    let name = if path == "-" { Path::new("standard output") } else { path };
    move |cause| Error::Output(format!("cannot write {}: {cause}", name.display()))
}
