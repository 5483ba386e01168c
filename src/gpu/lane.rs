//! One stream for each image in flight, so that uploads overlap other images' kernels.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchArgs, PinnedHostSlice};

use super::{Buffer, During, Gpu};
use crate::Result;
use crate::backend::cuda::tune;
use crate::pool::Pool;

/// Holds a 1080p image whole. A larger one passes through in turns.
const STAGING_BYTES: usize = 4 << 20;
/// The card fetches one piece while the processor stages the next.
const PIECE_BYTES: usize = 512 << 10;

/// A stream, with the page-locked memory that its uploads pass through.
pub struct Lane {
    pub(super) stream: Arc<CudaStream>,
    staging: PinnedHostSlice<u8>,
    /// How much of `staging` the stream may still be reading.
    staged: usize,
    piece: usize, mode: u32, pub stop: u32,
}

impl Lane {
    fn new(gpu: &Gpu) -> Result<Self> {
        let stream = gpu.context.new_stream().during("making a stream")?;
        // SAFETY: `upload` writes each byte before the card reads it.
        let staging = unsafe { gpu.context.alloc_pinned_with_flags(STAGING_BYTES, tune("wc", 0) * 4) };
        Ok(Self { stream, staging: staging.during("allocating page-locked memory")?, staged: 0, piece: tune("piece", 512) as usize * 1024, mode: tune("mode", 0), stop: tune("stop", 0) })
    }

    /// Queues a copy of `values` to the start of `buffer`, which grows to hold them.
    pub fn upload<T: DeviceRepr + Pod>(
        &mut self,
        values: &[T],
        buffer: &mut Buffer<T>,
    ) -> Result<()> {
        buffer.reserve(self, values.len())?;
        if self.mode == 1 { return self.stream.memcpy_htod(values, buffer.slice_mut()).during("uploading"); }
        let piece_len = self.piece / size_of::<T>();
        for (index, piece) in values.chunks(piece_len).enumerate() {
            if self.staged + size_of_val(piece) > STAGING_BYTES {
                self.wait()?;
            }
            let staging = self.staging.as_mut_slice().during("uploading")?;
            let staged: &mut [T] =
                bytemuck::cast_slice_mut(&mut staging[self.staged..][..size_of_val(piece)]);
            match self.mode {
                2 => { use rayon::prelude::*; bytemuck::cast_slice_mut::<T, u8>(staged).par_chunks_mut(128 << 10).zip(bytemuck::cast_slice::<T, u8>(piece).par_chunks(128 << 10)).for_each(|(a, b)| a.copy_from_slice(b)) }
                3 if size_of::<T>() == 1 => {}
                5 if size_of_val(piece) % 16 == 0 => unsafe { use std::arch::x86_64::*; for i in 0..size_of_val(piece) / 16 { _mm_stream_si128(staged.as_mut_ptr().cast::<__m128i>().add(i), _mm_loadu_si128(piece.as_ptr().cast::<__m128i>().add(i))) } _mm_sfence() },
                6 => { for (a, b) in staged.chunks_mut(1024 / size_of::<T>()).zip(piece.chunks(1024 / size_of::<T>())) { a.copy_from_slice(b) } }
                _ => staged.copy_from_slice(piece),
            }
            if self.mode == 4 { continue; }
            let mut target = buffer.slice_mut().slice_mut(index * piece_len..);
            self.stream.memcpy_htod(staged, &mut target).during("uploading")?;
            self.staged = (self.staged + size_of_val(piece)).next_multiple_of(256);
        }
        Ok(())
    }

    pub fn launch<'a>(&'a self, kernel: &'a CudaFunction) -> LaunchArgs<'a> {
        self.stream.launch_builder(kernel)
    }

    /// Returns when all that was queued is done.
    pub fn wait(&mut self) -> Result<()> {
        self.stream.synchronize().during("running the kernels")?;
        self.staged = 0;
        Ok(())
    }
}

/// Lanes that are not in use, each with the buffers `B` that one image needs.
pub struct Lanes<B> {
    gpu: Gpu,
    idle: Pool<(Lane, B)>,
}

impl<B> Lanes<B> {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), idle: Pool::default() }
    }

    /// Lends `work` an idle lane, or a new one with buffers from `equip`.
    /// A lane that failed is dropped, which frees its memory for the others.
    pub fn run<T>(
        &self,
        equip: impl FnOnce(&Lane) -> Result<B>,
        work: impl FnOnce(&mut Lane, &mut B) -> Result<T>,
    ) -> Result<T> {
        let (mut lane, mut buffers) = match self.idle.take() {
            Some(idle) => idle,
            None => {
                let lane = Lane::new(&self.gpu)?;
                let buffers = equip(&lane)?;
                (lane, buffers)
            }
        };
        let outcome = work(&mut lane, &mut buffers)?;
        self.idle.put((lane, buffers));
        Ok(outcome)
    }
}
