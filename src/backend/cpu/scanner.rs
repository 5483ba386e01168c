//! The scan of one tile, from pixels to hits.

use fearless_simd::Simd;

use super::exact::{self, Passed};
use super::integrals::Integrals;
use super::layout::Layout;
use super::sieve::{self, Sieve};
use crate::backend::rules::{Norm, Window};
use crate::backend::tables::Tables;
use crate::backend::{Hit, Rules};
use crate::image::Grey;
use crate::plan::{Level, Tile};
use crate::{Rect, Size};

/// The pixels that a tile's windows start in. Its tables then fit a second-level cache.
const TILE: Size = Size::new(256, 128);

/// What the levels of a view are made from.
pub enum Source<'a> {
    /// For the image pyramid.
    Pixels(Grey<'a>),
    /// For the integral pyramid.
    Sums(Tables),
}

#[derive(Default)]
pub struct Scratch {
    integrals: Integrals,
    sieve: sieve::Scratch,
}

/// A cascade, ready for the levels of one step.
pub struct Scanner {
    pub rules: Rules,
    shape: Size,
    layout: Layout,
    sieve: Option<Sieve>,
}

impl Scanner {
    pub fn new(rules: &Rules, step: u32) -> Self {
        let shape = Size::new(TILE.width / step, TILE.height / step);
        let cascade = &rules.cascade;
        let layout = Layout::of_tile(shape, cascade.window(), step as usize, cascade.has_tilted());
        Self { rules: rules.clone(), shape, layout, sieve: Sieve::new(rules, layout) }
    }

    pub fn tile_shape(&self) -> Size {
        self.shape
    }

    pub fn scan<S: Simd>(
        &self,
        simd: S,
        source: &Source,
        level: &Level,
        tile: &Tile,
        scratch: &mut Scratch,
    ) -> Vec<Hit> {
        let Self { rules, layout, .. } = self;
        let pixels = tile.pixels(level, rules.cascade.window());
        let area = Rect::new(tile.x as i32, tile.y as i32, pixels.width, pixels.height);
        let integrals = &mut scratch.integrals;
        match source {
            Source::Pixels(view) => {
                integrals.resize(simd, layout, (view, level, area), !rules.cascade.is_lbp());
            }
            Source::Sums(whole) => integrals.decimate(layout, whole, level.scale as u32, area),
        }
        let origins = match &self.sieve {
            Some(sieve) => sieve.sift(simd, integrals, tile.windows, &mut scratch.sieve),
            None => {
                let row = |first: usize| first..first + tile.windows.width as usize;
                layout.row_origins(tile.windows).flat_map(row).collect()
            }
        };
        let summed = Summed { rules, layout, source, level, tile, integrals };
        summed.judge(simd, &origins).into_iter().filter_map(|passed| summed.hit(passed)).collect()
    }
}

/// A tile whose integrals have been made. A window is known by its origin in them.
struct Summed<'a> {
    rules: &'a Rules,
    layout: &'a Layout,
    source: &'a Source<'a>,
    level: &'a Level,
    tile: &'a Tile,
    integrals: &'a Integrals,
}

impl Summed<'_> {
    /// Those of the windows that pass every stage.
    fn judge<S: Simd>(&self, simd: S, origins: &[usize]) -> Vec<Passed> {
        let Self { rules, layout, .. } = *self;
        if !rules.cascade.is_lbp() {
            let windows = origins.iter().filter_map(|&origin| Some((origin, self.norm(origin)?)));
            return exact::judge(simd, rules, layout, &self.integrals.sums, windows);
        }
        // The sieve reads patterns exactly, so little but hits is left of an LBP cascade's windows.
        let judge = |&origin: &usize| {
            let window = self.window(origin)?;
            let mut stages = rules.cascade.stages().iter();
            Some(Passed {
                origin,
                score: stages.try_fold(0.0, |_, stage| rules.pass(stage, &window))?,
            })
        };
        origins.iter().filter_map(judge).collect()
    }

    /// The hit, unless the skip rule is known to drop it.
    fn hit(&self, Passed { origin, score }: Passed) -> Option<Hit> {
        let (x, y) = self.layout.position(origin);
        let mut unsettled = false;
        if !self.rules.is_ncv() {
            let column = (x / self.level.step) as usize;
            let run = (1..=column).take_while(|back| self.fails_first_stage(origin - back)).count();
            unsettled = run == column && self.tile.x > 0;
            if run % 2 == 1 && !unsettled {
                return None;
            }
        }
        Some(Hit {
            level: self.tile.level,
            x: self.tile.x + x,
            y: self.tile.y + y,
            score,
            unsettled,
        })
    }

    fn fails_first_stage(&self, origin: usize) -> bool {
        let first_stage = &self.rules.cascade.stages()[0];
        self.window(origin).is_some_and(|window| self.rules.pass(first_stage, &window).is_none())
    }

    /// `None` if it is flat.
    fn window(&self, origin: usize) -> Option<Window<impl Fn(Rect, bool) -> u32>> {
        let sum = move |rect, tilted| self.sum(&self.integrals.sums[origin..], rect, tilted);
        let norm = if self.rules.cascade.is_lbp() { Norm::NONE } else { self.norm(origin)? };
        Some(Window { sum, norm })
    }

    #[inline]
    fn norm(&self, origin: usize) -> Option<Norm> {
        let Self { rules, level, tile, integrals, .. } = *self;
        if let Source::Sums(whole) = self.source {
            let (x, y) = self.layout.position(origin);
            return Some(whole.window(rules, (tile.x + x, tile.y + y), level.scale as u32)?.norm);
        }
        let inner = |table: &[u32]| self.sum(&table[origin..], rules.inner(), false);
        rules.norm(inner(&integrals.sums), inner(&integrals.squares).into(), 1.0)
    }

    #[inline]
    fn sum(&self, table: &[u32], rect: Rect, tilted: bool) -> u32 {
        let [a, b, c, d] = self.layout.corners(rect, tilted).map(|corner| table[corner]);
        a.wrapping_sub(b).wrapping_sub(c).wrapping_add(d)
    }
}
