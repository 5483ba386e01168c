//! A soft cascade as it was trained.

use crate::types::{ChannelRecipe, Size};

/// The channels are six orientations, the gradient's magnitude, and then L, u and v.
pub const CHANNELS: usize = 10;
/// The index of the magnitude's channel.
pub const MAGNITUDE: usize = 6;

/// A soft cascade in which every number is in range.
#[derive(Debug)]
pub struct Soft {
    /// The window's size in pixels, at scale 1.
    pub window: Size,
    /// The side of a cell, in pixels.
    pub shrinkage: u32,
    /// The default recipe, inferred from the file's format.
    pub recipe: ChannelRecipe,
    /// There is at least one octave.
    pub octaves: Vec<Octave>,
}

/// A whole classifier, trained at 2 to the power of `exponent` times the window.
#[derive(Debug)]
pub struct Octave {
    pub exponent: i32,
    /// There is at least one tree.
    pub trees: Vec<SoftTree>,
}

#[derive(Debug)]
pub struct SoftTree {
    /// The root, the child for a sum below the root's threshold, and the other child.
    pub splits: [Split; 3],
    pub votes: [f32; 4],
    /// A window goes on only if its score after this tree is higher than this.
    pub bound: f32,
}

/// A node of a tree: it asks whether the sum of a feature reaches a threshold.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub feature: Feature,
    pub threshold: f32,
}

/// A rectangle of cells in one channel.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub channel: u32,
    /// The left, top, right and bottom edges. The last two are just outside the rectangle.
    pub edges: [u32; 4],
}
