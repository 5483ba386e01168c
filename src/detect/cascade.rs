//! The public face of a model.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::model_file;
use crate::models::{Builtins, FAMILIES, Family, Model};
use crate::types::{Error, Result, Setting, Settings, Size, Summary};

/// A trained model: a Haar, LBP or soft cascade, or a neural network. Clones share their data.
#[derive(Clone)]
pub struct Cascade {
    pub(super) model: Arc<dyn Model>,
}

impl Cascade {
    /// One of OpenCV's cascades, such as `frontalface_alt2`, `eye` or `lbp_frontalface`, or the
    /// network `yunet`.
    pub fn builtin(name: &str) -> Result<Self> {
        let all = || builtins(|family| family.cascades).chain(builtins(|family| family.networks));
        let Some((_, file)) = all().find(|&(known, _)| known == name) else {
            let known = all().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            let fault = format!("{name:?} is not a built-in cascade; those are {known}");
            return Err(Error::Cascade(fault));
        };
        Self::from_bytes(file)
    }

    /// The names of the cascades that [`Cascade::builtin`] has.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        builtins(|family| family.cascades).map(|(name, _)| name)
    }

    /// The names of the neural networks that it has.
    pub fn builtin_network_names() -> impl Iterator<Item = &'static str> {
        builtins(|family| family.networks).map(|(name, _)| name)
    }

    /// Reads a file of OpenCV XML, NVBIN or YuNet's ONNX, plain or gzipped. The content tells
    /// which.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { model: model_file::load(path.as_ref())? })
    }

    /// Reads the content of a file that [`Cascade::load`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self { model: model_file::read(bytes)? })
    }

    /// What it is made of.
    pub fn summary(&self) -> Summary {
        self.model.summary()
    }

    /// The smallest window that it can try. To find smaller objects, enlarge the image.
    pub fn smallest_window(&self) -> Size {
        self.model.smallest_window()
    }

    /// Where its scores begin, if that is known: a lower `min_score` rules nothing out.
    pub fn lowest_score(&self) -> Option<f64> {
        self.model.lowest_score()
    }

    /// Whether it looks at colour, and not just at grey.
    pub fn needs_colour(&self) -> bool {
        self.model.needs_colour()
    }

    /// Whether `setting` applies to this kind of model.
    pub fn supports(&self, setting: Setting) -> bool {
        self.model.supports(setting)
    }

    /// Settings with which it finds more, at several times the cost: the command's `--thorough`.
    /// Later releases may improve them. A soft cascade has none.
    pub fn thorough_settings(&self) -> Option<Settings> {
        self.model.thorough_settings()
    }

    /// The cascade as XML in the layout that OpenCV 4 writes. Fails unless it is Haar or LBP.
    pub fn to_xml(&self) -> Result<String> {
        self.model.to_xml()
    }

    /// The cascade as NVBIN. Fails if that format cannot hold all of it.
    pub fn to_nvbin(&self) -> Result<Vec<u8>> {
        self.model.to_nvbin()
    }
}

impl fmt::Debug for Cascade {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Cascade").field(&self.summary()).finish()
    }
}

fn builtins(list: fn(&Family) -> Builtins) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FAMILIES.iter().flat_map(move |family| list(family)).copied()
}
