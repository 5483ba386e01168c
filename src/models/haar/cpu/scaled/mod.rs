//! The scan with scaled features, over the whole view's integral.
//!
//! A vector spans neighbouring entries of the integral, so only the lanes at which a window starts
//! are live. Most windows are two pixels apart, and get a table in which they are neighbours.

mod bundle;
mod sieve;
mod stage;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::exact::{self, ExactStage, ExactTables, Passed};
use super::lane_groups::{LaneGroup, push_window};
use super::lane_norms::Deviations;
use super::layout::{Layout, LazyStages, Order};
use crate::compute::cpu::simd::{MAX_LANES, aligned};
use crate::models::haar::plain_view::PlainView;
use crate::models::haar::plan::{Level, Tile};
use crate::models::haar::scaling::variance;
use crate::models::haar::{Hit, Rules};
use crate::types::Size;
use stage::RoughStage;

/// The size of a tile in pixels. The entries that a row of its windows reads fit the nearest
/// caches.
const TILE: Size = Size::new(256, 64);

pub fn tile_shape(level: &Level) -> Size {
    let windows = |pixels: u32| (pixels as f32 / level.scale).ceil() as u32;
    Size::new(windows(TILE.width), windows(TILE.height))
}

/// The standard deviations of a tile's windows, indexed by origin: in f32 for the sieve, and in f64
/// for the sieve's survivors.
#[derive(Default)]
pub struct Norms {
    rough: Vec<f32>,
    exact: Vec<f64>,
}

/// A view's integrals, in the plain and in the deinterleaved [`Order`].
pub struct ScaledView<'a> {
    plain: PlainView<'a>,
    layout: Layout,
    deinterleaved: Vec<u32>,
}

impl<'a> ScaledView<'a> {
    pub fn new(plain: PlainView<'a>) -> Self {
        let (sums, (pitch, rows)) = (plain.integrals().sums(), plain.integrals().shape());
        let layout = Layout { pitch, rows, has_tilted: false, order: Order::Plain };
        let (even, odd) = (sums.iter().step_by(2), sums[1..].iter().step_by(2));
        let deinterleaved = even.chain(odd).chain(&[0; MAX_LANES]).copied().collect();
        Self { plain, layout, deinterleaved }
    }
}

/// A cascade at one level, ready for that level's tiles.
pub struct ScaledScanner<'a> {
    view: &'a ScaledView<'a>,
    level: &'a Level,
    /// How far apart neighbouring entries of `sums` are in the plain table: 1 or 2.
    spacing: usize,
    sums: &'a [u32],
    sieve: LazyStages<RoughStage>,
    exact: LazyStages<ExactStage>,
}

impl<'a> ScaledScanner<'a> {
    pub fn new(view: &'a ScaledView, rules: &Rules, level: &'a Level) -> Self {
        let plain = view.plain.integrals().sums();
        let (spacing, sums, order) = match level.feature_scale {
            Some(scale) if scale.stride() == 2.0 => (
                2,
                &view.deinterleaved[..],
                Order::Deinterleaved { evens: plain.len().div_ceil(2) },
            ),
            _ => (1, plain, Order::Plain),
        };
        let (rules, layout) = (rules.at_level(level), Layout { order, ..view.layout });
        let sieve = LazyStages::new(&rules, layout, RoughStage::new);
        let exact = LazyStages::new(&rules, layout, ExactStage::new);
        Self { view, level, spacing, sums, sieve, exact }
    }

    #[simd]
    pub fn scan<S: Simd>(&self, simd: S, tile: &Tile, norms: &mut Norms) -> Vec<Hit> {
        let Self { view, level, spacing, .. } = *self;
        let (rules, integrals) = (&self.exact.rules, view.plain.integrals());
        let entry = |column, row| {
            let window = level.window_at(tile.x + column, tile.y + row);
            window.y as usize * view.layout.pitch + window.x as usize
        };
        let start = entry(0, 0);
        let origin = |column, row| ((entry(column, row) - start) / spacing) as u32;
        let columns: Vec<u32> = (0..tile.windows.width).map(|column| origin(column, 0)).collect();
        let rows: Vec<u32> = (0..tile.windows.height).map(|row| origin(0, row)).collect();

        let entries = (rows[rows.len() - 1] + columns[columns.len() - 1]) as usize + MAX_LANES;
        let norm_rect =
            view.layout.corners(rules.norm_rect(), false).map(|offset| start + offset as usize);
        let (area, moments) = (rules.norm_rect().area(), integrals.moments(norm_rect));

        let (rough, mut first_row, mut groups) =
            (aligned(&mut norms.rough, entries), Vec::new(), Vec::new());
        columns.iter().for_each(|&column| push_window(&mut first_row, column, S::f32s::LEN));
        let (mut sums, mut squares) = (vec![0; columns.len()], vec![0; columns.len()]);
        let mut deviations = vec![0.0; columns.len()];
        // The steps have separate loops, so that the one that computes is vectorised.
        for &row in &rows {
            for ((&column, sum), squares) in columns.iter().zip(&mut sums).zip(&mut squares) {
                (*sum, *squares) = moments.at((row + column) as usize * spacing);
            }
            for ((deviation, &sum), &squares) in deviations.iter_mut().zip(&sums).zip(&squares) {
                *deviation = (variance((sum, squares), area) as f32).sqrt();
            }
            for (&column, &deviation) in columns.iter().zip(&deviations) {
                rough[(row + column) as usize] = deviation;
            }
            groups.extend(
                first_row.iter().map(|group| LaneGroup { first: row + group.first, ..*group }),
            );
        }
        let sums = &self.sums[start / spacing..];
        sieve::sift(simd, &self.sieve, ExactTables { sums, norms: rough }, &mut groups);

        let norms = aligned(&mut norms.exact, entries);
        for origin in groups.iter().copied().flat_map(LaneGroup::indices) {
            norms[origin as usize] = variance(moments.at(origin as usize * spacing), area).sqrt();
        }
        let tables = ExactTables { sums, norms };
        let passed = exact::evaluate::<S, Deviations<S>>(simd, &self.exact, tables, groups);
        let hit = |Passed { origin, score }| {
            let row = rows.partition_point(|&row| row <= origin) - 1;
            let column = columns.partition_point(|&column| rows[row] + column < origin);
            Hit { level: tile.level, x: tile.x + column as u32, y: tile.y + row as u32, score }
        };
        let hits = passed.into_iter().map(hit);
        hits.filter(|hit| !view.plain.is_skipped(rules, level, hit.x, hit.y)).collect()
    }
}
