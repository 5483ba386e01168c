//! A cascade as arrays on the GPU, so that neighbouring lanes read neighbouring nodes.

use super::abi::{self, LINK};
use super::layout::{Layout, Memory, Tiling};
use super::margin::margin;
use crate::compute::cuda::{Gpu, Table};
use crate::models::staged::Rules;
use crate::models::staged::cascade::{Branch, Node, Stage, Test};
use crate::types::Result;

/// The arrays that describe a cascade to the kernel.
pub struct Packed {
    rules: Rules,
    tiling: Tiling,
    /// For steps 1 and 2.
    corners: [Table<u8>; 2],
    stages: Table<abi::Stage>,
    operands: Table<u32>,
    branches: Table<[u32; 2]>,
    node_count: u32,
    min_scaled_variance: u64,
}

/// A node, with its branches as the kernel reads them.
struct Linked<'a> {
    test: &'a Test,
    branches: [u32; 2],
}

impl Packed {
    pub fn new(gpu: &Gpu, rules: &Rules, tiling: Tiling) -> Result<Self> {
        let nodes = linked_nodes(rules);
        let corners = |step| Table::new(gpu, &corners(&nodes, tiling.layout(step), tiling.memory));
        let operands: Vec<_> = nodes.iter().flat_map(|node| operands(node.test)).collect();
        let branches: Vec<_> = nodes.iter().map(|node| node.branches).collect();
        Ok(Self {
            rules: rules.clone(),
            tiling,
            corners: [corners(1)?, corners(2)?],
            stages: Table::new(gpu, &stages(rules))?,
            operands: Table::new(gpu, &operands)?,
            branches: Table::new(gpu, &branches)?,
            node_count: nodes.len() as u32,
            min_scaled_variance: rules.min_scaled_variance() as u64,
        })
    }

    /// The argument for a kernel that has this many stages as generated code.
    pub fn program(&self, generated_stages: u32) -> abi::Program<'_> {
        let Self { rules, tiling, .. } = self;
        let layout =
            |step| tiling.layout(step).for_kernel(rules, self.corners[step as usize - 1].ptr());
        abi::Program {
            layouts: [1, 2].map(layout),
            stages: self.stages.ptr(),
            operands: self.operands.ptr(),
            branches: self.branches.ptr(),
            min_scaled_variance: self.min_scaled_variance,
            stage_count: rules.cascade.stages().len() as u32,
            node_count: self.node_count,
            generated_stages,
            window_width: rules.cascade.window().width,
            window_height: rules.cascade.window().height,
            workspace_words: tiling.workspace_words(),
        }
    }
}

/// Every tree's root, in order, and then the other nodes.
fn linked_nodes(rules: &Rules) -> Vec<Linked<'_>> {
    let root_count = rules.cascade.trees().count();
    let (mut roots, mut others) = (Vec::new(), Vec::new());
    for tree in rules.cascade.trees() {
        let before_second = root_count + others.len() - 1;
        let pack = |branch| match branch {
            Branch::Node(index) => LINK | (before_second + index) as u32,
            Branch::Leaf(value) => value.to_bits(),
        };
        let mut nodes = (tree.nodes.iter())
            .map(|Node { test, left, right }| Linked { test, branches: [*left, *right].map(pack) });
        roots.extend(nodes.next());
        others.extend(nodes);
    }
    roots.into_iter().chain(others).collect()
}

fn stages(rules: &Rules) -> Vec<abi::Stage> {
    let mut roots = 0;
    let pack = |stage: &Stage| {
        let (first_root, trees) = (roots, stage.trees.len() as u32);
        roots += trees;
        abi::Stage {
            first_root,
            trees,
            threshold: rules.threshold(stage),
            margin: margin(stage, rules.is_ncv()),
        }
    };
    rules.cascade.stages().iter().map(pack).collect()
}

/// A Haar node's three weights and threshold, or an LBP node's patterns.
fn operands(test: &Test) -> Vec<u32> {
    match test {
        Test::Haar(test) => {
            let weight = |index: usize| test.rects.get(index).map_or(0.0, |part| part.weight);
            [weight(0), weight(1), weight(2), test.threshold].map(f32::to_bits).into()
        }
        Test::Lbp(test) => test.patterns.into(),
    }
}

/// The corners of every node's first rectangle, then of every node's second, then third.
fn corners(nodes: &[Linked], layout: &Layout, memory: Memory) -> Vec<u8> {
    let offsets = |rect: usize, test: &Test| match test {
        Test::Haar(test) => test.rects.get(rect).map(|part| layout.corners(part.rect, test.tilted)),
        Test::Lbp(test) => layout.grid(test.cell).get(rect).copied(),
    };
    let of_rect =
        |rect| nodes.iter().flat_map(move |node| offsets(rect, node.test).unwrap_or([0; 4]));
    let all = (0..3).flat_map(of_rect);
    let narrow = |offset| u16::try_from(offset).expect("`Tiling` keeps shared workspaces small");
    match memory {
        Memory::Shared => all.flat_map(|offset| narrow(offset).to_le_bytes()).collect(),
        Memory::Global => all.flat_map(u32::to_le_bytes).collect(),
    }
}
