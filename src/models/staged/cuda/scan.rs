//! One cascade's scan of one view: the host's side of `scan.cuh`.

use std::sync::Arc;

use cudarc::driver::{LaunchConfig, PushKernelArg};

use super::abi;
use super::kernel::{Build, Kernels};
use super::layout::{Memory, Tiling};
use super::pack::Packed;
use super::views::Made;
use crate::compute::cuda::{Buffer, During, Gpu, Lane, List, address, blocks};
use crate::models::staged::plan::{Level, Pass, Tile};
use crate::models::staged::{Hit, Rules};
use crate::types::{Result, Size};

/// The most that still lets three blocks share a multiprocessor's registers.
const THREADS: usize = 320;
/// What one lane may spend on workspaces in global memory.
const WORKSPACES_BYTES: usize = 64 << 20;

pub struct Scanner {
    tiling: Tiling,
    packed: Packed,
    kernels: Kernels,
    is_ncv: bool,
}

/// One lane's memory for a scan.
pub struct Scratch {
    tiles: Buffer<abi::Tile>,
    /// What `tiles` holds. A run of images of one size uploads them once.
    uploaded: Arc<[Tile]>,
    workspaces: Buffer<u32>,
    hits: List<abi::Hit>,
}

impl Scratch {
    pub fn new(lane: &Lane) -> Result<Self> {
        Ok(Self {
            tiles: Buffer::new(lane)?,
            uploaded: Arc::default(),
            workspaces: Buffer::new(lane)?,
            hits: List::new(lane)?,
        })
    }
}

impl Scanner {
    pub fn new(
        gpu: &Gpu,
        rules: &Rules,
        shared_memory: usize,
        forced: Option<Build>,
    ) -> Result<Self> {
        let tiling = Tiling::new(rules, shared_memory);
        let packed = Packed::new(gpu, rules, &tiling)?;
        Ok(Self {
            tiling,
            packed,
            is_ncv: rules.is_ncv(),
            kernels: Kernels::new(gpu, rules, tiling, forced)?,
        })
    }

    pub fn tile_shape(&self, level: &Level) -> Size {
        self.tiling.layouts[level.step as usize - 1].windows
    }

    pub fn warm_up(&self) {
        self.kernels.warm_up();
    }

    /// `pass` must have been planned with this scanner's tile shapes, and `view` must be its view.
    pub fn scan(
        &self,
        lane: &mut Lane,
        pass: &Pass,
        view: Made,
        scratch: &mut Scratch,
    ) -> Result<Vec<Hit>> {
        if !Arc::ptr_eq(&pass.tiles, &scratch.uploaded) {
            lane.upload(&self.tiles(pass), &mut scratch.tiles)?;
            scratch.uploaded = pass.tiles.clone();
        }
        let config = self.make_room(lane, pass.tiles.len(), &mut scratch.workspaces)?;
        let kernel = self.kernels.best();
        let program =
            abi::Program { generated_stages: kernel.generated_stages, ..self.packed.program };

        let hits = scratch.hits.collect(lane, |lane, slots, hit_capacity| {
            let job = abi::Job {
                quads: view.quads,
                sums: view.sums,
                squares: view.squares,
                tiles: scratch.tiles.address(),
                workspaces: scratch.workspaces.address(),
                hits: address(slots),
                width: pass.view.size.width,
                height: pass.view.size.height,
                tile_count: pass.tiles.len() as u32,
                hit_capacity: hit_capacity.into(),
            };
            let mut launch = lane.launch(&kernel.function);
            // SAFETY: the arguments are those of `scan`. The tiles lie in their levels and fit the
            // workspaces, the cascade's rectangles lie in its window, and hits stop at the capacity.
            unsafe { launch.arg(&program).arg(&job).launch(config) }.map(drop).during("scanning")
        })?;
        let unpack = |&abi::Hit { x, y, level, needs_skip_check, score }: &abi::Hit| Hit {
            level: level as usize,
            x,
            y,
            score,
            needs_skip_check: needs_skip_check != 0,
        };
        Ok(hits.iter().map(unpack).collect())
    }

    /// Coarse levels go first: their tiles have the most windows and the most survivors, and would
    /// otherwise run on alone at the end.
    fn tiles(&self, pass: &Pass) -> Vec<abi::Tile> {
        let ratios = |level: &Level| {
            let (across, down) = level.axes(pass.view.size);
            if self.is_ncv { [level.scale.into(); 2] } else { [across.ratio, down.ratio] }
        };
        let ratios: Vec<[f64; 2]> = pass.levels.iter().map(ratios).collect();
        let pack = |&Tile { level, x, y, windows }: &Tile| abi::Tile {
            across: ratios[level][0],
            down: ratios[level][1],
            x,
            y,
            level: level as u16,
            step: pass.levels[level].step as u16,
            columns: windows.width as u16,
            rows: windows.height as u16,
        };
        pass.tiles.iter().rev().map(pack).collect()
    }

    /// A launch whose every block has a workspace.
    fn make_room(
        &self,
        lane: &Lane,
        tiles: usize,
        workspaces: &mut Buffer<u32>,
    ) -> Result<LaunchConfig> {
        let mut count = tiles;
        if self.tiling.memory == Memory::Global {
            count = (WORKSPACES_BYTES / self.tiling.workspace_bytes()).clamp(1, tiles);
            workspaces.reserve(lane, count * self.tiling.workspace_words() as usize)?;
        }
        Ok(LaunchConfig { shared_mem_bytes: self.tiling.shared_bytes(), ..blocks(count, THREADS) })
    }
}
