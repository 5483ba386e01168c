//! The network over one tile.
//!
//! Only maps of stride 8 and coarser are stored. A chain of layers leads from each to the next, and
//! threads share it out in blocks, which overlap by what the 3x3 layers need.

use rayon::prelude::*;

use super::NetworkOnCpu;
use super::chain::{Chain, MAX_BLOCK_WIDTH, Map, SCRATCH_FLOATS};
use super::floats::{Arena, Floats};
use super::input::Input;
use crate::models::common::tiles::cover;
use crate::models::yunet::Hit;
use crate::models::yunet::network::{Network, WIDE};
use crate::types::{Rect, Size};

/// A tile needs room for two maps of stride 8 with 64 channels. The coarser maps reuse the first.
pub const FLOATS_PER_PIXEL: usize = 2;
/// Blocks with fewer rows would lose over a seventh of their work to the overlap.
const MIN_BLOCK_HEIGHT: u32 = 16;

pub struct TileScan<'a> {
    pub backend: &'a NetworkOnCpu,
    pub tile: u32,
    pub input: Input<'a>,
    pub least_logit: f32,
    /// The number of threads that the scan should keep busy.
    pub threads: u32,
}

impl TileScan<'_> {
    /// Finds the tile's hits. `maps` must have [`FLOATS_PER_PIXEL`] for each pixel of the tile. The
    /// maps are named as in `reference.rs`.
    pub fn run(&self, maps: &mut [f32]) -> Vec<Hit> {
        let Network { first, stages, levels: [fine, middle, coarse] } = &self.backend.network;
        let (reused, own) = maps.split_at_mut(maps.len() / 2);
        let stem = Chain::First(self.input, first).then(&stages[0]).pooled().then(&stages[1]);
        let pooled = self.store(stem.pooled(), &mut Arena(reused));
        let c8 = self.store(pooled.chain().then(&stages[2]), &mut Arena(own));

        let free = &mut Arena(reused);
        let c16 = self.store(c8.chain().pooled().then(&stages[3]), free);
        let p32 = self.store(c16.chain().pooled().then(&stages[4]).then([&coarse.lateral]), free);
        let p16 = self.store(c16.plus_enlarged(p32).then([&middle.lateral]), free);
        let p8 = c8.plus_enlarged(p16).then([&fine.lateral]);

        let levels = [(0, p8, fine), (1, p16.chain(), middle), (2, p32.chain(), coarse)];
        let hits = levels.into_par_iter().flat_map(|(index, map, level)| {
            self.find_hits(index, map.then(&level.tower).then_without_relu(&level.head))
        });
        hits.collect()
    }

    fn store<'a>(&self, chain: Chain, arena: &mut Arena<'a>) -> Map<'a> {
        let (size, shape) = (chain.size(), self.block_shape(chain.size()));
        let values = arena.take(size.area() * WIDE);
        let mut blocks: Vec<_> =
            cover(Rect::covering(size), shape).map(|block| (block, vec![])).collect();
        let across = size.width.div_ceil(shape.width) as usize;
        for (y, row) in values.chunks_mut(size.width as usize * WIDE).enumerate() {
            let band = &mut blocks[y / shape.height as usize * across..];
            for (part, (_, parts)) in row.chunks_mut(shape.width as usize * WIDE).zip(band) {
                parts.push(part);
            }
        }
        blocks.into_par_iter().for_each(|(block, mut parts)| {
            self.run_block(&chain, block, |y, row| parts[y].copy_from_slice(row));
        });
        Map { size, values }
    }

    fn find_hits(&self, level: u32, head: Chain) -> Vec<Hit> {
        let blocks = cover(Rect::covering(head.size()), self.block_shape(head.size()));
        let hits = blocks.collect::<Vec<_>>().into_par_iter().flat_map_iter(|block| {
            let mut hits = Vec::new();
            self.run_block(&head, block, |y, row| {
                let y = block.y as u32 + y as u32;
                let cells = (block.x as u32..).zip(row.as_chunks().0);
                let passing = cells
                    .filter(|(_, outputs)| f32::min(outputs[0], outputs[1]) >= self.least_logit);
                hits.extend(passing.map(|(x, &outputs)| Hit {
                    tile: self.tile,
                    level,
                    x,
                    y,
                    outputs,
                }));
            });
            hits
        });
        hits.collect()
    }

    fn run_block(&self, chain: &Chain, block: Rect, each_row: impl FnMut(usize, &[f32])) {
        let NetworkOnCpu { cpu, scratch, .. } = self.backend;
        let new = || Floats::zeros(SCRATCH_FLOATS);
        scratch.lend(new, |scratch| chain.run(*cpu, block, scratch, each_row));
    }

    /// The size of a map's blocks. The map is cut into equal columns, and those into only as many
    /// rows as it takes to give each thread a block.
    fn block_shape(&self, map: Size) -> Size {
        let columns = map.width.div_ceil(MAX_BLOCK_WIDTH);
        let rows = (self.threads / columns).max(1);
        Size::new(map.width.div_ceil(columns), map.height.div_ceil(rows).max(MIN_BLOCK_HEIGHT))
    }
}
