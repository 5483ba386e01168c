//! Running the trees: the host's side of `scan.cuh`.

use std::sync::Arc;

use super::channels::DeviceIntegrals;
use crate::compute::cuda::{
    Buffer, CachedBuffer, Gpu, Grid, Kernel, List, Module, Stream, Table, WARP,
};
use crate::models::common::hits;
use crate::models::soft::Hit;
use crate::models::soft::levels::{ScaledTree, Scales};
use crate::models::soft::plan::{TILE, Tile};
use crate::types::Result;

/// The queue must have room for every window of a launch, which for this many tiles takes 32 MiB.
const TILES_PER_LAUNCH: usize = 8192;
/// The warps of `scan_late`. Usually fewer windows than this outlast the early trees, so few warps
/// take a second window.
const LATE_WARPS: usize = 16384;

pub struct ScanKernels {
    early: Kernel,
    late: Kernel,
}

/// The trees of all levels, on the GPU.
pub struct DeviceScales {
    source: Arc<Scales>,
    trees: Table<ScaledTree>,
    /// Where each level's trees start, and the last level's end.
    starts: Table<u32>,
}

/// One stream's memory for a scan.
pub struct ScanBuffers {
    /// The plan's tiles, which are uploaded only once for a run of images of one size.
    tiles: CachedBuffer<[Tile], Tile>,
    /// The windows that outlast the early trees, and their number.
    queue: Buffer<Hit>,
    queued: Buffer<u32>,
    hits: List<Hit>,
}

impl DeviceScales {
    pub fn new(gpu: &Gpu, scales: &Arc<Scales>) -> Result<Self> {
        let (mut trees, mut starts) = (Vec::new(), vec![0]);
        for level in &scales.levels {
            trees.extend_from_slice(&level.trees);
            starts.push(trees.len() as u32);
        }
        let (trees, starts) = (Table::new(gpu, &trees)?, Table::new(gpu, &starts)?);
        Ok(Self { source: scales.clone(), trees, starts })
    }
}

impl ScanBuffers {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            tiles: CachedBuffer::new(stream)?,
            queue: Buffer::new(stream)?,
            queued: Buffer::new(stream)?,
            hits: List::new(stream)?,
        })
    }
}

impl ScanKernels {
    pub fn new(module: &Module) -> Result<Self> {
        Ok(Self { early: module.kernel("scan_early")?, late: module.kernel("scan_late")? })
    }

    /// Scans the tiles of the integrals' plan. Panics unless `scales` are that plan's.
    pub fn run(
        &self,
        stream: &mut Stream,
        integrals: DeviceIntegrals,
        scales: &DeviceScales,
        ScanBuffers { tiles, queue, queued, hits }: &mut ScanBuffers,
    ) -> Result<Vec<Hit>> {
        let (plan, sums) = integrals.plan_and_sums(stream);
        assert!(Arc::ptr_eq(plan.scales(), &scales.source));
        let (cells, tile_count) = (plan.grid(), plan.tiles().len());
        let tiles = tiles.load(stream, plan.tiles(), || plan.tiles())?;
        queue.reserve(tile_count.min(TILES_PER_LAUNCH) * TILE.area())?;
        let (trees, starts, queue) = (scales.trees.ptr(), scales.starts.ptr(), queue.ptr(stream));

        hits.collect(stream, hits::check_count, |stream, hits| {
            for first in (0..tile_count).step_by(TILES_PER_LAUNCH) {
                queued.fill_with_zeros(1)?;
                let (tiles, queued) = (tiles.ptr_at(stream, first), queued.ptr(stream));
                let early = Grid::blocks(TILES_PER_LAUNCH.min(tile_count - first), TILE.area());
                let late = Grid::threads(LATE_WARPS * WARP);
                // SAFETY: the arguments are those of `scan_early` and `scan_late`. A plan's tiles
                // read only its scales' trees and its grid's sums, and the queue holds all their
                // windows.
                unsafe {
                    self.early.launch(
                        stream,
                        early,
                        &[&cells, &sums, &trees, &starts, &tiles, &queue, &queued],
                    )?;
                    self.late.launch(
                        stream,
                        late,
                        &[&cells, &sums, &trees, &starts, &queue, &queued, &hits],
                    )?;
                }
            }
            Ok(())
        })
    }
}
