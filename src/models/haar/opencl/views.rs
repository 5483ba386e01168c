//! Prepares a whole view on the device before its scan: the host's side of `views.cl`.

use crate::compute::opencl::{Buffer, ClDevice, Kernel, Program, Queue};
use crate::models::common::view::View;
use crate::models::haar::gpu::ViewForm;
use crate::models::haar::integrals::PlainIntegrals;
use crate::types::{Grey, Result, Size};

/// One queue's kernels and memory for an image and its views.
pub struct ViewMaker {
    transform_image: Kernel,
    sum_columns: Kernel,
    sum_rows: Kernel,
    tilt_integral: Kernel,
    image: Buffer<u8>,
    image_size: Size,
    transformed: Buffer<u8>,
    sums: Buffer<u32>,
    squares: Buffer<u64>,
}

/// A view's pixels, and whichever integrals its form has.
#[derive(Clone, Copy)]
pub struct DeviceView<'a> {
    pub view: View,
    pub form: ViewForm,
    pub pixels: &'a Buffer<u8>,
    pub sums: &'a Buffer<u32>,
    pub squares: &'a Buffer<u64>,
}

impl ViewMaker {
    pub fn new(device: &ClDevice, program: &Program) -> Result<Self> {
        Ok(Self {
            transform_image: program.kernel(c"transform_image")?,
            sum_columns: program.kernel(c"sum_columns")?,
            sum_rows: program.kernel(c"sum_rows")?,
            tilt_integral: program.kernel(c"tilt_integral")?,
            image: Buffer::new(device)?,
            image_size: Size::new(1, 1),
            transformed: Buffer::new(device)?,
            sums: Buffer::new(device)?,
            squares: Buffer::new(device)?,
        })
    }

    pub fn load(&mut self, queue: &mut Queue, image: &Grey) -> Result<()> {
        assert!((1..=image.pixels.len()).contains(&image.size.area()));
        queue.upload(&image.pixels, &mut self.image)?;
        self.image_size = image.size;
        Ok(())
    }

    /// Queues the kernels that make `view` of the image that was loaded last.
    pub fn render(
        &mut self,
        queue: &mut Queue,
        view: View,
        form: ViewForm,
    ) -> Result<DeviceView<'_>> {
        let Self { image, image_size, transformed, sums, squares, .. } = self;
        let Size { width, height } = view.size;
        let pixels = if let Some(transform) = view.transform {
            transformed.reserve(view.size.area())?;
            let launch = self.transform_image.items(view.size.area());
            // SAFETY: the arguments are those of `transform_image`, which clamps its reads to the
            // image and writes the pixels for which room was just made.
            unsafe {
                self.transform_image.launch(
                    queue,
                    launch,
                    &[
                        image,
                        &image_size.width,
                        &image_size.height,
                        &transform,
                        transformed,
                        &width,
                        &height,
                    ],
                )?;
            }
            transformed
        } else {
            assert_eq!(*image_size, view.size, "the view is of another image");
            image
        };

        if let ViewForm::Integrals { has_tilted } = form {
            let (columns, rows) = (width as usize + 1, height as usize + 1);
            sums.reserve(PlainIntegrals::entries(view.size, has_tilted))?;
            squares.reserve(columns * rows)?;
            let (down, across) = (self.sum_columns.items(columns), self.sum_rows.items(rows));
            let diagonals = self.tilt_integral.items(columns + rows);
            // SAFETY: the arguments are the kernels' own. They read the view's pixels and write the
            // entries for which room was just made.
            unsafe {
                self.sum_rows.launch(queue, across, &[pixels, &width, &height, sums, squares])?;
                self.sum_columns.launch(queue, down, &[&width, &height, sums, squares])?;
                for phase in (0..3u32).filter(|_| has_tilted) {
                    self.tilt_integral.launch(
                        queue,
                        diagonals,
                        &[&width, &height, sums, &phase],
                    )?;
                }
            }
        }
        Ok(DeviceView { view, form, pixels, sums, squares })
    }
}
