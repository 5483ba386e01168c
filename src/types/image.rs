//! Pixels that the caller holds, as bytes or as buffers of the `image` crate.

use std::array::from_fn;
use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use fearless_simd::{Level, dispatch};
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};

use super::{Error, Result, Size};

/// The longest side for which every coordinate of a rotated view still fits in an `i32`.
const MAX_SIDE: u32 = 1 << 28;
/// Kernels count pixels in 32 bits.
const MAX_PIXELS: usize = 1 << 31;

/// The bytes of one pixel, in order. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Grey.
    Grey,
    /// Grey and alpha.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and alpha.
    Rgba,
    /// Blue, green and red, as OpenCV has them.
    Bgr,
    /// Blue, green, red and alpha.
    Bgra,
}

impl PixelFormat {
    /// The number of bytes in a pixel.
    pub const fn bytes_per_pixel(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::GreyAlpha => 2,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

/// Borrowed 8-bit pixels, row by row from the top.
///
/// Haar and LBP cascades see colour as grey, by the formula of OpenCV's `cvtColor`.
/// The `image` crate's 8-bit buffers convert with `try_into`.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    size: Size,
    format: PixelFormat,
    stride: usize,
    /// The slice ends with the last pixel.
    bytes: &'a [u8],
    /// Whether the pixels are only the luma of a file that has colour.
    pub(crate) lacks_colour: bool,
}

/// An image's pixels with no gaps between rows, in one of the two formats that models read.
pub enum Samples<'a> {
    Grey(Cow<'a, [u8]>),
    Rgb(Cow<'a, [[u8; 3]]>),
}

impl<'a> Samples<'a> {
    /// The number of channels, 1 or 3, and the bytes.
    pub fn into_bytes(self) -> (usize, Cow<'a, [u8]>) {
        match self {
            Self::Grey(grey) => (1, grey),
            Self::Rgb(Cow::Borrowed(rgb)) => (3, rgb.as_flattened().into()),
            Self::Rgb(Cow::Owned(rgb)) => (3, rgb.into_flattened().into()),
        }
    }
}

impl<'a> Image<'a> {
    /// An image of one byte a pixel. Fails unless there are `width * height` bytes.
    pub fn grey(width: u32, height: u32, pixels: &'a [u8]) -> Result<Self> {
        Self::new(width, height, PixelFormat::Grey, pixels)
    }

    /// An image of red, green and blue bytes. Fails unless there are `3 * width * height` bytes.
    pub fn rgb(width: u32, height: u32, pixels: &'a [u8]) -> Result<Self> {
        Self::new(width, height, PixelFormat::Rgb, pixels)
    }

    /// An image with no gaps between its rows. Fails unless there are exactly enough bytes.
    pub fn new(width: u32, height: u32, format: PixelFormat, pixels: &'a [u8]) -> Result<Self> {
        let size = Size::new(width, height);
        Self::check_size(size)?;
        let stride = width as usize * format.bytes_per_pixel();
        let (needed, given) = (stride.saturating_mul(height as usize), pixels.len());
        if given != needed {
            return Err(Error::Image(format!("a {size} image takes {needed} bytes, not {given}")));
        }
        Ok(Self { size, format, stride, bytes: pixels, lacks_colour: false })
    }

    /// An image whose rows start `stride` bytes apart, such as a part of a larger one.
    ///
    /// `pixels` starts with the top left pixel, and may end anywhere after the bottom right one.
    ///
    /// ```
    /// use haarscan::{Image, PixelFormat};
    ///
    /// let (frame, stride) = (vec![0; 640 * 480 * 3], 640 * 3);
    /// let (x, y) = (200, 100);
    /// let start = y * stride + x * 3;
    /// let part = Image::strided(320, 240, PixelFormat::Bgr, stride, &frame[start..])?;
    /// assert_eq!(part.size().width, 320);
    /// # Ok::<(), haarscan::Error>(())
    /// ```
    pub fn strided(
        width: u32,
        height: u32,
        format: PixelFormat,
        stride: usize,
        pixels: &'a [u8],
    ) -> Result<Self> {
        let size = Size::new(width, height);
        Self::check_size(size)?;
        let row = width as usize * format.bytes_per_pixel();
        if stride < row {
            return Err(Error::Image(format!(
                "a row of {width} pixels takes {row} bytes, more than the stride of {stride}"
            )));
        }
        let needed = match size.area() {
            0 => 0,
            _ => stride.saturating_mul(height as usize - 1).saturating_add(row),
        };
        let Some(bytes) = pixels.get(..needed) else {
            return Err(Error::Image(format!(
                "a {size} image with a stride of {stride} takes {needed} bytes, not {}",
                pixels.len()
            )));
        };
        Ok(Self { size, format, stride, bytes, lacks_colour: false })
    }

    /// The width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The layout of each pixel's bytes.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The bytes of each row's pixels, from the top.
    pub fn rows(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let length = self.size.width as usize * self.format.bytes_per_pixel();
        self.bytes.chunks(self.stride.max(1)).map(move |row| &row[..length])
    }

    /// The red, green and blue of one pixel, which must be in the image.
    pub(crate) fn rgb_at(&self, x: u32, y: u32) -> [u8; 3] {
        let pixel =
            &self.bytes[y as usize * self.stride + x as usize * self.format.bytes_per_pixel()..];
        match self.format {
            PixelFormat::Grey | PixelFormat::GreyAlpha => [pixel[0]; 3],
            PixelFormat::Rgb | PixelFormat::Rgba => [pixel[0], pixel[1], pixel[2]],
            PixelFormat::Bgr | PixelFormat::Bgra => [pixel[2], pixel[1], pixel[0]],
        }
    }

    /// Refuses a size that no image may have.
    pub(crate) fn check_size(size: Size) -> Result<()> {
        if size.width.max(size.height) > MAX_SIDE || size.area() > MAX_PIXELS {
            return Err(Error::Image(format!(
                "the image is {size}; the limits are {MAX_SIDE} pixels a side and {MAX_PIXELS} in all"
            )));
        }
        Ok(())
    }

    /// The pixels as packed grey or RGB. They are copied only if they are not in that form already.
    pub(crate) fn samples(self) -> Samples<'a> {
        match self.format {
            PixelFormat::Grey | PixelFormat::GreyAlpha => Samples::Grey(self.to_grey().pixels),
            PixelFormat::Rgb if self.is_packed() => Samples::Rgb(self.bytes.as_chunks().0.into()),
            _ => Samples::Rgb(self.map_rgb(|rgb| rgb).into()),
        }
    }

    pub(crate) fn to_grey(self) -> Grey<'a> {
        let pixels = match self.format {
            PixelFormat::Grey if self.is_packed() => self.bytes.into(),
            PixelFormat::Grey => self.map(|[grey]| grey).into(),
            // Baseline x86 has no instructions that separate the channels, so dispatch to better
            // ones.
            _ => dispatch!(Level::new(), _ => self.map_rgb(luma)).into(),
        };
        Grey { size: self.size, pixels }
    }

