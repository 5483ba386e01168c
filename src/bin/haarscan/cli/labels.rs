//! `haarscan train` and `haarscan evaluate`, which both read a set of labels.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use haarscan::{Evaluation, Kind, Labels, Size, Trainer};

use super::job::DeviceArg;
use super::search::{ResourceArgs, SearchArgs, size};
use crate::commands::{Detections, Evaluate, Train};
use crate::run::start_threads;

#[derive(clap::Args)]
struct LabelArgs {
    /// Photos with boxes: haarscan's JSON lines, COCO, or OpenCV's info file
    #[arg(value_name = "LABELS")]
    file: PathBuf,
    /// The class of boxes to take, if there are several
    #[arg(long, value_name = "NAME", visible_alias = "class")]
    label: Option<String>,
    /// The folder that the photos' paths start from [default: that of LABELS, or the current one]
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(mut_arg("file", |arg| arg.help(
    "Photos with boxes: haarscan's JSON lines, COCO, or OpenCV's info file; or a folder of cut-outs"
)))]
pub struct TrainArgs {
    /// The cascade to write, ending in .xml or .nvbin
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    labels: LabelArgs,
    /// A folder of more photos, which show no object; cut-outs need one
    #[arg(long, value_name = "DIR")]
    backgrounds: Option<PathBuf>,
    /// The kind of features; lbp also finds objects of low contrast
    #[arg(long, value_name = "KIND", default_value = "haar", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["haar", "lbp"]).map(|name| features(&name)))]
    features: Kind,
    /// The size of the smallest object to find [default: chosen from the boxes]
    #[arg(long, value_name = "WxH", value_parser = size)]
    window: Option<Size>,
    /// The number of stages [default: as many as help]
    #[arg(long, value_name = "N")]
    stages: Option<usize>,
    /// Do not train on the objects' mirror images too
    #[arg(long)]
    no_mirror: bool,
    /// The same seed gives the same cascade, with any threads and on any device
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace FILE even if it is not a cascade that haarscan trained
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    device: DeviceArg,
}

#[derive(clap::Args)]
pub struct EvaluateArgs {
    #[command(flatten)]
    labels: LabelArgs,
    /// Measure the detections in FILE, JSON lines or COCO, and search nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = SearchArgs::names())]
    records: Option<PathBuf>,
    /// The least intersection over union at which a detection has found an object
    #[arg(long, value_name = "F", default_value_t = Evaluation::IOU)]
    iou: f64,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    device: DeviceArg,
}

impl LabelArgs {
    fn read(self) -> Result<Labels> {
        Ok(Labels::read(&self.file)?.choose(self.label.as_deref(), self.images)?)
    }
}

impl TrainArgs {
    pub fn train(self) -> Result<Train> {
        start_threads(self.resources.threads())?;
        let mut trainer = Trainer::default();
        (trainer.features, trainer.window, trainer.stages) =
            (self.features, self.window, self.stages);
        (trainer.mirror, trainer.seed) = (!self.no_mirror, self.seed);
        (trainer.backgrounds, trainer.max_pixels) = (self.backgrounds, self.resources.max_pixels);
        let (labels, device) = (self.labels.read()?, self.device.device);
        Ok(Train { trainer, labels, device, output: self.output, overwrite: self.overwrite })
    }
}

impl EvaluateArgs {
    pub fn evaluate(self) -> Result<Evaluate> {
        let detections = match self.records {
            Some(file) => Detections::Recorded(file),
            None => Detections::Searched(self.search.load()?.detector(self.device.device)?),
        };
        Ok(Evaluate {
            labels: self.labels.read()?,
            detections,
            iou: self.iou,
            prints_json: self.json,
        })
    }
}

fn features(name: &str) -> Kind {
    if name.eq_ignore_ascii_case("lbp") { Kind::Lbp } else { Kind::Haar }
}
