//! A `Batch` searches many sources, and gives their results in order.

use std::io::{self, Cursor};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock, mpsc};
use std::time::Duration;

use haarscan::{Batch, Cascade, Detector, Device, Error, Photo, Settings, Size, Source};
use image::{ImageFormat, imageops};

use crate::samples::{ASTRONAUT, detector, faces, portrait};

const TINY: &[u8] = b"P5 1 1 255 \0";
const PASSES_ALL: &str = "<opencv_storage><cascade><stageType>BOOST</stageType>
    <featureType>LBP</featureType><height>3</height><width>3</width>
    <featureParams><maxCatCount>256</maxCatCount></featureParams>
    <stages><_><stageThreshold>0</stageThreshold><weakClassifiers><_>
        <internalNodes>0 -1 0 0 0 0 0 0 0 0 0</internalNodes><leafValues>1 1</leafValues>
    </_></weakClassifiers></_></stages>
    <features><_><rect>0 0 1 1</rect></_></features></cascade></opencv_storage>";

fn batch(threads: usize) -> Batch {
    let mut batch = Batch::new(&detector(faces()));
    batch.threads = threads;
    batch
}

fn tiny<L>(label: L) -> (L, Source) {
    (label, Source::bytes(TINY))
}

#[test]
fn results_come_in_order_and_equal_those_of_one_image_at_a_time() {
    let file = |number: u32| {
        let mut file = Cursor::new(Vec::new());
        let side = if number.is_multiple_of(5) { 150 - number } else { 5 };
        imageops::thumbnail(&portrait(), side, side)
            .write_to(&mut file, ImageFormat::Jpeg)
            .unwrap();
        if number % 7 == 1 { b"broken".to_vec() } else { file.into_inner() }
    };
    let files: Vec<_> = (0..30).map(file).collect();
    for batch in [0, 1, 8].map(batch) {
        let results = batch.search(files.clone().into_iter().map(Source::bytes).enumerate());
        let results: Vec<_> = results.unwrap().collect();
        assert!(results.iter().map(|(label, _)| *label).eq(0..30));
        assert_eq!(results[0].1.as_ref().unwrap().detections.len(), 1);
        for (file, (_, result)) in files.iter().zip(results) {
            let alone = Photo::from_bytes(file, batch.decoding)
                .and_then(|photo| batch.detector.detect(photo.image()));
            let result = result.map(|findings| findings.detections);
            assert_eq!(
                result.map_err(|error| error.to_string()),
                alone.map_err(|error| error.to_string())
            );
        }
    }
}

#[test]
fn each_kind_of_source_gives_its_findings_or_its_error() {
    let cut = &std::fs::read(ASTRONAUT).unwrap()[..30_000];
    let sources = [
        Source::file(ASTRONAUT),
        Source::bytes(cut),
        Source::failed(io::Error::other("timed out")),
    ];
    let results = batch(2).search(sources.into_iter().enumerate()).unwrap();
    let results: Vec<_> = results.map(|(_, result)| result).collect();
    let [Ok(whole), Ok(cut), Err(failed)] = &results[..] else { panic!("{results:?}") };
    assert_eq!(
        (whole.size.width, whole.detections[0].rect.width, &whole.warning),
        (512, 96, &None)
    );
    assert_eq!(cut.warning.as_deref(), Some("the JPEG data ends early"));
    assert_eq!(failed.to_string(), "timed out");
}

#[test]
fn endless_sources_are_read_only_as_needed_and_dropping_ends_the_work() {
    let (read, searched) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (reader, searcher) = (read.clone(), searched.clone());
    let sources = std::iter::repeat_with(move || tiny(reader.fetch_add(1, SeqCst)));
    let results = batch(3).search_then(sources, move |_, _, _| searcher.fetch_add(1, SeqCst));
    assert_eq!(results.unwrap().take(3000).count(), 3000);
    assert!(read.load(SeqCst) < 4100);
    assert_eq!(Arc::strong_count(&searched), 1, "a worker outlives the results");
}

#[test]
fn each_source_is_answered_before_the_next_exists_and_a_stop_ends_the_wait() {
    let (batch, (send, sources)) = (batch(4), mpsc::channel());
    let mut results = batch.search(sources).unwrap();
    for label in 0..3 {
        assert!(!results.is_ready());
        send.send(tiny(label)).unwrap();
        while !results.is_ready() {
            std::thread::yield_now();
        }
        assert_eq!(results.next().unwrap().0, label);
    }
    let stop = batch.stop.clone();
    std::thread::spawn(move || stop.request());
    assert!(results.next().is_none());
    assert!(batch.stop.is_requested());
}