    /// Applies `convert` to each pixel's red, green and blue. The result has no gaps between rows.
    #[inline(always)]
    pub(crate) fn map_rgb<T: Clone + Default>(self, convert: impl Fn([u8; 3]) -> T) -> Vec<T> {
        match self.format {
            PixelFormat::Grey => self.map(|[grey]| convert([grey; 3])),
            PixelFormat::GreyAlpha => self.map(|[grey, _]| convert([grey; 3])),
            PixelFormat::Rgb => self.map(convert),
            PixelFormat::Rgba => self.map(|[red, green, blue, _]| convert([red, green, blue])),
            PixelFormat::Bgr => self.map(|[blue, green, red]| convert([red, green, blue])),
            PixelFormat::Bgra => self.map(|[blue, green, red, _]| convert([red, green, blue])),
        }
    }

    #[inline(always)]
    fn map<const BYTES: usize, T: Clone + Default>(
        self,
        convert: impl Fn([u8; BYTES]) -> T,
    ) -> Vec<T> {
        const BLOCK: usize = 32;
        let mut converted = vec![T::default(); self.size.area()];
        for (targets, row) in converted.chunks_mut(self.size.width.max(1) as usize).zip(self.rows())
        {
            let (blocks, last_pixels) = row.as_chunks::<BYTES>().0.as_chunks::<BLOCK>();
            let (targets, last_targets) = targets.as_chunks_mut::<BLOCK>();
            // The compiler vectorises this well only if the channels are separated first.
            for (targets, block) in targets.iter_mut().zip(blocks) {
                let planes: [[u8; BLOCK]; BYTES] =
                    from_fn(|channel| from_fn(|at| block[at][channel]));
                *targets = from_fn(|at| convert(from_fn(|channel| planes[channel][at])));
            }
            for (target, &pixel) in last_targets.iter_mut().zip(last_pixels) {
                *target = convert(pixel);
            }
        }
        converted
    }

