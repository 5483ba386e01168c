//! NVBIN, with its stated length put right so that inputs can grow and shrink.

#![no_main]

use haarscan_fuzz::{check, try_cascade};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file, try_cascade);
    let mut mended = file.to_vec();
    if let Some(length) = mended.get_mut(4..8) {
        length.copy_from_slice(&(file.len() as u32).to_le_bytes());
    }
    if mended != file {
        check(&mended, try_cascade);
    }
});
