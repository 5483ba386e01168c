//! From pixels to the integrals of the ten channels: the host's side of `channels.cuh`.

use crate::compute::cuda::{
    Buffer, DevicePtr, Gpu, Grid, Kernel, Module, Stream, Table, WARP, assert_abi,
};
use crate::models::soft::cascade::CHANNELS;
use crate::models::soft::pixel::{self, LINEAR};
use crate::models::soft::plan::Plan;
use crate::types::{ChannelRecipe, Image, Result};

/// A pixel's colour on the GPU, which only kernels read and write.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Colour(pixel::Colour);

assert_abi!(Colour: 4);

pub struct ChannelKernels {
    sobel: RecipeKernels,
    blurred: RecipeKernels,
    sum_across: Kernel,
    sum_down: Kernel,
    linear: Table<f32>,
}

struct RecipeKernels {
    convert: Kernel,
    shrink: Kernel,
}

/// One stream's memory for an image and its channels.
pub struct ChannelBuffers {
    image: Buffer<u8>,
    colours: Buffer<Colour>,
    sums: Buffer<u32>,
}

/// Integrals on the GPU, with the plan whose grid they cover.
#[derive(Clone, Copy)]
pub struct DeviceIntegrals<'a> {
    plan: &'a Plan,
    sums: &'a Buffer<u32>,
}

impl ChannelBuffers {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            image: Buffer::new(stream)?,
            colours: Buffer::new(stream)?,
            sums: Buffer::new(stream)?,
        })
    }
}

impl<'a> DeviceIntegrals<'a> {
    pub fn plan_and_sums(self, stream: &Stream) -> (&'a Plan, DevicePtr<'a, u32>) {
        (self.plan, self.sums.ptr(stream))
    }
}

impl ChannelKernels {
    pub fn new(gpu: &Gpu, module: &Module) -> Result<Self> {
        let recipe = |convert, shrink| -> Result<_> {
            Ok(RecipeKernels { convert: module.kernel(convert)?, shrink: module.kernel(shrink)? })
        };
        Ok(Self {
            sobel: recipe("convert_sobel", "shrink_sobel")?,
            blurred: recipe("convert_blurred", "shrink_blurred")?,
            sum_across: module.kernel("sum_across")?,
            sum_down: module.kernel("sum_down")?,
            linear: Table::new(gpu, &*LINEAR)?,
        })
    }

    /// Queues the upload and the kernels. Panics unless `plan` has tiles and is for this image's
    /// size.
    pub fn integrate<'a>(
        &self,
        stream: &mut Stream,
        image: Image,
        plan: &'a Plan,
        buffers: &'a mut ChannelBuffers,
    ) -> Result<DeviceIntegrals<'a>> {
        let cells = plan.grid();
        assert_eq!(image.size(), cells.image_size());
        assert!(!plan.tiles().is_empty());
        let (channels, bytes) = image.samples().into_bytes();
        stream.upload(&bytes, &mut buffers.image)?;
        buffers.colours.reserve(cells.pixels())?;
        buffers.sums.reserve(cells.sums())?;

        let RecipeKernels { convert, shrink } = match plan.recipe {
            ChannelRecipe::Sobel => &self.sobel,
            ChannelRecipe::Blurred => &self.blurred,
        };
        let (image, linear) = (buffers.image.ptr(stream), self.linear.ptr());
        let (colours, sums) = (buffers.colours.ptr(stream), buffers.sums.ptr(stream));
        let (columns, rows) = (cells.columns as usize, cells.rows as usize);
        let (per_pixel, samples) = (Grid::threads(cells.pixels()), channels as u32);
        // SAFETY: the arguments are those that `channels.cuh` declares. The kernels read an image
        // of the grid's size, and write its colours and sums, for which room was just made.
        unsafe {
            convert.launch(stream, per_pixel, &[&cells, &image, &samples, &linear, &colours])?;
            shrink.launch(stream, Grid::threads(columns * rows), &[&cells, &colours, &sums])?;
            self.sum_across.launch(
                stream,
                Grid::threads(rows * CHANNELS * WARP),
                &[&cells, &sums],
            )?;
            self.sum_down.launch(
                stream,
                Grid::threads(CHANNELS * cells.pitch()),
                &[&cells, &sums],
            )?;
        }
        Ok(DeviceIntegrals { plan, sums: &buffers.sums })
    }
}
