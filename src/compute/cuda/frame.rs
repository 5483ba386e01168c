//! Pixels that are on the GPU already.

use cudarc::driver::result::memcpy_dtod_async;

use super::{Buffer, DevicePtr, During, Stream};
use crate::types::{Result, Size};

/// Grey or RGB pixels with nothing between rows. They are complete, so any stream may read them.
/// One that does must be waited for before the frame is given up, as `StreamPool::run` ensures.
#[derive(Clone, Copy)]
pub struct DeviceFrame<'a> {
    size: Size,
    channels: usize,
    pixels: DevicePtr<'a, u8>,
}

impl<'a> DeviceFrame<'a> {
    /// # Safety
    /// All work that writes `pixels` must have been waited for.
    pub unsafe fn new(
        stream: &Stream,
        pixels: &'a Buffer<u8>,
        size: Size,
        channels: usize,
    ) -> Self {
        assert!((1..=pixels.capacity()).contains(&(size.area() * channels)));
        Self { size, channels, pixels: pixels.ptr(stream) }
    }

    pub fn size(self) -> Size {
        self.size
    }

    pub fn channels(self) -> usize {
        self.channels
    }

    /// For reading only.
    pub fn ptr(self) -> DevicePtr<'a, u8> {
        self.pixels
    }

    /// Queues a copy to the start of `buffer`, which grows to hold it.
    pub fn copy_to(self, stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
        let bytes = self.size.area() * self.channels;
        buffer.reserve(bytes)?;
        let (from, to) = (self.pixels.address, buffer.ptr(stream).address);
        stream.raw.context().bind_to_thread().during("copying a frame")?;
        // SAFETY: both have room for that many bytes, and the target is this stream's.
        unsafe { memcpy_dtod_async(to, from, bytes, stream.raw.cu_stream()) }
            .during("copying a frame")
    }
}
