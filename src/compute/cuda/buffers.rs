//! Device memory that grows to the largest image seen and is then reused.

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, DeviceRepr, PinnedHostSlice, ValidAsZeroBits};

use super::{During, Lane};
use crate::types::Result;

/// An array on the card, for use on one lane.
pub struct Buffer<T>(CudaSlice<T>);

impl<T: DeviceRepr + Pod> Buffer<T> {
    pub fn new(lane: &Lane) -> Result<Self> {
        Self::with_len(lane, 1)
    }

    fn with_len(lane: &Lane, len: usize) -> Result<Self> {
        // SAFETY: any bytes are a valid `Pod`.
        unsafe { lane.stream.alloc(len) }.map(Self).during("allocating")
    }

    /// Makes room for `len` values. The content is then unspecified.
    pub fn reserve(&mut self, lane: &Lane, len: usize) -> Result<()> {
        if len > self.0.len() {
            // The spare eighth saves a run of ever larger images from allocating for each.
            *self = Self::with_len(lane, len + len / 8)?;
        }
        Ok(())
    }

    /// Queues the zeroing of every value.
    pub fn clear(&mut self, lane: &Lane) -> Result<()>
    where
        T: ValidAsZeroBits,
    {
        lane.stream.memset_zeros(&mut self.0).during("clearing memory")
    }

    pub fn address(&self) -> u64 {
        super::address(&self.0)
    }

    pub fn slice(&self) -> &CudaSlice<T> {
        &self.0
    }

    pub fn slice_mut(&mut self) -> &mut CudaSlice<T> {
        &mut self.0
    }
}

/// This many entries come back with their count in one copy. Few photos give more.
const USUAL_ENTRIES: usize = 2048;

/// Entries that kernels append, with no cap on their number.
///
/// A kernel gets `slots` and `capacity`. The first four bytes of slot 0 count the entries: it
/// takes `i = atomicAdd(count, 1)`, and writes slot `1 + i` if `i < capacity`.
pub struct List<T> {
    slots: Buffer<T>,
    first_slots: PinnedHostSlice<T>,
}

impl<T: DeviceRepr + ValidAsZeroBits + Pod> List<T> {
    pub fn new(lane: &Lane) -> Result<Self> {
        // SAFETY: any bytes are a valid `Pod`.
        let first_slots =
            unsafe { lane.stream.context().alloc_pinned_with_flags(1 + USUAL_ENTRIES, 0) };
        Ok(Self {
            slots: Buffer::with_len(lane, 1 + USUAL_ENTRIES)?,
            first_slots: first_slots.during("allocating page-locked memory")?,
        })
    }

    /// What the kernels queued by `launch(lane, slots, capacity)` append.
    /// If the entries do not fit, the list grows and `launch` is called again.
    pub fn collect(
        &mut self,
        lane: &mut Lane,
        mut launch: impl FnMut(&Lane, &mut CudaSlice<T>, u32) -> Result<()>,
    ) -> Result<Vec<T>> {
        loop {
            let slots = self.slots.slice_mut();
            let capacity = u32::try_from(slots.len() - 1).unwrap_or(u32::MAX);
            // SAFETY: a `Pod` may be seen as bytes.
            let mut count =
                unsafe { slots.transmute_mut::<u8>(4) }.expect("a slot holds the count");
            lane.stream.memset_zeros(&mut count).during("clearing the results")?;
            launch(lane, slots, capacity)?;

            let first_slots = self.first_slots.as_mut_slice().during("fetching the results")?;
            let usual = slots.slice(..first_slots.len());
            lane.stream.memcpy_dtoh(&usual, first_slots).during("fetching the results")?;
            lane.wait()?;
            let count: u32 =
                bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&first_slots[0])[..4]);
            crate::models::common::hits::check_count(count as usize)?;
            let entries = 1..1 + count as usize;
            if let Some(entries) = first_slots.get(entries.clone()) {
                return Ok(entries.to_vec());
            }
            if count <= capacity {
                let entries =
                    lane.stream.clone_dtoh(&slots.slice(entries)).during("fetching the results")?;
                return lane.wait().map(|()| entries);
            }
            self.slots.reserve(lane, entries.end)?;
        }
    }
}
