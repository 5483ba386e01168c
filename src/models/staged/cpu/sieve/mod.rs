//! Rules out windows in 16-bit arithmetic, which has twice the lanes of the exact kind.
//!
//! Whatever it must round, it rounds in the window's favour. So it never drops a hit, and lets
//! few other windows through.
//!
//! The first stages run on neighbouring windows, where they lie in the tile. Once most lanes are
//! idle, the windows that are left are packed side by side, and again whenever they have thinned.
//!
//! A window's *place* is its origin over the step, so that neighbours have consecutive places.

mod compaction;
mod deviation;
mod feature;
mod integrals;
mod stage;
mod vectors;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lane_groups::{Group, ones, regroup};
use super::layout::{Extent, Layout, Order};
use super::program::Program;
use crate::compute::cpu::simd::{aligned, load};
use crate::models::staged::Rules;
use crate::models::staged::cascade::{Node, Test, Tree};
use compaction::{PACKED, Packing};
use deviation::Meter;
use feature::MAX_EXACT_AREA;
use stage::{MAX_TREES, Stage, leaf_range};
use vectors::Batch;

/// A larger window has too many rectangles whose sums overflow, and is too dear to pack.
const MAX_WINDOW_AREA: usize = 64 * 64;
/// Weights and leaves beyond this could overflow an `f32`, which the bounds do not allow for.
const MAX_MAGNITUDE: f64 = 1e6;
/// So many vectors of neighbours share the work of reading a node, and still fit in registers.
const NEIGHBOUR_VECTORS: usize = 4;
/// The work, in Haar nodes, between one packing and the next: enough to drop most of the windows.
const WORK_PER_PACKING: usize = 160;

pub struct Sieve {
    /// `None` for LBP, which ignores contrast.
    meter: Option<Meter>,
    plain: Program<Stage>,
    dealt: Program<Stage>,
    packed: Program<Stage>,
    packing: Packing,
}

#[derive(Default)]
pub struct Scratch {
    plain: Vec<i16>,
    dealt: Vec<i16>,
    packed: Vec<i16>,
    contrasts: Vec<i16>,
}

/// A tile, ready to be sifted.
#[derive(Clone, Copy)]
struct Tables<'a> {
    step: usize,
    /// Indexed by origin.
    plain: &'a [i16],
    /// This and `contrasts` are indexed by place.
    in_place: &'a [i16],
    contrasts: &'a [i16],
}

impl Sieve {
    /// `None` if the cascade does not suit 16 bits.
    pub fn new(rules: &Rules, layout: Layout) -> Option<Self> {
        suits(rules).then(|| {
            let packing = Packing::new(&layout, rules.cascade.window());
            Self {
                meter: (!rules.cascade.is_lbp()).then(|| Meter::new(rules.inner(), layout)),
                plain: Program::new(rules, layout, Stage::new),
                dealt: Program::new(rules, Layout { order: Order::Dealt, ..layout }, Stage::new),
                packed: Program::new(rules, packing.layout, Stage::new),
                packing,
            }
        })
    }

