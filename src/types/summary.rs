//! What a model is made of.

use std::fmt;

use super::Size;

/// The kind of a model. Cascades differ in the features that they look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Weighted sums of rectangles of grey pixels.
    Haar,
    /// Local binary patterns of grey pixels.
    Lbp,
    /// Sums over gradient and colour channels. Give it colour images.
    Soft,
    /// A convolutional network for faces. Give it colour images.
    Neural,
}

impl Kind {
    /// What such a model is called, as in "Haar cascade" or "neural network".
    pub(crate) fn noun(self) -> String {
        format!("{self} {}", if self == Self::Neural { "network" } else { "cascade" })
    }
}

/// `Haar`, `LBP`, `soft` or `neural`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Haar => "Haar",
            Self::Lbp => "LBP",
            Self::Soft => "soft",
            Self::Neural => "neural",
        })
    }
}

/// What a model is made of. Counts that do not apply to its kind are 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The kind of model.
    pub kind: Kind,
    /// The size that a cascade was trained at. For a network, the smallest face that one pass
    /// finds.
    pub window: Size,
    /// The number of stages or, for a soft cascade, of octaves.
    pub stages: usize,
    /// The number of weak classifiers.
    pub trees: usize,
    /// The number of features that the trees test. A feature counts once for each node that tests
    /// it.
    pub features: usize,
    /// How many of the features are rotated by 45 degrees.
    pub tilted_features: usize,
    /// The number of a network's convolutions. The heads of one level count as one.
    pub layers: usize,
    /// The number of a network's weights and biases.
    pub weights: usize,
}

impl Summary {
    /// Makes a summary with all counts at 0.
    pub(crate) fn new(kind: Kind, window: Size) -> Self {
        let [stages, trees, features, tilted_features, layers, weights] = [0; 6];
        Self { kind, window, stages, trees, features, tilted_features, layers, weights }
    }
}
