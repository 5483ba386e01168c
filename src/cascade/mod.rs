//! Cascades: the validated models, and the files they come from.

pub(crate) mod staged;

use std::path::Path;
use std::sync::Arc;

use crate::{Result, Size};
use staged::Staged;

/// A trained Haar, LBP or soft cascade. Clones share their data.
#[derive(Clone, Debug)]
pub struct Cascade {
    pub(crate) model: Model,
}

#[derive(Clone, Debug)]
pub(crate) enum Model {
    Staged(Arc<Staged>),
}

/// The features that a cascade looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Weighted sums of rectangles of grey pixels.
    Haar,
    /// Local binary patterns of grey pixels.
    Lbp,
    /// Sums over gradient and colour channels. Give it colour images.
    Soft,
}

/// What a cascade is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The features it looks at.
    pub kind: Kind,
    /// The size it was trained at.
    pub window: Size,
    /// The number of stages; for a soft cascade, of octaves.
    pub stages: usize,
    /// The number of weak classifiers.
    pub trees: usize,
    /// The number of features that the trees test.
    pub features: usize,
    /// How many of the features are turned by 45 degrees.
    pub tilted_features: usize,
}

impl Cascade {
    /// One of OpenCV's cascades, such as `frontalface_alt2`, `eye` or `lbp_frontalface`.
    pub fn builtin(_name: &str) -> Result<Self> {
        todo!()
    }

    /// The names that [`Cascade::builtin`] takes.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        [].into_iter()
    }

    /// Reads a file of OpenCV XML or NVBIN, plain or gzipped. The content tells which.
    pub fn load(_path: impl AsRef<Path>) -> Result<Self> {
        todo!()
    }

    /// Reads the content of a file that [`Cascade::load`] takes.
    pub fn from_bytes(_bytes: &[u8]) -> Result<Self> {
        todo!()
    }

    /// What it is made of.
    pub fn summary(&self) -> Summary {
        todo!()
    }

    /// The cascade as XML in the layout that OpenCV 4 writes. Fails for a soft cascade.
    pub fn to_xml(&self) -> Result<String> {
        todo!()
    }

    /// The cascade as NVBIN. Fails if that format cannot hold all of it.
    pub fn to_nvbin(&self) -> Result<Vec<u8>> {
        todo!()
    }
}