    /// The origins, in order, of those of a tile's windows that may be hits.
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        pixels: &[u16],
        extent: Extent,
        scratch: &mut Scratch,
    ) -> Vec<u32> {
        let (layout, step) = (&self.plain.layout, extent.step);
        let plain = aligned(&mut scratch.plain, layout.entries());
        integrals::integrate(simd, layout, pixels, extent.pixels, plain);
        let contrasts = aligned(&mut scratch.contrasts, layout.rows * layout.pitch);
        if let Some(meter) = &self.meter {
            meter.measure(simd, (pixels, plain), extent, contrasts);
        }
        let (program, in_place): (_, &[i16]) = if step == 1 {
            (&self.plain, plain)
        } else {
            let dealt = aligned(&mut scratch.dealt, layout.entries());
            integrals::deal(simd, layout, plain, extent.pixels.height, dealt);
            (&self.dealt, dealt)
        };
        let tables = Tables { step, plain, in_place, contrasts };

        let (mut groups, faint) = self.groups(simd, contrasts, extent);
        let mut next = sift_in_place(simd, program, &self.packing, tables, &mut groups);
        let mut origins = origins_of(&groups, step);
        let packed = aligned(&mut scratch.packed, self.packing.len());
        while next < self.packed.len() && !origins.is_empty() {
            let stages = self.stages_for_one_packing(next);
            next += stages.len();
            origins = match const { PACKED / S::i16s::LEN } {
                1 => self.sift_packed::<S, 1>(simd, &stages, tables, &origins, packed),
                2 => self.sift_packed::<S, 2>(simd, &stages, tables, &origins, packed),
                _ => self.sift_packed::<S, 4>(simd, &stages, tables, &origins, packed),
            };
        }
        origins.extend(origins_of(&faint, step));
        origins.sort();
        origins
    }

    fn stages_for_one_packing(&self, first: usize) -> Vec<&Stage> {
        let (mut stages, mut work) = (Vec::new(), 0);
        while first + stages.len() < self.packed.len() && work < WORK_PER_PACKING {
            let stage = self.packed.stage(first + stages.len());
            work += stage.work;
            stages.push(stage);
        }
        stages
    }

    /// Those of `origins` that may pass all of `stages`. A packed table is `K` vectors wide.
    #[simd]
    fn sift_packed<S: Simd, const K: usize>(
        &self,
        simd: S,
        stages: &[&Stage],
        tables: Tables,
        origins: &[u32],
        packed: &mut [i16],
    ) -> Vec<u32> {
        let lanes = S::i16s::LEN;
        let (mut kept, mut subtrees) = (Vec::new(), Vec::new());
        for origins in origins.chunks(PACKED) {
            self.packing.pack(simd, tables.plain, origins, packed);
            let mut contrasts = [0; PACKED];
            for (contrast, &origin) in contrasts.iter_mut().zip(origins) {
                *contrast = tables.contrasts[origin as usize >> tables.step.ilog2()];
            }
            let mut batch = Batch::<S, K>::new(simd);
            for vector in 0..K {
                batch.tables[vector] = &packed[vector * lanes..];
                batch.contrasts[vector] = load(simd, &contrasts, vector * lanes);
            }
            let mut live = u32::MAX >> (PACKED - origins.len());
            for stage in stages {
                let passing = batch.passing(stage, &mut subtrees).into_iter().enumerate();
                live &= passing.fold(0, |all, (vector, bits)| all | bits << (vector * lanes));
                if live == 0 {
                    break;
                }
            }
            kept.extend(ones(live).map(|lane| origins[lane]));
        }
        kept
    }

    /// The windows to sift, and those that are too faint for that but not to be dropped.
    #[simd]
    fn groups<S: Simd>(
        &self,
        simd: S,
        contrasts: &[i16],
        extent: Extent,
    ) -> (Vec<Group>, Vec<Group>) {
        let Program { rules, layout, .. } = &self.plain;
        let (lanes, columns) = (S::i16s::LEN, extent.windows.width as usize);
        let least = if self.meter.is_some() { deviation::least(rules) } else { i16::MIN };
        let mut groups =
            Vec::with_capacity(columns.div_ceil(lanes) * extent.windows.height as usize);
        let mut faint = Vec::new();
        for row in 0..extent.windows.height as usize {
            for column in (0..columns).step_by(lanes) {
                let first = row * layout.pitch + column;
                let present = u32::MAX >> (32 - lanes.min(columns - column));
                let clear = load::<S, S::i16s>(simd, contrasts, first).simd_ge(least).to_bitmask();
                groups.push(Group { first: first as u32, live: present & clear as u32 });
                if rules.is_ncv() {
                    faint.push(Group { first: first as u32, live: present & !clear as u32 });
                }
            }
        }
        (groups, faint)
    }
}

fn suits(rules: &Rules) -> bool {
    let cascade = &rules.cascade;
    let node_suits = |node: &Node| match &node.test {
        Test::Haar(test) => test.rects.iter().all(|it| f64::from(it.weight.abs()) <= MAX_MAGNITUDE),
        Test::Lbp(test) => test.cell.size().area() <= MAX_EXACT_AREA as usize,
    };
    let leaves_suit = |tree: &Tree| {
        let (least, greatest) = leaf_range(tree);
        greatest.max(-least) <= MAX_MAGNITUDE
    };
    rules.inner().size().area() > 0
        && cascade.window().area() <= MAX_WINDOW_AREA
        && cascade.stages().iter().all(|stage| stage.trees.len() <= MAX_TREES)
        && cascade.trees().all(leaves_suit)
        && cascade.nodes().all(node_suits)
}

/// Runs stages until packing pays, and says how many it ran.
#[simd]
fn sift_in_place<S: Simd>(
    simd: S,
    program: &Program<Stage>,
    packing: &Packing,
    tables: Tables,
    groups: &mut Vec<Group>,
) -> usize {
    let mut subtrees = Vec::new();
    for index in 0..program.len() {
        regroup(groups, S::i16s::LEN);
        let stage = program.stage(index);
        let live = groups.iter().map(|group| group.live.count_ones() as usize).sum();
        if live == 0 || packing.pays(live, groups.len() * stage.work) {
            return index;
        }
        for groups in groups.chunks_mut(NEIGHBOUR_VECTORS) {
            let mut batch = Batch::<S, NEIGHBOUR_VECTORS>::new(simd);
            for vector in 0..NEIGHBOUR_VECTORS {
                let first = groups.get(vector).map_or(0, |group| group.first as usize);
                batch.tables[vector] = &tables.in_place[first..];
                batch.contrasts[vector] = load(simd, tables.contrasts, first);
            }
            for (group, passing) in groups.iter_mut().zip(batch.passing(stage, &mut subtrees)) {
                group.live &= passing;
            }
        }
    }
    program.len()
}

fn origins_of(groups: &[Group], step: usize) -> Vec<u32> {
    let mut origins = Vec::with_capacity(2 * groups.len());
    for group in groups {
        origins.extend(group.places().map(|place| place * step as u32));
    }
    origins
}
