//! A typed launch for each kernel.

use super::layout::{Copies, TileLayout, map_len, patches};
use crate::compute::cuda::{
    Abi, Buffer, DevicePtr, Gpu, Grid, Kernel, ListPtr, Module, Stream, Table, assert_abi, ptx,
};
use crate::models::yunet::Hit;
use crate::models::yunet::brighten::Zones;
use crate::models::yunet::network::{Convolution, Network, OUTPUTS, STRIDES, Unit};
use crate::models::yunet::plan::Tile;
use crate::models::yunet::sheet::Sheet;
use crate::types::{Result, Size};

assert_abi!(Link<'_>: 64, Hit: 80, Zones: 12);

/// The link kernels, each with its numbers of input and output channels and whether it pools.
const LINKS: [(LinkShape, &str); 7] = [
    ((16, 32, false), "link_16_32"),
    ((16, 64, false), "link_16_64"),
    ((32, 32, false), "link_32_32"),
    ((32, 64, false), "link_32_64"),
    ((64, 16, false), "link_64_16"),
    ((64, 64, false), "link_64_64"),
    ((64, 64, true), "link_64_64_pooled"),
];

type LinkShape = (usize, usize, bool);
pub type Weights = Table<f32>;

/// The argument of a link kernel. `link.cuh` explains the fields.
#[repr(C)]
struct Link<'a> {
    tiles: DevicePtr<'a, TileLayout>,
    input: DevicePtr<'a, f32>,
    depthwise: DevicePtr<'a, f32>,
    pointwise: DevicePtr<'a, f32>,
    addend: DevicePtr<'a, f32>,
    kept: DevicePtr<'a, f32>,
    output: DevicePtr<'a, f32>,
    stride_log: u64,
}

pub struct Kernels {
    find_peaks: Kernel,
    brighten: Kernel,
    halve: Kernel,
    paint_crops: Kernel,
    stem: Kernel,
    links: Vec<(LinkShape, Kernel)>,
    find_hits: Kernel,
}

/// One batch of tiles, on which the network's kernels can be launched.
pub struct Batch<'a> {
    kernels: &'a Kernels,
    stream: &'a Stream,
    tiles: &'a [Tile],
    layouts: DevicePtr<'a, TileLayout>,
    first_tile: u32,
}

/// A unit that is half done: `buffer` holds the output of its pointwise layer, and `depthwise` is
/// still to run.
#[derive(Clone, Copy)]
pub struct HalfDoneUnit<'a> {
    buffer: &'a Buffer<f32>,
    depthwise: &'a Convolution<Weights>,
    stride: u32,
}

/// What happens between one unit's ReLU and the next unit.
pub enum Between<'a> {
    Nothing,
    Pool,
    /// Add this map of twice the stride.
    Add(&'a Buffer<f32>),
    /// Store a copy of the map in this buffer.
    Keep(&'a mut Buffer<f32>),
}

impl Kernels {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let module = Module::load(gpu, ptx!("yunet"))?;
        let links = LINKS.iter().map(|&(shape, name)| Ok((shape, module.kernel(name)?)));
        Ok(Self {
            find_peaks: module.kernel("find_peaks")?,
            brighten: module.kernel("brighten")?,
            halve: module.kernel("halve")?,
            paint_crops: module.kernel("paint_crops")?,
            stem: module.kernel("stem")?,
            links: links.collect::<Result<_>>()?,
            find_hits: module.kernel("find_hits")?,
        })
    }

    /// Brightens the image at the start of `pixels`.
    pub fn brighten(
        &self,
        stream: &Stream,
        copies: &Copies,
        pixels: &Buffer<u8>,
        peaks: &mut Buffer<u32>,
    ) -> Result<()> {
        const THREADS: usize = 256;
        assert!(copies.bytes() <= pixels.capacity());
        let (size @ Size { width, height }, channels) = (copies.sizes[0], copies.channels as u32);
        let zones = Zones::of(size);
        peaks.fill_with_zeros(zones.count())?;
        let (image, peaks) = (pixels.ptr(stream), peaks.ptr(stream));
        let [by_zone, by_row] = [zones.count(), height as usize].map(|n| Grid::blocks(n, THREADS));
        // SAFETY: the arguments are those of the kernels, the buffers hold the image and a peak for
        // each zone, and a row has no more zones than a warp has threads.
        unsafe {
            let arguments: [&dyn Abi; _] = [&image, &width, &height, &channels, &zones, &peaks];
            self.find_peaks.launch(stream, by_zone, &arguments)?;
            self.brighten.launch(stream, by_row, &[&image, &width, &channels, &zones, &peaks])
        }
    }

    /// Paints `sheet` in `painted`, from the copies in `pixels`.
    ///
    /// # Safety
    /// `layouts` must be what `lay_out_sheet` made of `sheet` and `copies`.
    pub unsafe fn paint(
        &self,
        stream: &Stream,
        sheet: &Sheet,
        layouts: &Buffer<TileLayout>,
        copies: &Copies,
        pixels: &Buffer<u8>,
        painted: &mut Buffer<u8>,
    ) -> Result<()> {
        assert!(copies.bytes() <= pixels.capacity());
        painted.fill_with_zeros(sheet.size.area() * copies.channels)?;
        let grid = Grid::blocks(sheet.crops.len(), 256).with_rows(9);
        let (crops, channels) = (layouts.ptr_at(stream, 1), copies.channels as u32);
        let (from, to) = (pixels.ptr(stream), painted.ptr(stream));
        // SAFETY: the arguments are those of `paint_crops`. It reads within the copies, and each
        // crop lies on the sheet.
        unsafe {
            self.paint_crops.launch(
                stream,
                grid,
                &[&crops, &from, &channels, &to, &sheet.size.width],
            )
        }
    }

    /// Makes the halved copies of the image at the start of `pixels`.
    pub fn halve(&self, stream: &Stream, copies: &Copies, pixels: &Buffer<u8>) -> Result<()> {
        assert!(copies.bytes() <= pixels.capacity());
        let start = |copy| pixels.ptr_at(stream, copies.start(copy) * copies.channels);
        for (copy, &[size, half]) in copies.sizes.array_windows().enumerate() {
            let (grid, channels) = (Grid::threads(half.area()), copies.channels as u32);
            let (from, to) = (start(copy), start(copy + 1));
            // SAFETY: the arguments are those of `halve`, and both copies lie in the buffer.
            unsafe {
                self.halve.launch(stream, grid, &[&from, &size.width, &size.height, &channels, &to])
            }?;
        }
        Ok(())
    }

    /// # Safety
    /// `layouts` must be what `lay_out` made of a plan, and `tiles` the batch of it that starts at
    /// `first_tile`. [`Batch::stem`] must be given the copies of that layout.
    pub unsafe fn batch<'a>(
        &'a self,
        stream: &'a Stream,
        layouts: &'a Buffer<TileLayout>,
        first_tile: usize,
        tiles: &'a [Tile],
    ) -> Batch<'a> {
        let layouts = layouts.ptr_at(stream, first_tile);
        Batch { kernels: self, stream, tiles, layouts, first_tile: first_tile as u32 }
    }
}

