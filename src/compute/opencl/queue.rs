//! A queue of work for the device, and the copies to and from it.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use bytemuck::Pod;
use cl3::command_queue::{
    create_command_queue, enqueue_fill_buffer, enqueue_map_buffer, enqueue_read_buffer,
    enqueue_unmap_mem_object, enqueue_write_buffer, finish, release_command_queue,
};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use cl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::buffer::allocate;
use super::raw::{During, Handle, discard_event};
use super::{Buffer, ClDevice};
use crate::types::Result;

/// A queue whose commands run in order. Each image in flight has its own, so that the images' work
/// overlaps.
pub struct Queue {
    staging: Staging,
    pub(super) handle: Handle,
}

impl Queue {
    pub fn new(device: &ClDevice) -> Result<Self> {
        // SAFETY: the device is the context's, and the queue is new.
        let handle = unsafe {
            let raw = create_command_queue(device.context.raw(), device.id(), 0);
            Handle::new(raw.during("making a queue")?, release_command_queue)
        };
        Ok(Self { staging: Staging::new(device, &handle)?, handle })
    }

    /// Queues a copy of `values` to the start of `buffer`, which grows to hold them.
    pub fn upload<T: Pod>(&mut self, values: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        buffer.reserve(values.len())?;
        let (queue, memory, staged) =
            (self.handle.raw(), buffer.memory.raw(), self.staging.start());
        let parts = bytemuck::cast_slice::<T, u8>(values).chunks(Staging::BYTES);
        for (part, offset) in parts.zip((0..).step_by(Staging::BYTES)) {
            finish(queue).during("uploading")?;
            let (bytes, source, none) = (part.len(), staged.cast(), ptr::null());
            // SAFETY: no command is using the staging memory, which has room for the part and
            // outlives the queue's work.
            unsafe {
                ptr::copy_nonoverlapping(part.as_ptr(), staged, bytes);
                discard_event(enqueue_write_buffer(
                    queue,
                    memory,
                    CL_NON_BLOCKING,
                    offset,
                    bytes,
                    source,
                    0,
                    none,
                ))
            }
            .during("uploading")?;
        }
        Ok(())
    }

    /// Makes room for `len` values in `buffer`, and queues their zeroing.
    pub fn fill_with_zeros<T: Pod>(&mut self, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
        buffer.reserve(len)?;
        let (queue, memory, bytes) = (self.handle.raw(), buffer.memory.raw(), len * size_of::<T>());
        let (zero, none) = (ptr::from_ref(&0u8).cast(), ptr::null());
        // SAFETY: the pattern is one byte, which the driver copies at once.
        unsafe { discard_event(enqueue_fill_buffer(queue, memory, zero, 1, 0, bytes, 0, none)) }
            .during("clearing memory")
    }

    /// Waits for all queued work, and returns this part of `buffer`.
    pub fn download<T: Pod>(&mut self, buffer: &Buffer<T>, part: Range<usize>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); part.len()];
        let (queue, memory, staged) =
            (self.handle.raw(), buffer.memory.raw(), self.staging.start());
        // On NVIDIA's driver, a read that waited in the queue would hold up all other queues'
        // copies.
        finish(queue).during("running the kernels")?;
        let offsets = (part.start * size_of::<T>()..).step_by(Staging::BYTES);
        let parts = bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_mut(Staging::BYTES);
        for (part, offset) in parts.zip(offsets) {
            let (bytes, target, none) = (part.len(), staged.cast(), ptr::null());
            // SAFETY: the staging memory has room for the part, and the call blocks until it is
            // written.
            unsafe {
                discard_event(enqueue_read_buffer(
                    queue,
                    memory,
                    CL_BLOCKING,
                    offset,
                    bytes,
                    target,
                    0,
                    none,
                ))
                .during("downloading")?;
                ptr::copy_nonoverlapping(staged, part.as_mut_ptr(), bytes);
            }
        }
        Ok(values)
    }
}

/// Waits for the queue. After an error, commands may still be queued, and some drivers crash if the
/// process exits meanwhile.
impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: no command follows.
        unsafe { self.staging.unmap(&self.handle) };
        _ = finish(self.handle.raw());
    }
}

impl ClDevice {
    /// Fails if the device can do no more work for this process.
    pub fn check(&self) -> Result<()> {
        let (mut queue, mut buffer) = (Queue::new(self)?, Buffer::new(self)?);
        queue.upload(&[0u32], &mut buffer)?;
        queue.download(&buffer, 0..1).map(drop)
    }
}

/// Mapped host memory that a queue's copies pass through. Such copies overlap with other queues'
/// kernels, whereas those from ordinary memory may not.
struct Staging {
    memory: Handle,
    start: *mut c_void,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Staging {}

impl Staging {
    /// The size of the memory. It holds a grey 1080p image, and anything larger is copied in
    /// rounds.
    const BYTES: usize = 2 << 20;

    fn new(device: &ClDevice, queue: &Handle) -> Result<Self> {
        let mut start = ptr::null_mut();
        // SAFETY: nothing is copied, and the mapping is of the whole buffer.
        unsafe {
            let memory = allocate(device, CL_MEM_ALLOC_HOST_PTR, Self::BYTES, ptr::null_mut())?;
            let (raw, access) = (memory.raw(), CL_MAP_READ | CL_MAP_WRITE);
            let (bytes, none) = (Self::BYTES, ptr::null());
            let mapped = enqueue_map_buffer(
                queue.raw(),
                raw,
                CL_BLOCKING,
                access,
                0,
                bytes,
                &mut start,
                0,
                none,
            );
            discard_event(mapped).during("mapping memory")?;
            Ok(Self { memory, start })
        }
    }

    /// The address of the memory, which is [`Self::BYTES`] long.
    fn start(&mut self) -> *mut u8 {
        self.start.cast()
    }

    /// # Safety
    /// No later command may use the memory.
    unsafe fn unmap(&mut self, queue: &Handle) {
        let (queue, memory) = (queue.raw(), self.memory.raw());
        // SAFETY: the address is that of the buffer's mapping.
        _ = unsafe {
            discard_event(enqueue_unmap_mem_object(queue, memory, self.start, 0, ptr::null()))
        };
    }
}
