//! `haarscan blur` and `haarscan crop`, which are run for their pictures and print no records.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Arg;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use haarscan::{Cropper, Effort, MetadataKind, Redactor, Shape, Size, Spot, Style};
use serde::de::DeserializeOwned;

use super::job::JobArgs;
use super::review::PageArgs;
use super::search::{SearchArgs, size};
use crate::input::looks_like_image;
use crate::output::Product;
use crate::paths::{file_name, is_stream, resolve};
use crate::records::Format;
use crate::review::{Copies, Review};
use crate::run::{Job, Records};

const MIN_SCORE_HELP: &str =
    "Hide what scores at least S [default: 0.53; 0.5 if quick or thorough]";

#[derive(Clone, clap::Args)]
#[command(mut_arg("min-score", |arg| arg.help(MIN_SCORE_HELP)))]
#[command(mut_arg("all_frames", |arg| arg.hide(true)))]
#[command(mut_arg("second-look", |arg| arg.hide(true)))]
#[command(mut_arg("port", |arg| arg.requires("review")))]
#[command(mut_arg("no_open", |arg| arg.requires("review")))]
#[command(mut_args(|arg| short_help(arg, &["style", "keep", "only", "quick", "review"])))]
pub struct BlurArgs {
    /// A directory for the copies; or for one input a picture, a video, or -
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Check and correct the boxes in a browser before the copies are written
    ///
    /// Edits are saved in the file of --records or --boxes, or else in the working directory, under
    /// OUT's name with .review.jsonl added. After Ctrl-C, the same command carries on.
    #[arg(long)]
    pub review: bool,
    /// What takes a face's place: blur, pixelate or solid
    #[arg(long, default_value = "blur", hide_possible_values = true)]
    #[arg(value_parser = variants::<Style>(&["blur", "pixelate", "solid"]))]
    style: Style,
    /// Hide an ellipse around the box, or just the box
    ///
    /// auto hides just the box if that is at least twice as wide as high, like a number plate.
    #[arg(long, default_value = "auto", hide_possible_values = true)]
    #[arg(value_parser = variants::<Shape>(&["auto", "ellipse", "box"]))]
    shape: Shape,
    /// Also hide this part of a box's size on each side
    #[arg(long, value_name = "F", default_value_t = Redactor::MARGIN)]
    margin: f64,
    /// In video, cover a face this long before and after it is seen
    #[arg(long, value_name = "SECONDS", default_value_t = Redactor::HOLD)]
    hold: f64,
    /// Leave the face at this point visible; in video, along its track
    ///
    /// It may be repeated. SECONDS is when the face is there, and 0 by default. Where it is in
    /// doubt which face is the chosen one, both are hidden, and a warning gives the time.
    #[arg(long, value_name = "X,Y[@SECONDS]", conflicts_with = "only")]
    keep: Vec<Spot>,
    /// Hide only the face at this point; repeatable, like --keep
    #[arg(long, value_name = "X,Y[@SECONDS]")]
    only: Vec<Spot>,
    /// Take no second look: faster, but misses sideways, dark and small faces
    #[arg(long, conflicts_with_all = ["thorough", "second-look", "boxes"])]
    quick: bool,
    /// Encode video with another of ffmpeg's encoders, such as h264_nvenc
    ///
    /// The default is libx264; libx265 for HDR; and libvpx-vp9 in WebM.
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("min-score", |arg| arg.help("Keep results that score at least S [default: 0.75; with --mirror 0.7]")))]
#[command(mut_args(|arg| short_help(arg, &["size", "align", "largest", "group"])))]
pub struct CropArgs {
    /// A directory; or for one photo with --largest or --group, a picture or -
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The size of each portrait, in pixels
    #[arg(long, value_name = "N|WxH", value_parser = size, default_value_t = Cropper::SIZE)]
    size: Size,
    /// Turn each face upright, with its eyes level
    #[arg(long)]
    align: bool,
    /// Make one picture of each photo, with all its faces in view
    ///
    /// It has the photo's own name. A photo with no face gives a picture of its middle.
    #[arg(long, conflicts_with_all = ["align", "largest"])]
    group: bool,
    /// Fit each face to the 112x112 template of ArcFace recognition models
    #[arg(long, conflicts_with_all = ["size", "margin", "group"])]
    arcface: bool,
    /// Leave this part of a box's size on each side, where it fits
    #[arg(long, value_name = "F", default_value_t = Cropper::MARGIN)]
    margin: f64,
    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(Clone, clap::Args)]
#[command(mut_arg("cascade", |arg| arg.default_value("yunet")))]
struct SharedArgs {
    /// Write the records of `detect` to FILE, as JSON lines
    #[arg(long, value_name = "FILE")]
    records: Option<PathBuf>,
    /// Keep the good records in that FILE, and do only the other inputs
    #[arg(long, requires = "records")]
    resume: bool,
    /// Take the boxes from a file of records, and search nothing
    ///
    /// FILE is JSON lines from --records or from `detect`, which you may edit. A record needs only
    /// path, frame if the input has several, and detections with x, y, width and height. With
    /// until, its boxes apply from frame up to that frame. An input whose records are missing or in
    /// doubt gets an error, and no copy.
    #[arg(long, value_name = "FILE", conflicts_with_all = SearchArgs::names())]
    boxes: Option<PathBuf>,
    /// Keep these of the input's tags: rights, date, camera, place [default: none]
    ///
    /// rights are the author and the copyright. A thumbnail, a maker's note, a serial number or a
    /// person's name on a face is never kept.
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = variants::<MetadataKind>(&["rights", "date", "camera", "place"]))]
    metadata: Vec<MetadataKind>,
    #[command(flatten)]
    job: JobArgs,
}

