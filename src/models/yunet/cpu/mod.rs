//! The network on the CPU.

mod chain;
mod floats;
mod input;
mod kernels;
mod tile;

use std::sync::Arc;

use rayon::prelude::*;

use super::backend::{Backend, Copying, Hit, Scanner, Search};
use super::network::Network;
use super::pixels::Pixels;
use super::plan::Plan;
use super::sheet::Sheet;
use crate::compute::cpu::Cpu;
use crate::compute::cpu::threads::in_parallel;
use crate::compute::{Frame, Pool};
use crate::models::common::hits;
use crate::types::{Result, Settings, Size};
use floats::{Arena, Floats};
use input::Input;
use tile::{FLOATS_PER_PIXEL, TileScan};

/// With batches of this size, a phone's 12 megapixels need no cutting, and their maps take 100 MB.
const BATCH_PIXELS: usize = 3 << 22;
/// Maps up to the size of a second look's at 1080p are kept for the next image. Larger ones would
/// hold much memory outside the budget.
const MAX_KEPT_FLOATS: usize = 12 << 20;

pub struct NetworkOnCpu {
    cpu: Cpu,
    network: Network<Floats>,
    /// Idle memory for the maps of an image.
    maps: Pool<Floats>,
    /// Idle memory for the rows of a block.
    scratch: Pool<Floats>,
    /// Each scan holds a clone of this while it runs, so the reference count tells how many scans
    /// share the threads.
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

    /// The memory that the maps of a plain search take.
    pub fn map_bytes(image: Size, settings: &Settings) -> u64 {
        let pixels = Plan::new(image, settings, BATCH_PIXELS).map_or(0, |plan| plan.batch_pixels());
        (pixels * FLOATS_PER_PIXEL * size_of::<f32>()) as u64
    }

    fn scan(&self, copies: &[Pixels], plan: &Plan, least_logit: f32) -> Result<Vec<Hit>> {
        let running = self.scans.clone();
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
                    let input = Input { copy: &copies[pass.halvings()], pass, area: tile.area };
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

    fn load(&self, frame: Frame, copying: Copying, search: Search) -> Result<()> {
        let image = frame.on_host()?;
        search(&mut Loaded { backend: self, copies: in_parallel(|| copying.apply(image)) })
    }
}

struct Loaded<'a> {
    backend: &'a NetworkOnCpu,
    copies: Vec<Pixels<'a>>,
}

impl Scanner for Loaded<'_> {
    fn scan(&mut self, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>> {
        in_parallel(|| self.backend.scan(&self.copies, plan, least_logit))
    }

    fn scan_sheet(&mut self, sheet: &Sheet, least_logit: f32) -> Result<Vec<Hit>> {
        in_parallel(|| self.backend.scan(&[sheet.paint(&self.copies)], &sheet.plan, least_logit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::yunet::made_up::{
        assert_equals_reference, assert_sheets_equal_reference, assert_tiles_change_nothing,
    };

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

    fn open(network: &Arc<Network>) -> Box<dyn Backend> {
        Box::new(NetworkOnCpu::new(Cpu::detect(), network).unwrap())
    }

    #[test]
    fn sheets_equal_the_reference() {
        on_threads(3, || assert_sheets_equal_reference(4, open));
    }

    #[test]
    fn tiles_change_nothing() {
        on_threads(7, || assert_tiles_change_nothing(open));
    }
}
