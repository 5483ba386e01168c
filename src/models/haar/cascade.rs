//! Haar and LBP cascades: stages of decision trees over rectangle sums.

use crate::types::{Rect, Result, Size};

/// A Haar or LBP cascade that has passed every check, so back ends may rely on these facts:
///
/// - there is a stage, each stage has a tree and each tree has a node;
/// - all tests are of one kind, and every rectangle lies in the window;
/// - links lead forward within their tree, and just one leads to each node but the root;
/// - every number is finite, and every count is within the limits in [`check`](super::check).
#[derive(Clone, Debug, PartialEq)]
pub struct StagedCascade {
    window: Size,
    stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub threshold: f32,
    pub trees: Vec<Tree>,
}

/// A weak classifier. Its first node is the root.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub test: Test,
    pub left: Branch,
    pub right: Branch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    /// The index of a later node of the same tree.
    Node(usize),
    Leaf(f32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Haar(HaarTest),
    Lbp(LbpTest),
}

/// A test that goes left if the normalised, weighted sum of the rectangles is under the threshold.
#[derive(Clone, Debug, PartialEq)]
pub struct HaarTest {
    /// A feature has one to three rectangles.
    pub rects: Vec<WeightedRect>,
    /// Whether the rectangles are rotated by 45 degrees about their top corner.
    pub tilted: bool,
    pub threshold: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WeightedRect {
    pub rect: Rect,
    pub weight: f32,
}

/// A test that goes left if the local binary pattern of a 3 x 3 grid of cells is in a set.
#[derive(Clone, Debug, PartialEq)]
pub struct LbpTest {
    /// The top left cell.
    pub cell: Rect,
    /// The set of patterns that go left. Pattern `p` is bit `p % 32` of word `p / 32`.
    pub patterns: [u32; 8],
}

impl StagedCascade {
    pub fn new(window: Size, stages: Vec<Stage>) -> Result<Self> {
        super::check::check_cascade(window, &stages)?;
        Ok(Self { window, stages })
    }

    pub fn window(&self) -> Size {
        self.window
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.stages.iter().flat_map(|stage| &stage.trees)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.stages.iter().flat_map(Stage::nodes)
    }

    pub fn is_lbp(&self) -> bool {
        matches!(self.stages[0].trees[0].nodes[0].test, Test::Lbp(_))
    }

    pub fn has_tilted(&self) -> bool {
        self.nodes().any(|node| node.test.is_tilted())
    }
}

impl Stage {
    /// An upper bound on the absolute value of the stage's sum.
    pub fn largest_sum(&self) -> f64 {
        let largest_leaf = |tree: &Tree| tree.leaves().map(f32::abs).fold(0.0, f32::max);
        self.trees.iter().map(largest_leaf).map(f64::from).sum()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.trees.iter().flat_map(|tree| &tree.nodes)
    }
}

impl Tree {
    /// A tree of one node, with these two leaves.
    pub fn stump(test: Test, left: f32, right: f32) -> Self {
        Self { nodes: vec![Node { test, left: Branch::Leaf(left), right: Branch::Leaf(right) }] }
    }

    pub fn leaves(&self) -> impl Iterator<Item = f32> {
        let branches = self.nodes.iter().flat_map(|node| [node.left, node.right]);
        branches.filter_map(|branch| match branch {
            Branch::Node(_) => None,
            Branch::Leaf(value) => Some(value),
        })
    }
}

impl HaarTest {
    /// Leaves out a third rectangle of weight 0, so that a cascade is the same in every file
    /// format.
    pub fn new(mut rects: Vec<WeightedRect>, tilted: bool, threshold: f32) -> Self {
        if matches!(rects[..], [_, _, third] if third.weight == 0.0) {
            rects.pop();
        }
        Self { rects, tilted, threshold }
    }

    /// Whether f32 holds every step of the weighted sum of 8-bit pixels exactly, so that it may be
    /// worked out in integers and in any order.
    pub fn is_exact_in_integers(&self) -> bool {
        let greatest = |part: &WeightedRect| {
            f64::from(part.weight.abs()) * 255.0 * part.pixels(self.tilted).max(1) as f64
        };
        self.rects.iter().all(|part| part.weight.fract() == 0.0)
            && self.rects.iter().map(greatest).sum::<f64>() < f64::from(1 << f32::MANTISSA_DIGITS)
    }
}

impl WeightedRect {
    /// The number of pixels that the rectangle covers.
    pub fn pixels(self, tilted: bool) -> usize {
        self.rect.area() * if tilted { 2 } else { 1 }
    }
}

impl Branch {
    /// The index of the node that the branch leads to, or `None` for a leaf.
    pub fn link(self) -> Option<usize> {
        match self {
            Self::Node(index) => Some(index),
            Self::Leaf(_) => None,
        }
    }
}

impl Test {
    pub fn is_tilted(&self) -> bool {
        matches!(self, Self::Haar(HaarTest { tilted: true, .. }))
    }
}
