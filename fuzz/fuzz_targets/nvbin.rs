//! NVBIN, with its stated length put right so that inputs can grow and shrink.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    haarscan_fuzz::try_cascade(file);
    let mut mended = file.to_vec();
    if let Some(length) = mended.get_mut(4..8) {
        length.copy_from_slice(&(file.len() as u32).to_le_bytes());
    }
    if mended != file {
        haarscan_fuzz::try_cascade(&mended);
    }
});
