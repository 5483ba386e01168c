//! The `image` crate's buffers, borrowed as [`Image`]s.

use std::ops::Deref;

use image::{DynamicImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};

use super::{Error, Image, PixelFormat, Result};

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

/// Fails if its samples have more than 8 bits.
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
