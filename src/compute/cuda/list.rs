//! Results that kernels append, with no cap on their number.

use bytemuck::Pod;

use super::{Abi, Buffer, DevicePtr, Stream};
use crate::compute::list_slots::{self, FIRST_SLOTS};
use crate::types::Result;

/// The host's side of `cuda/common/list.cuh`.
pub struct List<T> {
    /// The count and the entries, laid out as [`list_slots`] describes.
    slots: Buffer<T>,
}

/// The argument for a kernel's `List<T>` parameter.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ListPtr<'a, T> {
    slots: DevicePtr<'a, T>,
    capacity: u64,
}

const _: () = assert!(size_of::<ListPtr<u32>>() == 16);
// SAFETY: it is `repr(C)`, and both fields are `Abi`.
unsafe impl<T: Abi> Abi for ListPtr<'_, T> {}

impl<T: Abi + Pod> List<T> {
    pub fn new(stream: &Stream) -> Result<Self> {
        let mut slots = Buffer::new(stream)?;
        // `collect` copies all these slots, and compute-sanitizer would report any unwritten one.
        slots.fill_with_zeros(FIRST_SLOTS)?;
        Ok(Self { slots })
    }

    /// Calls `launch` to queue kernels, and returns the entries that they append to the list.
    ///
    /// If the entries do not fit, the list grows and `launch` is called again, unless `check_count`
    /// refuses their number.
    pub fn collect(
        &mut self,
        stream: &mut Stream,
        check_count: impl Fn(usize) -> Result<()>,
        mut launch: impl FnMut(&Stream, ListPtr<T>) -> Result<()>,
    ) -> Result<Vec<T>> {
        loop {
            let capacity = self.slots.capacity() - 1;
            self.slots.fill_with_zeros(1)?;
            launch(stream, ListPtr { slots: self.slots.ptr(stream), capacity: capacity as u64 })?;

            let first_slots = stream.peek(&self.slots, 0..FIRST_SLOTS)?;
            let count = list_slots::count(first_slots);
            check_count(count)?;
            if count < FIRST_SLOTS {
                return Ok(first_slots[1..=count].to_vec());
            }
            if count <= capacity {
                return stream.download(&self.slots, 1..1 + count);
            }
            self.slots.reserve(1 + count)?;
        }
    }
}
