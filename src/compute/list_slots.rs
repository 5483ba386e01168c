//! The layout of a list that kernels append to, in CUDA and in OpenCL.
//!
//! The first four bytes of slot 0 count the entries, which start at slot 1. An entry that does not
//! fit is still counted, which tells the host how much room to make before it launches again.

use bytemuck::Pod;

/// The number of slots that the host fetches before it knows the count. Few photos fill more.
pub const FIRST_SLOTS: usize = 1 + 2048;

/// How many entries the kernels appended, or tried to.
pub fn count<T: Pod>(slots: &[T]) -> usize {
    const { assert!(size_of::<T>() >= size_of::<u32>(), "a slot must hold the count") };
    let bytes = &bytemuck::bytes_of(&slots[0])[..size_of::<u32>()];
    bytemuck::pod_read_unaligned::<u32>(bytes) as usize
}
