//! The sieve's inner loop: one stage on a few vectors of windows.

use fearless_simd::{prelude::*, u8x16};

use super::feature::{Difference, Feature, Narrow, Threshold, Wide};
use super::lanes::mul_high;
use super::stage::{Child, Lbp, Stage, Stump, Test};
use crate::backend::rules::LBP_RING;

/// `K` vectors of windows. They share the work of reading each node.
pub struct Batch<'a, S: Simd, const K: usize> {
    table: &'a [i16],
    vectors: [Windows<'a, S>; K],
}

/// Windows whose origins are the first entries of `table`.
#[derive(Clone, Copy)]
struct Windows<'a, S: Simd> {
    simd: S,
    table: &'a [i16],
    contrasts: S::i16s,
}

/// Which windows may go left, and which may go right.
type Ways<S> = (<S as Simd>::mask16s, <S as Simd>::mask16s);

impl<'a, S: Simd, const K: usize> Batch<'a, S, K> {
    #[inline(always)]
    pub fn new(simd: S, table: &'a [i16]) -> Self {
        Self { table, vectors: [Windows { simd, table, contrasts: S::i16s::splat(simd, 0) }; K] }
    }

    #[inline(always)]
    pub fn set(&mut self, vector: usize, origin: usize, contrasts: S::i16s) {
        self.vectors[vector].table = &self.table[origin..];
        self.vectors[vector].contrasts = contrasts;
    }

    /// For each vector, a bit for each window that may pass. `subtrees` is scratch space.
    #[inline(always)]
    pub fn passing(&self, stage: &Stage, subtrees: &mut Vec<[S::i16s; K]>) -> [u64; K] {
        for windows in &self.vectors {
            assert!(stage.reach + S::i16s::LEN <= windows.table.len());
        }
        let mut sums = self.splat(0);
        self.add_stumps(&stage.halves, &mut sums);
        self.add_stumps(&stage.one_inside, &mut sums);
        self.add_stumps(&stage.two_inside, &mut sums);
        if subtrees.len() < stage.largest_tree {
            subtrees.resize(stage.largest_tree, self.splat(0));
        }
        self.add_trees(stage, subtrees, &mut sums);

        let mut passing = [0; K];
        for (passing, sums) in passing.iter_mut().zip(sums) {
            *passing = sums.simd_ge(stage.limit).to_bitmask();
        }
        passing
    }

    #[inline(always)]
    fn splat(&self, value: i16) -> [S::i16s; K] {
        [S::i16s::splat(self.vectors[0].simd, value); K]
    }

    #[inline(always)]
    fn add_stumps<const N: usize>(&self, stumps: &[Stump<N>], sums: &mut [S::i16s; K]) {
        for stump in stumps {
            for (sums, windows) in sums.iter_mut().zip(&self.vectors) {
                let gains = windows.narrow(&stump.feature).simd_gt(windows.scaled(stump.threshold));
                *sums = sums.saturating_add(gains.to_vector() & stump.gain);
            }
        }
    }

    #[inline(always)]
    fn add_trees(&self, stage: &Stage, subtrees: &mut [[S::i16s; K]], sums: &mut [S::i16s; K]) {
        for node in &stage.nodes {
            let ways = self.ways(&node.test);
            let (left, right) = (self.child(node.left, subtrees), self.child(node.right, subtrees));
            let mut best = left;
            for at in 0..K {
                best[at] =
                    (ways[at].0.to_vector() & left[at]).max(ways[at].1.to_vector() & right[at]);
            }
            if node.index > 0 {
                subtrees[node.index] = best;
                continue;
            }
            for (sums, best) in sums.iter_mut().zip(best) {
                *sums = sums.saturating_add(best);
            }
        }
    }

    #[inline(always)]
    fn child(&self, child: Child, subtrees: &[[S::i16s; K]]) -> [S::i16s; K] {
        match child {
            Child::Node(index) => subtrees[usize::from(index)],
            Child::Leaf(value) => self.splat(value),
        }
    }

    #[inline(always)]
    fn ways(&self, test: &Test) -> [Ways<S>; K] {
        match test {
            Test::Haar(Feature::Halves(it), threshold) => self.narrow_ways(it, *threshold),
            Test::Haar(Feature::OneInside(it), threshold) => self.narrow_ways(it, *threshold),
            Test::Haar(Feature::TwoInside(it), threshold) => self.narrow_ways(it, *threshold),
            Test::Haar(Feature::Wide(it), threshold) => self.wide_ways(it, *threshold),
            Test::Lbp(test) => {
                let mut ways = self.no_ways();
                for (ways, windows) in ways.iter_mut().zip(&self.vectors) {
                    let unlisted = windows.lacks_pattern(test);
                    *ways = (!unlisted, unlisted);
                }
                ways
            }
        }
    }

