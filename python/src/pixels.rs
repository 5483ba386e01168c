//! Pixels from Python.

use haarscan::{Image, PixelFormat, Size};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// The bytes, the width, the height and the number of channels. Unlike an array, `bytes` cannot
/// change while the GIL is released.
#[derive(FromPyObject)]
pub struct Pixels(PyBackedBytes, u32, u32, u8);

impl Pixels {
    pub fn size(&self) -> Size {
        Size::new(self.1, self.2)
    }

    pub fn as_rgb(&self) -> haarscan::Result<Image<'_>> {
        self.image(PixelFormat::Rgb, PixelFormat::Rgba)
    }

    pub fn as_bgr(&self) -> haarscan::Result<Image<'_>> {
        self.image(PixelFormat::Bgr, PixelFormat::Bgra)
    }

    fn image(&self, three: PixelFormat, four: PixelFormat) -> haarscan::Result<Image<'_>> {
        let Self(bytes, width, height, channels) = self;
        let format = match channels {
            3 => three,
            4 => four,
            _ => PixelFormat::Grey,
        };
        Image::new(*width, *height, format, bytes)
    }
}
