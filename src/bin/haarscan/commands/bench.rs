//! `haarscan bench`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::{Result, anyhow, ensure};
use haarscan::{DecodeOptions, Decoder, Detection, Device, Image, Photo, Source};
use serde::Serialize;

use crate::console::explain;
use crate::exit::Status;
use crate::input::{self, Entry, Filter};
use crate::run::Search;

/// How long each figure is measured for, unless one pass over the images takes longer.
const PERIOD: Duration = Duration::from_secs(1);

pub struct Bench {
    pub inputs: Vec<PathBuf>,
    pub filter: Filter,
    pub search: Search,
    /// If this is empty, the CPU and every NVIDIA GPU are timed.
    pub devices: Vec<Device>,
    pub prints_json: bool,
}

#[derive(Serialize)]
struct Figures {
    images: usize,
    decoding: Times,
    devices: Vec<DeviceFigures>,
    same_results: bool,
}

#[derive(Serialize)]
struct DeviceFigures {
    device: String,
    hardware: String,
    detections: usize,
    #[serde(flatten)]
    times: Times,
    #[serde(skip)]
    results: Vec<Vec<Detection>>,
}

#[derive(Serialize)]
struct Times {
    single_ms: f64,
    batch_ms: f64,
    images_per_second: f64,
    threads: usize,
}

impl Bench {
    /// Returns the text to print, and a failing status if the devices disagree.
    pub fn run(self) -> Result<(String, Status)> {
        let Self { inputs, filter, search, mut devices, prints_json } = self;
        let entries = input::walk(inputs.into_iter().map(Entry::Named), filter);
        let paths: Vec<_> = entries.map(|entry| entry.path().to_owned()).collect();
        ensure!(!paths.is_empty(), "the inputs hold no images");
        let options = search.detector(Device::Cpu)?.decode_options();
        let decode = |path| Photo::open(path, options).map_err(|error| anyhow!(explain(error)));
        let photos = paths.iter().map(decode).collect::<Result<Vec<_>>>()?;
        let images: Vec<_> = photos.iter().map(Photo::image).collect();

        if devices.is_empty() {
            devices = [vec![Device::Cpu], Device::cards().unwrap_or_default()].concat();
        }
        let devices = devices.into_iter().map(|device| time_device(device, &images, &search));
        let devices = devices.collect::<Result<Vec<_>>>()?;
        let same_results = agree(&devices, &paths);
        let decoding = time_decoding(&paths, options, search.threads)?;

        let figures = Figures { images: images.len(), decoding, devices, same_results };
        let text =
            if prints_json { serde_json::to_string(&figures)? + "\n" } else { figures.table() };
        Ok((text, if same_results { Status::Success } else { Status::Incomplete }))
    }
}

fn time_decoding(paths: &[PathBuf], options: DecodeOptions, threads: usize) -> Result<Times> {
    Times::measure(paths.len(), threads, || {
        let mut decoder = Decoder::new(options);
        move |image: usize| {
            let photo = decoder.decode(Source::file(&paths[image]))?;
            decoder.recycle(photo);
            Ok(())
        }
    })
}

fn time_device(device: Device, images: &[Image], search: &Search) -> Result<DeviceFigures> {
    let detector = search.detector(device)?;
    detector.warm_up();
    let results: Vec<_> =
        images.iter().map(|&image| detector.detect(image)).collect::<Result<_, _>>()?;
    let times = Times::measure(images.len(), search.threads, || {
        |image: usize| {
            let same = detector.detect(images[image])? == results[image];
            ensure!(same, "{device} gave two different results for one image");
            Ok(())
        }
    })?;
    Ok(DeviceFigures {
        device: device.to_string(),
        hardware: device.describe()?,
        detections: results.iter().map(Vec::len).sum(),
        times,
        results,
    })
}

/// Whether all devices found the same. Each image on which one differs from the first is logged.
fn agree(devices: &[DeviceFigures], paths: &[PathBuf]) -> bool {
    let first = &devices[0];
    for other in &devices[1..] {
        for (image, path) in paths.iter().enumerate() {
            if other.results[image] != first.results[image] {
                log::error!("{}: {} and {} disagree", path.display(), first.device, other.device);
            }
        }
    }
    devices.iter().all(|other| other.results == first.results)
}

impl Times {
    fn measure<W: FnMut(usize) -> Result<()>>(
        images: usize,
        threads: usize,
        new_worker: impl Fn() -> W + Sync,
    ) -> Result<Self> {
        let single_ms = one_at_a_time(images, new_worker())?;
        // A short first run lets each thread allocate its memory, which on a GPU can take a tenth
        // of the period.
        in_a_batch(images, threads, PERIOD / 4, &new_worker)?;
        let batch_ms = in_a_batch(images, threads, PERIOD, &new_worker)?;
        Ok(Self { single_ms, batch_ms, images_per_second: 1000.0 / batch_ms, threads })
    }

    fn row(&self, name: &str, note: &str) -> String {
        let Self { single_ms, batch_ms, images_per_second: rate, threads } = self;
        format!("{name:10}{single_ms:12.3}{batch_ms:12.3}{rate:12.1}{threads:9}  {note}\n")
    }
}

impl Figures {
    fn table(&self) -> String {
        let mut table = "             ms, alone   ms, batch    images/s  threads\n".to_owned();
        table += &self.decoding.row("decoding", "not part of the rows below");
        for device in &self.devices {
            table += &device.times.row(&device.device, &device.hardware);
        }
        let verdict = match (self.devices.len(), self.same_results) {
            (1, _) => "",
            (_, true) => ", the same on every device",
            (_, false) => ", but the devices disagree",
        };
        table
            + &format!("{} found in {} images{verdict}\n", self.devices[0].detections, self.images)
    }
}

/// The milliseconds per image when images are done one at a time. It is the mean, over all images,
/// of each image's median time.
fn one_at_a_time(images: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let mut times = vec![Vec::new(); images];
    let started = Instant::now();
    while times[0].is_empty() || started.elapsed() < PERIOD {
        for (image, times) in times.iter_mut().enumerate() {
            let started = Instant::now();
            work(image)?;
            times.push(started.elapsed());
        }
    }
    let medians = times.iter_mut().map(|times| {
        times.sort_unstable();
        times[times.len() / 2]
    });
    Ok(milliseconds(medians.sum(), images))
}

/// The milliseconds per image when several `threads` work at once for about `period`. Each thread
/// gets its own worker from `new_worker`.
fn in_a_batch<W: FnMut(usize) -> Result<()>>(
    images: usize,
    threads: usize,
    period: Duration,
    new_worker: impl Fn() -> W + Sync,
) -> Result<f64> {
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let started = Instant::now();
    let run = || -> Result<usize> {
        let (mut work, mut done) = (new_worker(), 0);
        loop {
            let ticket = next.fetch_add(1, Ordering::Relaxed);
            // The run ends only after a whole pass, so that every image has the same weight.
            if started.elapsed() >= period {
                end.fetch_min(ticket.max(1).next_multiple_of(images), Ordering::Relaxed);
            }
            if ticket >= end.load(Ordering::Relaxed) {
                return Ok(done);
            }
            work(ticket % images)?;
            done += 1;
        }
    };
    let done = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        let ends = threads.into_iter().map(|thread| thread.join());
        ends.map(|end| end.unwrap_or_else(|panic| panic::resume_unwind(panic))).sum::<Result<_>>()
    })?;
    Ok(milliseconds(started.elapsed(), done))
}

fn milliseconds(total: Duration, images: usize) -> f64 {
    1000.0 * total.as_secs_f64() / images as f64
}