impl Batch<'_> {
    /// Runs the network as far as the pointwise layer of its first unit of stride 4.
    pub fn stem<'a>(
        &self,
        network: &'a Network<Weights>,
        copies: &Copies,
        pixels: &Buffer<u8>,
        output: &'a mut Buffer<f32>,
    ) -> Result<HalfDoneUnit<'a>> {
        const STRIDE: u32 = 4;
        let (unit, next) = (&network.stages[0][0], &network.stages[1][0]);
        let layers = [&network.first, &unit.pointwise, &unit.depthwise, &next.pointwise];
        assert_eq!(
            layers.map(|layer| (layer.terms, layer.outputs)),
            [(27, 16), (16, 16), (9, 16), (16, 16)]
        );
        let [first, pointwise, depthwise, last] = layers.map(|layer| layer.values.ptr());
        output.reserve(map_len(self.tiles, STRIDE, next.pointwise.outputs))?;
        let (pixels, channels) = (pixels.ptr(self.stream), copies.channels as u32);
        // SAFETY: the arguments are those of `stem`. It reads within the copies, the layers have
        // the shapes that it expects, and the output holds its map.
        unsafe {
            self.kernels.stem.launch(
                self.stream,
                patches(self.tiles, STRIDE),
                &[
                    &self.layouts,
                    &pixels,
                    &channels,
                    &first,
                    &pointwise,
                    &depthwise,
                    &last,
                    &output.ptr(self.stream),
                ],
            )?;
        }
        Ok(HalfDoneUnit { buffer: output, depthwise: &next.depthwise, stride: STRIDE })
    }

    /// Finishes the unit of `input`, and begins the `next`.
    pub fn link<'a>(
        &self,
        input: HalfDoneUnit,
        between: Between,
        next: &'a Unit<Weights>,
        output: &'a mut Buffer<f32>,
    ) -> Result<HalfDoneUnit<'a>> {
        let (stream, pools) = (self.stream, matches!(between, Between::Pool));
        let (inputs, outputs) = (input.depthwise.outputs, next.pointwise.outputs);
        let stride = input.stride << u32::from(pools);
        let kernel =
            self.kernels.links.iter().find(|(shape, _)| *shape == (inputs, outputs, pools));
        let (_, kernel) = kernel.expect("there is a kernel for each of YuNet's links");
        assert_eq!(next.pointwise.terms, inputs);
        output.reserve(map_len(self.tiles, stride, outputs))?;
        let (addend, kept) = match between {
            Between::Nothing | Between::Pool => (DevicePtr::NULL, DevicePtr::NULL),
            Between::Add(addend) => {
                assert!(map_len(self.tiles, 2 * stride, inputs) <= addend.capacity());
                (addend.ptr(stream), DevicePtr::NULL)
            }
            Between::Keep(kept) => {
                kept.reserve(map_len(self.tiles, stride, inputs))?;
                (DevicePtr::NULL, kept.ptr(stream))
            }
        };
        let link = Link {
            tiles: self.layouts,
            input: input.buffer.ptr(stream),
            depthwise: input.depthwise.values.ptr(),
            pointwise: next.pointwise.values.ptr(),
            addend,
            kept,
            output: output.ptr(stream),
            stride_log: stride.ilog2().into(),
        };
        // SAFETY: the kernel takes a `Link`, its shape is that of the layers, and each buffer holds
        // its map.
        unsafe { kernel.launch(stream, patches(self.tiles, stride), &[&link]) }?;
        Ok(HalfDoneUnit { buffer: output, depthwise: &next.depthwise, stride })
    }

    /// Finishes a head, and appends the cells that pass.
    pub fn find_hits(
        &self,
        head: HalfDoneUnit,
        least_logit: f32,
        hits: ListPtr<Hit>,
    ) -> Result<()> {
        assert_eq!(head.depthwise.outputs, OUTPUTS);
        let level = (head.stride / STRIDES[0]).ilog2();
        let (input, depthwise) = (head.buffer.ptr(self.stream), head.depthwise.values.ptr());
        // SAFETY: the arguments are those of `find_hits`, and the input is a map of that level.
        unsafe {
            self.kernels.find_hits.launch(
                self.stream,
                patches(self.tiles, head.stride),
                &[&self.layouts, &self.first_tile, &level, &input, &depthwise, &least_logit, &hits],
            )
        }
    }
}
