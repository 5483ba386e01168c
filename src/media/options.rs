//! What a caller asks of decoding.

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
    /// Have [`Source::frames`](super::Source::frames) give each frame of an animation, and each
    /// page. Otherwise the first is decoded, with a [warning](super::Photo::warning).
    pub all_frames: bool,
    /// Refuse an image of more pixels than this, from its header. The default is 2²⁸.
    pub max_pixels: u64,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { colour: false, picture: false, all_frames: false, max_pixels: 1 << 28 }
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

    /// No image that is allowed could have a longer file.
    pub(super) fn max_file_bytes(self) -> u64 {
        self.max_pixels.max(Self::default().max_pixels).saturating_mul(MAX_FILE_BYTES_PER_PIXEL)
    }

    pub(super) fn too_long(self) -> Error {
        let mebibytes = self.max_file_bytes() >> 20;
        Error::TooManyPixels(format!("the file is over {mebibytes} MiB, too long for one image"))
    }
}
