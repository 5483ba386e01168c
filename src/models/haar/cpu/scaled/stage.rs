//! A scaled stage, laid out to give an upper bound on its sum in f32.
//!
//! A weighted rectangle sum is in f32 for OpenCV too. So the sum of two is off by one rounding, and
//! has the right sign; the threshold times the deviation is off by four. Moving the threshold by
//! [`TOLERANCE`] of itself covers both. A third term may cancel the first two, whose rounding then
//! needs an allowance of its own.

use crate::models::haar::Rules;
use crate::models::haar::cascade::{Branch, Node, Stage, Test, Tree, WeightedRect};
use crate::models::haar::cpu::layout::Layout;
use crate::models::haar::margin::{has_moderate_numbers, margin};

/// The relative error of eight roundings in f32.
const TOLERANCE: f32 = 4.0 * f32::EPSILON;

#[derive(Default)]
pub struct RoughStage {
    pub stumps: Vec<Stump>,
    pub forks: Vec<Fork>,
    /// All other trees, each from its last node to its root.
    pub nodes: Vec<RoughNode>,
    /// The size of the largest tree in `nodes`.
    pub largest_tree: usize,
    /// A window whose sum is under this surely fails.
    pub threshold: f32,
    /// The greatest offset of any corner from a window's origin.
    pub max_offset: usize,
}

#[derive(Clone, Copy)]
pub struct RoughTest {
    /// For each rectangle, two edges that add up to its sum.
    pub rects: [[Edge; 2]; 3],
    pub weights: [f32; 3],
    pub shape: Shape,
    /// A lower and an upper bound on the value at which the exact test changes its answer.
    pub bounds: [Bound; 2],
}

/// One edge of a rectangle, as the offsets of the entry to add and the entry to subtract.
#[derive(Clone, Copy, PartialEq)]
pub struct Edge {
    pub plus: u32,
    pub minus: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Two rectangles whose first edges are the same.
    SharedEdge,
    TwoRects,
    ThreeRects,
}

/// What a feature is compared with: the threshold times the deviation, plus the allowance.
#[derive(Clone, Copy)]
pub struct Bound {
    pub threshold: f32,
    pub allowance: f32,
}

pub struct Stump {
    pub test: RoughTest,
    /// The one of the test's two bounds that sends a doubtful window to the greater leaf.
    pub bound: Bound,
    pub left: f32,
    pub right: f32,
}

/// A tree of two nodes.
pub struct Fork {
    pub root: RoughTest,
    pub leaf: f32,
    pub is_leaf_left: bool,
    pub child: Stump,
}

pub struct RoughNode {
    /// The node's position in its tree: 0 for the root.
    pub index: usize,
    pub test: RoughTest,
    pub left: Branch,
    pub right: Branch,
}

impl RoughStage {
    pub fn new(rules: &Rules, source: &Stage, layout: &Layout) -> Self {
        // Without trees, the sum and the threshold are 0, so every window passes.
        let mut stage = Self::default();
        if !has_moderate_numbers(rules, source) {
            return stage;
        }
        stage.threshold = (rules.threshold(source) - margin(source, false)).next_down();
        let mut tests = Vec::new();
        for Tree { nodes } in &source.trees {
            tests.clear();
            tests.extend(nodes.iter().map(|node| RoughTest::new(rules, node, layout)));
            for edge in tests.iter().flat_map(|test| test.rects.as_flattened()) {
                stage.max_offset = stage.max_offset.max(edge.plus.max(edge.minus) as usize);
            }
            stage.add_tree(nodes, &tests);
        }
        // Sorting by shape makes the branches on the shapes easy to predict.
        stage.stumps.sort_by_cached_key(|stump| stump.test.shape);
        stage
            .forks
            .sort_by_cached_key(|fork| (fork.root.shape, fork.child.test.shape, fork.is_leaf_left));
        stage
    }

    fn add_tree(&mut self, nodes: &[Node], tests: &[RoughTest]) {
        use Branch::Leaf;
        match *nodes {
            [Node { left: Leaf(left), right: Leaf(right), .. }] => {
                self.stumps.push(Stump::new(tests[0], left, right))
            }
            [
                Node { left: first @ Leaf(leaf), .. } | Node { left: first, right: Leaf(leaf), .. },
                Node { left: Leaf(left), right: Leaf(right), .. },
            ] => {
                let (is_leaf_left, child) =
                    (first.link().is_none(), Stump::new(tests[1], left, right));
                self.forks.push(Fork { root: tests[0], leaf, is_leaf_left, child });
            }
            _ => {
                self.largest_tree = self.largest_tree.max(nodes.len());
                for (index, (&Node { left, right, .. }, &test)) in
                    nodes.iter().zip(tests).enumerate().rev()
                {
                    self.nodes.push(RoughNode { index, test, left, right });
                }
            }
        }
    }
}

impl RoughTest {
    fn new(rules: &Rules, node: &Node, layout: &Layout) -> Self {
        let Test::Haar(test) = &node.test else { unreachable!("LBP features are never scaled") };
        let parts = rules.rects(test);
        // A rectangle's sum can be written in four ways: with its top, bottom, left or right edge
        // first.
        let ways = parts.map(|part| {
            let [a, b, c, d] = layout.corners(part.rect, test.tilted);
            let [top, bottom, left, right] =
                [(a, b), (d, c), (a, c), (d, b)].map(|(plus, minus)| Edge { plus, minus });
            [[top, bottom], [bottom, top], [left, right], [right, left]]
        });
        let shared = (0..4).find(|&way| ways[0][way][0] == ways[1][way][0]);
        let greatest =
            |part: WeightedRect| part.weight.abs() * 255.0 * part.pixels(test.tilted) as f32;
        let (shape, allowance) = match shared {
            _ if parts[2].weight != 0.0 => {
                (Shape::ThreeRects, TOLERANCE * (greatest(parts[0]) + greatest(parts[1])))
            }
            Some(_) => (Shape::SharedEdge, 0.0),
            None => (Shape::TwoRects, 0.0),
        };
        let bound = |sign: f32| Bound {
            threshold: test.threshold + sign * TOLERANCE * test.threshold.abs(),
            allowance: sign * allowance,
        };
        let rects = ways.map(|ways| ways[shared.unwrap_or(0)]);
        Self {
            rects,
            weights: parts.map(|part| part.weight),
            shape,
            bounds: [-1.0, 1.0].map(bound),
        }
    }
}

impl Stump {
    fn new(test: RoughTest, left: f32, right: f32) -> Self {
        Self { bound: test.bounds[usize::from(left > right)], test, left, right }
    }
}
