//! Asking for memory before it is needed, because a failed allocation ends the whole process.

use std::hint::black_box;
use std::io::{self, ErrorKind};

use crate::types::Result;

/// Asking costs system calls, which small images should not pay for.
const MAX_UNCHECKED_BYTES: u64 = 16 << 20;
/// For stacks, tiles, records and whatever else no estimate covers.
const SPARE_BYTES: u64 = 32 << 20;

/// Fails unless the system would grant `bytes` now. It touches none of them.
pub fn ensure_memory(bytes: u64) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let length = bytes.saturating_add(SPARE_BYTES).try_into().unwrap_or(usize::MAX);
    if bytes > MAX_UNCHECKED_BYTES && trial.try_reserve_exact(length).is_err() {
        let fault = format!("out of memory: the system refuses the {} MiB needed", length >> 20);
        return Err(io::Error::new(ErrorKind::OutOfMemory, fault).into());
    }
    black_box(trial);
    Ok(())
}
