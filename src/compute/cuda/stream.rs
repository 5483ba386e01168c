//! A queue of work for the GPU, and the copies to and from it.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytemuck::Pod;
use cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async};
use cudarc::driver::{CudaStream, PinnedHostSlice};

use super::{Abi, Buffer, During, Gpu};
use crate::types::Result;

/// Holds a colour 1080p image whole. Anything larger passes through in several rounds.
const STAGING_BYTES: usize = 6 << 20;
/// A lone image is sent in pieces, so that the GPU fetches some while others are being staged.
const PIECE_BYTES: usize = 256 << 10;
/// One core stages an image about as slowly as the GPU scans it. More than four gain nothing.
const STAGING_THREADS: usize = 4;

/// A CUDA stream, with the page-locked memory that all its copies pass through.
pub struct Stream {
    pub(super) raw: Arc<CudaStream>,
    /// Freed only once no copy can be using it.
    staging: ManuallyDrop<PinnedHostSlice<u8>>,
    /// How much of `staging` queued uploads may still be reading.
    staging_used: usize,
    /// Whether it is its pool's only stream. Other cores are then likely idle, and help to upload.
    pub(super) is_alone: bool,
}

impl Stream {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let raw = gpu.context.new_stream().during("making a stream")?;
        // SAFETY: each byte is written, by the host or by a download, before it is read.
        let staging = unsafe { gpu.context.alloc_pinned_with_flags(STAGING_BYTES, 0) };
        let staging = ManuallyDrop::new(staging.during("allocating page-locked memory")?);
        Ok(Self { raw, staging, staging_used: 0, is_alone: false })
    }

    /// Queues a copy of `values` to the start of `buffer`, which grows to hold them.
    pub fn upload<T: Abi + Pod>(&mut self, values: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        buffer.reserve(values.len())?;
        let rounds = bytemuck::cast_slice(values).chunks(STAGING_BYTES);
        for (bytes, target) in rounds.zip((buffer.ptr(self).address..).step_by(STAGING_BYTES)) {
            if self.staging_used + bytes.len() > STAGING_BYTES {
                self.wait()?;
            }
            // SAFETY: the buffer is this stream's, and has room for all of `values`.
            unsafe { self.stage(bytes, target) }?;
        }
        Ok(())
    }

    /// Waits for all that was queued, and gives this part of `buffer`.
    pub fn download<T: Abi + Pod>(
        &mut self,
        buffer: &Buffer<T>,
        part: Range<usize>,
    ) -> Result<Vec<T>> {
        assert!(part.end <= buffer.capacity());
        let mut values = vec![T::zeroed(); part.len()];
        let rounds = bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_mut(STAGING_BYTES);
        let sources = (buffer.ptr_at(self, part.start).address..).step_by(STAGING_BYTES);
        for (bytes, source) in rounds.zip(sources) {
            let staging = &mut self.staging.as_mut_slice().during("downloading")?[..bytes.len()];
            // SAFETY: the source lies in the buffer. The stream runs in order, so earlier uploads
            // have finished with `staging` when this copy starts, and it is read only after the
            // wait.
            unsafe { memcpy_dtoh_async(staging, source, self.raw.cu_stream()) }
                .during("downloading")?;
            self.raw.synchronize().during("running the kernels")?;
            bytes.copy_from_slice(staging);
            self.staging_used = 0;
        }
        Ok(values)
    }

    /// Queues a copy of `bytes`, which must fit the rest of `staging`.
    ///
    /// # Safety
    /// `target` must have room for them, in a buffer of this stream.
    unsafe fn stage(&mut self, bytes: &[u8], target: u64) -> Result<()> {
        let staging = &mut self.staging.as_mut_slice().during("uploading")?[self.staging_used..];
        self.staging_used = (self.staging_used + bytes.len()).next_multiple_of(256);
        let piece_bytes = if self.is_alone { PIECE_BYTES } else { STAGING_BYTES };
        let pieces = (bytes.chunks(piece_bytes))
            .zip(staging[..bytes.len()].chunks_mut(piece_bytes))
            .zip((target..).step_by(piece_bytes));
        let threads = STAGING_THREADS.min(bytes.len() / piece_bytes);
        let raw = &self.raw;
        share_out(pieces, threads, |((piece, pinned), target)| {
            pinned.copy_from_slice(piece);
            raw.context().bind_to_thread().during("uploading")?;
            // SAFETY: the caller vouches for the target. `pinned` is neither written again nor
            // freed before the stream has been waited for.
            unsafe { memcpy_htod_async(target, pinned, raw.cu_stream()) }.during("uploading")
        })
    }

    /// Returns when all that was queued is done.
    fn wait(&mut self) -> Result<()> {
        self.raw.synchronize().during("running the kernels")?;
        self.staging_used = 0;
        Ok(())
    }
}

/// After an error or a panic, copies may still be queued. If they cannot even be waited for, the
/// staging memory is leaked: the GPU must never read or write memory that has been freed.
impl Drop for Stream {
    fn drop(&mut self) {
        if self.wait().is_ok() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.staging) };
        }
    }
}

/// Works through `jobs` on up to `threads` threads. Unlike a parallel iterator, the calling thread
/// starts at once, while the others are still waking up.
fn share_out<T>(
    jobs: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let (jobs, failure) = (Mutex::new(jobs), OnceLock::new());
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let take_part = || {
        if let Err(error) = std::iter::from_fn(next).try_for_each(&work) {
            failure.get_or_init(|| error);
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads.min(rayon::current_num_threads()) {
            scope.spawn(|_| take_part());
        }
        take_part();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
