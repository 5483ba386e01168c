//! The sieve's inner loop: one stage on a few vectors of windows.

use fearless_simd::prelude::*;

use super::feature::{Feature, Halves, Narrow, Nested, Quarters, Terms, Wide};
use super::stage::{Child, Fork, SieveNode, SieveStage, SieveTest, Stump};
use crate::compute::cpu::simd::{Splat, mul_high};

/// `K` vectors of windows, evaluated together so that each node is read once for all of them.
pub struct Vectors<'a, S: Simd, const K: usize> {
    simd: S,
    /// For each vector, the table from its first window on.
    pub tables: [&'a [i16]; K],
    pub deviations: [S::i16s; K],
}

/// The array of what `$lanes` gives for each of the `K` vectors. It is a macro because a closure
/// might not be inlined, and would then be compiled without the vector instruction set.
macro_rules! each {
    ($this:ident, |$vector:ident| $lanes:expr) => {{
        let mut vectors = $this.deviations;
        for $vector in 0..K {
            vectors[$vector] = $lanes;
        }
        vectors
    }};
}

impl<S: Simd, const K: usize> Vectors<'_, S, K> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, tables: [&[]; K], deviations: [S::i16s::splat(simd, 0); K] }
    }

    /// For each vector, a bit for each window that may pass. `subtrees` is scratch space.
    #[inline(always)]
    pub fn passing(&self, stage: &SieveStage, subtrees: &mut Vec<[S::i16s; K]>) -> [u32; K] {
        for table in self.tables {
            assert!(stage.max_offset + S::i16s::LEN <= table.len());
        }
        let mut sums = self.splat(stage.base);
        for stump in &stage.halves {
            sums = self.add_gains(sums, stump, self.halves(&stump.feature));
        }
        for stump in &stage.nested {
            sums = self.add_gains(sums, stump, self.nested(&stump.feature));
        }
        for stump in &stage.quarters {
            sums = self.add_gains(sums, stump, self.quarters(&stump.feature));
        }
        for stump in &stage.wide {
            sums = self.add_gains(sums, stump, self.wide(&stump.feature, stump.bias));
        }
        for (test, gain) in &stage.lbp {
            test.add_gains(self.simd, self.tables, *gain, &mut sums);
        }
        for fork in &stage.forks {
            let leaves = self.fork(fork);
            sums = each!(self, |k| sums[k] + leaves[k]);
        }
        if subtrees.len() < stage.largest_tree {
            subtrees.resize(stage.largest_tree, sums);
        }
        for node in &stage.nodes {
            let leaves = self.node(node, subtrees);
            match node.index {
                0 => sums = each!(self, |k| sums[k] + leaves[k]),
                index => subtrees[index] = leaves,
            }
        }

        let mut passing = [0; K];
        for (passing, sums) in passing.iter_mut().zip(sums) {
            *passing = sums.simd_gt(stage.threshold).to_bitmask() as u32;
        }
        passing
    }

    #[inline(always)]
    fn splat(&self, value: i16) -> [S::i16s; K] {
        [S::i16s::splat(self.simd, value); K]
    }

    /// A mask of the lanes whose `values` are over the threshold, once that is scaled to each
    /// window's deviation.
    #[inline(always)]
    fn is_over(&self, vector: usize, values: S::i16s, threshold: Splat) -> S::i16s {
        values.simd_gt(mul_high::<S>(self.deviations[vector], threshold.get(self.simd))).to_vector()
    }

    #[inline(always)]
    fn add_gains<F>(
        &self,
        sums: [S::i16s; K],
        stump: &Stump<F>,
        values: [S::i16s; K],
    ) -> [S::i16s; K] {
        let gain = stump.gain.get(self.simd);
        each!(self, |k| sums[k] + (self.is_over(k, values[k], stump.threshold) & gain))
    }

    #[inline(always)]
    fn fork(&self, fork: &Fork) -> [S::i16s; K] {
        let (left, base) = (fork.leaf.get(self.simd), fork.child_base.get(self.simd));
        let right = self.add_gains([base; K], &fork.child, self.narrow(&fork.child.feature));
        let values = self.narrow(&fork.root);
        each!(self, |k| {
            let left = !self.is_over(k, values[k], fork.over) & left;
            left.max(self.is_over(k, values[k], fork.under) & right[k])
        })
    }

    #[inline(always)]
    fn node(&self, node: &SieveNode, subtrees: &[[S::i16s; K]]) -> [S::i16s; K] {
        let (surely_right, maybe_right) = match &node.test {
            SieveTest::Haar(feature, threshold) => {
                let (values, error) = match feature {
                    Feature::Narrow(feature) => (self.narrow(feature), 0),
                    Feature::Wide(feature) => (self.wide(feature, 0), feature.error),
                };
                (
                    each!(self, |k| self.is_over(k, values[k] - error, Splat::new(threshold.over))),
                    each!(self, |k| self.is_over(
                        k,
                        values[k] + error,
                        Splat::new(threshold.under)
                    )),
                )
            }
            SieveTest::Lbp(test) => {
                let mut right = self.splat(0);
                test.add_gains(self.simd, self.tables, Splat::new(-1), &mut right);
                (right, right)
            }
        };
        let (left, right) = (self.child(node.left, subtrees), self.child(node.right, subtrees));
        each!(self, |k| (!surely_right[k] & left[k]).max(maybe_right[k] & right[k]))
    }

    #[inline(always)]
    fn child(&self, child: Child, subtrees: &[[S::i16s; K]]) -> [S::i16s; K] {
        match child {
            Child::Node(index) => subtrees[usize::from(index)],
            Child::Leaf(value) => self.splat(value),
        }
    }
}

