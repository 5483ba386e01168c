//! One stream for each image in flight, so that uploads overlap other images' kernels.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::CudaStream;

use super::{During, Gpu, Stream};
use crate::compute::{Frame, Pool};
use crate::types::Result;

/// Streams that are not in use, each with the buffers `B` that one image needs.
pub struct StreamPool<B> {
    gpu: Gpu,
    new_buffers: fn(&Stream) -> Result<B>,
    idle: Pool<(Stream, B)>,
    made: AtomicUsize,
}

impl<B: Send + 'static> StreamPool<B> {
    pub fn new(gpu: &Gpu, new_buffers: fn(&Stream) -> Result<B>) -> Self {
        Self { gpu: gpu.clone(), new_buffers, idle: Pool::default(), made: AtomicUsize::new(0) }
    }

    /// Lends `work` an idle stream, or a new one. If `work` fails, the stream is waited for and
    /// dropped, which frees its memory for the others.
    pub fn run<T>(&self, work: impl FnOnce(&mut Stream, &mut B) -> Result<T>) -> Result<T> {
        let (mut stream, mut buffers) = self.idle.take().map_or_else(|| self.new_stream(), Ok)?;
        stream.is_alone = self.made.load(Ordering::Relaxed) == 1;
        let outcome = work(&mut stream, &mut buffers)?;
        self.idle.put((stream, buffers));
        Ok(outcome)
    }

    /// Like `run`, for work that reads `frame`. If the frame is on the GPU, the work is queued
    /// right behind the kernels that make it, so that no thread has to wait in between.
    pub fn run_on<T>(
        &self,
        frame: Frame,
        work: impl FnOnce(&mut Stream, &mut B) -> Result<T>,
    ) -> Result<T> {
        let Frame::Cuda(frame) = frame else { return self.run(work) };
        let frame_stream = frame.stream;
        let mut search = match frame_stream.last_search.take().map(|kept| kept.downcast()) {
            Some(Ok(kept)) => kept,
            _ => Box::new(self.with_buffers(frame_stream.raw.clone())?),
        };
        let (stream, buffers) = &mut *search;
        stream.is_alone = frame_stream.is_alone;
        let outcome = work(stream, buffers)?;
        frame_stream.last_search.put(search);
        Ok(outcome)
    }

    fn new_stream(&self) -> Result<(Stream, B)> {
        self.made.fetch_add(1, Ordering::Relaxed);
        self.with_buffers(self.gpu.context.new_stream().during("making a stream")?)
    }

    fn with_buffers(&self, raw: Arc<CudaStream>) -> Result<(Stream, B)> {
        let stream = Stream::new(raw)?;
        let buffers = (self.new_buffers)(&stream)?;
        Ok((stream, buffers))
    }
}
