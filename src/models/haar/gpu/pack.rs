//! A cascade as arrays, so that neighbouring threads read neighbouring nodes.
//!
//! All arrays have the nodes in one order: every tree's root, and then the others.

use bytemuck::{Pod, Zeroable};

use super::layout::{Layout, Memory, Tiling};
use crate::models::haar::cascade::{Branch, Stage, Test};
use crate::models::haar::margin::margin;
use crate::models::haar::plan::Pass;
use crate::models::haar::scaling::FeatureScale;
use crate::models::haar::{Method, Rules};
use crate::types::Size;

/// These bits mark a branch as a node's index, not a leaf. No finite f32 has all these bits set.
const LINK: u32 = f32::INFINITY.to_bits();

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PackedStage {
    pub first_root: u32,
    pub trees: u32,
    pub threshold: f32,
    pub margin: f32,
}

pub fn stages(rules: &Rules) -> Vec<PackedStage> {
    let mut roots = 0;
    let pack = |stage: &Stage| {
        let (first_root, trees) = (roots, stage.trees.len() as u32);
        roots += trees;
        let (threshold, margin) = (rules.threshold(stage), margin(stage, rules.is_ncv()));
        PackedStage { first_root, trees, threshold, margin }
    };
    rules.cascade.stages().iter().map(pack).collect()
}

/// Each node's left and right branch.
pub fn branches(rules: &Rules) -> Vec<[u32; 2]> {
    let root_count = rules.cascade.trees().count();
    let (mut roots, mut others) = (Vec::new(), Vec::new());
    for tree in rules.cascade.trees() {
        let before_second = root_count + others.len() - 1;
        let pack = |branch| match branch {
            Branch::Node(index) => LINK | (before_second + index) as u32,
            Branch::Leaf(value) => value.to_bits(),
        };
        let mut nodes = tree.nodes.iter().map(|node| [node.left, node.right].map(pack));
        roots.extend(nodes.next());
        others.extend(nodes);
    }
    [roots, others].concat()
}

/// Each Haar node's three weights and threshold, or each LBP node's patterns.
///
/// Scaled features that are added in f32 have no third rectangle, and 1 in place of its weight.
fn pack_operands(rules: &Rules) -> Vec<u32> {
    let in_f32 = |stage| rules.method == Method::Features && !rules.adds_terms_in_f64(stage);
    let in_f32: Vec<bool> = rules.cascade.stages().iter().map(in_f32).collect();
    let mut operands = Vec::new();
    for (stage, test) in tests(rules) {
        match test {
            Test::Haar(test) => {
                let [first, second, third] = rules.rects(test).map(|part| part.weight);
                let third = if in_f32[stage] { 1.0 } else { third };
                operands.extend([first, second, third, test.threshold].map(f32::to_bits));
            }
            Test::Lbp(test) => operands.extend(test.patterns),
        }
    }
    operands
}

/// The corners of every node's first rectangle, then of every node's second, then third. A
/// rectangle of weight 0 is all zeros. An LBP node has its grid's columns, and then its rows.
fn pack_corners(rules: &Rules, layout: &Layout, memory: Memory) -> Vec<u8> {
    let offsets = |(_, test): (usize, &Test)| match test {
        Test::Haar(test) => rules.rects(test).map(|part| match part.weight {
            0.0 => [0; 4],
            _ => layout.corners(part.rect, test.tilted),
        }),
        Test::Lbp(test) => {
            let [columns, rows] = layout.grid(test.cell);
            [columns, rows, [0; 4]]
        }
    };
    let nodes: Vec<[[u32; 4]; 3]> = tests(rules).map(offsets).collect();
    let all = (0..3).flat_map(|rect| nodes.iter().flat_map(move |node| node[rect]));
    let narrow = |offset| u16::try_from(offset).expect("`Tiling` keeps shared workspaces small");
    match memory {
        Memory::Shared => all.flat_map(|offset| narrow(offset).to_le_bytes()).collect(),
        Memory::Global => all.flat_map(u32::to_le_bytes).collect(),
    }
}

/// Each node's test, with the index of its stage.
fn tests(rules: &Rules) -> impl Iterator<Item = (usize, &Test)> {
    let stages = rules.cascade.stages().iter().enumerate();
    let trees =
        stages.flat_map(|(index, stage)| stage.trees.iter().map(move |tree| (index, &tree.nodes)));
    let roots = trees.clone().map(|(stage, nodes)| (stage, &nodes[0].test));
    roots.chain(
        trees.flat_map(|(stage, nodes)| nodes[1..].iter().map(move |node| (stage, &node.test))),
    )
}

/// A cache key with everything that [`PackedNodes::scaled`] depends on, apart from the cascade.
#[derive(PartialEq)]
pub struct ScaledKey(Size, Vec<Option<FeatureScale>>);

impl ScaledKey {
    pub fn of(pass: &Pass) -> Self {
        Self(pass.view.size, pass.levels.iter().map(|level| level.feature_scale).collect())
    }
}

#[derive(Default)]
pub struct PackedNodes {
    pub corners: Vec<u8>,
    pub operands: Vec<u32>,
}

impl PackedNodes {
    /// The nodes for windows that read their tile's integrals. The first half of the corners is for
    /// step 1, and the second for step 2.
    pub fn for_tiles(rules: &Rules, tiling: &Tiling) -> Self {
        let corners = [1, 2].map(|step| pack_corners(rules, tiling.layout(step), tiling.memory));
        Self { corners: corners.concat(), operands: pack_operands(rules) }
    }

    /// The nodes for scaled features, which read the whole view's integrals: one level after
    /// another.
    pub fn scaled(rules: &Rules, pass: &Pass) -> Self {
        let (layout, mut nodes) = (Layout::of_view(pass.view.size), Self::default());
        for rules in pass.levels.iter().map(|level| rules.at_level(level)) {
            nodes.corners.extend(pack_corners(&rules, &layout, Memory::Global));
            nodes.operands.extend(pack_operands(&rules));
        }
        nodes
    }
}