/// The values of features.
impl<S: Simd, const K: usize> Vectors<'_, S, K> {
    #[inline(always)]
    fn load(&self, vector: usize, offset: u32) -> S::i16s {
        let lanes = offset as usize..offset as usize + S::i16s::LEN;
        debug_assert!(lanes.end <= self.tables[vector].len());
        // SAFETY: only `passing` leads here. It has checked that a vector fits at the stage's
        // `max_offset`, and the corners of a checked cascade all lie within that.
        S::i16s::from_slice(self.simd, unsafe { self.tables[vector].get_unchecked(lanes) })
    }

    #[inline(always)]
    fn add<const N: usize>(&self, mut values: [S::i16s; K], terms: &Terms<N>) -> [S::i16s; K] {
        for (&plus, &minus) in terms.plus.iter().zip(&terms.minus) {
            values = each!(self, |k| values[k] + self.load(k, plus) - self.load(k, minus));
        }
        values
    }

    #[inline(always)]
    fn narrow(&self, feature: &Narrow) -> [S::i16s; K] {
        match feature {
            Narrow::Halves(feature) => self.halves(feature),
            Narrow::Nested(feature) => self.nested(feature),
            Narrow::Quarters(feature) => self.quarters(feature),
        }
    }

    #[inline(always)]
    fn halves(&self, feature: &Halves) -> [S::i16s; K] {
        let twice = self.add(self.splat(0), &feature.twice);
        self.add(each!(self, |k| twice[k] + twice[k]), &feature.once)
    }

    #[inline(always)]
    fn nested(&self, feature: &Nested) -> [S::i16s; K] {
        let inside = self.add(self.splat(0), &feature.weighted);
        self.add(each!(self, |k| inside[k] * feature.weight.get(self.simd)), &feature.once)
    }

    #[inline(always)]
    fn quarters(&self, feature: &Quarters) -> [S::i16s; K] {
        let mut values = each!(self, |k| self.load(k, feature.centre) << 1);
        for &edge in &feature.edges {
            values = each!(self, |k| values[k] - self.load(k, edge));
        }
        values = each!(self, |k| values[k] << 1);
        for &corner in &feature.corners {
            values = each!(self, |k| values[k] + self.load(k, corner));
        }
        each!(self, |k| values[k] * feature.sign)
    }

    #[inline(always)]
    fn wide(&self, feature: &Wide, bias: i16) -> [S::i16s; K] {
        let mut values = self.splat(bias);
        for (piece, weight) in &feature.pieces {
            let sums = self.add(self.splat(0), piece);
            values = each!(self, |k| {
                let halved = (sums[k].cast_unsigned() >> 1).cast_signed();
                values[k] + mul_high::<S>(halved, weight.get(self.simd))
            });
        }
        values
    }
}
