//! The scan on a card: the host's side of `cuda/soft`.

use cudarc::driver::{
    CudaFunction, CudaSlice, CudaView, DeviceRepr, PushKernelArg, ValidAsZeroBits,
};

use super::cascade::CHANNELS;
use super::levels::{ScaledTree, Scales};
use super::pixel::LINEAR;
use super::plan::{CellGrid, Hit, Plan, TILE, Tile};
use crate::compute::cuda::{Buffer, During, Gpu, Lane, Lanes, List, WARP, blocks, ptx, threads};
use crate::types::{ChannelRecipe, Image, Result, Samples};

/// The queue must have room for every window of a pass: this many tiles take 32 MiB.
const TILES_PER_PASS: usize = 8192;
/// More than a pass usually leaves windows, so that few warps have to take a second one.
const LATE_WARPS: usize = 16384;

// SAFETY: each of these is `Pod`, and laid out like its namesake in `cuda/soft`.
unsafe impl DeviceRepr for CellGrid {}
// SAFETY: as above.
unsafe impl DeviceRepr for Tile {}
// SAFETY: as above.
unsafe impl DeviceRepr for ScaledTree {}
// SAFETY: as above.
unsafe impl DeviceRepr for Hit {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Hit {}

/// `List` in `cuda/common/list.cuh`.
#[repr(C)]
struct ListArgument([u64; 2]);
// SAFETY: as above.
unsafe impl DeviceRepr for ListArgument {}

pub struct Scanner {
    channels: ChannelKernels,
    trees: TreeKernels,
    lanes: Lanes<Buffers>,
}

/// What one image needs on the card.
struct Buffers {
    channels: Channels,
    tiles: Buffer<Tile>,
    /// The grid whose plan is in `tiles`.
    tiled: Option<CellGrid>,
    queue: Queue,
    hits: List<Hit>,
}

struct Channels {
    image: Buffer<u8>,
    colours: Buffer<u32>,
    sums: Buffer<u32>,
}

/// The windows that outlast the early trees.
struct Queue {
    windows: Buffer<Hit>,
    len: Buffer<u32>,
}

impl Scanner {
    pub fn new(gpu: &Gpu, scales: &Scales, recipe: ChannelRecipe) -> Result<Self> {
        let module = gpu.load(ptx!("soft"))?;
        let (convert, shrink) = match recipe {
            ChannelRecipe::Sobel => ("convert_sobel", "shrink_sobel"),
            ChannelRecipe::Blurred => ("convert_blurred", "shrink_blurred"),
        };
        let (mut trees, mut starts) = (Vec::new(), vec![0]);
        for level in &scales.levels {
            trees.extend_from_slice(&level.trees);
            starts.push(trees.len() as u32);
        }
        Ok(Self {
            channels: ChannelKernels {
                convert: module.kernel(convert)?,
                shrink: module.kernel(shrink)?,
                sum_across: module.kernel("sum_across")?,
                sum_down: module.kernel("sum_down")?,
                linear: gpu.constant(&*LINEAR)?,
            },
            trees: TreeKernels {
                early: module.kernel("scan_early")?,
                late: module.kernel("scan_late")?,
                trees: gpu.constant(&trees)?,
                starts: gpu.constant(&starts)?,
            },
            lanes: Lanes::new(gpu),
        })
    }

