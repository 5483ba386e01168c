//! [`Rules::pass`] for Haar cascades, operation for operation, on vectors of neighbouring windows.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::layout::Layout;
use crate::backend::Rules;
use crate::backend::rules::Norm;
use crate::cascade::staged::{Branch, Node, Stage, Test};

/// So many groups share the work of reading a node, and their rows fit a first-level cache.
const GROUPS_AT_ONCE: usize = 32;

/// A window that passed every stage.
pub struct Passed {
    pub origin: usize,
    pub score: f64,
}

/// Windows with consecutive origins, one to a lane.
struct Group<S: Simd> {
    origin: usize,
    /// A bit for each lane that is still in the running.
    live: u64,
    feature_norms: S::f32s,
    threshold_norms: S::f32s,
    /// The stage's sum so far, for the lower and the upper lanes.
    sums: (S::f64s, S::f64s),
    /// NCV's, which has single precision.
    single_sums: S::f32s,
}

/// Runs the cascade on `windows`, which come in the order of their origins in `table`.
#[simd]
pub fn judge<S: Simd>(
    simd: S,
    rules: &Rules,
    layout: &Layout,
    table: &[u32],
    windows: impl Iterator<Item = (usize, Norm)>,
) -> Vec<Passed> {
    let mut groups = group(simd, windows);
    let mut judge = Judge { simd, rules, layout, table, leaves: Vec::new() };
    for stage in rules.cascade.stages() {
        for groups in groups.chunks_mut(GROUPS_AT_ONCE) {
            judge.run(stage, groups);
        }
        groups.retain(|group| group.live != 0);
    }
    let mut passed = Vec::new();
    for Group { origin, live, sums: (lower, upper), .. } in groups {
        let scores = lower.as_slice().iter().chain(upper.as_slice()).enumerate();
        let scores = scores.filter(|(lane, _)| live >> lane & 1 == 1);
        passed.extend(scores.map(|(lane, &score)| Passed { origin: origin + lane, score }));
    }
    passed
}

#[inline(always)]
fn group<S: Simd>(simd: S, windows: impl Iterator<Item = (usize, Norm)>) -> Vec<Group<S>> {
    let zeros = S::f32s::splat(simd, 0.0);
    let mut groups: Vec<Group<S>> = Vec::new();
    for (origin, norm) in windows {
        if groups.last().is_none_or(|last| origin >= last.origin + S::f32s::LEN) {
            groups.push(Group {
                origin,
                live: 0,
                feature_norms: zeros,
                threshold_norms: zeros,
                sums: zeros.widen(),
                single_sums: zeros,
            });
        }
        let group = groups.last_mut().expect("a group");
        let lane = origin - group.origin;
        group.live |= 1 << lane;
        group.feature_norms[lane] = norm.feature;
        group.threshold_norms[lane] = norm.threshold;
    }
    groups
}

struct Judge<'a, S: Simd> {
    simd: S,
    rules: &'a Rules,
    layout: &'a Layout,
    table: &'a [u32],
    /// For each node of a tree and each group, the leaves that its windows reach from there.
    leaves: Vec<[S::f32s; GROUPS_AT_ONCE]>,
}

impl<S: Simd> Judge<'_, S> {
    #[inline(always)]
    fn run(&mut self, stage: &Stage, groups: &mut [Group<S>]) {
        let (zeros, is_ncv) = (S::f32s::splat(self.simd, 0.0), self.rules.is_ncv());
        for group in groups.iter_mut() {
            (group.sums, group.single_sums) = (zeros.widen(), zeros);
        }
        for tree in &stage.trees {
            if self.leaves.len() < tree.nodes.len() {
                self.leaves.resize(tree.nodes.len(), [zeros; GROUPS_AT_ONCE]);
            }
            // Links lead forward, so going backward meets children before their parents.
            for (index, node) in tree.nodes.iter().enumerate().rev() {
                self.visit(index, node, groups);
            }
            for (group, &leaves) in groups.iter_mut().zip(&self.leaves[0]) {
                if is_ncv {
                    group.single_sums += leaves;
                } else {
                    let (lower, upper) = leaves.widen();
                    group.sums = (group.sums.0 + lower, group.sums.1 + upper);
                }
            }
        }
        let limit = f64::from(self.rules.limit(stage));
        for group in groups {
            if is_ncv {
                group.sums = group.single_sums.widen();
            }
            group.live &=
                group.sums.0.simd_ge(limit).narrow(group.sums.1.simd_ge(limit)).to_bitmask();
        }
    }

    #[inline(always)]
    fn visit(&mut self, index: usize, node: &Node, groups: &[Group<S>]) {
        let Test::Haar(test) = &node.test else { unreachable!("all tests are of one kind") };
        let mut features = [S::f32s::splat(self.simd, 0.0); GROUPS_AT_ONCE];
        for part in &test.rects {
            let corners = self.layout.corners(part.rect, test.tilted);
            for (feature, group) in features.iter_mut().zip(groups) {
                let sums = rect_sums(self.simd, &self.table[group.origin..], corners);
                *feature += sums.to_float::<S::f32s>() * part.weight;
            }
        }
        for (at, (&feature, group)) in features.iter().zip(groups).enumerate() {
            let goes_left =
                (feature * group.feature_norms).simd_lt(group.threshold_norms * test.threshold);
            self.leaves[index][at] =
                goes_left.select(self.reached(node.left, at), self.reached(node.right, at));
        }
    }

    #[inline(always)]
    fn reached(&self, branch: Branch, group: usize) -> S::f32s {
        match branch {
            Branch::Node(index) => self.leaves[index][group],
            Branch::Leaf(value) => S::f32s::splat(self.simd, value),
        }
    }
}

/// A rectangle's sum in each of the windows whose origins are the first entries of `table`.
#[inline(always)]
pub fn rect_sums<S: Simd>(simd: S, table: &[u32], [a, b, c, d]: [usize; 4]) -> S::u32s {
    let lanes = S::u32s::LEN;
    S::u32s::from_slice(simd, &table[a..a + lanes])
        - S::u32s::from_slice(simd, &table[b..b + lanes])
        - S::u32s::from_slice(simd, &table[c..c + lanes])
        + S::u32s::from_slice(simd, &table[d..d + lanes])
}
