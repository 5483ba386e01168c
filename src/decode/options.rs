//! What a caller asks of decoding.

use crate::types::{Error, Image, Result, Size};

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

    /// The memory that an image takes after it has been decoded: 7 bytes a pixel for the channels
    /// of a cascade that looks at colour, and 8 for a picture, a copy to draw on and that copy
    /// encoded.
    pub(super) fn later_bytes_per_pixel(self) -> u64 {
        7 * u64::from(self.colour) + 8 * u64::from(self.picture)
    }
}
