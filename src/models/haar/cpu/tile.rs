//! The scan of one tile, from pixels to hits.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::exact::{self, Passed};
use super::integrals::{Integrals, PixelSquares};
use super::lane_groups::push_window;
use super::lane_norms::{FeatureFactors, ThresholdFactors};
use super::layout::{Layout, LazyStages, TileExtent};
use super::resize::resize;
use super::sieve::{self, Sieve};
use crate::compute::cpu::simd::aligned;
use crate::models::common::view::View;
use crate::models::haar::plain_view::PlainView;
use crate::models::haar::plan::{Level, Tile};
use crate::models::haar::rules::Window;
use crate::models::haar::{Hit, Rules};
use crate::types::{Grey, Rect, Size};

#[derive(Default)]
pub struct Scratch {
    pixels: Vec<u16>,
    sieve: sieve::Scratch,
    integrals: Integrals,
    norms: Vec<f32>,
}

/// One cascade, laid out for scanning tiles.
pub struct TileScanner {
    sieve: Option<Sieve>,
    exact: LazyStages<exact::ExactStage>,
}

impl TileScanner {
    pub fn new(rules: &Rules) -> Self {
        let layout = Layout::of_tile(rules.cascade.window(), rules.has_tilted);
        let exact = LazyStages::new(rules, layout, exact::ExactStage::new);
        Self { sieve: Sieve::new(rules, layout), exact }
    }

    pub fn scan<S: Simd>(
        &self,
        simd: S,
        view: &Grey,
        level: &Level,
        tile: &Tile,
        scratch: &mut Scratch,
    ) -> Vec<Hit> {
        let LazyStages { rules, layout, .. } = &self.exact;
        let window = rules.cascade.window();
        let size = tile.pixels(level, window);
        let extent = TileExtent { pixels: size, windows: tile.windows, step: level.step as usize };
        let (integrals, side) = (&mut scratch.integrals, rules.square_side(level) as usize);

        let origins = if side > 1 {
            let pitch = view.size.width as usize;
            let pixels = &view.pixels[(tile.y as usize * pitch + tile.x as usize) * side..];
            integrals.make(simd, layout, PixelSquares { pixels, pitch, side }, 0, size);
            layout.origins(extent)
        } else {
            let pixels = aligned(&mut scratch.pixels, layout.rows * layout.pitch);
            let area = Rect::new(tile.x as i32, tile.y as i32, size.width, size.height);
            resize(simd, view, level, area, pixels.chunks_exact_mut(layout.pitch));
            let origins = match &self.sieve {
                Some(sieve) => sieve.sift(simd, pixels, extent, &mut scratch.sieve),
                None => layout.origins(extent),
            };
            let (Some(&first), Some(&last)) = (origins.first(), origins.last()) else {
                return Vec::new();
            };
            let (top, bottom) = (layout.position(first).1, layout.position(last).1 + window.height);
            let right = origins.iter().fold(0, |max, &origin| layout.position(origin).0.max(max))
                + window.width;
            let squares = PixelSquares { pixels, pitch: layout.pitch, side };
            integrals.make(simd, layout, squares, top as usize, Size::new(right, bottom - top));
            origins
        };

        let norm_rect = layout.corners(rules.norm_rect(), false);
        let integrated = IntegratedTile { stages: &self.exact, level, tile, integrals, norm_rect };
        let passed = match rules.cascade.is_lbp()
            || window.area() * side * side * 255 > exact::MAX_SUM
        {
            true => origins.iter().filter_map(|&origin| integrated.evaluate_one(origin)).collect(),
            false => integrated.evaluate_together(simd, &origins, &mut scratch.norms),
        };
        passed.into_iter().filter_map(|passed| integrated.hit(view, passed)).collect()
    }
}

/// A tile whose exact integrals have been made.
struct IntegratedTile<'a> {
    stages: &'a LazyStages<exact::ExactStage>,
    level: &'a Level,
    tile: &'a Tile,
    integrals: &'a Integrals,
    /// The corners of the part of a window that its norm is taken from.
    norm_rect: [u32; 4],
}

impl IntegratedTile<'_> {
    /// Runs a Haar cascade on the windows at `origins`, a vector at a time.
    #[simd]
    fn evaluate_together<S: Simd>(
        &self,
        simd: S,
        origins: &[u32],
        norms: &mut Vec<f32>,
    ) -> Vec<Passed> {
        let LazyStages { rules, layout, .. } = self.stages;
        let norms = aligned(norms, layout.rows * layout.pitch);
        let mut groups = Vec::new();
        for &origin in origins {
            let Some(norm) = self.norm(origin) else { continue };
            norms[origin as usize] = norm as f32;
            push_window(&mut groups, origin, S::f32s::LEN);
        }
        let tables = exact::ExactTables { sums: &self.integrals.sums, norms };
        match rules.is_ncv() {
            true => exact::evaluate::<S, ThresholdFactors<S>>(simd, self.stages, tables, groups),
            false => exact::evaluate::<S, FeatureFactors<S>>(simd, self.stages, tables, groups),
        }
    }

    /// Runs the cascade on one window, without vectors. That is fast enough for LBP: the sieve
    /// reads its patterns exactly, so nearly every window that gets here is a hit.
    fn evaluate_one(&self, origin: u32) -> Option<Passed> {
        let (rules, window) = (&self.stages.rules, self.window(origin)?);
        Some(Passed { origin, score: rules.run_stages(rules.cascade.stages(), &window)? })
    }

    /// The hit, unless the skip rule drops it.
    fn hit(&self, view: &Grey, Passed { origin, score }: Passed) -> Option<Hit> {
        let Self { stages, level, tile, .. } = *self;
        let (x, y) = stages.layout.position(origin);
        let hit = Hit { level: tile.level, x: tile.x + x, y: tile.y + y, score };
        if stages.rules.is_ncv() {
            return Some(hit);
        }
        let column = x / level.step;
        let before = (1..=column).map(|back| origin - back * level.step);
        let run = before.take_while(|&origin| self.fails_first_stage(origin)).count();
        // A run of rejections that reaches the tile's left edge may go on in the tile to its left.
        let is_skipped = if run == column as usize && tile.x > 0 {
            let rules = &stages.rules;
            PlainView::new(view, View::of(view.size), std::slice::from_ref(rules))
                .is_skipped(rules, level, hit.x, hit.y)
        } else {
            run % 2 == 1
        };
        (!is_skipped).then_some(hit)
    }

    fn fails_first_stage(&self, origin: u32) -> bool {
        let rules = &self.stages.rules;
        let first_stage = &rules.cascade.stages()[0];
        self.window(origin).is_some_and(|window| rules.run_stage(first_stage, &window).is_none())
    }

    /// The window at `origin`, or `None` if it is flat.
    fn window(&self, origin: u32) -> Option<Window<impl Fn(Rect, bool) -> u32>> {
        let LazyStages { rules, layout, .. } = self.stages;
        let sum = move |rect, tilted| self.integrals.sum(origin, layout.corners(rect, tilted));
        let norm = if rules.cascade.is_lbp() { 1.0 } else { self.norm(origin)? };
        Some(Window { sum, norm })
    }

    #[inline(always)]
    fn norm(&self, origin: u32) -> Option<f64> {
        let sum = self.integrals.sum(origin, self.norm_rect);
        let squares = self.integrals.sum_of_squares(origin, self.norm_rect);
        self.stages.rules.norm(sum, squares, self.level.scale)
    }
}
