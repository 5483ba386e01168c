//! A stage, laid out to give an upper bound on its sum in 16 bits.

use super::feature::{self, Feature, Narrow, Threshold};
use crate::backend::Rules;
use crate::backend::cpu::layout::Layout;
use crate::cascade::staged::{self, Branch, LbpTest, Tree};

/// What the greatest sum of a stage is scaled to. Leaves are rounded up from there.
const GREATEST_SUM: f64 = 30_000.0;
/// An LBP node takes about as long as so many Haar nodes.
const LBP_WORK: usize = 3;

/// Each tree's leaves are counted from its least, so none is negative. The order of the trees
/// does not matter, so the common stumps are sorted into lists that run without a branch.
#[derive(Default)]
pub struct Stage {
    pub halves: Vec<Stump<1>>,
    pub one_inside: Vec<Stump<2>>,
    pub two_inside: Vec<Stump<4>>,
    /// All other trees, each from its last node to its root.
    pub nodes: Vec<Node>,
    /// The most nodes that one of those has.
    pub largest_tree: usize,
    /// A window whose sum is under this surely fails.
    pub limit: i16,
    /// No offset is greater.
    pub reach: usize,
    /// The time that the stage takes, in Haar nodes.
    pub work: usize,
}

/// Adds `gain` where the feature is over the threshold.
pub struct Stump<const N: usize> {
    pub feature: Narrow<N>,
    pub threshold: i16,
    pub gain: i16,
}

/// Yields the greater of the branches that a window may take.
pub struct Node {
    /// Its place in its tree: 0 for the root.
    pub index: usize,
    pub test: Test,
    pub left: Child,
    pub right: Child,
}

#[derive(Clone, Copy)]
pub enum Child {
    Node(u16),
    Leaf(i16),
}

pub enum Test {
    Haar(Feature, Threshold),
    Lbp(Lbp),
}

pub struct Lbp {
    /// The offsets of the grid's corners, by row and column.
    pub corners: [[u32; 4]; 4],
    /// Pattern `p` is bit `p % 8` of byte `p / 8`.
    pub patterns: [u8; 32],
}

impl Stage {
    pub fn new(rules: &Rules, source: &staged::Stage, layout: &Layout) -> Self {
        let (mut least_sum, mut range) = (0.0, f64::from(f32::MIN_POSITIVE));
        for (least, greatest) in source.trees.iter().map(leaf_range) {
            least_sum += least;
            // The second term keeps a unit well above the rounding of the true sum.
            range += greatest - least + 1e-4 * least.abs();
        }
        let scale = GREATEST_SUM / range;
        let mut stage = Self {
            limit: ((f64::from(rules.limit(source)) - least_sum) * scale - 1.0).floor() as i16,
            reach: layout.reach(rules.cascade.window()),
            work: source.nodes().count() * if rules.cascade.is_lbp() { LBP_WORK } else { 1 },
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
            for (index, node) in tree.nodes.iter().enumerate().rev() {
                let test = Test::new(&node.test, layout, rules);
                stage.add(Node { index, test, left: child(node.left), right: child(node.right) });
            }
        }
        stage
    }

    fn add(&mut self, node: Node) {
        if let Node { index: 0, left: Child::Leaf(left), right: Child::Leaf(right), .. } = node
            && let Test::Haar(feature, threshold) = &node.test
        {
            let leaves = (left, right);
            match *feature {
                Feature::Halves(it) => return self.halves.push(Stump::new(it, *threshold, leaves)),
                Feature::OneInside(it) => {
                    return self.one_inside.push(Stump::new(it, *threshold, leaves));
                }
                Feature::TwoInside(it) => {
                    return self.two_inside.push(Stump::new(it, *threshold, leaves));
                }
                Feature::Wide(_) => {}
            }
        }
        self.largest_tree = self.largest_tree.max(node.index + 1);
        self.nodes.push(node);
    }
}

impl<const N: usize> Stump<N> {
    /// One of the leaves is 0.
    fn new(feature: Narrow<N>, threshold: Threshold, (left, right): (i16, i16)) -> Self {
        match left > right {
            true => Self { feature: feature.negated(), threshold: -threshold.over, gain: left },
            false => Self { feature, threshold: threshold.under, gain: right },
        }
    }
}

impl Test {
    fn new(test: &staged::Test, layout: &Layout, rules: &Rules) -> Self {
        match test {
            staged::Test::Haar(test) => {
                let (feature, threshold) =
                    feature::convert(test, layout, rules.inner().size().area());
                Self::Haar(feature, threshold)
            }
            staged::Test::Lbp(LbpTest { cell, patterns }) => {
                let corner = |column, row| {
                    let at =
                        (cell.x as u32 + column * cell.width, cell.y as u32 + row * cell.height);
                    layout.index(at, false) as u32
                };
                let corners =
                    [0, 1, 2, 3].map(|row| [0, 1, 2, 3].map(|column| corner(column, row)));
                Self::Lbp(Lbp { corners, patterns: bytemuck::cast(patterns.map(u32::to_le_bytes)) })
            }
        }
    }
}

/// The tree's least and greatest leaf.
fn leaf_range(tree: &Tree) -> (f64, f64) {
    let branches = tree.nodes.iter().flat_map(|node| [node.left, node.right]);
    branches.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, greatest), branch| match branch {
        Branch::Leaf(value) => (least.min(value.into()), greatest.max(value.into())),
        Branch::Node(_) => (least, greatest),
    })
}
