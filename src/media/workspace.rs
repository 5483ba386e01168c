//! What a caller asks of decoding, and the memory that codecs decode into.

use std::io;
use std::mem::take;
use std::sync::Arc;

use crate::compute::{Budget, Reservation};
use crate::types::{Error, Image, Result, Size};

/// This is RGBA at 16 bits a sample, which no usual way to store an image exceeds.
const MAX_FILE_BYTES_PER_PIXEL: u64 = 8;
/// Buffers up to a 4K frame's are kept. Larger ones would sit outside the budget.
pub const MAX_KEPT_BYTES: usize = 12 << 20;
/// The memory for a picture, a copy of it to draw on, and the file that is made of that copy.
const PICTURE_BYTES_PER_PIXEL: u64 = 8;
/// Once a codec is done, at most this much remains: RGBA, and a copy of it as it is seen.
const MAX_HELD_BYTES_PER_PIXEL: u64 = 8;

/// Which pixels to decode. [`Detector::decode_options`](crate::Detector::decode_options) gives
/// those that suit a detector; the default suits Haar and LBP cascades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodeOptions {
    /// Whether the model looks at colour. Otherwise a JPEG or a video gives its own luma, as OpenCV's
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
    /// The number of pixels in `size`, or an error if they are too many.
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

/// The options and the memory that one thread decodes with. Each image counts against a budget
/// until the next one is reserved, or until [`Workspace::release`].
pub struct Workspace {
    pub options: DecodeOptions,
    budget: Arc<Budget>,
    /// The memory that the caller will need for an image of this size.
    working_bytes: Box<dyn Fn(Size) -> u64 + Send + Sync>,
    pub(super) reservation: Option<Reservation>,
    /// How much of the present image's file is held in memory.
    pub(super) file_bytes: u64,
    /// The memory of an earlier image's pixels.
    pub(super) samples: Vec<u8>,
}

impl Workspace {
    pub fn new(
        options: DecodeOptions,
        budget: Arc<Budget>,
        working_bytes: impl Fn(Size) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let (working_bytes, samples) = (Box::new(working_bytes), Vec::new());
        Self { options, budget, working_bytes, reservation: None, file_bytes: 0, samples }
    }

    /// Lets other threads use the last image's part of the budget.
    pub fn release(&mut self) {
        (self.reservation, self.file_bytes) = (None, 0);
    }

    /// Refuses an image that is too large, or waits until there is memory for it.
    /// `bytes_per_pixel` is what its codec takes.
    pub fn reserve(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let pixels = self.options.admit(size)?;
        // Decoding, the search and the making of a picture follow one another, so the largest of
        // them counts, beside what is held throughout. For grey, that includes a picture's colours.
        let for_picture = if self.options.picture { PICTURE_BYTES_PER_PIXEL } else { 0 };
        let colours = if self.options.colour { 0 } else { for_picture / 2 };
        let held = bytes_per_pixel.min(MAX_HELD_BYTES_PER_PIXEL);
        let decoding = pixels * (bytes_per_pixel + colours);
        let searching = pixels * (held + colours) + (self.working_bytes)(size);
        let drawing = pixels * (held + for_picture);
        let bytes = decoding.max(searching).max(drawing).saturating_add(self.file_bytes);
        if self.reservation.as_ref().is_none_or(|held| held.bytes() < bytes) {
            // Two threads that each held a part while they waited could wait for ever.
            self.reservation = None;
            self.reservation = Some(self.budget.reserve(bytes)?);
        }
        Ok(())
    }

    /// Reserves memory for an image that a GPU is to decode and search.
    pub fn reserve_on_gpu(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let bytes = self.options.admit(size)? * bytes_per_pixel + self.file_bytes;
        self.reservation = None;
        self.reservation = Some(self.budget.reserve_elsewhere(bytes)?);
        Ok(())
    }

    /// Gives `length` samples of `value`, so that nothing of the last image shows in a damaged one.
    pub fn buffer(&mut self, length: usize, value: u8) -> Result<Vec<u8>> {
        if value == 0 && length > MAX_KEPT_BYTES {
            // Fresh zeros take no memory until they are written, which a cut file never does.
            let zeros = bytemuck::allocation::try_zeroed_vec(length);
            return Ok(zeros.map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory))?);
        }
        self.samples.clear();
        self.resized_buffer(length, value)
    }

    /// Gives `length` samples of any value, for a codec that writes them all.
    pub fn used_buffer(&mut self, length: usize) -> Result<Vec<u8>> {
        self.resized_buffer(length, 0)
    }

    fn resized_buffer(&mut self, length: usize, value: u8) -> Result<Vec<u8>> {
        let mut samples = take(&mut self.samples);
        samples.try_reserve_exact(length.saturating_sub(samples.len())).map_err(io::Error::from)?;
        samples.resize(length, value);
        Ok(samples)
    }
}

/// Gives the `buffer` back, or an empty one if it is too large to keep for the next image.
pub fn kept(buffer: Vec<u8>) -> Vec<u8> {
    if buffer.capacity() <= MAX_KEPT_BYTES { buffer } else { Vec::new() }
}
