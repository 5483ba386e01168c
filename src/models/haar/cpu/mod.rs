//! The CPU back end: tiles spread over threads, and windows over the lanes of a vector.
//!
//! A tile is resized and integrated by itself, so that it stays in cache. The [`sieve`] then rules
//! out nearly all of its windows in cheap 16-bit arithmetic, and [`exact`] evaluates the few that
//! remain. [`scaled`] features need no resizing, and have a sieve of their own.

mod exact;
mod integrals;
mod lane_groups;
mod lane_norms;
mod layout;
mod resize;
mod scaled;
mod sieve;
mod tile;
mod views;

use std::cell::LazyCell;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::plain_view::PlainView;
use super::plan::{Level, Pass, Tile};
use super::{Backend, Hit, Input, Method, OnHits, Rules};
use crate::compute::Pool;
use crate::compute::cpu::Cpu;
use crate::compute::cpu::threads::{Control, in_parallel};
use crate::models::common::hits;
use crate::models::common::view::View;
use crate::types::{Grey, Result, Size};
use layout::TILE;
use scaled::{ScaledScanner, ScaledView};
use tile::{Scratch, TileScanner};

/// A pass with fewer windows stays on one thread, since it is scanned in about the time that it
/// takes to wake other threads.
const MIN_PARALLEL_WINDOWS: usize = 4000;

pub struct HaarOnCpu {
    cpu: Cpu,
    rules: Vec<Rules>,
    /// A scanner for each cascade, or `None` if features are scaled.
    scanners: Option<Vec<TileScanner>>,
    scratch: Pool<Scratch>,
    norms: Pool<scaled::Norms>,
}

impl HaarOnCpu {
    pub fn new(cpu: Cpu, rules: &[Rules]) -> Self {
        let scanner =
            |rules: &Rules| (rules.method != Method::Features).then(|| TileScanner::new(rules));
        let scanners = rules.iter().map(scanner).collect();
        Self {
            cpu,
            rules: rules.to_vec(),
            scanners,
            scratch: Pool::default(),
            norms: Pool::default(),
        }
    }

    fn scan_pyramid(&self, scanner: &TileScanner, view: &Grey, pass: &Pass) -> Result<Vec<Hit>> {
        scan_tiles(&pass.tiles, |tile| {
            self.scratch.lend(Scratch::default, |scratch| {
                dispatch!(self.cpu.instructions, simd => {
                    scanner.scan(simd, view, &pass.levels[tile.level], tile, scratch)
                })
            })
        })
    }

    fn scan_scaled(&self, view: &ScaledView, pass: &Pass) -> Result<Vec<Hit>> {
        let at_level = |level| ScaledScanner::new(view, &self.rules[pass.cascade], level);
        let scanners: Vec<_> = pass.levels.iter().map(at_level).collect();
        // A tile shares most of what it reads with the tile below it, so tiles are taken column by
        // column.
        let mut tiles = pass.tiles.to_vec();
        tiles.sort_by_key(|tile| (tile.level, tile.x));
        scan_tiles(&tiles, |tile| {
            self.norms.lend(scaled::Norms::default, |norms| {
                dispatch!(self.cpu.instructions, simd => scanners[tile.level].scan(simd, tile, norms))
            })
        })
    }
}

/// Scans the tiles, in parallel if that pays. Tiles differ greatly in cost, so each is a job of its
/// own.
fn scan_tiles(tiles: &[Tile], scan: impl Fn(&Tile) -> Vec<Hit> + Send + Sync) -> Result<Vec<Hit>> {
    let windows: usize = tiles.iter().map(|tile| tile.windows.area()).sum();
    let control = Control::current();
    let scan = |tile| if control.check().is_ok() { scan(tile) } else { Vec::new() };
    let hits = match windows < MIN_PARALLEL_WINDOWS || control.has_one_thread() {
        true => hits::gather_in_turn(tiles.iter().map(scan)),
        false => in_parallel(|| hits::gather(tiles.par_iter().with_max_len(1).map(scan))),
    };
    control.check().and(hits)
}

impl Backend for HaarOnCpu {
    fn tile_shape(&self, _cascade: usize, level: &Level) -> Size {
        match level.feature_scale {
            Some(_) => scaled::tile_shape(level),
            None => Size::new(TILE.width / level.step, TILE.height / level.step),
        }
    }

    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        let image = input.on_host()?;
        for passes in passes.chunk_by(|a, b| a.view == b.view) {
            let view = views::render(self.cpu.instructions, &passes[0].view, &image);
            let scaled = LazyCell::new(|| {
                ScaledView::new(PlainView::new(&view, View::of(view.size), &self.rules))
            });
            for pass in passes {
                let hits = match &self.scanners {
                    Some(scanners) => self.scan_pyramid(&scanners[pass.cascade], &view, pass)?,
                    None => self.scan_scaled(&scaled, pass)?,
                };
                if on_hits(pass, hits).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::haar::made_up::assert_equals_reference;
    use crate::models::haar::recorded::assert_equals_opencv;

    #[test]
    fn equals_the_reference_and_opencv_with_every_instruction_set() {
        for cpu in Cpu::with_each_instruction_set() {
            println!("{cpu:?}");
            assert_equals_reference(60, |rules| Box::new(HaarOnCpu::new(cpu, rules)));
            assert_equals_opencv(|rules| Box::new(HaarOnCpu::new(cpu, rules)));
        }
    }
}
