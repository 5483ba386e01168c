//! Host memory that the device reads and writes directly.

use std::ffi::c_void;
use std::ptr;

use cl3::command_queue::{enqueue_map_buffer, enqueue_unmap_mem_object};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use cl3::types::CL_BLOCKING;

use super::ClDevice;
use super::buffer::allocate;
use super::error::During;
use super::handle::{Handle, forget};
use crate::types::Result;

/// Copies through it overlap with other queues' kernels. Those from ordinary memory may not.
pub struct Staging {
    memory: Handle,
    start: *mut c_void,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Staging {}

impl Staging {
    /// Holds a 1080p image. Anything larger goes in rounds.
    pub const BYTES: usize = 2 << 20;

    pub fn new(device: &ClDevice, queue: &Handle) -> Result<Self> {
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
            forget(mapped).during("mapping memory")?;
            Ok(Self { memory, start })
        }
    }

    /// The address of its [`Self::BYTES`].
    pub fn start(&mut self) -> *mut u8 {
        self.start.cast()
    }

    /// # Safety
    /// No later command may use the memory.
    pub unsafe fn unmap(&mut self, queue: &Handle) {
        let (queue, memory) = (queue.raw(), self.memory.raw());
        // SAFETY: the address is that of the buffer's mapping.
        _ = unsafe { forget(enqueue_unmap_mem_object(queue, memory, self.start, 0, ptr::null())) };
    }
}