#[test]
fn a_panic_in_the_callers_step_costs_one_image() {
    let results = batch(1).search_then((0..3).map(tiny), |&label, photo, _| {
        assert!(label != 1, "a bug");
        photo.picture().width()
    });
    let results: Vec<_> = results.unwrap().map(|(_, result)| result).collect();
    assert!(
        matches!(&results[..], [Ok(1), Err(Error::Internal(message)), Ok(1)] if message == "a bug")
    );
}

#[test]
#[should_panic = "the list is broken"]
fn a_panic_among_the_sources_is_not_taken_for_their_end() {
    let sources = (0..).inspect(|&label| assert!(label < 2, "the list is broken")).map(tiny);
    batch(2).search(sources).unwrap().for_each(drop);
}

/// Waits until `count` reaches `least`, gives the threads time to raise it further, and returns it.
fn settled(count: &AtomicUsize, least: usize) -> usize {
    while count.load(SeqCst) < least {
        std::thread::yield_now();
    }
    std::thread::sleep(Duration::from_millis(300));
    count.load(SeqCst)
}

#[test]
fn large_sources_wait_unread_while_the_workers_are_busy() {
    let (read, gate) = (Arc::new(AtomicUsize::new(0)), Arc::new(RwLock::new(())));
    let (reader, workers_gate, closed) = (read.clone(), gate.clone(), gate.write().unwrap());
    let sources = std::iter::repeat_with(move || {
        let mut padded = vec![0; 100 << 20];
        padded[..TINY.len()].copy_from_slice(TINY);
        (reader.fetch_add(1, SeqCst), Source::bytes(padded))
    });
    let results = batch(32).search_then(sources, move |_, _, _| drop(workers_gate.read()));
    let waiting = settled(&read, 3);
    drop(closed);
    assert_eq!((waiting, results.unwrap().take(8).count()), (3, 8));
}

#[test]
fn large_results_stop_the_workers_while_nobody_takes_them() {
    // The cascade passes every window, and without grouping each one is a detection.
    let cascade = Cascade::from_bytes(PASSES_ALL.as_bytes()).unwrap();
    let mut settings = Settings::default();
    (settings.min_neighbors, settings.max_size) = (0, Size::new(3, 3));
    let mut batch = Batch::new(&Detector::new(&[cascade], &settings, Device::Cpu).unwrap());
    batch.threads = 2;
    let image = [b"P5 300 300 255 ".to_vec(), vec![0; 300 * 300]].concat();
    let alone = batch.search([((), Source::bytes(image.clone()))]).unwrap().next().unwrap().1;
    let fitting = (64 << 20) / size_of_val(&alone.unwrap().detections[..]);

    let searched = Arc::new(AtomicUsize::new(0));
    let searcher = searched.clone();
    let sources = std::iter::repeat_with(move || ((), Source::bytes(image.clone())));
    let results = batch.search_then(sources, move |_, _, _| searcher.fetch_add(1, SeqCst));
    // Vectors may have room for twice what they hold.
    let waiting = settled(&searched, fitting / 2);
    assert!(waiting <= fitting + batch.threads, "{waiting} wait where {fitting} fit");
    assert_eq!(results.unwrap().take(2 * waiting).count(), 2 * waiting);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_gpu_decodes_the_sound_baseline_files_and_no_result_changes() {
    let sound = std::fs::read(ASTRONAUT).unwrap();
    let others = ["tests/data/photos/arithmetic.jpg", "tests/data/photos/astronaut.png"];
    let [arithmetic, png] = others.map(|path| std::fs::read(path).unwrap());
    let files = [sound[..sound.len() / 2].to_vec(), sound, arithmetic, png, Vec::new()];
    let mut equalized = Settings::thorough();
    equalized.equalize = true;
    for (model, settings) in
        [("eye", Settings::default()), ("eye", equalized), ("yunet", Settings::default())]
    {
        let search = |device| {
            let detector = Detector::new(&[Cascade::builtin(model).unwrap()], &settings, device);
            let batch = Batch::new(&detector.unwrap());
            let results =
                batch.search(files.clone().map(|file| ((), Source::bytes(file)))).unwrap();
            (format!("{:?}", results.collect::<Vec<_>>()), batch.decoded_on_gpu())
        };
        let (expected, on_gpu) = search(Device::Cpu);
        assert_eq!((on_gpu, search(Device::Cuda(0))), (0, (expected, 1)));
    }
}
