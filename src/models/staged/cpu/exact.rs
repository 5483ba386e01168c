//! [`Rules::pass`] for Haar cascades, operation for operation, on vectors of neighbouring windows.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lane_groups::{LaneGroup, ones, regroup};
use super::layout::Layout;
use super::lazy_stages::LazyStages;
use crate::compute::cpu::simd::load;
use crate::models::staged::Rules;
use crate::models::staged::cascade::{Branch, Node, Stage, Test};

/// The greatest rectangle sum that this module handles. It converts lanes to floats as signed
/// numbers, because x86 has no fast unsigned conversion before AVX-512.
pub const MAX_SUM: usize = i32::MAX as usize;
/// Each node is read once for this many lane groups.
const GROUPS: usize = 2;

/// A window that passed every stage.
pub struct Passed {
    pub origin: u32,
    pub score: f64,
}

/// A stage laid out for one table. All nodes of a tree are evaluated, from the last to the root:
/// links lead forward, so each node finds the results of its children ready.
pub struct ExactStage {
    nodes: Vec<ExactNode>,
    largest_tree: usize,
    threshold: f64,
    /// No corner is farther from a window's origin.
    max_offset: usize,
}

struct ExactNode {
    /// Its position in its tree: 0 for the root.
    index: usize,
    /// Each rectangle's corners and weight. A missing rectangle has weight 0.
    rects: [([u32; 4], f32); 3],
    threshold: f32,
    left: Branch,
    right: Branch,
}

/// A tile's integral and its windows' norms, both indexed by origin.
#[derive(Clone, Copy)]
pub struct ExactTables<'a> {
    pub sums: &'a [u32],
    /// Whichever factor of each window's [`Norm`](crate::models::staged::rules::Norm) is not 1.
    pub norms: &'a [f32],
}

/// Runs the cascade on `groups`, which are in order and no wider than a vector.
#[simd]
pub fn evaluate<S: Simd>(
    simd: S,
    stages: &LazyStages<ExactStage>,
    tables: ExactTables,
    mut groups: Vec<LaneGroup>,
) -> Vec<Passed> {
    let (mut passed, mut subtrees) = (Vec::new(), Vec::new());
    for index in 0..stages.len() {
        regroup(&mut groups, S::f32s::LEN);
        if groups.is_empty() {
            break;
        }
        let stage = stages.stage(index);
        subtrees.resize(stage.largest_tree, [S::f32s::splat(simd, 0.0); GROUPS]);
        for groups in groups.chunks_mut(GROUPS) {
            let origins = [groups[0].first as usize, groups[groups.len() - 1].first as usize];
            let sums = match stages.rules.is_ncv() {
                true => stage.sums::<S, true>(simd, tables, origins, &mut subtrees),
                false => stage.sums::<S, false>(simd, tables, origins, &mut subtrees),
            };
            for (group, (lower, upper)) in groups.iter_mut().zip(sums) {
                let passing = lower.simd_ge(stage.threshold).narrow(upper.simd_ge(stage.threshold));
                group.live &= passing.to_bitmask() as u32;
                if index + 1 == stages.len() {
                    let scores = [lower.as_slice(), upper.as_slice()].concat();
                    passed.extend(ones(group.live).map(|lane| Passed {
                        origin: group.first + lane as u32,
                        score: scores[lane],
                    }));
                }
            }
        }
    }
    passed
}

impl ExactStage {
    pub fn new(rules: &Rules, source: &Stage, layout: &Layout) -> Self {
        let lay_out = |(index, node): (usize, &Node)| {
            let Test::Haar(test) = &node.test else { unreachable!("all tests are of one kind") };
            let mut rects = [([0; 4], 0.0); 3];
            for (rect, part) in rects.iter_mut().zip(&test.rects) {
                *rect = (layout.corners(part.rect, test.tilted), part.weight);
            }
            ExactNode {
                index,
                rects,
                threshold: test.threshold,
                left: node.left,
                right: node.right,
            }
        };
        let trees = source.trees.iter().map(|tree| &tree.nodes);
        Self {
            largest_tree: trees.clone().map(Vec::len).fold(0, usize::max),
            nodes: trees.flat_map(|nodes| nodes.iter().enumerate().rev().map(lay_out)).collect(),
            threshold: rules.threshold(source).into(),
            max_offset: layout.max_offset(rules.cascade.window()),
        }
    }

