//! `haarscan bench`.

mod timing;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use haarscan::{Decoder, Detection, Device, Image, Photo, Source};
use serde::Serialize;

use super::{Status, print};
use crate::cli::resources::{RESOURCES, ResourceArgs};
use crate::cli::search::{SearchArgs, Setup};
use crate::input::{self, Entry, explain};

#[derive(clap::Args)]
pub struct Args {
    /// Images or directories; all are held in memory
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    /// A device to time: cpu, cuda[:N] or opencl[:N]; repeatable [default: the CPU and every NVIDIA
    /// GPU]
    #[arg(short, long, help_heading = RESOURCES)]
    device: Vec<Device>,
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

pub fn run(args: &Args) -> Result<Status> {
    let setup = Setup::load(&args.search, &args.resources)?;
    let named = args.inputs.clone().into_iter().map(Entry::Named);
    let paths: Vec<_> =
        input::walk(named, input::Filter::default()).map(|it| it.path().to_owned()).collect();
    ensure!(!paths.is_empty(), "the inputs hold no images");
    let photos = decode_all(&paths, &setup)?;
    let images: Vec<_> = photos.iter().map(Photo::image).collect();

    let mut devices = args.device.clone();
    if devices.is_empty() {
        devices = [vec![Device::Cpu], Device::cards().unwrap_or_default()].concat();
    }
    let devices = devices.into_iter().map(|device| time_device(device, &images, &setup));
    let devices = devices.collect::<Result<Vec<_>>>()?;
    let same_results = agree(&devices, &paths);
    let decoding = time_decoding(&paths, &setup)?;

    let figures = Figures { images: images.len(), decoding, devices, same_results };
    print(if args.json { serde_json::to_string(&figures)? + "\n" } else { figures.table() })?;
    Ok(if same_results { Status::Success } else { Status::Incomplete })
}

fn decode_all(paths: &[PathBuf], setup: &Setup) -> Result<Vec<Photo>> {
    let decode = |path| Photo::open(path, setup.decoding).map_err(|error| anyhow!(explain(error)));
    paths.iter().map(decode).collect()
}

fn time_decoding(paths: &[PathBuf], setup: &Setup) -> Result<Times> {
    Times::measure(paths.len(), setup.jobs, || {
        let mut decoder = Decoder::new(setup.decoding);
        move |image: usize| {
            let photo = decoder.decode(Source::file(&paths[image]))?;
            decoder.recycle(photo);
            Ok(())
        }
    })
}

fn time_device(device: Device, images: &[Image], setup: &Setup) -> Result<DeviceFigures> {
    let detector = setup.detector(device)?;
    detector.warm_up();
    let results: Vec<_> = images.iter().map(|&it| detector.detect(it)).collect::<Result<_, _>>()?;
    let times = Times::measure(images.len(), setup.jobs, || {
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

/// Reports each image on which a device differs from the first.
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
        let single_ms = timing::one_at_a_time(images, new_worker())?;
        let batch_ms = timing::in_a_batch(images, threads, new_worker)?;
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
