//! One cascade's scan of one view: the host's side of `scan.cuh`.

use super::lanes::Lanes;
use super::program::PackedCascade;
use super::views::DeviceView;
use super::{abi, source};
use crate::compute::cuda::{Buffer, CachedBuffer, Gpu, Grid, Kernel, List, Module, Stream};
use crate::models::common::hits;
use crate::models::haar::gpu::generate::{Build, Builds};
use crate::models::haar::gpu::layout::{Memory, Survivors, Tiling};
use crate::models::haar::plan::{Level, Pass, Tile};
use crate::models::haar::{Hit, Rules};
use crate::types::{Result, Size};

/// `settle_skips` has a small grid, since it gets few hits and each is little work.
const SETTLING_BLOCKS: usize = 16;
const SETTLING_THREADS: usize = 128;

/// A cascade on the GPU, with the kernels that scan for it.
pub struct DeviceCascade {
    rules: Rules,
    tiling: Tiling,
    /// The number of threads in a block.
    threads: usize,
    packed: PackedCascade,
    kernels: Builds<ScanKernel>,
}

struct ScanKernel {
    kernel: Kernel,
    settle_skips: Kernel,
    generated_stages: u32,
    /// Lanes are slow to lay out, so only the specialised build has them.
    lanes: Option<Lanes>,
}

/// One stream's memory for a scan.
pub struct ScanBuffers {
    /// The tiles are uploaded only once for a series of images of one size.
    tiles: CachedBuffer<[Tile], abi::Tile>,
    workspaces: Buffer<u32>,
    hits: List<abi::Hit>,
}

impl ScanBuffers {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            tiles: CachedBuffer::new(stream)?,
            workspaces: Buffer::new(stream)?,
            hits: List::new(stream)?,
        })
    }
}

impl DeviceCascade {
    pub fn new(
        gpu: &Gpu,
        rules: &Rules,
        shared_memory: usize,
        forced: Option<Build>,
    ) -> Result<Self> {
        // LBP spends more of its time on integrals, whose steps are short. Either way, the threads
        // fill a multiprocessor's registers.
        let (blocks, threads) = if rules.cascade.is_lbp() { (3, 320) } else { (2, 512) };
        let tiling = Tiling::new(rules, shared_memory, blocks, Survivors::Queues);
        let packed = PackedCascade::new(gpu, rules, tiling)?;
        let gpu = gpu.clone();
        let kernels = Builds::new(rules, forced, source::MAX_NODES, move |rules, stages| {
            let module = Module::load(&gpu, &source::ptx(rules, &tiling, stages))?;
            let load = |name| module.kernel(name)?.with_shared_memory(tiling.shared_bytes());
            let (kernel, settle_skips) = (load("scan")?, load("settle_skips")?);
            let lanes = if stages.is_empty() { None } else { Lanes::new(&gpu, rules, &tiling)? };
            Ok(ScanKernel { kernel, settle_skips, generated_stages: stages.len() as u32, lanes })
        })?;
        Ok(Self { rules: rules.clone(), tiling, threads, packed, kernels })
    }

    pub fn tile_shape(&self, level: &Level) -> Size {
        self.tiling.layout(level.step).windows
    }

    pub fn warm_up(&self) {
        self.kernels.warm_up();
    }

    /// Panics unless `view` is the pass's, and the pass was planned for this cascade's tile shapes.
    pub fn scan(
        &self,
        stream: &mut Stream,
        pass: &Pass,
        view: DeviceView,
        buffers: &mut ScanBuffers,
    ) -> Result<Vec<Hit>> {
        let (quads, sums, squares) = view.tables(stream, pass.view, &self.rules);
        let tiles = buffers
            .tiles
            .load(stream, &pass.tiles, || pack_tiles(&self.rules, &self.tiling, pass))?;
        let blocks = self.reserve_workspaces(pass.tiles.len(), &mut buffers.workspaces)?;
        let best = self.kernels.best();
        let nodes = self.packed.nodes(pass)?;
        let program = self.packed.program(&nodes, best.generated_stages, best.lanes.as_ref());

        let hits = buffers.hits.collect(stream, hits::check_count, |stream, hits| {
            let job = abi::Job {
                quads,
                sums,
                squares,
                tiles: tiles.ptr(stream),
                workspaces: buffers.workspaces.ptr(stream),
                hits,
                width: pass.view.size.width,
                height: pass.view.size.height,
                tile_count: pass.tiles.len() as u32,
            };
            // SAFETY: the arguments are those of both kernels. `pack_tiles` has checked that the
            // tiles lie in the view and fit the workspaces, and a cascade's rectangles lie in its
            // window. `settle_skips` makes smaller tiles, between one of those and the view's left
            // edge.
            unsafe {
                best.kernel.launch(
                    stream,
                    Grid::blocks(blocks, self.threads),
                    &[&program, &job],
                )?;
                if !self.rules.is_ncv() {
                    let grid = Grid::blocks(blocks.min(SETTLING_BLOCKS), SETTLING_THREADS);
                    best.settle_skips.launch(stream, grid, &[&program, &job])?;
                }
            }
            Ok(())
        })?;
        let unpack =
            |&abi::Hit { x, y, level, score, .. }| Hit { level: level.into(), x, y, score };
        Ok(hits.iter().filter(|hit| hit.is_skipped == 0).map(unpack).collect())
    }

    /// Makes room for a workspace for each block, and returns the number of blocks to launch.
    fn reserve_workspaces(&self, tiles: usize, workspaces: &mut Buffer<u32>) -> Result<usize> {
        let blocks = tiles.min(self.tiling.max_blocks());
        if self.tiling.memory == Memory::Global {
            workspaces.reserve(blocks * self.tiling.workspace_words() as usize)?;
        }
        Ok(blocks)
    }
}

/// The pass's tiles as the kernel reads them. Panics if one would take the kernel out of bounds.
///
/// Coarse levels go first: their tiles have the most windows and the most survivors, and would
/// otherwise still be running when all others are done.
pub fn pack_tiles(rules: &Rules, tiling: &Tiling, pass: &Pass) -> Vec<abi::Tile> {
    tiling.assert_suits(rules, pass);
    let ratios = |level: &Level| match level.feature_scale {
        Some(scale) => [scale.stride(); 2],
        None if rules.is_ncv() => [level.scale.into(); 2],
        None => <[_; 2]>::from(level.axes(pass.view.size)).map(|axis| axis.ratio),
    };
    let ratios: Vec<[f64; 2]> = pass.levels.iter().map(ratios).collect();
    let pack = |tile: &Tile| {
        let (level, [across, down]) = (&pass.levels[tile.level], ratios[tile.level]);
        abi::Tile {
            across,
            down,
            x: tile.x,
            y: tile.y,
            level: u16::try_from(tile.level).expect("a pass has under 20,000 levels"),
            step: level.step as u16,
            columns: tile.windows.width as u16,
            rows: tile.windows.height as u16,
        }
    };
    pass.tiles.iter().rev().map(pack).collect()
}
