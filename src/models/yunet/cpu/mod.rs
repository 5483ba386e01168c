//! The network on the CPU.

mod chain;
mod floats;
mod input;
mod kernels;
mod tile;

use std::sync::Arc;

use rayon::prelude::*;

use super::network::Network;
use super::pixels::Pixels;
use super::plan::Plan;
use super::{Backend, Hit};
use crate::compute::cpu::Cpu;
use crate::compute::cpu::threads::in_parallel;
use crate::compute::{Frame, Pool};
use crate::models::common::hits;
use crate::types::{Image, Result, Settings, Size};
use floats::{Arena, Floats};
use input::Input;
use tile::{FLOATS_PER_PIXEL, TileScan};

/// A phone's 12 megapixels need no cutting, and their maps take 100 MB.
const BATCH_PIXELS: usize = 3 << 22;
/// Maps up to those of a 1080p image are kept for the next. More would sit outside the budget.
const MAX_KEPT_FLOATS: usize = 6 << 20;

pub struct NetworkOnCpu {
    cpu: Cpu,
    network: Network<Floats>,
    /// For an image, and for a block.
    maps: Pool<Floats>,
    scratch: Pool<Floats>,
    /// Each scan holds a clone while it runs, so as to be counted.
    scans: Arc<()>,
}

impl NetworkOnCpu {
    pub fn new(cpu: Cpu, network: &Network) -> Result<Self> {
        let network = network.stored(|values| Ok(Floats::copy_of(values)))?;
        Ok(Self {
            cpu,
            network,
            maps: Pool::default(),
            scratch: Pool::default(),
            scans: Arc::new(()),
        })
    }

    /// The memory that the maps of a search take.
    pub fn map_bytes(image: Size, settings: &Settings) -> u64 {
        let pixels = Plan::new(image, settings, BATCH_PIXELS).map_or(0, |plan| plan.batch_pixels());
        (pixels * FLOATS_PER_PIXEL * size_of::<f32>()) as u64
    }

    fn scan_on_pool(&self, image: Image, plan: &Plan, least_logit: f32) -> Result<Vec<Hit>> {
        let running = self.scans.clone();
        let copies = Pixels::of(image).with_copies(plan.halvings());
        let needed = plan.batch_pixels() * FLOATS_PER_PIXEL;
        let maps = self.maps.take().filter(|maps| maps.len() >= needed);
        let (mut maps, mut found) = (maps.unwrap_or_else(|| Floats::zeros(needed)), Vec::new());
        for batch in &plan.batches {
            let threads =
                rayon::current_num_threads().div_ceil(Arc::strong_count(&running) - 1) as u32;
            let mut arena = Arena(&mut maps);
            let scans =
                (batch.start as u32..).zip(&plan.tiles[batch.clone()]).map(|(index, tile)| {
                    let pass = &plan.passes[tile.pass];
                    let input = Input { copy: &copies[pass.halvings], pass, area: tile.area };
                    let scan = TileScan { backend: self, tile: index, input, least_logit, threads };
                    (scan, arena.take(tile.area.area() * FLOATS_PER_PIXEL))
                });
            let scans = scans.collect::<Vec<_>>().into_par_iter();
            found.par_extend(scans.flat_map(|(scan, maps)| scan.run(maps)));
            hits::check_count(found.len())?;
        }
        if maps.len() <= MAX_KEPT_FLOATS {
            self.maps.put(maps);
        }
        Ok(found)
    }
}

impl Backend for NetworkOnCpu {
    fn batch_pixels(&self) -> usize {
        BATCH_PIXELS
    }

    fn scan(&self, frame: Frame, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>> {
        let image = frame.on_host()?;
        in_parallel(|| self.scan_on_pool(image, plan, least_logit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::yunet::made_up::{assert_equals_reference, assert_tiles_change_nothing};

    fn on_threads(threads: usize, test: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test);
    }

    #[test]
    fn each_instruction_set_equals_the_reference() {
        let open = |network: &Arc<Network>| {
            let each = Cpu::with_each_instruction_set().chain([Cpu::detect()]);
            each.map(|cpu| Box::new(NetworkOnCpu::new(cpu, network).unwrap()) as _).collect()
        };
        on_threads(5, || assert_equals_reference(12, open));
    }

    #[test]
    fn tiles_change_nothing() {
        let open = |network: &Arc<Network>| {
            Box::new(NetworkOnCpu::new(Cpu::detect(), network).unwrap()) as _
        };
        on_threads(7, || assert_tiles_change_nothing(open));
    }
}
