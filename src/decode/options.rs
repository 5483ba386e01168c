//! What a caller asks of decoding.

use std::io::Read;

use crate::types::{Error, Image, Result, Size};

/// RGBA at 16 bits a sample, which no usual way to store an image exceeds.
const MAX_FILE_BYTES_PER_PIXEL: u64 = 8;

/// Which pixels to decode. [`Detector::decode_options`](crate::Detector::decode_options) gives
/// those that suit a detector; the default suits Haar and LBP cascades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodeOptions {
    /// The cascade looks at colour. Otherwise a JPEG or a video gives its own luma, as OpenCV's
    /// `IMREAD_GRAYSCALE` does, in under half the time.
    pub colour: bool,
    /// Keep the colour, alpha and colour profile too, for
    /// [`Photo::picture`](super::Photo::picture). It does not change the pixels that are searched.
    pub picture: bool,
    /// Refuse an image of more pixels than this, from its header. The default is 2²⁸.
    pub max_pixels: u64,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { colour: false, picture: false, max_pixels: 1 << 28 }
    }
}

impl DecodeOptions {
    /// The number of pixels in `size`, unless they are too many.
    pub(super) fn admit(self, size: Size) -> Result<u64> {
        let (pixels, limit) = (u64::from(size.width) * u64::from(size.height), self.max_pixels);
        if pixels > limit {
            let fault = format!("the image is {size}, more than the {limit} pixels allowed");
            return Err(Error::TooManyPixels(fault));
        }
        Image::check_size(size).map(|()| pixels)
    }

    /// Adds the rest of one image's file to `bytes`, unless no image allowed could be that long.
    pub(super) fn read_to_end(self, file: impl Read, bytes: &mut Vec<u8>) -> Result<()> {
        let pixels = self.max_pixels.max(Self::default().max_pixels);
        let limit = pixels.saturating_mul(MAX_FILE_BYTES_PER_PIXEL);
        if file.take(limit).read_to_end(bytes)? as u64 == limit {
            let fault = format!("the file is over {} MiB, too long for one image", limit >> 20);
            return Err(Error::TooManyPixels(fault));
        }
        Ok(())
    }
}
