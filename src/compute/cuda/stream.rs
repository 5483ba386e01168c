//! A queue of work for the GPU, the arrays that belong to it, and the copies to and from them.

use std::any::Any;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytemuck::Pod;
use cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async};
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, DevicePtr as _, PinnedHostSlice};

use super::{Abi, DevicePtr, During, Gpu};
use crate::compute::Pool;
use crate::types::Result;

/// The most page-locked memory of a stream. It holds a colour 1080p image, and anything larger is
/// copied in several rounds.
const STAGING_BYTES: usize = 6 << 20;
/// The page-locked memory that a stream starts with. Such memory is slow to allocate, and streams
/// that only carry JPEG data or hits need little.
const FIRST_STAGING_BYTES: usize = 1 << 20;
/// A pool's only stream uploads in pieces of this size, so that the GPU fetches some while others
/// are being staged.
const PIECE_BYTES: usize = 256 << 10;
/// The most threads that stage one upload. One core takes about as long to stage an image as the
/// GPU takes to scan it, and more than four gain nothing.
const STAGING_THREADS: usize = 4;

/// A CUDA stream, with the page-locked memory that all its copies pass through.
pub struct Stream {
    pub(super) raw: Arc<CudaStream>,
    /// The event that a wait records. Waiting for it sleeps, whereas waiting for the stream itself
    /// keeps a core busy.
    done: CudaEvent,
    /// The page-locked memory. It is freed only once no copy can be using it.
    staging: ManuallyDrop<PinnedHostSlice<u8>>,
    /// How much of `staging` queued uploads may still be reading.
    staging_used: usize,
    /// Whether this is its pool's only stream. The other cores are then probably idle, so they help
    /// to upload, and a wait may keep a core busy.
    pub(super) is_alone: bool,
    /// The `Stream` and the buffers that searched the last frame made on this stream. They share
    /// its CUDA stream, and are kept for the next frame.
    pub(super) last_search: Pool<Box<dyn Any + Send>>,
}

impl Stream {
    pub(super) fn new(raw: Arc<CudaStream>) -> Result<Self> {
        let done = raw.context().new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC));
        let done = done.during("making a stream")?;
        let staging = ManuallyDrop::new(page_locked(&raw, FIRST_STAGING_BYTES)?);
        Ok(Self {
            raw,
            done,
            staging,
            staging_used: 0,
            is_alone: false,
            last_search: Pool::default(),
        })
    }

    /// Queues a copy of `values` to the start of `buffer`, which grows to hold them.
    pub fn upload<T: Abi + Pod>(&mut self, values: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        buffer.reserve(values.len())?;
        let rounds = bytemuck::cast_slice(values).chunks(STAGING_BYTES);
        for (bytes, target) in rounds.zip((buffer.ptr(self).address..).step_by(STAGING_BYTES)) {
            if self.staging_used + bytes.len() > self.staging.len() {
                self.wait()?;
                if bytes.len() > self.staging.len() {
                    *self.staging = page_locked(&self.raw, STAGING_BYTES)?;
                }
            }
            // SAFETY: the buffer is this stream's, and has room for all of `values`.
            unsafe { self.stage(bytes, target) }?;
        }
        Ok(())
    }

    /// Waits for all queued work, and returns this part of `buffer`.
    pub fn download<T: Abi + Pod>(
        &mut self,
        buffer: &Buffer<T>,
        part: Range<usize>,
    ) -> Result<Vec<T>> {
        let (mut values, round) =
            (Vec::with_capacity(part.len()), self.staging.len() / size_of::<T>());
        for start in part.clone().step_by(round) {
            values.extend_from_slice(self.peek(buffer, start..part.end.min(start + round))?);
        }
        Ok(values)
    }

    /// Like `download`, but lends the staging memory instead of copying from it. The part may be at
    /// most a mebibyte.
    pub fn peek<T: Abi + Pod>(&mut self, buffer: &Buffer<T>, part: Range<usize>) -> Result<&[T]> {
        Ok(self.peek_after(buffer, part, |_| ())?.0)
    }

    /// Like `peek`, but calls `meanwhile` before the wait, so that it can queue more work.
    pub fn peek_after<T: Abi + Pod, U>(
        &mut self,
        buffer: &Buffer<T>,
        part: Range<usize>,
        meanwhile: impl FnOnce(&Self) -> U,
    ) -> Result<(&[T], U)> {
        assert!(part.end <= buffer.capacity());
        let (source, bytes) =
            (buffer.ptr_at(self, part.start).address, part.len() * size_of::<T>());
        let staging = &mut self.staging.as_mut_slice().during("downloading")?[..bytes];
        // SAFETY: the source lies in the buffer. The stream runs in order, so earlier uploads have
        // finished with `staging` when this copy starts, and it is read only after the wait.
        unsafe { memcpy_dtoh_async(staging, source, self.raw.cu_stream()) }
            .during("downloading")?;
        let made = self.wait_after(meanwhile)?;
        Ok((bytemuck::cast_slice(&self.staging.as_slice().during("downloading")?[..bytes]), made))
    }

    /// Queues a copy of `bytes`, which must fit the rest of `staging`.
    ///
    /// # Safety
    /// `target` must have room for the bytes, in a buffer of this stream.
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

    /// Returns when all queued work is done.
    fn wait(&mut self) -> Result<()> {
        self.wait_after(|_| ())
    }

    fn wait_after<T>(&mut self, meanwhile: impl FnOnce(&Self) -> T) -> Result<T> {
        if !self.is_alone {
            self.done.record(&self.raw).during("running the kernels")?;
        }
        let made = meanwhile(self);
        let waited = if self.is_alone { self.raw.synchronize() } else { self.done.synchronize() };
        waited.during("running the kernels")?;
        self.staging_used = 0;
        Ok(made)
    }
}

