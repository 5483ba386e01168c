//! What is made of a whole image on the card before its scan: the host's side of `views.cu`.

use cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};

use super::abi::Address;
use crate::compute::cuda::{Buffer, During, Gpu, Lane, WARP, blocks, ptx, threads};
use crate::models::common::view::{Transform, View};
use crate::types::{Grey, Result, Size};

pub struct ViewMaker {
    transform_image: CudaFunction,
    gather_quads: CudaFunction,
    total_rows: CudaFunction,
    total_columns: CudaFunction,
    is_ncv: bool,
}

/// One lane's memory for an image and one view of it.
pub struct Pictures {
    image: Buffer<u8>,
    image_size: Size,
    rotated: Buffer<u8>,
    quads: Buffer<u32>,
    sums: Buffer<u32>,
    squares: Buffer<u64>,
}

/// A view that kernels queued from now on can read, until the next is made.
#[derive(Clone, Copy)]
pub struct Made {
    pub quads: Address,
    pub sums: Address,
    pub squares: Address,
}

impl Pictures {
    pub fn new(lane: &Lane) -> Result<Self> {
        Ok(Self {
            image: Buffer::new(lane)?,
            image_size: Size::new(0, 0),
            rotated: Buffer::new(lane)?,
            quads: Buffer::new(lane)?,
            sums: Buffer::new(lane)?,
            squares: Buffer::new(lane)?,
        })
    }

    pub fn upload(&mut self, lane: &mut Lane, image: &Grey) -> Result<()> {
        self.image_size = image.size;
        lane.upload(&image.pixels, &mut self.image)
    }
}

impl ViewMaker {
    pub fn new(gpu: &Gpu, is_ncv: bool) -> Result<Self> {
        let module = gpu.load(ptx!("views"))?;
        Ok(Self {
            transform_image: module.kernel("transform_image")?,
            gather_quads: module.kernel("gather_quads")?,
            total_rows: module.kernel("integrate_rows")?,
            total_columns: module.kernel("integrate_columns")?,
            is_ncv,
        })
    }

    /// `view` must be one of the image that was uploaded last.
    pub fn make(&self, lane: &Lane, view: View, pictures: &mut Pictures) -> Result<Made> {
        let pixels = match view.transform {
            Some(transform) => self.transform(lane, transform, view.size, pictures)?,
            None => pictures.image.address(),
        };
        match self.is_ncv {
            true => self.integrate(lane, pixels, view.size, pictures)?,
            false => self.gather(lane, pixels, view.size, &mut pictures.quads)?,
        }
        let Pictures { quads, sums, squares, .. } = pictures;
        Ok(Made { quads: quads.address(), sums: sums.address(), squares: squares.address() })
    }

    fn transform(
        &self,
        lane: &Lane,
        transform: Transform,
        size: Size,
        pictures: &mut Pictures,
    ) -> Result<Address> {
        let Pictures { image, image_size, rotated, .. } = pictures;
        rotated.reserve(lane, size.area())?;
        let mut launch = lane.launch(&self.transform_image);
        launch.arg(image.slice()).arg(&image_size.width).arg(&image_size.height).arg(&transform);
        launch.arg(rotated.slice_mut()).arg(&size.width).arg(&size.height);
        // SAFETY: the arguments are those of `transform_image`, which clamps its reads to the image
        // and writes the pixels for which room was just made.
        unsafe { launch.launch(threads(size.area())) }.during("turning the image")?;
        Ok(rotated.address())
    }

    fn gather(
        &self,
        lane: &Lane,
        pixels: Address,
        size: Size,
        quads: &mut Buffer<u32>,
    ) -> Result<()> {
        const ROWS_PER_THREAD: u32 = 8;
        quads.reserve(lane, size.area())?;
        let mut launch = lane.launch(&self.gather_quads);
        launch.arg(&pixels).arg(&size.width).arg(&size.height).arg(quads.slice_mut());
        let strips = Size::new(size.width, size.height.div_ceil(ROWS_PER_THREAD));
        // SAFETY: the arguments are those of `gather_quads`, which clamps its reads to the view
        // and writes the quads for which room was just made.
        unsafe { launch.launch(threads(strips.area())) }.map(drop).during("preparing the image")
    }

    fn integrate(&self, lane: &Lane, pixels: Address, size: Size, to: &mut Pictures) -> Result<()> {
        let (columns, rows) = (size.width as usize + 1, size.height as usize + 1);
        to.sums.reserve(lane, columns * rows)?;
        to.squares.reserve(lane, columns * rows)?;
        let (sums, squares) = (to.sums.address(), to.squares.address());

        let mut across = lane.launch(&self.total_rows);
        across.arg(&pixels).arg(&size.width).arg(&size.height).arg(&sums).arg(&squares);
        let mut down = lane.launch(&self.total_columns);
        down.arg(&size.width).arg(&size.height).arg(&sums).arg(&squares);
        let grid_dim = (columns.div_ceil(WARP) as u32, 2, 1);
        // SAFETY: the arguments are the kernels' own. They read the view's pixels and write the
        // entries for which room was just made.
        unsafe {
            across.launch(threads(rows * WARP)).during("integrating")?;
            down.launch(LaunchConfig { grid_dim, ..blocks(1, WARP * WARP) })
                .during("integrating")?;
        }
        Ok(())
    }
}
