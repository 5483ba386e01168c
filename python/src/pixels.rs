//! Pixels in a numpy array.

use std::slice;

use haarscan::{Image, PixelFormat, Size};
use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

/// An array that may be read without the GIL. It is copied only if its rows are not packed.
pub struct Pixels {
    _array: Py<PyArrayDyn<u8>>,
    start: *const u8,
    size: Size,
    stride: usize,
    channels: usize,
}

// SAFETY: the pointer is into the array, which is kept alive, and is only read.
unsafe impl Send for Pixels {}

impl Pixels {
    pub fn of(array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        let wrong_type =
            |_| PyTypeError::new_err(format!("the image must be of uint8, not {}", array.dtype()));
        let mut array = array.cast::<PyArrayDyn<u8>>().map_err(wrong_type)?.clone();
        let (height, width, channels) = match *array.shape() {
            [height, width] => (height, width, 1),
            [height, width, channels @ (1 | 3 | 4)] => (height, width, channels),
            _ => {
                let shape = array.getattr("shape")?;
                let fault = format!(
                    "the image must be height x width, with 1, 3 or 4 channels, not {shape}"
                );
                return Err(PyValueError::new_err(fault));
            }
        };
        let (strides, row) = (array.strides(), width * channels);
        let has_packed_rows = strides[1] == channels as isize && (channels == 1 || strides[2] == 1);
        let stride = match usize::try_from(strides[0]) {
            Ok(stride) if has_packed_rows && stride >= row => stride,
            _ => {
                array = array.cast_array(false)?;
                row
            }
        };
        let size = Size::new(width.try_into()?, height.try_into()?);
        Ok(Self { start: array.data(), _array: array.unbind(), size, stride, channels })
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn as_rgb(&self) -> haarscan::Result<Image<'_>> {
        self.image(PixelFormat::Rgb, PixelFormat::Rgba)
    }

    pub fn as_bgr(&self) -> haarscan::Result<Image<'_>> {
        self.image(PixelFormat::Bgr, PixelFormat::Bgra)
    }

    fn image(&self, three: PixelFormat, four: PixelFormat) -> haarscan::Result<Image<'_>> {
        let Self { start, size: Size { width, height }, stride, channels, .. } = *self;
        let format = match channels {
            3 => three,
            4 => four,
            _ => PixelFormat::Grey,
        };
        let len = (height as usize).saturating_sub(1) * stride + width as usize * channels;
        // SAFETY: these bytes lie from the array's first element to its last. As with any function
        // that releases the GIL, the program must not write to them meanwhile.
        let bytes =
            if self.size.area() == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len) } };
        Image::strided(width, height, format, stride, bytes)
    }
}
