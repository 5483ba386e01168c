//! The CPU back end: tiles spread over threads, and windows over the lanes of a vector.
//!
//! A tile is resized and integrated by itself, so that it stays in cache. The [`sieve`] then rules out
//! nearly all of its windows in cheap 16-bit arithmetic, and [`exact`] evaluates the few that remain.

mod exact;
mod integrals;
mod lane_groups;
mod layout;
mod lazy_stages;
mod resize;
mod sieve;
mod tile;
mod tilt;
mod views;

use fearless_simd::{Level as Instructions, dispatch};
use rayon::prelude::*;

use super::{Backend, Hit, OnHits, Rules};
use crate::compute::pool::Pool;
use crate::models::common::hits;
use crate::models::staged::plan::{Level, Pass, Tile};
use crate::types::{Grey, Result, Size};
use layout::TILE;
use tile::{Scratch, TileScanner};

pub fn open(rules: &[Rules]) -> Box<dyn Backend> {
    Box::new(Cpu::new(rules, Instructions::new()))
}

/// The instructions and threads that a scan will use.
pub fn describe() -> String {
    let instructions = match Instructions::new() {
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx512(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx2(_) => "AVX2",
        #[cfg(target_arch = "x86_64")]
        Instructions::Sse4_2(_) => "SSE4.2",
        #[cfg(target_arch = "x86_64")]
        Instructions::Sse2(_) => "SSE2",
        #[cfg(target_arch = "aarch64")]
        Instructions::Neon(_) => "NEON",
        _ => "portable code",
    };
    match rayon::current_num_threads() {
        1 => format!("{instructions}, 1 thread"),
        threads => format!("{instructions}, {threads} threads"),
    }
}

struct Cpu {
    instructions: Instructions,
    /// One for each cascade.
    scanners: Vec<TileScanner>,
    scratch: Pool<Scratch>,
}

impl Cpu {
    fn new(rules: &[Rules], instructions: Instructions) -> Self {
        let scanners = rules.iter().map(TileScanner::new).collect();
        Self { instructions, scanners, scratch: Pool::default() }
    }

    fn scan_tile(&self, view: &Grey, pass: &Pass, tile: &Tile) -> Vec<Hit> {
        let (scanner, level) = (&self.scanners[pass.cascade], &pass.levels[tile.level]);
        let mut scratch = self.scratch.take().unwrap_or_default();
        let hits = dispatch!(self.instructions, simd => {
            scanner.scan(simd, view, level, tile, &mut scratch)
        });
        self.scratch.put(scratch);
        hits
    }
}

impl Backend for Cpu {
    fn tile_shape(&self, _cascade: usize, level: &Level) -> Size {
        Size::new(TILE.width / level.step, TILE.height / level.step)
    }

    fn scan(&self, image: &Grey, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        for passes in passes.chunk_by(|a, b| a.view == b.view) {
            let view = views::render(self.instructions, &passes[0].view, image);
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
mod tests;
