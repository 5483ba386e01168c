//! The CUDA back end: one launch scans all levels of a view, with a block for each tile.

mod abi;
mod generate;
mod kernel;
mod layout;
mod pack;
mod scan;
#[cfg(test)]
mod tests;
mod views;

use super::{Backend, OnHits, Rules};
use crate::compute::cuda::{Gpu, Lane, Lanes};
use crate::models::staged::plan::{Level, Pass};
use crate::types::{Grey, Result, Size};
use kernel::Build;
use scan::{Scanner, Scratch};
use views::{Pictures, ViewMaker};

pub fn open(gpu: &Gpu, rules: &[Rules]) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Cuda::new(gpu, rules, gpu.shared_memory_limit()?, Build::forced()?)?))
}

struct Cuda {
    views: ViewMaker,
    scanners: Vec<Scanner>,
    lanes: Lanes<(Pictures, Scratch)>,
}

impl Cuda {
    fn new(
        gpu: &Gpu,
        rules: &[Rules],
        shared_memory: usize,
        forced: Option<Build>,
    ) -> Result<Self> {
        let scanner = |rules| Scanner::new(gpu, rules, shared_memory, forced);
        Ok(Self {
            views: ViewMaker::new(gpu, rules.iter().any(Rules::is_ncv))?,
            scanners: rules.iter().map(scanner).collect::<Result<_>>()?,
            lanes: Lanes::new(gpu),
        })
    }
}

impl Backend for Cuda {
    fn tile_shape(&self, cascade: usize, level: &Level) -> Size {
        self.scanners[cascade].tile_shape(level)
    }

    fn scan(&self, image: &Grey, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        let equip = |lane: &Lane| Ok((Pictures::new(lane)?, Scratch::new(lane)?));
        self.lanes.run(equip, |lane, (pictures, scratch)| {
            pictures.upload(lane, image)?;
            for passes in passes.chunk_by(|a, b| a.view == b.view) {
                let view = self.views.make(lane, passes[0].view, pictures)?;
                for pass in passes {
                    let hits = self.scanners[pass.cascade].scan(lane, pass, view, scratch)?;
                    if on_hits(pass, hits).is_break() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }

    fn warm_up(&self) {
        self.scanners.iter().for_each(Scanner::warm_up);
    }
}
