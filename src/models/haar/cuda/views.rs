//! Prepares a whole view on the GPU before its scan: the host's side of `views.cu`.

use super::image::DeviceImage;
use crate::compute::cuda::{Buffer, DevicePtr, Grid, Kernel, Module, Stream, WARP};
use crate::models::common::view::{Transform, View};
use crate::models::haar::Rules;
use crate::models::haar::gpu::ViewForm;
use crate::models::haar::integrals::PlainIntegrals;
use crate::types::{Result, Size};

pub struct ViewKernels {
    transform_image: Kernel,
    gather_quads: Kernel,
    integrate_rows: Kernel,
    integrate_columns: Kernel,
    tilt_integral: Kernel,
    form: ViewForm,
}

/// One stream's memory for one view.
pub struct ViewBuffers {
    pixels: Buffer<u8>,
    quads: Buffer<u32>,
    sums: Buffer<u32>,
    squares: Buffer<u64>,
}

/// A view in the form that the scan reads. Pixels are gathered into quads.
#[derive(Clone, Copy)]
pub struct DeviceView<'a> {
    view: View,
    form: ViewForm,
    buffers: &'a ViewBuffers,
}

impl ViewBuffers {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            pixels: Buffer::new(stream)?,
            quads: Buffer::new(stream)?,
            sums: Buffer::new(stream)?,
            squares: Buffer::new(stream)?,
        })
    }
}

impl<'a> DeviceView<'a> {
    /// The quads, sums and squares. Panics unless they were made of `view`, for these rules.
    pub fn tables(
        self,
        stream: &Stream,
        view: View,
        rules: &Rules,
    ) -> (DevicePtr<'a, u32>, DevicePtr<'a, u32>, DevicePtr<'a, u64>) {
        assert!(self.view == view);
        assert!(self.form.serves(rules));
        let ViewBuffers { quads, sums, squares, .. } = self.buffers;
        (quads.ptr(stream), sums.ptr(stream), squares.ptr(stream))
    }
}

impl ViewKernels {
    pub fn new(module: &Module, rules: &[Rules]) -> Result<Self> {
        Ok(Self {
            transform_image: module.kernel("transform_image")?,
            gather_quads: module.kernel("gather_quads")?,
            integrate_rows: module.kernel("integrate_rows")?,
            integrate_columns: module.kernel("integrate_columns")?,
            tilt_integral: module.kernel("tilt_integral")?,
            form: ViewForm::for_all(rules),
        })
    }

    /// Queues the kernels that make `view` of `image`.
    pub fn render<'a>(
        &self,
        stream: &Stream,
        image: DeviceImage,
        view: View,
        buffers: &'a mut ViewBuffers,
    ) -> Result<DeviceView<'a>> {
        let ViewBuffers { pixels, quads, sums, squares } = buffers;
        let pixels = match view.transform {
            Some(transform) => self.transform(stream, image, transform, view.size, pixels)?,
            None => image,
        };
        assert_eq!(pixels.size(), view.size, "the view is of another image");
        match self.form {
            ViewForm::Pixels => self.gather(stream, pixels, quads)?,
            ViewForm::Integrals { has_tilted } => {
                self.integrate(stream, pixels, has_tilted, sums, squares)?
            }
        }
        Ok(DeviceView { view, form: self.form, buffers })
    }

    fn transform<'a>(
        &self,
        stream: &Stream,
        image: DeviceImage,
        transform: Transform,
        size: Size,
        target: &'a mut Buffer<u8>,
    ) -> Result<DeviceImage<'a>> {
        target.reserve(size.area())?;
        let (from, source, pixels) = (image.size(), image.pixels(), target.ptr(stream));
        let grid = Grid::threads(size.area());
        // SAFETY: the arguments are those of `transform_image`, which clamps its reads to the image
        // and writes the pixels for which room was just made.
        unsafe {
            self.transform_image.launch(
                stream,
                grid,
                &[
                    &source,
                    &from.width,
                    &from.height,
                    &transform,
                    &pixels,
                    &size.width,
                    &size.height,
                ],
            )?;
        }
        Ok(DeviceImage::new(stream, target, size))
    }

    fn gather(&self, stream: &Stream, view: DeviceImage, quads: &mut Buffer<u32>) -> Result<()> {
        /// This must equal `ROWS` in `gather_quads`.
        const ROWS_PER_THREAD: u32 = 8;
        let Size { width, height } = view.size();
        quads.reserve(view.size().area())?;
        let grid = Grid::threads(Size::new(width, height.div_ceil(ROWS_PER_THREAD)).area());
        let (pixels, quads) = (view.pixels(), quads.ptr(stream));
        // SAFETY: the arguments are those of `gather_quads`, which clamps its reads to the view
        // and writes the quads for which room was just made.
        unsafe { self.gather_quads.launch(stream, grid, &[&pixels, &width, &height, &quads]) }
    }

    fn integrate(
        &self,
        stream: &Stream,
        view: DeviceImage,
        has_tilted: bool,
        sums: &mut Buffer<u32>,
        squares: &mut Buffer<u64>,
    ) -> Result<()> {
        let Size { width, height } = view.size();
        let (columns, rows) = (width as usize + 1, height as usize + 1);
        sums.reserve(PlainIntegrals::entries(view.size(), has_tilted))?;
        squares.reserve(columns * rows)?;
        let (pixels, sums, squares) = (view.pixels(), sums.ptr(stream), squares.ptr(stream));
        let across = Grid::threads(rows * WARP);
        let down = Grid::blocks(columns.div_ceil(WARP), WARP * WARP).with_rows(2);
        // SAFETY: the arguments are the kernels' own. They read the view's pixels and write the
        // entries for which room was just made.
        unsafe {
            self.integrate_rows.launch(
                stream,
                across,
                &[&pixels, &width, &height, &sums, &squares],
            )?;
            self.integrate_columns.launch(stream, down, &[&width, &height, &sums, &squares])?;
            for phase in (0..3u32).filter(|_| has_tilted) {
                let diagonals = Grid::threads(columns + rows);
                self.tilt_integral.launch(stream, diagonals, &[&width, &height, &sums, &phase])?;
            }
        }
        Ok(())
    }
}
