//! Rules out windows in f32, which is much faster than OpenCV's f64. Every rounding is in the
//! window's favour.

use fearless_simd::prelude::*;
use fearless_simd::u32x4;
use fearless_simd_macros::simd;

use super::bundle::{Bundle, Dense, GROUPS, Sparse};
use super::stage::{Bound, Edge, Fork, RoughNode, RoughStage, RoughTest, Shape, Stump};
use crate::compute::cpu::simd::{Floats, load};
use crate::models::haar::cpu::exact::{ExactTables, reached};
use crate::models::haar::cpu::lane_groups::{LaneGroup, push_window, regroup};
use crate::models::haar::cpu::layout::LazyStages;

/// Drops windows that surely fail from `groups`, which are in order and no wider than a vector. The
/// norms in `tables` are the windows' standard deviations.
#[simd]
pub fn sift<S: Simd>(
    simd: S,
    stages: &LazyStages<RoughStage>,
    tables: ExactTables<f32>,
    groups: &mut Vec<LaneGroup>,
) {
    // With a third of the lanes live, both kinds of bundle are about as fast.
    let are_dense = |groups: &[LaneGroup]| {
        let windows: u32 = groups.iter().map(|group| group.live.count_ones()).sum();
        3 * windows as usize > groups.len() * S::u32s::LEN
    };
    let mut index = 0;
    while index < stages.len() && are_dense(groups) {
        sift_stage::<S, Dense, GROUPS>(simd, stages.stage(index), tables, groups);
        index += 1;
    }
    for window in std::mem::take(groups).into_iter().flat_map(LaneGroup::indices) {
        push_window(groups, window, u32x4::<S>::LEN);
    }
    while index < stages.len() && !groups.is_empty() {
        sift_stage::<S, Sparse, 2>(simd, stages.stage(index), tables, groups);
        index += 1;
    }
}

#[inline(always)]
fn sift_stage<S: Simd, B: Bundle<S, K>, const K: usize>(
    simd: S,
    stage: &RoughStage,
    tables: ExactTables<f32>,
    groups: &mut Vec<LaneGroup>,
) {
    let lanes = B::Sums::LEN;
    let mut subtrees = vec![[B::Floats::splat(simd, 0.0); K]; stage.largest_tree];
    for groups in groups.chunks_mut(GROUPS) {
        let failing = Windows::<S, B, K>::new(simd, stage, tables, groups).failing(&mut subtrees);
        for (at, group) in groups.iter_mut().enumerate() {
            group.live &= !(failing >> (at * lanes)) as u32;
        }
    }
    regroup(groups, lanes);
}

/// A bundle's windows at one stage.
struct Windows<'a, S: Simd, B: Bundle<S, K>, const K: usize> {
    simd: S,
    stage: &'a RoughStage,
    /// For each group, the table from its first window to a vector past the stage's `max_offset`.
    tables: [&'a [u32]; GROUPS],
    deviations: [B::Floats; K],
}

impl<'a, S: Simd, B: Bundle<S, K>, const K: usize> Windows<'a, S, B, K> {
    /// If there are too few groups, the last one is repeated to fill the bundle.
    #[inline(always)]
    fn new(
        simd: S,
        stage: &'a RoughStage,
        source: ExactTables<'a, f32>,
        groups: &[LaneGroup],
    ) -> Self {
        let (mut tables, mut norms) = ([source.sums; GROUPS], [B::Sums::splat(simd, 0); GROUPS]);
        for at in 0..GROUPS {
            let first = groups[at.min(groups.len() - 1)].first as usize;
            tables[at] = &source.sums[first..][..stage.max_offset + B::Sums::LEN];
            norms[at] = load(simd, bytemuck::cast_slice(source.norms), first);
        }
        let mut deviations = [B::Floats::splat(simd, 0.0); K];
        for (deviation, bits) in deviations.iter_mut().zip(B::join(norms)) {
            *deviation = bits.bitcast();
        }
        Self { simd, stage, tables, deviations }
    }

