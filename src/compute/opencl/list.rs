//! Results that kernels append, with no cap on their number.

use bytemuck::Pod;

use super::{Buffer, ClDevice, Queue};
use crate::types::Result;

/// This many entries come back with their count in one copy. Few photos give more.
const USUAL_ENTRIES: usize = 2048;

/// The first four bytes of slot 0 count the entries, which start at slot 1. An entry that does not
/// fit is still counted.
pub struct List<T> {
    slots: Buffer<T>,
}

impl<T: Pod> List<T> {
    pub fn new(device: &ClDevice, queue: &mut Queue) -> Result<Self> {
        const { assert!(size_of::<T>() >= size_of::<u32>(), "a slot must hold the count") };
        let mut slots = Buffer::new(device)?;
        queue.fill_with_zeros(&mut slots, 1 + USUAL_ENTRIES)?;
        Ok(Self { slots })
    }

    /// What the kernels that `launch` queues append, given the slots and how many entries fit.
    ///
    /// If more were counted, the list grows and `launch` is called again, unless `check_count`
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

            let first_slots = queue.download(&self.slots, 0..1 + USUAL_ENTRIES)?;
            let count: u32 = bytemuck::pod_read_unaligned(
                &bytemuck::bytes_of(&first_slots[0])[..size_of::<u32>()],
            );
            let count = count as usize;
            check_count(count)?;
            match count {
                ..=USUAL_ENTRIES => return Ok(first_slots[1..=count].to_vec()),
                _ if count <= capacity => return queue.download(&self.slots, 1..1 + count),
                _ => self.slots.reserve(1 + count)?,
            }
        }
    }
}