    /// For each group, the sums of its lower and its upper lanes.
    #[inline(always)]
    fn sums<S: Simd, const NCV: bool>(
        &self,
        simd: S,
        tables: ExactTables,
        origins: [usize; GROUPS],
        subtrees: &mut [[S::f32s; GROUPS]],
    ) -> [(S::f64s, S::f64s); GROUPS] {
        let zeros = [S::f32s::splat(simd, 0.0); GROUPS];
        let (mut windows, mut norms) = ([tables.sums; GROUPS], zeros);
        for (at, origin) in origins.into_iter().enumerate() {
            windows[at] = &tables.sums[origin..][..self.max_offset + S::u32s::LEN];
            norms[at] = load(simd, tables.norms, origin);
        }

        let (mut sums_f32, mut sums_f64) = (zeros, [zeros[0].widen(); GROUPS]);
        for node in &self.nodes {
            // SAFETY: the corners of a checked cascade all lie within the stage's `max_offset`.
            let features = unsafe { node.features(simd, windows) };
            let (mut leaves, right) =
                (reached(simd, node.left, subtrees), reached(simd, node.right, subtrees));
            for at in 0..GROUPS {
                let goes_left = match NCV {
                    true => features[at].simd_lt(norms[at] * node.threshold),
                    false => (features[at] * norms[at]).simd_lt(node.threshold),
                };
                leaves[at] = goes_left.select(leaves[at], right[at]);
            }
            if node.index > 0 {
                subtrees[node.index] = leaves;
                continue;
            }
            for at in 0..GROUPS {
                let (lower, upper) = leaves[at].widen();
                sums_f64[at] = (sums_f64[at].0 + lower, sums_f64[at].1 + upper);
                sums_f32[at] += leaves[at];
            }
        }
        if NCV { [sums_f32[0].widen(), sums_f32[1].widen()] } else { sums_f64 }
    }
}

impl ExactNode {
    /// # Safety
    /// Each of `windows` must hold a vector at each of the node's corners.
    #[inline(always)]
    unsafe fn features<S: Simd>(&self, simd: S, windows: [&[u32]; GROUPS]) -> [S::f32s; GROUPS] {
        let mut features = [S::f32s::splat(simd, 0.0); GROUPS];
        for (index, &(corners, weight)) in self.rects.iter().enumerate() {
            if index == 2 && weight == 0.0 {
                break;
            }
            for (feature, window) in features.iter_mut().zip(windows) {
                let mut entries = [S::u32s::splat(simd, 0); 4];
                for (entry, corner) in entries.iter_mut().zip(corners) {
                    let lanes = corner as usize..corner as usize + S::u32s::LEN;
                    // SAFETY: the caller vouches for the corners.
                    *entry = S::u32s::from_slice(simd, unsafe { window.get_unchecked(lanes) });
                }
                let [a, b, c, d] = entries;
                let term = (a - b - c + d).cast_signed().to_float::<S::f32s>() * weight;
                *feature = if index == 0 { term } else { *feature + term };
            }
        }
        features
    }
}

#[inline(always)]
fn reached<S: Simd>(simd: S, branch: Branch, subtrees: &[[S::f32s; GROUPS]]) -> [S::f32s; GROUPS] {
    match branch {
        Branch::Node(index) => subtrees[index],
        Branch::Leaf(value) => [S::f32s::splat(simd, value); GROUPS],
    }
}