    /// A bit for each lane that surely fails. `subtrees` is scratch space.
    #[inline(always)]
    fn failing(&self, subtrees: &mut [[B::Floats; K]]) -> u64 {
        let mut sums = self.splat(0.0);
        for stump in &self.stage.stumps {
            add(&mut sums, self.leaves(stump));
        }
        for Fork { root, leaf, is_leaf_left, child } in &self.stage.forks {
            let (leaf, child) = (self.splat(*leaf), self.leaves(child));
            add(
                &mut sums,
                self.choose(root, if *is_leaf_left { [leaf, child] } else { [child, leaf] }),
            );
        }
        for RoughNode { index, test, left, right } in &self.stage.nodes {
            let branches =
                [reached(self.simd, *left, subtrees), reached(self.simd, *right, subtrees)];
            match (*index, self.choose(test, branches)) {
                (0, leaves) => add(&mut sums, leaves),
                (index, leaves) => subtrees[index] = leaves,
            }
        }
        let mut failing = 0;
        for (at, sum) in sums.into_iter().enumerate() {
            failing |= sum.simd_lt(self.stage.threshold).to_bitmask() << (at * B::Floats::LEN);
        }
        failing
    }

    #[inline(always)]
    fn leaves(&self, stump: &Stump) -> [B::Floats; K] {
        let (left, right) =
            (B::Floats::splat(self.simd, stump.left), B::Floats::splat(self.simd, stump.right));
        let mut values = self.features(&stump.test);
        for (value, deviation) in values.iter_mut().zip(self.deviations) {
            *value = value.simd_lt(limit(stump.bound, deviation)).select(left, right);
        }
        values
    }

    /// For each window, the value of the branch that it takes, or the greater value if it might
    /// take either.
    #[inline(always)]
    fn choose(&self, test: &RoughTest, [left, right]: [[B::Floats; K]; 2]) -> [B::Floats; K] {
        let ([least, greatest], mut values) = (test.bounds, self.features(test));
        for (at, value) in values.iter_mut().enumerate() {
            let is_surely_left = value.simd_lt(limit(least, self.deviations[at]));
            let may_be_left = value.simd_lt(limit(greatest, self.deviations[at]));
            *value = is_surely_left
                .select(left[at], may_be_left.select(left[at].max(right[at]), right[at]));
        }
        values
    }

    #[inline(always)]
    fn features(&self, test: &RoughTest) -> [B::Floats; K] {
        let RoughTest { rects: [first, second, third], weights, shape, .. } = *test;
        let zeros = [B::Sums::splat(self.simd, 0); GROUPS];
        let mut edge = self.add_edge(zeros, first[0]);
        let mut features = self.terms(self.add_edge(edge, first[1]), weights[0]);
        if shape != Shape::SharedEdge {
            edge = self.add_edge(zeros, second[0]);
        }
        add(&mut features, self.terms(self.add_edge(edge, second[1]), weights[1]));
        if shape == Shape::ThreeRects {
            let edge = self.add_edge(zeros, third[0]);
            add(&mut features, self.terms(self.add_edge(edge, third[1]), weights[2]));
        }
        features
    }

    #[inline(always)]
    fn add_edge(
        &self,
        mut sums: [B::Sums; GROUPS],
        Edge { plus, minus }: Edge,
    ) -> [B::Sums; GROUPS] {
        for (sum, table) in sums.iter_mut().zip(self.tables) {
            *sum = *sum + self.load(table, plus) - self.load(table, minus);
        }
        sums
    }

    #[inline(always)]
    fn load(&self, table: &[u32], offset: u32) -> B::Sums {
        let lanes = offset as usize..offset as usize + B::Sums::LEN;
        debug_assert!(lanes.end <= table.len());
        // SAFETY: only the stage's own offsets come here, and `new` has checked the greatest.
        B::Sums::from_slice(self.simd, unsafe { table.get_unchecked(lanes) })
    }

    #[inline(always)]
    fn terms(&self, sums: [B::Sums; GROUPS], weight: f32) -> [B::Floats; K] {
        let mut terms = self.splat(weight);
        for (term, sums) in terms.iter_mut().zip(B::join(sums)) {
            *term *= B::Floats::float_from(sums.bitcast());
        }
        terms
    }

    #[inline(always)]
    fn splat(&self, value: f32) -> [B::Floats; K] {
        [B::Floats::splat(self.simd, value); K]
    }
}

#[inline(always)]
fn add<S: Simd, F: Floats<S>, const K: usize>(sums: &mut [F; K], terms: [F; K]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

#[inline(always)]
fn limit<S: Simd, F: Floats<S>>(bound: Bound, deviations: F) -> F {
    deviations.mul_add(bound.threshold, bound.allowance)
}
