//! A set of labelled photos, whatever its file's format, and the checks on such a set.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::types::{Error, Rect, Result, Size, intersection_over_union, shared_area};

/// Photos with a box around each object, to [train](crate::Trainer) a cascade on or to
/// [evaluate](crate::Detector::evaluate) a model with. [`Labels::read`] makes one.
#[derive(Clone, Debug)]
pub struct Labels {
    pub(crate) file: PathBuf,
    /// The folder that the photos' paths are relative to.
    pub(super) folder: PathBuf,
    pub(crate) photos: Vec<LabelledPhoto>,
    /// Whether each photo is one cut-out object, and so has no box.
    pub(crate) are_cut_outs: bool,
}

/// One photo of a set.
#[derive(Clone, Debug, Default)]
pub struct LabelledPhoto {
    pub name: PathBuf,
    /// The line of the file that first names the photo, or 0 if it was found in a folder.
    pub line: usize,
    /// The size of the photo, if the file of labels states it.
    pub size: Option<Size>,
    pub boxes: Vec<Label>,
}

/// One labelled box.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// The x, y, width and height.
    pub bounds: [f64; 4],
    pub line: usize,
    pub class: Option<Arc<str>>,
    /// Whether the box marks an area that is neither object nor background: COCO's `iscrowd`.
    pub is_crowd: bool,
    /// The score and the neighbours matter only if a detector made the box.
    pub score: f64,
    pub neighbors: u32,
}

impl Labels {
    /// Keeps only the boxes of one `class`, and any that have no class. A set with several classes
    /// cannot be used until one is chosen. With `images`, the photos' paths are taken as relative
    /// to that folder.
    pub fn choose(mut self, class: Option<&str>, images: Option<PathBuf>) -> Result<Self> {
        if let Some(class) = class {
            if !self.classes().contains(class) {
                return Err(self.refusal(format!("no box is a {class:?}; {}", self.list_classes())));
            }
            for photo in &mut self.photos {
                photo.boxes.retain(|label| label.class.as_deref().is_none_or(|own| own == class));
            }
        }
        self.folder = images.filter(|_| !self.are_cut_outs).unwrap_or(self.folder);
        Ok(self)
    }

    /// The number of photos.
    pub fn photo_count(&self) -> usize {
        self.photos.len()
    }

    pub(crate) fn path(&self, photo: &LabelledPhoto) -> PathBuf {
        self.folder.join(&photo.name)
    }

    /// Refuses a set that mixes classes, or has no object.
    pub(crate) fn check_objects(&self) -> Result<()> {
        self.check_one_class()?;
        match self.boxes().any(|label| !label.is_crowd) {
            true => Ok(()),
            false if self.are_cut_outs => Err(self.refusal("a folder of photos has no boxes")),
            false => Err(self.refusal("no photo has a box")),
        }
    }

    pub(super) fn check_one_class(&self) -> Result<()> {
        match self.classes().len() {
            0 | 1 => Ok(()),
            _ => Err(self.refusal(format!("{}; choose one with --label", self.list_classes()))),
        }
    }

    /// Refuses a set with missing photos, so that the user need not wait for the rest to be
    /// decoded.
    pub(crate) fn check_present(&self) -> Result<()> {
        let missing = self.photos.iter().filter(|photo| !self.path(photo).is_file());
        let mut faults: Vec<_> =
            missing.map(|photo| self.fault(photo, photo.line, "no such photo")).collect();
        if faults.len() == self.photos.len() {
            faults.truncate(1);
            faults.iter_mut().for_each(|fault| {
                *fault += ", nor is any other there; --images names the folder that the paths start from";
            });
        }
        Error::check_no_faults(faults)
    }

    /// Lists the faults in the labels of a `photo` that has turned out to be of this `size`.
    pub(crate) fn size_faults(&self, photo: &LabelledPhoto, size: Size) -> Vec<String> {
        if let Some(stated) = photo.size.filter(|&stated| stated != size) {
            let cause = format!("upright it is {size}, but its labels are for {stated}");
            return vec![self.fault(photo, photo.line, cause)];
        }
        let outside = photo.boxes.iter().filter(|label| label.share_within(size) == 0.0);
        let cause = format!("is outside the photo, which is {size}");
        outside.map(|label| self.box_fault(photo, label, &cause)).collect()
    }

    /// Makes a message about `photo` that names this `line` of the file.
    pub(crate) fn fault(&self, photo: &LabelledPhoto, line: usize, cause: impl Display) -> String {
        match line {
            0 => format!("{}: {cause}", photo.name.display()),
            _ => format!(
                "{}: line {line}: {}: {cause}",
                self.file.display(),
                self.path(photo).display()
            ),
        }
    }

    pub(crate) fn box_fault(&self, photo: &LabelledPhoto, label: &Label, cause: &str) -> String {
        let [x, y, width, height] = label.bounds;
        let subject = match self.are_cut_outs {
            true => "the object".to_owned(),
            false => format!("the {width}x{height} box at {x}, {y}"),
        };
        self.fault(photo, label.line, format!("{subject} {cause}"))
    }

    /// Makes an error about the whole set.
    pub(crate) fn refusal(&self, cause: impl Display) -> Error {
        refusal(&self.file, cause)
    }

    pub(super) fn boxes(&self) -> impl Iterator<Item = &Label> {
        self.photos.iter().flat_map(|photo| &photo.boxes)
    }

    pub(super) fn classes(&self) -> BTreeSet<&str> {
        self.boxes().filter_map(|label| label.class.as_deref()).collect()
    }

    fn list_classes(&self) -> String {
        match Vec::from_iter(self.classes().iter().map(|class| format!("{class:?}"))) {
            names if names.is_empty() => "the boxes have no classes".to_owned(),
            names => format!("the classes are {}", names.join(", ")),
        }
    }
}

pub(super) fn refusal(file: &Path, cause: impl Display) -> Error {
    Error::Labels(vec![format!("{}: {cause}", file.display())])
}

impl Label {
    /// The share of the box's area that lies in a photo of this size.
    pub fn share_within(&self, size: Size) -> f64 {
        overlap(self.bounds, Rect::covering(size).bounds(), true)
    }
}

/// The intersection over union of two boxes or, if `other` is a crowd, the share of `own` that lies
/// in it.
pub fn overlap(own: [f64; 4], other: [f64; 4], is_crowd: bool) -> f64 {
    if is_crowd {
        shared_area(own, other) / (own[2] * own[3])
    } else {
        intersection_over_union(own, other)
    }
}
