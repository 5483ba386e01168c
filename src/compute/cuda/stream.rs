//! One stream for each image in flight, so that uploads overlap other images' kernels.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytemuck::Pod;
use cudarc::driver::result::memcpy_htod_async;
use cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchArgs, PinnedHostSlice};

use super::{Buffer, During, Gpu};
use crate::compute::pool::Pool;
use crate::types::Result;

/// Holds a 1080p image whole. A larger one passes through in turns.
const STAGING_BYTES: usize = 4 << 20;
/// A lone image is sent in pieces, so that the card fetches some while others are being staged.
const PIECE_BYTES: usize = 256 << 10;
/// One core stages an image about as slowly as the card scans it. More than four gain nothing.
const STAGING_THREADS: usize = 4;

/// A stream, with the page-locked memory that its uploads pass through.
pub struct Lane {
    pub(super) stream: Arc<CudaStream>,
    staging: PinnedHostSlice<u8>,
    /// How much of `staging` the stream may still be reading.
    staged: usize,
    /// Images come one at a time, so other cores are likely to be idle.
    is_alone: bool,
}

impl Lane {
    fn new(gpu: &Gpu) -> Result<Self> {
        let stream = gpu.context.new_stream().during("making a stream")?;
        // SAFETY: `upload` writes each byte before the card reads it.
        let staging = unsafe { gpu.context.alloc_pinned_with_flags(STAGING_BYTES, 0) };
        Ok(Self {
            stream,
            staging: staging.during("allocating page-locked memory")?,
            staged: 0,
            is_alone: false,
        })
    }

    /// Queues a copy of `values` to the start of `buffer`, which grows to hold them.
    pub fn upload<T: DeviceRepr + Pod>(
        &mut self,
        values: &[T],
        buffer: &mut Buffer<T>,
    ) -> Result<()> {
        buffer.reserve(self, values.len())?;
        let turns = bytemuck::cast_slice(values).chunks(STAGING_BYTES);
        for (bytes, target) in turns.zip((buffer.address()..).step_by(STAGING_BYTES)) {
            if self.staged + bytes.len() > STAGING_BYTES {
                self.wait()?;
            }
            self.stage(bytes, target)?;
        }
        Ok(())
    }

    /// Queues a copy of `bytes`, which must fit both the rest of `staging` and `target`.
    fn stage(&mut self, bytes: &[u8], target: u64) -> Result<()> {
        let staging = &mut self.staging.as_mut_slice().during("uploading")?[self.staged..];
        self.staged = (self.staged + bytes.len()).next_multiple_of(256);
        let piece_bytes = if self.is_alone { PIECE_BYTES } else { STAGING_BYTES };
        let pieces = (bytes.chunks(piece_bytes))
            .zip(staging[..bytes.len()].chunks_mut(piece_bytes))
            .zip((target..).step_by(piece_bytes));
        let threads = STAGING_THREADS.min(bytes.len() / piece_bytes);
        let stream = &self.stream;
        share_out(pieces, threads, |((piece, staged), target)| {
            staged.copy_from_slice(piece);
            stream.context().bind_to_thread().during("uploading")?;
            // SAFETY: the target has room, and `staged` stays as it is until the next `wait`.
            unsafe { memcpy_htod_async(target, staged, stream.cu_stream()) }.during("uploading")
        })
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

/// Works through `jobs` on up to so many threads. Unlike a parallel iterator, this one starts at
/// once, while the others are still waking up.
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

/// Lanes that are not in use, each with the buffers `B` that one image needs.
pub struct Lanes<B> {
    gpu: Gpu,
    idle: Pool<(Lane, B)>,
    made: AtomicUsize,
}

impl<B> Lanes<B> {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), idle: Pool::default(), made: AtomicUsize::new(0) }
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
                self.made.fetch_add(1, Ordering::Relaxed);
                let lane = Lane::new(&self.gpu)?;
                let buffers = equip(&lane)?;
                (lane, buffers)
            }
        };
        lane.is_alone = self.made.load(Ordering::Relaxed) == 1;
        let outcome = work(&mut lane, &mut buffers)?;
        self.idle.put((lane, buffers));
        Ok(outcome)
    }
}