impl BlurArgs {
    pub fn job(self) -> Result<Job> {
        let effort = match self.shared.job.search.is_given("thorough") {
            true => Effort::Thorough,
            false if self.quick => Effort::Quick,
            false => Effort::Usual,
        };
        let (mut job, metadata) = self.shared.job()?;
        let mut redactor = Redactor::new(&job.finder.detector);
        (redactor.quality, redactor.encoder, redactor.metadata) =
            (job.products.quality, self.encoder, metadata);
        (redactor.effort, redactor.style, redactor.shape) = (effort, self.style, self.shape);
        (redactor.margin, redactor.hold) = (self.margin, self.hold);
        let is_one_file = job.inputs.only().is_some_and(|input| !input.is_dir());
        ensure!(
            is_one_file || (self.keep.is_empty() && self.only.is_empty()),
            "--keep and --only point at faces in one photo or video, so give just that one"
        );
        (redactor.keep, redactor.only) = (self.keep, self.only);
        redactor.check()?;
        job.inputs.filter.all_frames = true;
        job.finder.detector = redactor.hiding_detector()?;
        job.products.places.push((Product::Blurred(redactor), self.output));
        Ok(job)
    }

    /// Plans `blur --review` as two jobs with a review between them. The first searches each input
    /// that has no record yet, unless `--boxes` was given. The second makes the copies from the
    /// records.
    pub fn review_plan(self) -> Result<Review> {
        let (mut first, mut last) = (self.clone(), self.clone());
        let records = match self.shared.boxes.clone() {
            Some(boxes) => boxes,
            None => {
                let records =
                    self.shared.records.map_or_else(|| default_records(&self.output), Ok)?;
                (first.shared.records, first.shared.resume) = (Some(records.clone()), true);
                (last.shared.records, last.shared.resume) = (None, false);
                // The first job applies `--keep`, `--only` and `--hold`, and its records hold the
                // result.
                (last.keep, last.only, last.hold) = (Vec::new(), Vec::new(), Redactor::HOLD);
                last.shared.boxes = Some(records.clone());
                records
            }
        };
        ensure!(
            last.keep.is_empty() && last.only.is_empty(),
            "with --boxes and --review, choose the faces to keep in the page"
        );
        let mut search = first.job()?;
        ensure!(
            search.inputs.are_repeatable() && !is_stream(&self.output) && !is_stream(&records),
            "--review takes only files and directories, since it comes back to them"
        );
        search.products.are_postponed = true;
        let Some((Product::Blurred(redactor), _)) = search.products.places.first() else {
            unreachable!("a job of `blur` has this one product")
        };
        let review = self.page.review(&records, search.paths()?, redactor.clone());
        let copies = Some(Copies { output: self.output, job: Box::new(|| last.job()) });
        Ok(Review { search: search.finder.boxes.is_none().then_some(search), copies, ..review })
    }
}

/// The file for a review's records when `--records` is not given. It must lie outside the `output`,
/// so that it is not published with the copies.
fn default_records(output: &Path) -> Result<PathBuf> {
    let output = resolve(output);
    let records = Path::new(file_name(&output)).with_added_extension("review.jsonl");
    ensure!(
        !resolve(Path::new(".")).starts_with(&output),
        "the working directory is to be published, so give --records a file elsewhere"
    );
    Ok(records)
}

impl CropArgs {
    pub fn job(self) -> Result<Job> {
        let (mut job, metadata) = self.shared.job()?;
        let mut cropper = Cropper::new(&job.finder.detector);
        cropper.metadata = metadata;
        (cropper.size, cropper.margin, cropper.align) = (Some(self.size), self.margin, self.align);
        (cropper.group, cropper.arcface) = (self.group, self.arcface);
        cropper.check()?;
        let output = self.output;
        let is_file = (looks_like_image(&output) && !output.is_dir()) || is_stream(&output);
        ensure!(
            !is_file || cropper.makes_one(),
            "{}: a photo may have several faces, so name a directory, or add --largest or --group",
            output.display()
        );
        let product = if is_file || self.group { Product::Crop } else { Product::Crops };
        job.products.places.push((product(cropper), output));
        Ok(job)
    }
}

impl SharedArgs {
    /// Returns the job, and the kinds of metadata to keep. The kinds are sorted, so that their
    /// order on the command line does not matter to `--resume`.
    fn job(self) -> Result<(Job, Vec<MetadataKind>)> {
        let metadata = BTreeSet::from_iter(self.metadata).into_iter().collect();
        let records = Records {
            path: self.records,
            format: Format::JsonLines,
            resume: self.resume,
            with_digests: true,
        };
        Ok((self.job.job(records, &[], self.boxes.as_deref())?, metadata))
    }
}

/// Keeps `-h` within one screen, by listing an option there only if it is among the `names` or is
/// one of the few that both commands list.
fn short_help(arg: Arg, names: &[&str]) -> Arg {
    let names = [names, &["output", "margin", "records", "boxes", "min-score"]].concat();
    let is_listed = arg.get_long().is_none_or(|name| names.contains(&name));
    if is_listed { arg.help_heading(None) } else { arg.hide_short_help(true) }
}

/// A parser that accepts these `names`, which are serde's names for the variants of `T`.
fn variants<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}
