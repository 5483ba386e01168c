//! Rules out windows in 16-bit arithmetic, which has twice the lanes of the exact kind.
//!
//! Whatever it must round, it rounds in the window's favour. So it never drops a hit, and lets
//! few other windows through.
//!
//! The first stages run on neighbouring windows, where they lie in the tile. Once most lanes are
//! idle, the windows that are left are packed side by side, and again whenever they have thinned.

mod batch;
mod feature;
mod lanes;
mod packing;
mod stage;

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::exact::rect_sums;
use super::integrals::{Integrals, grow};
use super::layout::Layout;
use crate::Size;
use crate::backend::Rules;
use crate::cascade::staged::{Node, Test};
use batch::Batch;
use feature::{CONTRAST_UNIT, MAX_EXACT_AREA};
use packing::{PACKED_VECTORS, Packing};
use stage::Stage;

/// A larger window has too many rectangles whose sums overflow, and is too dear to pack.
const MAX_WINDOW_AREA: usize = 64 * 64;
/// Weights beyond this could overflow an `f32`, which the sieve's bounds do not allow for.
const MAX_WEIGHT: f32 = 1e6;
/// Just under the variance, 100, below which a window is flat.
const SURELY_FLAT: f32 = 99.9;
/// So many vectors of neighbours share the work of reading a node, and still fit in registers.
const NEIGHBOUR_VECTORS: usize = 4;
/// The work, in Haar nodes, between one packing and the next: enough to drop most of the windows.
const WORK_PER_PACKING: usize = 160;

pub struct Sieve {
    rules: Rules,
    in_place: Program,
    /// Made for the width of vector that first asks for it.
    packed: OnceLock<(Packing, Program)>,
}

#[derive(Default)]
pub struct Scratch {
    /// The tile's sums, modulo 2^16.
    table: Vec<i16>,
    packed: Vec<i16>,
}

/// A cascade's stages for one layout. Each is made when a window first gets that far.
struct Program {
    layout: Layout,
    stages: Vec<OnceLock<Stage>>,
}

/// Windows with consecutive origins, one to a lane.
#[derive(Clone, Copy)]
struct Group<S: Simd> {
    origin: usize,
    /// A bit for each lane that is still in the running.
    live: u64,
    contrasts: S::i16s,
}

#[derive(Clone, Copy)]
struct Survivor {
    origin: u32,
    contrast: i16,
}

impl Sieve {
    /// `None` if the cascade does not suit 16 bits. Nor does NCV's pyramid, whose pixels are sums
    /// and whose flat windows would all be too close to call.
    pub fn new(rules: &Rules, layout: Layout) -> Option<Self> {
        let suits = |node: &Node| match &node.test {
            Test::Haar(test) => test.rects.iter().all(|part| part.weight.abs() <= MAX_WEIGHT),
            Test::Lbp(test) => test.cell.size().area() <= MAX_EXACT_AREA as usize,
        };
        let suitable = !rules.is_ncv()
            && rules.cascade.window().area() <= MAX_WINDOW_AREA
            && rules.cascade.nodes().all(suits);
        suitable.then(|| Self {
            rules: rules.clone(),
            in_place: Program::new(rules, layout),
            packed: OnceLock::new(),
        })
    }

    /// The origins, in order, of those of a tile's `windows` that may be hits.
    #[simd]
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        integrals: &Integrals,
        windows: Size,
        scratch: &mut Scratch,
    ) -> Vec<usize> {
        let (layout, cascade) = (&self.in_place.layout, &self.rules.cascade);
        let (packing, packed) = self.packed.get_or_init(|| {
            let packing = Packing::new(layout, cascade.window(), S::i16s::LEN);
            let program = Program::new(&self.rules, packing.layout);
            (packing, program)
        });
        grow(&mut scratch.table, layout.len());
        for (entry, &sum) in scratch.table[..layout.len()].iter_mut().zip(&integrals.sums) {
            *entry = sum as i16;
        }

        let mut groups = self.groups(simd, integrals, windows);
        let (mut next, end) = (0, cascade.stages().len());
        while next < end && !groups.is_empty() {
            let stage = self.in_place.stage(&self.rules, next);
            let live = groups.iter().map(|group| group.live.count_ones() as usize).sum();
            if packing.pays(live, groups.len() * stage.work) {
                break;
            }
            sift_in_place(simd, stage, &scratch.table, &mut groups);
            next += 1;
        }

        let mut survivors = survivors(&groups);
        while next < end && !survivors.is_empty() {
            let (mut stages, mut work) = (Vec::new(), 0);
            while next < end && work < WORK_PER_PACKING {
                stages.push(packed.stage(&self.rules, next));
                work += packed.stage(&self.rules, next).work;
                next += 1;
            }
            survivors = sift_packed(simd, &stages, packing, &survivors, scratch);
        }
        survivors.iter().map(|survivor| survivor.origin as usize).collect()
    }

    /// All the tile's windows but those that are surely flat.
    #[simd]
    fn groups<S: Simd>(&self, simd: S, integrals: &Integrals, windows: Size) -> Vec<Group<S>> {
        let (lanes, columns) = (S::i16s::LEN, windows.width as usize);
        let (layout, inner) = (&self.in_place.layout, self.rules.inner());
        let corners = layout.corners(inner, false);
        let per_pixel = 1.0 / inner.size().area() as f32;
        let is_lbp = self.rules.cascade.is_lbp();
        let mut groups = Vec::with_capacity(columns.div_ceil(lanes) * windows.height as usize);
        for first in layout.row_origins(windows) {
            for column in (0..columns).step_by(lanes) {
                let origin = first + column;
                let mut live = (1 << lanes.min(columns - column)) - 1;
                let mut contrasts = S::i16s::splat(simd, 0);
                if !is_lbp {
                    let lower = variances(simd, integrals, origin, corners, per_pixel);
                    let upper = variances(simd, integrals, origin + lanes / 2, corners, per_pixel);
                    live &=
                        lower.simd_ge(SURELY_FLAT).narrow(upper.simd_ge(SURELY_FLAT)).to_bitmask();
                    contrasts = contrast::<S>(lower).saturating_narrow(contrast::<S>(upper));
                }
                if live != 0 {
                    groups.push(Group { origin, live, contrasts });
                }
            }
        }
        groups
    }
}

