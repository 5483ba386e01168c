//! The reader of an interrupted run's records. What it keeps, it must keep again unchanged.

#![no_main]

#[path = "../../src/bin/haarscan/resume/reader.rs"]
mod resume_reader;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let (mut kept, mut kept_again) = (Vec::new(), Vec::new());
    if let Ok(done) = resume_reader::keep_good(file, &mut kept) {
        assert_eq!(resume_reader::keep_good(kept.as_slice(), &mut kept_again).unwrap(), done);
        assert_eq!(kept_again, kept);
    }
});
