//! [`Rules::run_stage`] for Haar cascades, operation for operation, on vectors of neighbouring
//! windows.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lane_groups::{LaneGroup, regroup};
use super::lane_norms::{LaneNorms, Terms};
use super::layout::{Layout, LazyStages};
use crate::compute::cpu::simd::{Floats, ones};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Branch, Node, Stage, Test};

/// The greatest unsigned sum that this module handles. It converts lanes to floats as signed
/// numbers, because x86 has no fast unsigned conversion before AVX-512.
pub const MAX_SUM: usize = i32::MAX as usize;
/// Each node is read once for this many lane groups.
const GROUPS: usize = 2;

/// A window that passed every stage.
pub struct Passed {
    pub origin: u32,
    pub score: f64,
}

/// A stage whose rectangles are offsets in one [`Layout`]. All nodes of a tree are evaluated, from
/// the last to the root: links lead forward, so each node finds the results of its children ready.
pub struct ExactStage {
    nodes: Vec<ExactNode>,
    largest_tree: usize,
    threshold: f64,
    adds_terms_in_f64: bool,
    /// The greatest offset of any corner from a window's origin.
    max_offset: usize,
}

/// A rectangle's corners, as offsets from a window's origin, and its weight.
type PlacedRect = ([u32; 4], f32);

struct ExactNode {
    /// The node's position in its tree: 0 for the root.
    index: usize,
    /// A missing rectangle has weight 0.
    rects: [PlacedRect; 3],
    threshold: f32,
    left: Branch,
    right: Branch,
}

/// An integral and its windows' norms, both indexed by origin.
#[derive(Clone, Copy)]
pub struct ExactTables<'a, Norm> {
    pub sums: &'a [u32],
    pub norms: &'a [Norm],
}

/// Runs the cascade on `groups`, which are in order and no wider than a vector.
#[simd]
pub fn evaluate<S: Simd, N: LaneNorms<S>>(
    simd: S,
    stages: &LazyStages<ExactStage>,
    tables: ExactTables<N::Norm>,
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
            let sums = stage.sums::<S, N>(simd, tables, origins, &mut subtrees);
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
            let rects =
                rules.rects(test).map(|part| (layout.corners(part.rect, test.tilted), part.weight));
            ExactNode {
                index,
                rects,
                threshold: test.threshold,
                left: node.left,
                right: node.right,
            }
        };
        let trees = source.trees.iter().map(|tree| &tree.nodes);
        let nodes: Vec<_> =
            trees.clone().flat_map(|nodes| nodes.iter().enumerate().rev().map(lay_out)).collect();
        let corners = nodes.iter().flat_map(|node| node.rects).flat_map(|(corners, _)| corners);
        Self {
            largest_tree: trees.map(Vec::len).fold(0, usize::max),
            threshold: rules.threshold(source).into(),
            adds_terms_in_f64: rules.adds_terms_in_f64(source),
            max_offset: corners.fold(0, u32::max) as usize,
            nodes,
        }
    }

    /// For each group, the stage's sums in its lower and its upper lanes.
    #[inline(always)]
    fn sums<S: Simd, N: LaneNorms<S>>(
        &self,
        simd: S,
        tables: ExactTables<N::Norm>,
        origins: [usize; GROUPS],
        subtrees: &mut [[S::f32s; GROUPS]],
    ) -> [(S::f64s, S::f64s); GROUPS] {
        let zeros = [S::f32s::splat(simd, 0.0); GROUPS];
        let mut windows = [tables.sums; GROUPS];
        let mut norms = [N::load(simd, tables.norms, origins[0]); GROUPS];
        for (at, origin) in origins.into_iter().enumerate() {
            windows[at] = &tables.sums[origin..][..self.max_offset + S::u32s::LEN];
            norms[at] = N::load(simd, tables.norms, origin);
        }

        let (mut sums_f32, mut sums_f64) = (zeros, [zeros[0].widen(); GROUPS]);
        for node in &self.nodes {
            let (mut leaves, right) =
                (reached(simd, node.left, subtrees), reached(simd, node.right, subtrees));
            for at in 0..GROUPS {
                // SAFETY: no corner of the stage is beyond its `max_offset`.
                let terms = unsafe { node.terms(simd, windows[at], self.adds_terms_in_f64) };
                let goes_left = norms[at].goes_left(terms, node.threshold);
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
        if N::ADDS_LEAVES_IN_F32 { [sums_f32[0].widen(), sums_f32[1].widen()] } else { sums_f64 }
    }
}

impl ExactNode {
    /// # Safety
    /// `window` must hold a vector at each of the node's corners.
    #[inline(always)]
    unsafe fn terms<S: Simd>(&self, simd: S, window: &[u32], are_added_in_f64: bool) -> Terms<S> {
        let [first, second, third] = &self.rects;
        // SAFETY: the caller vouches for the corners.
        unsafe {
            Terms {
                first: term(simd, window, first),
                second: term(simd, window, second),
                third: if third.1 == 0.0 { None } else { Some(term(simd, window, third)) },
                are_added_in_f64,
            }
        }
    }
}

/// The rectangle's weighted sum in each window.
///
/// # Safety
/// `window` must hold a vector at each of the corners.
#[inline(always)]
unsafe fn term<S: Simd>(simd: S, window: &[u32], &(corners, weight): &PlacedRect) -> S::f32s {
    let mut entries = [S::u32s::splat(simd, 0); 4];
    for (entry, corner) in entries.iter_mut().zip(corners) {
        let lanes = corner as usize..corner as usize + S::u32s::LEN;
        // SAFETY: the caller vouches for the corners.
        *entry = S::u32s::from_slice(simd, unsafe { window.get_unchecked(lanes) });
    }
    let [a, b, c, d] = entries;
    (a - b - c + d).cast_signed().to_float::<S::f32s>() * weight
}

/// What `branch` yields in each lane group, given the results of a tree's later nodes.
#[inline(always)]
pub fn reached<S: Simd, F: Floats<S>, const N: usize>(
    simd: S,
    branch: Branch,
    subtrees: &[[F; N]],
) -> [F; N] {
    match branch {
        Branch::Node(index) => subtrees[index],
        Branch::Leaf(value) => [F::splat(simd, value); N],
    }
}