impl Program {
    fn new(rules: &Rules, layout: Layout) -> Self {
        Self { layout, stages: rules.cascade.stages().iter().map(|_| OnceLock::new()).collect() }
    }

    fn stage(&self, rules: &Rules, index: usize) -> &Stage {
        let make = || Stage::new(rules, &rules.cascade.stages()[index], &self.layout);
        self.stages[index].get_or_init(make)
    }
}

/// Of the windows from `origin` on. Rounding costs it under 0.03.
#[inline(always)]
fn variances<S: Simd>(
    simd: S,
    integrals: &Integrals,
    origin: usize,
    inner: [usize; 4],
    per_pixel: f32,
) -> S::f32s {
    let sums = rect_sums(simd, &integrals.sums[origin..], inner).cast_signed();
    let squares = rect_sums(simd, &integrals.squares[origin..], inner).cast_signed();
    let means = sums.to_float::<S::f32s>() * per_pixel;
    squares.to_float::<S::f32s>() * per_pixel - means * means
}

#[inline(always)]
fn contrast<S: Simd>(variances: S::f32s) -> S::i32s {
    (variances.sqrt() * CONTRAST_UNIT + 0.5).to_int()
}

#[simd]
fn sift_in_place<S: Simd>(simd: S, stage: &Stage, table: &[i16], groups: &mut Vec<Group<S>>) {
    let mut subtrees = Vec::new();
    let mut kept = 0;
    for start in (0..groups.len()).step_by(NEIGHBOUR_VECTORS) {
        let count = NEIGHBOUR_VECTORS.min(groups.len() - start);
        let mut batch = Batch::<S, NEIGHBOUR_VECTORS>::new(simd, table);
        for (at, group) in groups[start..start + count].iter().enumerate() {
            batch.set(at, group.origin, group.contrasts);
        }
        let passing = batch.passing(stage, &mut subtrees);
        // Without a branch, which could not be predicted.
        for (at, passing) in (start..start + count).zip(passing) {
            let live = groups[at].live & passing;
            groups[kept] = Group { live, ..groups[at] };
            kept += usize::from(live != 0);
        }
    }
    groups.truncate(kept);
}

fn survivors<S: Simd>(groups: &[Group<S>]) -> Vec<Survivor> {
    let mut survivors = Vec::new();
    for group in groups {
        for lane in ones(group.live) {
            survivors.push(Survivor {
                origin: (group.origin + lane) as u32,
                contrast: group.contrasts[lane],
            });
        }
    }
    survivors
}

#[simd]
fn sift_packed<S: Simd>(
    simd: S,
    stages: &[&Stage],
    packing: &Packing,
    survivors: &[Survivor],
    scratch: &mut Scratch,
) -> Vec<Survivor> {
    let lanes = S::i16s::LEN;
    let packed = packing.aligned(&mut scratch.packed);
    let (mut kept, mut subtrees) = (Vec::new(), Vec::new());
    for survivors in survivors.chunks(PACKED_VECTORS * lanes) {
        packing.pack(simd, &scratch.table, survivors, packed);
        let mut batch = Batch::<S, PACKED_VECTORS>::new(simd, packed);
        for (at, survivors) in survivors.chunks(lanes).enumerate() {
            let mut contrasts = S::i16s::splat(simd, 0);
            for (contrast, survivor) in contrasts.as_mut_slice().iter_mut().zip(survivors) {
                *contrast = survivor.contrast;
            }
            batch.set(at, at * lanes, contrasts);
        }
        let mut live = u64::MAX >> (64 - survivors.len());
        for stage in stages {
            let [lower, upper] = batch.passing(stage, &mut subtrees);
            live &= lower | upper << lanes;
            if live == 0 {
                break;
            }
        }
        kept.extend(ones(live).map(|lane| survivors[lane]));
    }
    kept
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