    /// `plan` must be for this image's size and this scanner's scales.
    pub fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>> {
        self.lanes.run(Buffers::new, |lane, Buffers { channels, tiles, tiled, queue, hits }| {
            if tiled.replace(plan.grid) != Some(plan.grid) {
                lane.upload(&plan.tiles, tiles)?;
            }
            let sums = self.channels.integrals(lane, image, plan.grid, channels)?;
            hits.collect(lane, |lane, slots, capacity| {
                for start in (0..plan.tiles.len()).step_by(TILES_PER_PASS) {
                    let end = plan.tiles.len().min(start + TILES_PER_PASS);
                    let pass =
                        Pass { grid: plan.grid, sums, tiles: tiles.slice().slice(start..end) };
                    self.trees.run_early(lane, &pass, queue)?;
                    self.trees.run_late(lane, &pass, queue, slots, capacity)?;
                }
                Ok(())
            })
        })
    }
}

impl Buffers {
    fn new(lane: &Lane) -> Result<Self> {
        Ok(Self {
            channels: Channels {
                image: Buffer::new(lane)?,
                colours: Buffer::new(lane)?,
                sums: Buffer::new(lane)?,
            },
            tiles: Buffer::new(lane)?,
            tiled: None,
            queue: Queue { windows: Buffer::new(lane)?, len: Buffer::new(lane)? },
            hits: List::new(lane)?,
        })
    }
}

struct ChannelKernels {
    convert: CudaFunction,
    shrink: CudaFunction,
    sum_across: CudaFunction,
    sum_down: CudaFunction,
    linear: CudaSlice<f32>,
}

impl ChannelKernels {
    fn integrals<'a>(
        &self,
        lane: &mut Lane,
        image: Image,
        grid: CellGrid,
        channels: &'a mut Channels,
    ) -> Result<&'a CudaSlice<u32>> {
        let (bytes, samples) = match image.samples() {
            Samples::Grey(pixels) => (pixels, 1u32),
            Samples::Rgb(pixels) => (pixels.as_flattened(), 3),
        };
        lane.upload(bytes, &mut channels.image)?;
        channels.colours.reserve(lane, grid.pixels())?;
        channels.sums.reserve(lane, grid.sums())?;
        let (colours, sums) = (channels.colours.slice_mut(), channels.sums.slice_mut());
        let (columns, rows) = (grid.columns as usize, grid.rows as usize);
        // SAFETY: the arguments are those that `channels.cuh` declares. The kernels stay within
        // the grid's pixels and sums, for which room was just made.
        unsafe {
            let mut convert = lane.launch(&self.convert);
            convert.arg(&grid).arg(channels.image.slice()).arg(&samples).arg(&self.linear);
            convert
                .arg(&mut *colours)
                .launch(threads(grid.pixels()))
                .during("converting colours")?;
            let mut shrink = lane.launch(&self.shrink);
            shrink.arg(&grid).arg(&*colours).arg(&mut *sums);
            shrink.launch(threads(columns * rows)).during("computing channels")?;
            let across = (&self.sum_across, rows * CHANNELS * WARP);
            for (kernel, count) in [across, (&self.sum_down, CHANNELS * grid.pitch())] {
                let mut sum = lane.launch(kernel);
                sum.arg(&grid).arg(&mut *sums).launch(threads(count)).during("integrating")?;
            }
        }
        Ok(sums)
    }
}

struct TreeKernels {
    early: CudaFunction,
    late: CudaFunction,
    trees: CudaSlice<ScaledTree>,
    /// Where each level's trees start, and the last level's end.
    starts: CudaSlice<u32>,
}

/// Some of a plan's tiles, with the integrals of its grid.
struct Pass<'a> {
    grid: CellGrid,
    sums: &'a CudaSlice<u32>,
    tiles: CudaView<'a, Tile>,
}

impl TreeKernels {
    fn run_early(&self, lane: &Lane, pass: &Pass, queue: &mut Queue) -> Result<()> {
        queue.windows.reserve(lane, pass.tiles.len() * TILE.area())?;
        queue.len.clear(lane)?;
        let mut launch = lane.launch(&self.early);
        launch.arg(&pass.grid).arg(pass.sums).arg(&self.trees).arg(&self.starts).arg(&pass.tiles);
        launch.arg(queue.windows.slice_mut()).arg(queue.len.slice_mut());
        // SAFETY: the arguments are those of `scan_early`. A plan's tiles read only their grid's
        // sums, and the queue has room for all their windows.
        unsafe { launch.launch(blocks(pass.tiles.len(), TILE.area())) }.map(drop).during("scanning")
    }

    fn run_late(
        &self,
        lane: &Lane,
        pass: &Pass,
        queue: &Queue,
        slots: &mut CudaSlice<Hit>,
        capacity: u32,
    ) -> Result<()> {
        let hits = ListArgument([crate::compute::cuda::address(slots), capacity.into()]);
        let mut launch = lane.launch(&self.late);
        launch.arg(&pass.grid).arg(pass.sums).arg(&self.trees).arg(&self.starts);
        launch.arg(queue.windows.slice()).arg(queue.len.slice()).arg(&hits);
        // SAFETY: the arguments are those of `scan_late`. The queue holds windows of this pass,
        // and no slot past `capacity` is written.
        unsafe { launch.launch(threads(LATE_WARPS * WARP)) }.map(drop).during("scanning")
    }
}