fn page_locked(stream: &CudaStream, bytes: usize) -> Result<PinnedHostSlice<u8>> {
    // SAFETY: each byte is written, by the host or by a download, before it is read.
    unsafe { stream.context().alloc_pinned_with_flags(bytes, 0) }
        .during("allocating page-locked memory")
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
    let work_on_jobs = || {
        if let Err(error) = std::iter::from_fn(next).try_for_each(&work) {
            failure.get_or_init(|| error);
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads.min(rayon::current_num_threads()) {
            scope.spawn(|_| work_on_jobs());
        }
        work_on_jobs();
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Working memory for one stream. It grows to suit the largest image seen, and is then reused.
pub struct Buffer<T> {
    bytes: CudaSlice<u8>,
    element: PhantomData<T>,
}

impl<T: Abi + Pod> Buffer<T> {
    /// Makes a buffer with room for one value.
    pub fn new(stream: &Stream) -> Result<Self> {
        Self::allocate(&stream.raw, 1)
    }

    fn allocate(stream: &Arc<CudaStream>, len: usize) -> Result<Self> {
        // SAFETY: the memory may hold anything at first, and any bytes are a valid `Pod`.
        let bytes = unsafe { stream.alloc(len * size_of::<T>()) }.during("allocating")?;
        Ok(Self { bytes, element: PhantomData })
    }

    /// How many values there is room for.
    pub fn capacity(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }

    /// Makes room for `len` values. The content is then unspecified.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.capacity() {
            // The spare eighth saves a run of ever larger images from allocating for each.
            *self = Self::allocate(self.bytes.stream(), len + len / 8)?;
        }
        Ok(())
    }

    /// Makes room for `len` values, and queues their zeroing.
    pub fn fill_with_zeros(&mut self, len: usize) -> Result<()> {
        self.reserve(len)?;
        let stream = self.bytes.stream().clone();
        stream
            .memset_zeros(&mut self.bytes.slice_mut(..len * size_of::<T>()))
            .during("clearing memory")
    }

    /// A pointer for work on `stream`. Panics unless that is the stream that made the buffer.
    pub fn ptr(&self, stream: &Stream) -> DevicePtr<'_, T> {
        self.ptr_at(stream, 0)
    }

    /// Like `ptr`, but points to the value at `index`.
    pub fn ptr_at(&self, stream: &Stream, index: usize) -> DevicePtr<'_, T> {
        assert!(Arc::ptr_eq(&stream.raw, self.bytes.stream()), "the buffer is another stream's");
        self.ptr_for_any_stream(index)
    }

    fn ptr_for_any_stream(&self, index: usize) -> DevicePtr<'_, T> {
        assert!(index < self.capacity());
        let address =
            self.bytes.device_ptr(self.bytes.stream()).0 + (index * size_of::<T>()) as u64;
        DevicePtr { address, memory: PhantomData }
    }
}

/// A buffer that remembers which `S` its values were made from, and skips uploading them again.
pub struct CachedBuffer<S: ?Sized, T> {
    buffer: Buffer<T>,
    source: Option<Arc<S>>,
}

impl<S: ?Sized, T: Abi + Pod> CachedBuffer<S, T> {
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self { buffer: Buffer::new(stream)?, source: None })
    }

    /// Gives the buffer, after uploading what `values` returns unless the buffer was last loaded
    /// from this same `source`.
    pub fn load<V: AsRef<[T]>>(
        &mut self,
        stream: &mut Stream,
        source: &Arc<S>,
        values: impl FnOnce() -> V,
    ) -> Result<&Buffer<T>> {
        if !self.source.as_ref().is_some_and(|loaded| Arc::ptr_eq(loaded, source)) {
            self.source = None;
            stream.upload(values().as_ref(), &mut self.buffer)?;
            self.source = Some(source.clone());
        }
        Ok(&self.buffer)
    }
}

/// Read-only values that all streams share, such as a model's.
pub struct Table<T>(Buffer<T>);

impl<T: Abi + Pod> Table<T> {
    pub fn new(gpu: &Gpu, values: &[T]) -> Result<Self> {
        let (stream, bytes) = (gpu.context.default_stream(), bytemuck::cast_slice::<T, u8>(values));
        let bytes = stream.clone_htod(bytes).during("uploading the model")?;
        stream.synchronize().during("uploading the model")?;
        Ok(Self(Buffer { bytes, element: PhantomData }))
    }

    pub fn ptr(&self) -> DevicePtr<'_, T> {
        self.ptr_at(0)
    }

    pub fn ptr_at(&self, index: usize) -> DevicePtr<'_, T> {
        self.0.ptr_for_any_stream(index)
    }
}
