//! What a model is made of.

use std::fmt;

use super::Size;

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

/// `Haar`, `LBP` or `soft`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Haar => "Haar",
            Self::Lbp => "LBP",
            Self::Soft => "soft",
        })
    }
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
    /// The number of features that the trees test: one a node, even if nodes share it.
    pub features: usize,
    /// How many of the features are rotated by 45 degrees.
    pub tilted_features: usize,
}
