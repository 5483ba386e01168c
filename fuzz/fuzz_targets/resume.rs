//! The reader of an interrupted run's records. What it keeps, it must keep again unchanged.

#![no_main]

use std::io::{self, Cursor};

#[path = "../../src/bin/haarscan/resume/reader.rs"]
mod reader;

fn kept(file: &[u8]) -> io::Result<Vec<u8>> {
    let (records, mut kept) = (reader::latest_records(file)?, Vec::new());
    reader::copy_records(Cursor::new(file), &records, &mut kept).expect("they were found there");
    Ok(kept)
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(once) = kept(file) {
        assert_eq!(kept(&once).unwrap(), once);
    }
});
