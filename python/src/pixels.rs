//! Converts between numpy arrays and the library's images.

use std::slice;

use haarscan::{Detection, Detector, Image, Picture, PixelFormat, Settings};
use numpy::{
    PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::waiting;

/// A search of this many pixels, over all its levels, is long enough to need interrupting. It takes
/// a cascade about half a second on one thread.
const LONG_SEARCH: f64 = 40e6;

/// The pixel formats that are assumed for three channels and for four.
pub type Colours = [PixelFormat; 2];
pub const RGB: Colours = [PixelFormat::Rgb, PixelFormat::Rgba];
pub const BGR: Colours = [PixelFormat::Bgr, PixelFormat::Bgra];

type Search = fn(&Detector, Image) -> haarscan::Result<Vec<Detection>>;

/// An array whose rows are each contiguous. The caller's array is copied only if its rows are not.
pub struct Pixels<'py> {
    array: Bound<'py, PyArrayDyn<u8>>,
    width: u32,
    height: u32,
    format: PixelFormat,
    stride: usize,
}

/// Loads numpy's C API now. That takes a lock, which a fork during the first search would otherwise
/// leave held in the child.
pub fn load_numpy(py: Python) -> PyResult<()> {
    Pixels::of(PyArray2::<u8>::zeros(py, [2, 2], true).as_untyped(), RGB).map(drop)
}

impl<'py> Pixels<'py> {
    pub fn of(array: &Bound<'py, PyUntypedArray>, [three, four]: Colours) -> PyResult<Self> {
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
        let format = match channels {
            3 => three,
            4 => four,
            _ => PixelFormat::Grey,
        };
        Ok(Self { array, width: width.try_into()?, height: height.try_into()?, format, stride })
    }

    pub fn image(&self) -> PyResult<Image<'_>> {
        let Self { width, height, format, stride, .. } = *self;
        let len = (height as usize).saturating_sub(1) * stride
            + width as usize * format.bytes_per_pixel();
        // SAFETY: these bytes lie from the array's first element to its last. As with any function
        // that releases the GIL, the program must not write to them meanwhile.
        let bytes = (!self.array.is_empty())
            .then(|| unsafe { slice::from_raw_parts(self.array.data(), len) });
        Image::strided(width, height, format, stride, bytes.unwrap_or_default()).map_err(exception)
    }

    /// Searches the pixels. A long search works on a copy, because it may outlive an interruption,
    /// after which the program is free to unmap the array's memory.
    pub fn search(
        &self,
        detector: &Detector,
        models: usize,
        search: Search,
    ) -> PyResult<Vec<Detection>> {
        let (image, py) = (self.image()?, self.array.py());
        if (image.size().area() * models) as f64 * passes(detector.settings()) < LONG_SEARCH {
            return waiting::uninterruptibly(py, || search(detector, image));
        }
        let Self { width, height, format, .. } = *self;
        let copy = py.detach(|| image.rows().collect::<Vec<_>>().concat());
        waiting::for_search(py, detector, move |detector| {
            search(&detector, Image::new(width, height, format, &copy)?)
        })
    }
}

/// About how many times a model goes over each pixel.
fn passes(settings: &Settings) -> f64 {
    let views = (1 + usize::from(settings.mirror)) * (1 + settings.rotations.len());
    let copies = if settings.double { 5 } else { 1 };
    (views * copies) as f64 / (1.0 - settings.scale_factor.powi(-2))
}

/// A picture as an array of height x width, with a last axis for RGB or RGBA.
pub fn array<'py>(py: Python<'py>, picture: &Picture) -> PyResult<Bound<'py, PyArrayDyn<u8>>> {
    // The GIL is released because the pixels may still have to be decoded.
    let pixels = py.detach(|| picture.pixels());
    let (height, width) = (pixels.height() as usize, pixels.width() as usize);
    let (samples, shape) = match pixels.color().channel_count() {
        1 => (pixels.as_bytes().to_vec(), vec![height, width]),
        3 => (pixels.as_bytes().to_vec(), vec![height, width, 3]),
        _ => (pixels.to_rgba8().into_raw(), vec![height, width, 4]),
    };
    PyArray1::from_vec(py, samples).reshape(shape)
}
