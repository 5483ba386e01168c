//! Results that kernels append, with no cap on their number.

use bytemuck::Pod;

use super::{Buffer, ClDevice, Queue};
use crate::compute::list_slots::{self, FIRST_SLOTS};
use crate::types::Result;

/// A list in the device's memory, which grows to hold all that kernels append.
pub struct List<T> {
    /// The count and the entries, laid out as [`list_slots`] describes.
    slots: Buffer<T>,
}

impl<T: Pod> List<T> {
    pub fn new(device: &ClDevice, queue: &mut Queue) -> Result<Self> {
        let mut slots = Buffer::new(device)?;
        queue.fill_with_zeros(&mut slots, FIRST_SLOTS)?;
        Ok(Self { slots })
    }

    /// Calls `launch` to queue kernels, and returns the entries that they append. `launch` is given
    /// the slots, and the number of entries that fit.
    ///
    /// If the entries do not fit, the list grows and `launch` is called again, unless `check_count`
    /// refuses their number.
    pub fn collect(
        &mut self,
        queue: &mut Queue,
        check_count: impl Fn(usize) -> Result<()>,
        mut launch: impl FnMut(&mut Queue, &Buffer<T>, u32) -> Result<()>,
    ) -> Result<Vec<T>> {
        loop {
            let capacity = self.slots.capacity() - 1;
            queue.fill_with_zeros(&mut self.slots, 1)?;
            launch(queue, &self.slots, capacity as u32)?;

            let first_slots = queue.download(&self.slots, 0..FIRST_SLOTS)?;
            let count = list_slots::count(&first_slots);
            check_count(count)?;
            match count {
                ..FIRST_SLOTS => return Ok(first_slots[1..=count].to_vec()),
                _ if count <= capacity => return queue.download(&self.slots, 1..1 + count),
                _ => self.slots.reserve(1 + count)?,
            }
        }
    }
}
