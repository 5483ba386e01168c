//! The JSON that the command reads back: the records of `--boxes`, and for `--resume` the records,
//! the journal and the stored settings.

#![no_main]
#![expect(dead_code, unused_imports, reason = "the included files serve the whole command")]

#[path = "../../src/bin/haarscan/files/mod.rs"]
mod files;

#[path = "../../src/bin/haarscan/records/boxes/mod.rs"]
mod boxes;

#[path = "../../src/bin/haarscan/resume"]
mod resume {
    pub mod journal;
    pub mod reader;
    pub mod settings;
    mod stamp;
    use stamp::Stamp;
}

/// Stands in for the command's module, which would bring in most of the rest.
mod input {
    use std::path::PathBuf;

    pub struct Origin {
        pub path: PathBuf,
        pub position: Option<haarscan::Position>,
    }

    impl Origin {
        pub fn frame(&self) -> Option<u64> {
            self.position.map(|position| position.frame)
        }
    }

    pub fn path_from_bytes(name: &[u8]) -> PathBuf {
        String::from_utf8_lossy(name).into_owned().into()
    }
}

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, process};

use haarscan::{DecodeOptions, Decoder, Photo, Position, Rect, Source};
use resume::{journal, reader, settings};

/// Holds the input, and is linked to under the names of its own journal and settings.
static RESULTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = env::temp_dir().join(format!("haarscan-fuzz-{}", process::id()));
    let results = directory.join("results");
    fs::create_dir_all(&directory).and_then(|()| fs::write(&results, "")).unwrap();
    let journal = directory.join(files::companion_name(&results, "journal"));
    for name in [journal, settings::path(&results)] {
        fs::hard_link(&results, name).unwrap();
    }
    results
});

/// A photo, and the three frames of an animation.
static IMAGES: LazyLock<Vec<(Option<Position>, Photo)>> = LazyLock::new(|| {
    let mut options = DecodeOptions::default();
    options.all_frames = true;
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/formats");
    let sources =
        ["small.png", "three-frames.gif"].map(|it| Source::frames(directory.join(it), options));
    let decode = |(position, source)| (position, Decoder::new(options).decode(source).unwrap());
    sources.into_iter().flatten().map(decode).collect()
});

libfuzzer_sys::fuzz_target!(|file: &[u8]| haarscan_fuzz::check(file, read));

fn read(file: &[u8]) {
    if let Ok(once) = kept(file) {
        assert_eq!(kept(&once).unwrap(), once);
    }
    fs::write(&*RESULTS, file).unwrap();
    journal::read(&RESULTS).expect("a damaged note is passed over");
    let current = serde_json::from_str(r#"{"min-neighbors": 3, "roi": []}"#).unwrap();
    settings::check(&RESULTS, &current, &current).ok();

    let Ok(boxes) = boxes::Boxes::read(&RESULTS) else { return };
    for (position, photo) in &*IMAGES {
        let origin = input::Origin { path: "a".into(), position: *position };
        let Ok(findings) = boxes.findings(&origin, photo) else { continue };
        let whole = Rect::covering(findings.size);
        assert!(findings.detections.iter().all(|it| it.rect.intersection(whole).is_some()));
    }
    boxes.warn_of_unused();
}

fn kept(file: &[u8]) -> io::Result<Vec<u8>> {
    let (records, mut kept) = (reader::latest_records(file)?, Vec::new());
    reader::copy_records(Cursor::new(file), &records, &mut kept).expect("they were found there");
    Ok(kept)
}
