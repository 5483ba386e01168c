//! The JSON records that `--boxes` and `--resume` read back.

#![no_main]

use haarscan::{Error, Record};

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

fn read(file: &[u8]) {
    let text = String::from_utf8_lossy(file);
    let lines = 1..=1 + text.matches('\n').count();
    match Record::read_all(&text) {
        Ok(records) => {
            for (line, record) in records {
                assert!(lines.contains(&line));
                assert!(record.objects().iter().all(|object| object.rect.area() > 0));
                serde_json::to_string(&record).unwrap();
            }
        }
        Err(Error::Record { line, .. }) => assert!(lines.contains(&line)),
        Err(other) => panic!("the record is not blamed: {other:?}"),
    }
}
