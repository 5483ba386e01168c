//! Rules out windows in 16-bit arithmetic, which has twice the lanes of the exact test.
//!
//! The sieve computes an upper bound on each stage's sum, with every rounding error ([`bounds`])
//! taken in the window's favour. So it never drops a window that OpenCV would report, and lets few
//! other windows through.
//!
//! The first stages run on neighbouring windows, straight from the tile's tables. Once most lanes
//! are idle, the surviving windows are compacted into full vectors, and again every few stages.
//!
//! A window's *slot* is its origin divided by the step, so that neighbours have consecutive slots.

mod bounds;
mod compaction;
mod deviation;
mod feature;
mod integrals;
mod lbp;
mod lbp_stumps;
mod stage;
mod vectors;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lane_groups::{LaneGroup, regroup};
use super::layout::{Layout, LazyStages, Order, TileExtent};
use crate::compute::cpu::simd::{aligned, load, ones};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Node, Test, Tree};
use compaction::{COMPACTED, Compactor};
use deviation::DeviationMeter;
use feature::MAX_EXACT_AREA;
use stage::{MAX_TREES, SieveStage, leaf_range};
use vectors::Vectors;

/// A larger window has too many rectangles whose sums overflow, and is too costly to compact.
/// [`bounds`] relies on this limit too.
const MAX_WINDOW_AREA: usize = 64 * 64;
/// Weights and leaves beyond this could overflow an `f32`, which the bounds do not allow for.
const MAX_MAGNITUDE: f64 = 1e6;
/// Each node is read once for this many vectors of neighbours. More would not fit in registers.
const NEIGHBOUR_VECTORS: usize = 4;
/// The work, in Haar nodes, between one compaction and the next: enough to drop most of the
/// windows.
const WORK_PER_COMPACTION: usize = 160;

pub struct Sieve {
    /// LBP ignores contrast, and so has no meter.
    meter: Option<DeviationMeter>,
    plain: LazyStages<SieveStage>,
    deinterleaved: LazyStages<SieveStage>,
    compacted: LazyStages<SieveStage>,
    compactor: Compactor,
}

#[derive(Default)]
pub struct Scratch {
    plain: Vec<i16>,
    deinterleaved: Vec<i16>,
    compacted: Vec<i16>,
    deviations: Vec<i16>,
}

/// A tile, ready to be sifted.
#[derive(Clone, Copy)]
struct SieveTables<'a> {
    step: usize,
    /// The integral, indexed by origin.
    plain: &'a [i16],
    /// The integral, indexed by slot, as `deviations` is too.
    by_slot: &'a [i16],
    deviations: &'a [i16],
}

impl Sieve {
    /// Returns `None` if the cascade does not suit 16 bits.
    pub fn new(rules: &Rules, layout: Layout) -> Option<Self> {
        suits(rules).then(|| {
            let compactor = Compactor::new(&layout, rules.cascade.window());
            Self {
                meter: (!rules.cascade.is_lbp())
                    .then(|| DeviationMeter::new(rules.norm_rect(), layout)),
                plain: LazyStages::new(rules, layout, SieveStage::new),
                deinterleaved: LazyStages::new(
                    rules,
                    Layout {
                        order: Order::Deinterleaved { evens: layout.entries() / 2 },
                        ..layout
                    },
                    SieveStage::new,
                ),
                compacted: LazyStages::new(rules, compactor.layout, SieveStage::new),
                compactor,
            }
        })
    }

