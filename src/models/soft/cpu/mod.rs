//! The scan on the CPU. Lanes are neighbouring windows, so corners are plain loads.

mod channels;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::cascade::CHANNELS;
use super::levels::{ScaledSplit, ScaledTree};
use super::plan::{Plan, TILE, Tile};
use super::{Backend, Hit};
use crate::compute::Pool;
use crate::compute::cpu::Cpu;
use crate::compute::cpu::simd::load;
use crate::compute::cpu::threads::in_parallel;
use crate::models::common::hits;
use crate::types::{Image, Result};
use channels::Channels;

/// The score of a rejected window. It is below any real score, which has at most 30 bits.
const REJECTED: i32 = i32::MIN;

/// Channels up to the size of a 4K frame's are kept for reuse. Larger ones would hold much memory
/// outside a batch's budget.
const MAX_KEPT_PIXELS: usize = 9 << 20;

pub struct SoftOnCpu {
    cpu: Cpu,
    idle: Pool<Channels>,
}

/// Neighbouring windows of one row, of which at least one is still alive.
#[derive(Clone, Copy)]
struct ScoredGroup<S: Simd> {
    /// The index in the integrals of the first window's corner.
    origin: usize,
    scores: S::i32s,
}

impl SoftOnCpu {
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, idle: Pool::default() }
    }

    fn scan_on_pool(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>> {
        let mut channels = self.idle.take().unwrap_or_default();
        let sums = channels.integrals(image, plan.grid(), plan.recipe);
        let pitch = plan.grid().pitch();
        let scan = |&tile: &Tile| {
            let trees = &plan.scales().levels[tile.level as usize].trees;
            dispatch!(self.cpu.instructions, simd => scan_tile(simd, tile, trees, sums, pitch))
        };
        let hits = hits::gather(plan.tiles().par_iter().map(scan));
        if plan.grid().pixels() <= MAX_KEPT_PIXELS {
            self.idle.put(channels);
        }
        hits
    }
}

impl Backend for SoftOnCpu {
    fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>> {
        in_parallel(|| self.scan_on_pool(image, plan))
    }
}

#[simd]
fn scan_tile<S: Simd>(
    simd: S,
    tile: Tile,
    trees: &[ScaledTree],
    sums: &[u32],
    pitch: usize,
) -> Vec<Hit> {
    let (row_len, right) = (CHANNELS * pitch, (tile.x + tile.width) as usize);
    let mut groups = Vec::with_capacity(TILE.area() / S::i32s::LEN);
    for y in tile.y..tile.y + tile.height {
        for x in (tile.x as usize..right).step_by(S::i32s::LEN) {
            let scores = S::i32s::from_fn(simd, |lane| if x + lane < right { 0 } else { REJECTED });
            groups.push(ScoredGroup::<S> { origin: y as usize * row_len + x, scores });
        }
    }
    for tree in trees {
        vote(simd, tree, &mut groups, sums, pitch);
        if groups.is_empty() {
            break;
        }
    }
    let mut hits = Vec::new();
    for ScoredGroup { origin, scores } in groups {
        let (left, y) = ((origin % row_len) as u32, (origin / row_len) as u32);
        let row = (left..).zip(scores.as_slice()).filter(|&(_, &score)| score != REJECTED);
        hits.extend(row.map(|(x, &score)| Hit { level: tile.level, x, y, score }));
    }
    hits
}

/// Adds one tree's votes, and drops the groups in which no window is left.
#[inline(always)]
fn vote<S: Simd>(
    simd: S,
    tree: &ScaledTree,
    groups: &mut Vec<ScoredGroup<S>>,
    sums: &[u32],
    pitch: usize,
) {
    let test = |index: usize| PlacedSplit::new(tree.splits[index], pitch);
    let (root, low, high) = (test(0), test(1), test(2));
    // With slices of one length for all groups, the corners' bounds are checked once per tree.
    let span = sums.len() - groups.last().map_or(0, |last| last.origin);
    let rejected = S::i32s::splat(simd, REJECTED);
    let mut kept = 0;
    for index in 0..groups.len() {
        let ScoredGroup { origin, scores } = groups[index];
        let sums = &sums[origin..][..span];
        let if_low = low
            .passes(simd, sums)
            .select(S::i32s::splat(simd, tree.votes[1]), S::i32s::splat(simd, tree.votes[0]));
        let if_high = high
            .passes(simd, sums)
            .select(S::i32s::splat(simd, tree.votes[3]), S::i32s::splat(simd, tree.votes[2]));
        let totals = scores + root.passes(simd, sums).select(if_high, if_low);
        let alive = scores.simd_gt(rejected) & totals.simd_gt(tree.bound);
        // Whether a group survives is unpredictable, so this is written without a branch.
        groups[kept] = ScoredGroup { origin, scores: alive.select(totals, rejected) };
        kept += usize::from(alive.any_true());
    }
    groups.truncate(kept);
}

/// A split whose corners are offsets in the integrals of one image size.
struct PlacedSplit {
    corners: [u32; 4],
    threshold: u32,
}

impl PlacedSplit {
    #[inline(always)]
    fn new(ScaledSplit { top, bottom, left, right, threshold }: ScaledSplit, pitch: usize) -> Self {
        let (top, bottom) = (top * pitch as u32, bottom * pitch as u32);
        Self { corners: [top + left, top + right, bottom + left, bottom + right], threshold }
    }

    /// For each window from the start of `sums`, whether the rectangle's sum reaches the threshold.
    #[inline(always)]
    fn passes<S: Simd>(&self, simd: S, sums: &[u32]) -> S::mask32s {
        let [a, b, c, d] = self.corners.map(|corner| corner as usize);
        let upper = load::<S, S::u32s>(simd, sums, b) - load::<S, S::u32s>(simd, sums, a);
        let lower = load::<S, S::u32s>(simd, sums, d) - load::<S, S::u32s>(simd, sums, c);
        (lower - upper).simd_ge(self.threshold)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::soft::made_up::assert_equals_reference;

    #[test]
    fn equals_the_reference_with_every_instruction_set() {
        for cpu in Cpu::with_each_instruction_set() {
            println!("{cpu:?}");
            assert_equals_reference(24, &SoftOnCpu::new(cpu));
        }
    }
}
