//! Arrays in the device's memory.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use cl3::memory::{
    CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, create_buffer, release_mem_object,
};

use super::ClDevice;
use super::raw::{During, Handle};
use crate::types::Result;

/// Working memory for one queue. It grows to suit the largest image seen, and is then reused.
pub struct Buffer<T> {
    device: ClDevice,
    pub(super) memory: Handle,
    capacity: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Makes a buffer with room for one value.
    pub fn new(device: &ClDevice) -> Result<Self> {
        Self::with_capacity(device, 1)
    }

    fn with_capacity(device: &ClDevice, capacity: usize) -> Result<Self> {
        // SAFETY: nothing is copied.
        let memory = unsafe {
            allocate(device, CL_MEM_READ_WRITE, capacity * size_of::<T>(), ptr::null_mut())
        }?;
        Ok(Self { device: device.clone(), memory, capacity, element: PhantomData })
    }

    /// How many values there is room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Makes room for `len` values. The content is then unspecified.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.capacity {
            // The spare eighth saves a run of ever larger images from allocating for each.
            *self = Self::with_capacity(&self.device, len + len / 8)?;
        }
        Ok(())
    }
}

/// Read-only values that all queues share, such as a model's.
pub struct Table<T> {
    pub(super) memory: Handle,
    element: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    pub fn new(device: &ClDevice, values: &[T]) -> Result<Self> {
        // OpenCL has no empty buffers.
        let placeholder = [T::zeroed()];
        let values = if values.is_empty() { &placeholder } else { values };
        let (flags, source) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, values.as_ptr().cast_mut());
        // SAFETY: the driver reads `values`, and has finished with them when it returns.
        let memory = unsafe { allocate(device, flags, size_of_val(values), source.cast()) }?;
        Ok(Self { memory, element: PhantomData })
    }
}

/// # Safety
/// If `flags` ask for a copy, `source` must have this many `bytes`.
pub(super) unsafe fn allocate(
    device: &ClDevice,
    flags: u64,
    bytes: usize,
    source: *mut c_void,
) -> Result<Handle> {
    // SAFETY: the caller vouches for the source, and the buffer is new.
    unsafe {
        let raw = create_buffer(device.context.raw(), flags, bytes, source);
        Ok(Handle::new(
            raw.during(format_args!("allocating {} MiB", bytes.div_ceil(1 << 20)))?,
            release_mem_object,
        ))
    }
}
