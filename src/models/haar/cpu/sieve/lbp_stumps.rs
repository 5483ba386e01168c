//! A stage of LBP stumps. Such a node is slow to read and needs all the registers, so it is run on
//! many vectors in turn, whose sums wait in memory.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::stage::SieveStage;
use crate::models::haar::cpu::lane_groups::LaneGroup;

/// Each node is run on this many vectors at a time, which is enough to hide the cost of reading it.
const VECTORS: usize = 32;

/// Whether the stage consists of LBP stumps only.
pub fn suits(stage: &SieveStage) -> bool {
    stage.nodes.is_empty() && !stage.lbp.is_empty()
}

/// Drops the windows that fail. The first stage also drops those that the skip rule surely would.
#[simd]
pub fn sift<S: Simd>(
    simd: S,
    stage: &SieveStage,
    is_first: bool,
    table: &[i16],
    groups: &mut [LaneGroup],
) {
    let base = S::i16s::splat(simd, stage.base);
    let mut sums = [base; VECTORS];
    for groups in groups.chunks_mut(VECTORS) {
        for (test, gain) in &stage.lbp {
            let tables = groups.iter().map(|group| &table[group.first as usize..]);
            test.add_gains(simd, tables, *gain, &mut sums);
        }
        for (LaneGroup { live, .. }, sum) in groups.iter_mut().zip(&mut sums) {
            let rejected = *live & !sum.simd_gt(stage.threshold).to_bitmask() as u32;
            if is_first {
                let passed = *live & sum.simd_gt(stage.sure_threshold).to_bitmask() as u32;
                *live &= !after_odd_runs(rejected, rejected & passed << 1);
            }
            (*live, *sum) = (*live & !rejected, base);
        }
    }
}

/// The bit after each run of ones in `bits` that has an odd length, and begins at one of `starts`.
/// Adding a run's first bit to the run carries into exactly that bit.
fn after_odd_runs(bits: u32, starts: u32) -> u32 {
    const EVEN: u32 = 0x5555_5555;
    let ends = |parity: u32| bits.wrapping_add(starts & parity) & !bits & !parity;
    ends(EVEN) | ends(!EVEN)
}
