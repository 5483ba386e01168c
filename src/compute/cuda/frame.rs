//! Pixels that are on the GPU already.

use std::sync::Arc;

use cudarc::driver::result::memcpy_dtod_async;

use super::{Buffer, DevicePtr, During, Stream};
use crate::types::{Result, Size};

/// Grey or RGB pixels on the GPU, with no gaps between rows. The kernels that write them may still
/// be queued, so they must be read through `StreamPool::run_on`.
#[derive(Clone, Copy)]
pub struct DeviceFrame<'a> {
    size: Size,
    channels: usize,
    pixels: DevicePtr<'a, u8>,
    pub(super) stream: &'a Stream,
}

impl<'a> DeviceFrame<'a> {
    pub fn new(stream: &'a Stream, pixels: &'a Buffer<u8>, size: Size, channels: usize) -> Self {
        assert!((1..=pixels.capacity()).contains(&(size.area() * channels)));
        Self { size, channels, pixels: pixels.ptr(stream), stream }
    }

    pub fn size(self) -> Size {
        self.size
    }

    pub fn channels(self) -> usize {
        self.channels
    }

    /// A pointer for reading the pixels. Panics unless `stream` shares the frame's CUDA stream.
    pub fn ptr(self, stream: &Stream) -> DevicePtr<'a, u8> {
        assert!(Arc::ptr_eq(&stream.raw, &self.stream.raw), "the frame is another stream's");
        self.pixels
    }

    /// Queues a copy to the start of `buffer`, which grows to hold it.
    pub fn copy_to(self, stream: &Stream, buffer: &mut Buffer<u8>) -> Result<()> {
        let bytes = self.size.area() * self.channels;
        buffer.reserve(bytes)?;
        let (from, to) = (self.ptr(stream).address, buffer.ptr(stream).address);
        stream.raw.context().bind_to_thread().during("copying a frame")?;
        // SAFETY: both buffers have room for that many bytes, and the target is this stream's.
        unsafe { memcpy_dtod_async(to, from, bytes, stream.raw.cu_stream()) }
            .during("copying a frame")
    }
}
