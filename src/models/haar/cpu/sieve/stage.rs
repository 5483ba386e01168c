//! A stage, laid out to give an upper bound on its sum in 16 bits.

use super::feature::{self, Feature, Halves, Narrow, Nested, Quarters, Threshold, Wide};
use super::lbp::SieveLbp;
use crate::compute::cpu::simd::Splat;
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Branch, Node, Stage, Test, Tree};
use crate::models::haar::cpu::layout::Layout;

/// The most trees that a stage may have. Rounding can add one unit to the sum for each.
pub const MAX_TREES: usize = 2_000;
/// The value that a stage's greatest possible sum is scaled to.
const GREATEST_SUM: f64 = (i16::MAX as usize - MAX_TREES) as f64 - 1.0;
/// An LBP node takes about as long as this many Haar nodes.
const LBP_WORK: usize = 4;

/// Each leaf is stored as its excess over its tree's least leaf, scaled to 16 bits and rounded up.
/// Integer sums do not depend on order, so trees are sorted by shape into lists, each of which runs
/// in a loop without branches.
#[derive(Default)]
pub struct SieveStage {
    pub halves: Vec<Stump<Halves>>,
    pub nested: Vec<Stump<Nested>>,
    pub quarters: Vec<Stump<Quarters>>,
    pub wide: Vec<Stump<Wide>>,
    /// Each LBP stump, and the gain that is added when its pattern is not listed.
    pub lbp: Vec<(SieveLbp, Splat)>,
    pub forks: Vec<Fork>,
    /// All other trees, each from its last node to its root.
    pub nodes: Vec<SieveNode>,
    /// The size of the largest tree in `nodes`.
    pub largest_tree: usize,
    /// The sum of the stumps' left leaves.
    pub base: i16,
    /// A window whose sum is not over this surely fails.
    pub threshold: i16,
    /// A window whose sum is over this surely passes, if no test was in doubt.
    pub sure_threshold: i16,
    /// An upper bound on the offset of any corner from a window's origin.
    pub max_offset: usize,
    /// The time that the stage takes, in Haar nodes.
    pub work: usize,
}

/// A tree of one node. It adds `gain`, which is the right leaf minus the left, where the feature is
/// over the threshold.
pub struct Stump<F> {
    pub feature: F,
    /// The one of the threshold's two bounds that sends a doubtful window to the greater leaf.
    pub threshold: Splat,
    pub gain: Splat,
    /// The error of a wide feature, signed so that it favours the greater leaf too.
    pub bias: i16,
}

/// A tree of two nodes. The root's feature is negated if need be, so that its leaf is on the left.
pub struct Fork {
    pub root: Narrow,
    pub under: Splat,
    pub over: Splat,
    pub leaf: Splat,
    pub child: Stump<Narrow>,
    /// The child's left leaf.
    pub child_base: Splat,
}

/// A node of any other tree. Where a window might take either branch, the node yields the greater
/// value.
pub struct SieveNode {
    /// The node's position in its tree: 0 for the root.
    pub index: usize,
    pub test: SieveTest,
    pub left: Child,
    pub right: Child,
}

#[derive(Clone, Copy)]
pub enum Child {
    Node(u16),
    Leaf(i16),
}

pub enum SieveTest {
    Haar(Feature, Threshold),
    Lbp(SieveLbp),
}

impl SieveStage {
    pub fn new(rules: &Rules, source: &Stage, layout: &Layout) -> Self {
        let (mut least_sum, mut range, mut magnitude) = (0.0, f64::from(f32::MIN_POSITIVE), 0.0);
        for (least, greatest) in source.trees.iter().map(leaf_range) {
            least_sum += least;
            range += greatest - least;
            magnitude += least.abs().max(greatest.abs());
        }
        // NCV's own sum is in f32, so rounding can lift it over the threshold. Each addition is off
        // by at most half an epsilon of `magnitude`; a whole one covers how the errors compound.
        let rounding = magnitude * source.trees.len() as f64 * f64::from(f32::EPSILON);
        let (threshold, scale) =
            (f64::from(rules.threshold(source)) - rounding, GREATEST_SUM / range);
        let work_per_node = if rules.cascade.is_lbp() { LBP_WORK } else { 1 };
        let mut stage = Self {
            threshold: ((threshold - least_sum) * scale - 1.0).floor() as i16,
            sure_threshold: ((threshold + 2.0 * rounding - least_sum) * scale
                + (source.trees.len() + 1) as f64) as i16,
            max_offset: layout.max_offset(rules.cascade.window()),
            work: source.nodes().count() * work_per_node,
            ..Self::default()
        };

        for tree in &source.trees {
            let (least, _) = leaf_range(tree);
            let child = |branch| match branch {
                Branch::Node(index) => Child::Node(index as u16),
                Branch::Leaf(value) => {
                    Child::Leaf(((f64::from(value) - least) * scale).ceil() as i16)
                }
            };
            let node = |(index, node): (usize, &Node)| {
                let test = SieveTest::new(&node.test, layout, rules);
                SieveNode { index, test, left: child(node.left), right: child(node.right) }
            };
            stage.add_tree(tree.nodes.iter().enumerate().map(node).collect());
        }
        // Sorting by shape makes the branches on the shapes easy to predict.
        stage.forks.sort_by_key(|fork| (shape(&fork.root), shape(&fork.child.feature)));
        stage
    }

