//! Pixels that the caller holds.

use std::borrow::Cow;

use super::{Error, Grey, Result, Size};

/// The longest side that leaves room for every coordinate of a rotated view in an `i32`.
const MAX_SIDE: u32 = 1 << 28;
/// Kernels count pixels in 32 bits.
const MAX_PIXELS: usize = 1 << 31;

/// Borrowed 8-bit pixels, row by row from the top, with nothing between rows.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    size: Size,
    samples: Samples<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Samples<'a> {
    Grey(&'a [u8]),
    Rgb(&'a [[u8; 3]]),
}

impl<'a> Image<'a> {
    /// An image of one byte a pixel. Fails unless there are `width * height` bytes.
    pub fn grey(width: u32, height: u32, pixels: &'a [u8]) -> Result<Self> {
        let size = checked_size(width, height, 1, pixels)?;
        Ok(Self { size, samples: Samples::Grey(pixels) })
    }

    /// An image of red, green and blue bytes. Fails unless there are `3 * width * height` bytes.
    ///
    /// Haar and LBP cascades see it as grey, by the formula of OpenCV's `cvtColor`.
    pub fn rgb(width: u32, height: u32, pixels: &'a [u8]) -> Result<Self> {
        let size = checked_size(width, height, 3, pixels)?;
        Ok(Self { size, samples: Samples::Rgb(pixels.as_chunks().0) })
    }

    /// The width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    pub(crate) fn samples(&self) -> Samples<'a> {
        self.samples
    }

    pub(crate) fn to_grey(self) -> Grey<'a> {
        let pixels = match self.samples {
            Samples::Grey(pixels) => Cow::Borrowed(pixels),
            Samples::Rgb(pixels) => pixels.iter().map(luma).collect(),
        };
        Grey { size: self.size, pixels }
    }
}

fn checked_size(width: u32, height: u32, channels: usize, bytes: &[u8]) -> Result<Size> {
    let size = Size::new(width, height);
    if width.max(height) > MAX_SIDE || size.area() > MAX_PIXELS {
        return Err(Error::Image(format!(
            "the image is {size}; the limits are {MAX_SIDE} pixels a side and {MAX_PIXELS} in all"
        )));
    }
    let (needed, given) = (size.area() * channels, bytes.len());
    if given != needed {
        return Err(Error::Image(format!("a {size} image takes {needed} bytes, not {given}")));
    }
    Ok(size)
}

fn luma(rgb: &[u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((9798 * red + 19235 * green + 3735 * blue + 16384) >> 15) as u8
}
