//! One stream for each image in flight, so that uploads overlap other images' kernels.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Gpu, Stream};
use crate::compute::Pool;
use crate::types::Result;

/// Streams that are not in use, each with the buffers `B` that one image needs.
pub struct StreamPool<B> {
    gpu: Gpu,
    new_buffers: fn(&Stream) -> Result<B>,
    idle: Pool<(Stream, B)>,
    made: AtomicUsize,
}

impl<B> StreamPool<B> {
    pub fn new(gpu: &Gpu, new_buffers: fn(&Stream) -> Result<B>) -> Self {
        Self { gpu: gpu.clone(), new_buffers, idle: Pool::default(), made: AtomicUsize::new(0) }
    }

    /// Lends `work` an idle stream, or a new one. If it fails, the stream is waited for and
    /// dropped, which frees its memory for the others.
    pub fn run<T>(&self, work: impl FnOnce(&mut Stream, &mut B) -> Result<T>) -> Result<T> {
        let (mut stream, mut buffers) = self.idle.take().map_or_else(|| self.new_stream(), Ok)?;
        stream.is_alone = self.made.load(Ordering::Relaxed) == 1;
        let outcome = work(&mut stream, &mut buffers)?;
        self.idle.put((stream, buffers));
        Ok(outcome)
    }

    fn new_stream(&self) -> Result<(Stream, B)> {
        self.made.fetch_add(1, Ordering::Relaxed);
        let stream = Stream::new(&self.gpu)?;
        let buffers = (self.new_buffers)(&stream)?;
        Ok((stream, buffers))
    }
}