    /// The origins, in order, of the tile's windows that may be hits.
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        pixels: &[u16],
        extent: TileExtent,
        scratch: &mut Scratch,
    ) -> Vec<u32> {
        let (layout, step) = (&self.plain.layout, extent.step);
        let plain = aligned(&mut scratch.plain, layout.entries());
        integrals::integrate(simd, layout, pixels, extent.pixels, plain);
        let deviations = aligned(&mut scratch.deviations, layout.rows * layout.pitch);
        if let Some(meter) = &self.meter {
            meter.measure(simd, (pixels, plain), extent, deviations);
        }
        let (stages, by_slot): (_, &[i16]) = if step == 1 {
            (&self.plain, plain)
        } else {
            let deinterleaved = aligned(&mut scratch.deinterleaved, layout.entries());
            integrals::deinterleave(simd, layout, plain, extent.pixels.height, deinterleaved);
            (&self.deinterleaved, deinterleaved)
        };
        let tables = SieveTables { step, plain, by_slot, deviations };

        let (mut groups, near_flat) = self.groups(simd, deviations, extent);
        let mut next = sift_in_place(simd, stages, &self.compactor, tables, &mut groups);
        let mut origins = origins_of(&groups, step);
        let compacted = aligned(&mut scratch.compacted, self.compactor.len());
        while next < self.compacted.len() && !origins.is_empty() {
            let stages = self.stages_per_compaction(next);
            next += stages.len();
            origins = match const { COMPACTED / S::i16s::LEN } {
                1 => self.sift_compacted::<S, 1>(simd, &stages, tables, &origins, compacted),
                2 => self.sift_compacted::<S, 2>(simd, &stages, tables, &origins, compacted),
                _ => self.sift_compacted::<S, 4>(simd, &stages, tables, &origins, compacted),
            };
        }
        origins.extend(origins_of(&near_flat, step));
        origins.sort();
        origins
    }

    /// The stages, from index `first` on, to run before the survivors are compacted again.
    fn stages_per_compaction(&self, first: usize) -> Vec<&SieveStage> {
        let (mut stages, mut work) = (Vec::new(), 0);
        while first + stages.len() < self.compacted.len() && work < WORK_PER_COMPACTION {
            let stage = self.compacted.stage(first + stages.len());
            work += stage.work;
            stages.push(stage);
        }
        stages
    }

    /// The windows among `origins` that may pass all of `stages`. A compacted table is `K` vectors
    /// wide.
    #[simd]
    fn sift_compacted<S: Simd, const K: usize>(
        &self,
        simd: S,
        stages: &[&SieveStage],
        tables: SieveTables,
        origins: &[u32],
        compacted: &mut [i16],
    ) -> Vec<u32> {
        let lanes = S::i16s::LEN;
        let (mut kept, mut subtrees) = (Vec::new(), Vec::new());
        for origins in origins.chunks(COMPACTED) {
            self.compactor.compact(simd, tables.plain, origins, compacted);
            let mut deviations = [0; COMPACTED];
            for (deviation, &origin) in deviations.iter_mut().zip(origins) {
                *deviation = tables.deviations[origin as usize >> tables.step.ilog2()];
            }
            let mut vectors = Vectors::<S, K>::new(simd);
            for vector in 0..K {
                vectors.tables[vector] = &compacted[vector * lanes..];
                vectors.deviations[vector] = load(simd, &deviations, vector * lanes);
            }
            let mut live = u32::MAX >> (COMPACTED - origins.len());
            for stage in stages {
                let passing = vectors.passing(stage, &mut subtrees).into_iter().enumerate();
                live &= passing.fold(0, |all, (vector, bits)| all | bits << (vector * lanes));
                if live == 0 {
                    break;
                }
            }
            kept.extend(ones(live).map(|lane| origins[lane]));
        }
        kept
    }

    /// The windows to sift, and the windows that bypass the sieve because their deviation is too
    /// small to be measured precisely. Only NCV has the second kind: for OpenCV such windows are
    /// flat, and are dropped.
    #[simd]
    fn groups<S: Simd>(
        &self,
        simd: S,
        deviations: &[i16],
        extent: TileExtent,
    ) -> (Vec<LaneGroup>, Vec<LaneGroup>) {
        let LazyStages { rules, layout, .. } = &self.plain;
        let (lanes, columns) = (S::i16s::LEN, extent.windows.width as usize);
        let least = if self.meter.is_some() { bounds::min_deviation(rules) } else { i16::MIN };
        let mut groups =
            Vec::with_capacity(columns.div_ceil(lanes) * extent.windows.height as usize);
        let mut near_flat = Vec::new();
        for row in 0..extent.windows.height as usize {
            for column in (0..columns).step_by(lanes) {
                let first = row * layout.pitch + column;
                let present = u32::MAX >> (32 - lanes.min(columns - column));
                let clear = load::<S, S::i16s>(simd, deviations, first).simd_ge(least).to_bitmask();
                groups.push(LaneGroup { first: first as u32, live: present & clear as u32 });
                if rules.is_ncv() {
                    near_flat
                        .push(LaneGroup { first: first as u32, live: present & !clear as u32 });
                }
            }
        }
        (groups, near_flat)
    }
}

/// Whether the cascade is within the limits of the sieve's arithmetic.
fn suits(rules: &Rules) -> bool {
    let cascade = &rules.cascade;
    let node_suits = |node: &Node| match &node.test {
        Test::Haar(test) => {
            test.rects.iter().all(|part| f64::from(part.weight.abs()) <= MAX_MAGNITUDE)
        }
        Test::Lbp(test) => test.cell.area() <= MAX_EXACT_AREA as usize,
    };
    let leaves_suit = |tree: &Tree| {
        let (least, greatest) = leaf_range(tree);
        greatest.max(-least) <= MAX_MAGNITUDE
    };
    rules.norm_rect().area() > 0
        && cascade.window().area() <= MAX_WINDOW_AREA
        && cascade.stages().iter().all(|stage| stage.trees.len() <= MAX_TREES)
        && cascade.trees().all(leaves_suit)
        && cascade.nodes().all(node_suits)
}

/// Runs stages until compaction would be faster, and returns how many it ran.
#[simd]
fn sift_in_place<S: Simd>(
    simd: S,
    stages: &LazyStages<SieveStage>,
    compactor: &Compactor,
    tables: SieveTables,
    groups: &mut Vec<LaneGroup>,
) -> usize {
    let mut subtrees = Vec::new();
    for index in 0..stages.len() {
        // LBP drops no window before its first stage.
        if index > 0 || !stages.rules.cascade.is_lbp() {
            regroup(groups, S::i16s::LEN);
        }
        let stage = stages.stage(index);
        let live = groups.iter().map(|group| group.live.count_ones() as usize).sum();
        if live == 0 || compactor.pays(live, groups.len() * stage.work) {
            return index;
        }
        if lbp_stumps::suits(stage) {
            lbp_stumps::sift(simd, stage, index == 0, tables.by_slot, groups);
            continue;
        }
        for groups in groups.chunks_mut(NEIGHBOUR_VECTORS) {
            let mut vectors = Vectors::<S, NEIGHBOUR_VECTORS>::new(simd);
            for vector in 0..NEIGHBOUR_VECTORS {
                let first = groups.get(vector).map_or(0, |group| group.first as usize);
                vectors.tables[vector] = &tables.by_slot[first..];
                vectors.deviations[vector] = load(simd, tables.deviations, first);
            }
            for (group, passing) in groups.iter_mut().zip(vectors.passing(stage, &mut subtrees)) {
                group.live &= passing;
            }
        }
    }
    stages.len()
}

fn origins_of(groups: &[LaneGroup], step: usize) -> Vec<u32> {
    let mut origins = Vec::with_capacity(2 * groups.len());
    for group in groups {
        origins.extend(group.indices().map(|slot| slot * step as u32));
    }
    origins
}

#[cfg(test)]
mod tests;