    #[inline(always)]
    fn no_ways(&self) -> [Ways<S>; K] {
        let none = S::mask16s::splat(self.vectors[0].simd, false);
        [(none, none); K]
    }

    #[inline(always)]
    fn narrow_ways<const N: usize>(
        &self,
        feature: &Narrow<N>,
        threshold: Threshold,
    ) -> [Ways<S>; K] {
        let mut ways = self.no_ways();
        for (ways, windows) in ways.iter_mut().zip(&self.vectors) {
            *ways = windows.ways(windows.narrow(feature), 0, threshold);
        }
        ways
    }

    #[inline(always)]
    fn wide_ways(&self, feature: &Wide, threshold: Threshold) -> [Ways<S>; K] {
        let mut values = self.splat(0);
        for piece in &feature.pieces {
            for (values, windows) in values.iter_mut().zip(&self.vectors) {
                let halved = (windows.total(&piece.sum).cast_unsigned() >> 1).cast_signed();
                *values += mul_high(windows.simd, halved, piece.weight);
            }
        }
        let mut ways = self.no_ways();
        for at in 0..K {
            ways[at] = self.vectors[at].ways(values[at], feature.error, threshold);
        }
        ways
    }
}

impl<S: Simd> Windows<'_, S> {
    #[inline(always)]
    fn load(&self, offset: u32) -> S::i16s {
        let lanes = offset as usize..offset as usize + S::i16s::LEN;
        debug_assert!(lanes.end <= self.table.len());
        // SAFETY: only `Batch::passing` leads here. It has checked that a vector fits at the
        // stage's reach, and the corners of a checked cascade all lie within that.
        S::i16s::from_slice(self.simd, unsafe { self.table.get_unchecked(lanes) })
    }

    #[inline(always)]
    fn total<const N: usize>(&self, differences: &[Difference; N]) -> S::i16s {
        let mut total = S::i16s::splat(self.simd, 0);
        for &[plus, minus] in differences {
            total += self.load(plus) - self.load(minus);
        }
        total
    }

    #[inline(always)]
    fn narrow<const N: usize>(&self, feature: &Narrow<N>) -> S::i16s {
        // Halves always weigh 2, and knowing so turns the product into a sum.
        let weight = if N == 1 { 2 } else { feature.weight };
        self.total(&feature.plain) + self.total(&feature.weighted) * weight
    }

    /// A threshold for each window's contrast.
    #[inline(always)]
    fn scaled(&self, threshold: i16) -> S::i16s {
        mul_high(self.simd, self.contrasts, threshold)
    }

    #[inline(always)]
    fn ways(&self, values: S::i16s, error: i16, threshold: Threshold) -> Ways<S> {
        let surely_right = (values - error).simd_gt(self.scaled(threshold.over));
        (!surely_right, (values + error).simd_gt(self.scaled(threshold.under)))
    }

    /// Looks patterns up with byte shuffles: five of their bits choose a byte, and three a bit.
    #[inline(always)]
    fn lacks_pattern(&self, test: &Lbp) -> S::mask16s {
        const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
        let centre = self.cell(test, (1, 1));
        let in_upper_half = self.cell(test, LBP_RING[0]).simd_ge(centre);
        let byte = self.pattern_bits(test, &LBP_RING[1..5], centre);
        let bit = self.pattern_bits(test, &LBP_RING[5..], centre);
        let (lower, upper) = test.patterns.split_at(16);
        let bytes = in_upper_half.select(self.look_up(upper, byte), self.look_up(lower, byte));
        (bytes & self.look_up(&BITS, bit) & 0xff).simd_eq(0)
    }

    #[inline(always)]
    fn pattern_bits(&self, test: &Lbp, cells: &[(u32, u32)], centre: S::u16s) -> S::i16s {
        let mut bits = S::i16s::splat(self.simd, 0);
        for &cell in cells {
            bits = bits + bits - self.cell(test, cell).simd_ge(centre).to_vector();
        }
        bits
    }

    #[inline(always)]
    fn cell(&self, test: &Lbp, (column, row): (u32, u32)) -> S::u16s {
        let (top, bottom) = (&test.corners[row as usize], &test.corners[row as usize + 1]);
        let (left, right) = (column as usize, column as usize + 1);
        let above = self.load(top[right]) - self.load(top[left]);
        (self.load(bottom[right]) - self.load(bottom[left]) - above).cast_unsigned()
    }

    /// Only the low byte of each lane is of use.
    #[inline(always)]
    fn look_up(&self, bytes: &[u8], indices: S::i16s) -> S::i16s {
        let bytes = S::u8s::block_splat(u8x16::from_slice(self.simd, bytes));
        bytes.swizzle_dyn_within_blocks(indices.to_bytes()).bitcast()
    }
}