    fn is_packed(self) -> bool {
        self.bytes.len() == self.size.area() * self.format.bytes_per_pixel()
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Image")
            .field("size", &self.size)
            .field("format", &self.format)
            .field("stride", &self.stride)
            .finish_non_exhaustive()
    }
}

/// OpenCV's grey value of a colour. The weights add up to 2^15, so a grey pixel keeps its value.
fn luma(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((9798 * red + 19235 * green + 3735 * blue + 16384) >> 15) as u8
}

macro_rules! borrow_buffers {
    ($($pixel:ident: $format:ident),*) => {$(
        /// Fails only if the image is too large to search.
        impl<'a, C: Deref<Target = [u8]>> TryFrom<&'a ImageBuffer<$pixel<u8>, C>> for Image<'a> {
            type Error = Error;

            fn try_from(buffer: &'a ImageBuffer<$pixel<u8>, C>) -> Result<Self> {
                // The container may be longer than its pixels, which `Image::new` would refuse.
                let stride = buffer.width() as usize * PixelFormat::$format.bytes_per_pixel();
                Self::strided(buffer.width(), buffer.height(), PixelFormat::$format, stride, buffer)
            }
        }
    )*};
}
borrow_buffers!(Luma: Grey, LumaA: GreyAlpha, Rgb: Rgb, Rgba: Rgba);

/// Fails if the image's samples have more than 8 bits.
impl<'a> TryFrom<&'a DynamicImage> for Image<'a> {
    type Error = Error;

    fn try_from(image: &'a DynamicImage) -> Result<Self> {
        match image {
            DynamicImage::ImageLuma8(buffer) => buffer.try_into(),
            DynamicImage::ImageLumaA8(buffer) => buffer.try_into(),
            DynamicImage::ImageRgb8(buffer) => buffer.try_into(),
            DynamicImage::ImageRgba8(buffer) => buffer.try_into(),
            _ => Err(Error::Image(format!(
                "the pixels are {:?}; convert them to 8 bits a sample, as `to_rgb8` does",
                image.color()
            ))),
        }
    }
}

/// A grey image with no gaps between rows, as Haar and LBP cascades scan it.
#[derive(Clone, Debug)]
pub struct Grey<'a> {
    pub size: Size,
    pub pixels: Cow<'a, [u8]>,
}

impl Grey<'_> {
    pub fn image(&self) -> Image<'_> {
        let (size, stride) = (self.size, self.size.width as usize);
        Image { size, format: PixelFormat::Grey, stride, bytes: &self.pixels, lacks_colour: false }
    }

    pub fn row(&self, y: u32) -> &[u8] {
        let width = self.size.width as usize;
        &self.pixels[y as usize * width..][..width]
    }

    #[inline]
    pub fn pixel(&self, x: u32, y: u32) -> u8 {
        self.pixels[y as usize * self.size.width as usize + x as usize]
    }

    /// Equalises the histogram, as OpenCV's `equalizeHist` does.
    pub fn equalized(self) -> Self {
        let mut counts = [0usize; 256];
        for &pixel in self.pixels.iter() {
            counts[usize::from(pixel)] += 1;
        }
        let darkest = counts.iter().position(|&count| count > 0).unwrap_or(0);
        let brighter = self.pixels.len() - counts[darkest];
        if brighter == 0 {
            return self;
        }
        let gain = 255.0 / brighter as f32;
        let (mut table, mut so_far) = ([0u8; 256], 0);
        for value in darkest + 1..256 {
            so_far += counts[value];
            table[value] = (so_far as f32 * gain).round_ties_even() as u8;
        }
        let pixels = self.pixels.iter().map(|&pixel| table[usize::from(pixel)]).collect();
        Self { size: self.size, pixels }
    }
}
