//! The grey image on the GPU, wherever it came from: the host's side of `equalize.cuh`.

use crate::compute::Frame;
use crate::compute::cuda::{Buffer, DevicePtr, Grid, Kernel, Module, Stream};
use crate::models::haar::Input;
use crate::types::{Result, Size};

/// The number of grey values, which is also the number of threads in a block.
const GREYS: usize = 256;
/// A block takes enough pixels to outweigh the work that it does on the histogram.
const PIXELS_PER_BLOCK: usize = 32 * GREYS;

pub struct ImageKernels {
    count_greys: Kernel,
    equalize: Kernel,
}

/// One stream's memory for an image.
pub struct ImageBuffers {
    uploaded: Buffer<u8>,
    histogram: Buffer<u32>,
    equalized: Buffer<u8>,
}

/// A grey image on the GPU. It is never empty, and its memory always holds `size.area()` pixels.
#[derive(Clone, Copy)]
pub struct DeviceImage<'a> {
    size: Size,
    pixels: DevicePtr<'a, u8>,
}

impl ImageBuffers {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            uploaded: Buffer::new(stream)?,
            histogram: Buffer::new(stream)?,
            equalized: Buffer::new(stream)?,
        })
    }
}

impl<'a> DeviceImage<'a> {
    pub fn new(stream: &Stream, pixels: &'a Buffer<u8>, size: Size) -> Self {
        assert!((1..=pixels.capacity()).contains(&size.area()));
        Self { size, pixels: pixels.ptr(stream) }
    }

    pub fn size(self) -> Size {
        self.size
    }

    pub fn pixels(self) -> DevicePtr<'a, u8> {
        self.pixels
    }
}

impl ImageKernels {
    pub fn new(module: &Module) -> Result<Self> {
        Ok(Self {
            count_greys: module.kernel("count_greys")?,
            equalize: module.kernel("equalize")?,
        })
    }

    /// Uploads the image unless it is on the GPU already, and equalises it if that was asked for.
    pub fn load<'a>(
        &self,
        stream: &mut Stream,
        input: Input<'a>,
        ImageBuffers { uploaded, histogram, equalized }: &'a mut ImageBuffers,
    ) -> Result<DeviceImage<'a>> {
        let size = input.frame.size();
        let image = match input.frame {
            Frame::Host(image) => {
                stream.upload(&image.to_grey().pixels, uploaded)?;
                DeviceImage::new(stream, uploaded, size)
            }
            Frame::Cuda(frame) => {
                assert_eq!(frame.channels(), 1);
                DeviceImage { size, pixels: frame.ptr(stream) }
            }
        };
        if !input.equalize {
            return Ok(image);
        }

        histogram.fill_with_zeros(GREYS)?;
        equalized.reserve(size.area())?;
        let grid = Grid::blocks(size.area().div_ceil(PIXELS_PER_BLOCK), GREYS);
        let (area, histogram) = (size.area() as u32, histogram.ptr(stream));
        // SAFETY: the arguments are the kernels' own, and both images have `area` pixels.
        unsafe {
            self.count_greys.launch(stream, grid, &[&image.pixels, &area, &histogram])?;
            self.equalize.launch(
                stream,
                grid,
                &[&image.pixels, &area, &histogram, &equalized.ptr(stream)],
            )?;
        }
        Ok(DeviceImage::new(stream, equalized, size))
    }
}