    fn add_tree(&mut self, mut nodes: Vec<SieveNode>) {
        if let [SieveNode { left: Child::Leaf(left), right: Child::Leaf(right), .. }] = nodes[..] {
            self.add_stump(nodes.remove(0).test, (left, right));
        } else if let Some(fork) = Fork::new(&nodes) {
            self.forks.push(fork);
        } else {
            self.largest_tree = self.largest_tree.max(nodes.len());
            self.nodes.extend(nodes.into_iter().rev());
        }
    }

    fn add_stump(&mut self, test: SieveTest, leaves: (i16, i16)) {
        self.base += leaves.0;
        match test {
            SieveTest::Haar(Feature::Narrow(feature), threshold) => match feature {
                Narrow::Halves(halves) => {
                    self.halves.push(Stump::new(halves, 0, threshold, leaves))
                }
                Narrow::Nested(nested) => {
                    self.nested.push(Stump::new(nested, 0, threshold, leaves))
                }
                Narrow::Quarters(quarters) => {
                    self.quarters.push(Stump::new(quarters, 0, threshold, leaves))
                }
            },
            SieveTest::Haar(Feature::Wide(feature), threshold) => {
                let error = feature.error;
                self.wide.push(Stump::new(feature, error, threshold, leaves));
            }
            SieveTest::Lbp(test) => self.lbp.push((test, Splat::new(leaves.1 - leaves.0))),
        }
    }
}

impl<F> Stump<F> {
    fn new(feature: F, error: i16, threshold: Threshold, (left, right): (i16, i16)) -> Self {
        let (threshold, bias) =
            if right > left { (threshold.under, error) } else { (threshold.over, -error) };
        Self { feature, threshold: Splat::new(threshold), gain: Splat::new(right - left), bias }
    }
}

impl Fork {
    fn new(nodes: &[SieveNode]) -> Option<Self> {
        let narrow = |node: &SieveNode| match node.test {
            SieveTest::Haar(Feature::Narrow(feature), threshold) => Some((feature, threshold)),
            _ => None,
        };
        let [root, child @ SieveNode { left: Child::Leaf(left), right: Child::Leaf(right), .. }] =
            nodes
        else {
            return None;
        };
        let ((feature, threshold), (child_feature, child_threshold)) =
            (narrow(root)?, narrow(child)?);
        let (root, threshold, leaf) = match (root.left, root.right) {
            (Child::Leaf(leaf), _) => (feature, threshold, leaf),
            (_, Child::Leaf(leaf)) => (feature.negated(), threshold.negated(), leaf),
            _ => return None,
        };
        Some(Self {
            root,
            under: Splat::new(threshold.under),
            over: Splat::new(threshold.over),
            leaf: Splat::new(leaf),
            child: Stump::new(child_feature, 0, child_threshold, (*left, *right)),
            child_base: Splat::new(*left),
        })
    }
}

impl SieveTest {
    fn new(test: &Test, layout: &Layout, rules: &Rules) -> Self {
        match test {
            Test::Haar(test) => {
                let (feature, threshold) = feature::convert(test, layout, rules);
                Self::Haar(feature, threshold)
            }
            Test::Lbp(test) => Self::Lbp(SieveLbp::new(test, layout)),
        }
    }
}

fn shape(feature: &Narrow) -> u8 {
    match feature {
        Narrow::Halves(_) => 0,
        Narrow::Nested(_) => 1,
        Narrow::Quarters(_) => 2,
    }
}

/// The tree's least and greatest leaf.
pub fn leaf_range(tree: &Tree) -> (f64, f64) {
    let widen = |(least, greatest): (f64, f64), leaf: f64| (least.min(leaf), greatest.max(leaf));
    tree.leaves().map(f64::from).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}
