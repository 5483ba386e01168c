//! The CPU back end: tiles spread over threads, and windows over the lanes of a vector.
//!
//! A tile is resized and integrated by itself, so that it stays in cache. The [`sieve`] then rules
//! out nearly all of its windows in cheap 16-bit arithmetic, and [`exact`] evaluates the few that
//! remain.

mod exact;
mod integrals;
mod lane_groups;
mod layout;
mod lazy_stages;
mod resize;
mod sieve;
mod skip_rule;
mod tile;
mod tilt;
mod views;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::{Backend, Hit, Input, OnHits, Rules};
use crate::compute::Pool;
use crate::compute::cpu::Cpu;
use crate::models::common::hits;
use crate::models::staged::plan::{Level, Pass, Tile};
use crate::types::{Grey, Result, Size};
use layout::TILE;
use tile::{Scratch, TileScanner};

pub struct StagedOnCpu {
    cpu: Cpu,
    /// One for each cascade.
    scanners: Vec<TileScanner>,
    scratch: Pool<Scratch>,
}

impl StagedOnCpu {
    pub fn new(cpu: Cpu, rules: &[Rules]) -> Self {
        let scanners = rules.iter().map(TileScanner::new).collect();
        Self { cpu, scanners, scratch: Pool::default() }
    }

    fn scan_tile(&self, view: &Grey, pass: &Pass, tile: &Tile) -> Vec<Hit> {
        let (scanner, level) = (&self.scanners[pass.cascade], &pass.levels[tile.level]);
        let mut scratch = self.scratch.take().unwrap_or_default();
        let hits = dispatch!(self.cpu.instructions, simd => {
            scanner.scan(simd, view, level, tile, &mut scratch)
        });
        self.scratch.put(scratch);
        hits
    }
}

impl Backend for StagedOnCpu {
    fn tile_shape(&self, _cascade: usize, level: &Level) -> Size {
        Size::new(TILE.width / level.step, TILE.height / level.step)
    }

    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        let image = input.on_host()?;
        for passes in passes.chunk_by(|a, b| a.view == b.view) {
            let view = views::render(self.cpu.instructions, &passes[0].view, &image);
            for pass in passes {
                // Tiles differ much in cost, so each is a job of its own.
                let tiles = pass.tiles.par_iter().with_max_len(1);
                let hits = hits::gather(tiles.map(|tile| self.scan_tile(&view, pass, tile)))?;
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
    use crate::models::staged::made_up::assert_equals_reference;

    #[test]
    fn equals_the_reference_with_every_instruction_set() {
        for cpu in Cpu::with_each_instruction_set() {
            println!("{cpu:?}");
            assert_equals_reference(60, |rules| Box::new(StagedOnCpu::new(cpu, rules)));
        }
    }
}
