//! Arrays in the GPU's memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr as _};

use super::{Abi, DevicePtr, During, Gpu, Stream};
use crate::types::Result;

/// Working memory for one stream. It grows to suit the largest image seen, and is then reused.
pub struct Buffer<T> {
    bytes: CudaSlice<u8>,
    element: PhantomData<T>,
}

impl<T: Abi + Pod> Buffer<T> {
    /// With room for one value.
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

    /// The same, to the value at `index`.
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

    /// The buffer, holding what `values` makes of `source`.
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
