//! A cascade as arrays on the card, so that neighbouring lanes read neighbouring nodes.

use cudarc::driver::CudaSlice;

use super::abi::{self, LINK};
use super::layout::{Layout, Memory, Tiling};
use crate::compute::cuda::{Gpu, address};
use crate::models::staged::Rules;
use crate::models::staged::cascade::{Branch, Node, Stage, Test, Tree};
use crate::types::Result;

/// The argument that describes a cascade to the kernel, with the memory that it points to.
pub struct Packed {
    pub program: abi::Program,
    _arrays: Vec<CudaSlice<u8>>,
}

/// A node, with its branches as the kernel reads them.
struct Linked<'a> {
    test: &'a Test,
    branches: [u32; 2],
}

impl Packed {
    pub fn new(gpu: &Gpu, rules: &Rules, tiling: &Tiling) -> Result<Self> {
        let mut arrays = Vec::new();
        let mut upload = |bytes: &[u8]| {
            arrays.push(gpu.constant(bytes)?);
            Result::Ok(address(&arrays[arrays.len() - 1]))
        };
        let (cascade, nodes) = (&rules.cascade, linked_nodes(rules));
        let mut layout = |layout: &Layout| {
            let corners = upload(&corners(&nodes, layout, tiling.memory))?;
            Result::Ok(layout.for_kernel(rules, corners))
        };
        let layouts = [layout(&tiling.layouts[0])?, layout(&tiling.layouts[1])?];
        let branches: Vec<_> = nodes.iter().map(|node| node.branches).collect();
        let operands: Vec<_> = nodes.iter().flat_map(|node| operands(node.test)).collect();
        let program = abi::Program {
            layouts,
            stages: upload(bytemuck::cast_slice(&stages(rules)))?,
            operands: upload(bytemuck::cast_slice(&operands))?,
            branches: upload(bytemuck::cast_slice(&branches))?,
            min_scaled_variance: rules.min_scaled_variance() as u64,
            stage_count: cascade.stages().len() as u32,
            node_count: nodes.len() as u32,
            generated_stages: 0,
            window_width: cascade.window().width,
            window_height: cascade.window().height,
            workspace_words: tiling.workspace_words(),
        };
        Ok(Self { program, _arrays: arrays })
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
            limit: rules.threshold(stage),
            margin: margin(stage, rules.is_ncv()),
        }
    };
    rules.cascade.stages().iter().map(pack).collect()
}

/// How far a stage's sum in f32 can be from the exact one. Each tree costs one rounding of a number
/// no larger than `reach`; the generated code's base and differences cost three more in all.
fn margin(stage: &Stage, is_ncv: bool) -> f32 {
    let largest_leaf = |tree: &Tree| tree.leaves().map(f32::abs).fold(0.0, f32::max);
    let reach: f32 = stage.trees.iter().map(largest_leaf).sum();
    // NCV's own sum is in f32, and may be as far off the other way.
    let roundings = (stage.trees.len() + 3) as f32 * if is_ncv { 2.0 } else { 1.0 };
    // If a sum might overflow, so does this product, and then every sum is worked out exactly.
    (4.0 * reach) * (roundings * f32::EPSILON / 7.0) + f32::MIN_POSITIVE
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

/// Every node's first rectangle, then every node's second, then third.
fn corners(nodes: &[Linked], layout: &Layout, memory: Memory) -> Vec<u8> {
    let places = |rect: usize, test: &Test| match test {
        Test::Haar(test) => test.rects.get(rect).map(|part| layout.corners(part.rect, test.tilted)),
        Test::Lbp(test) => layout.grid(test.cell).get(rect).copied(),
    };
    let of_rect =
        |rect| nodes.iter().flat_map(move |node| places(rect, node.test).unwrap_or([0; 4]));
    let all = (0..3).flat_map(of_rect);
    match memory {
        Memory::Shared => all.flat_map(|place| (place as u16).to_le_bytes()).collect(),
        Memory::Global => all.flat_map(u32::to_le_bytes).collect(),
    }
}
