//! `haarscan detect`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use haarscan::Cropper;

use super::job::JobArgs;
use crate::output::Product;
use crate::records::Format;
use crate::run::{Job, Records};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct DetectArgs {
    /// How to print the results [default: jsonl]
    #[arg(short, long, conflicts_with = "paths")]
    format: Option<FormatName>,
    /// Write the results to FILE as they come, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the good records in the output FILE, and search only the other images
    #[arg(long, requires = "output", conflicts_with = "paths")]
    resume: bool,
    /// Print only the paths of images with a detection
    #[arg(short = 'l', long, group = "paths")]
    files_with_matches: bool,
    /// Print only the paths of images that were searched whole, and have none
    #[arg(short = 'L', long, group = "paths")]
    files_without_match: bool,
    /// End each of those paths with NUL instead of a newline
    #[arg(short = '0', long, requires = "paths")]
    null: bool,
    /// In video, number each face, and estimate its box where it was missed
    #[arg(long, conflicts_with = "paths")]
    track: bool,
    /// Write each image with its detections outlined
    ///
    /// PATH is a file if it has an image extension (one input only), or else a directory.
    #[arg(long, value_name = "PATH")]
    annotate: Option<PathBuf>,
    /// Write a picture of each detection
    #[arg(long, value_name = "DIR")]
    crop: Option<PathBuf>,
    /// Widen each crop on each side by this fraction of the box's size
    #[arg(long, value_name = "F", default_value_t = 0.0, requires = "crop")]
    crop_margin: f64,
    /// Write a YOLO label file for each image
    #[arg(long, value_name = "DIR")]
    yolo: Option<PathBuf>,
    /// Name the class that a -c finds; give one for each -c
    ///
    /// Records and COCO then have the name, --annotate shows it with the score, and --yolo also
    /// writes the data.yaml that Ultralytics loads.
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Vec<String>,
    #[command(flatten)]
    shared: JobArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    /// One JSON record a line
    Jsonl,
    /// One array of those records
    Json,
    /// A line of x, y, width, height and path for each detection
    Text,
    /// A row for each detection, or one for an image with none
    Csv,
    /// A COCO data set
    Coco,
}

impl DetectArgs {
    pub fn job(self) -> Result<Job> {
        let records = self.records();
        ensure!(
            !self.track || records.format != Format::Text,
            "text has no place for tracks; try -f csv"
        );
        let mut job = self.shared.job(records, &self.label, None)?;
        job.finder.tracks = self.track;
        let mut cropper = Cropper::new(&job.finder.detector);
        (cropper.size, cropper.margin) = (None, self.crop_margin);
        cropper.check()?;
        let places = [
            (Product::Annotated, self.annotate),
            (Product::Crops(cropper), self.crop),
            (Product::Labels, self.yolo),
        ];
        let asked = places.into_iter().filter_map(|(product, place)| Some((product, place?)));
        job.products.places = asked.collect();
        Ok(job)
    }

    fn records(&self) -> Records {
        let path = self.output.clone().unwrap_or("-".into());
        let (matching, terminator) = (self.files_with_matches, if self.null { 0 } else { b'\n' });
        let format = match self.format {
            None if matching || self.files_without_match => Format::Paths { matching, terminator },
            None | Some(FormatName::Jsonl) => Format::JsonLines,
            Some(FormatName::Json) => Format::JsonArray,
            Some(FormatName::Text) => Format::Text,
            Some(FormatName::Csv) => Format::Csv,
            Some(FormatName::Coco) => Format::Coco,
        };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_default = format == Format::JsonLines && self.format.is_none();
        if is_default && ["csv", "json"].contains(&&*extension) {
            log::warn!(
                "{} will hold JSON lines, whatever its name; say -f {extension} for that format, or \
                 -f jsonl to silence this",
                path.display()
            );
        }
        Records { path: Some(path), format, resume: self.resume, with_digests: false }
    }
}
