//! The options of `detect` that say what to write.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::values;
use crate::exports::{Names, Product, picture_format};
use crate::input::{Identity, holds_image, looks_like_image};
use crate::records::{Format, Style};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print the results
    #[arg(short, long, default_value = "jsonl", conflicts_with = "paths")]
    format: Format,
    /// Write the results to FILE as they come, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the good records in the output FILE, and search only the other images
    #[arg(long, requires = "output", conflicts_with = "paths")]
    pub resume: bool,
    /// Print only the paths of images with a detection
    #[arg(short = 'l', long, group = "paths")]
    files_with_matches: bool,
    /// Print only the paths of images with none
    #[arg(short = 'L', long, group = "paths")]
    files_without_match: bool,
    /// End each of those paths with NUL instead of a newline
    #[arg(short = '0', long, requires = "paths")]
    null: bool,
}

impl OutputArgs {
    pub fn style(&self) -> Style {
        if self.files_with_matches || self.files_without_match {
            let terminator = if self.null { 0 } else { b'\n' };
            Style::Paths { matching: self.files_with_matches, terminator }
        } else {
            Style::Records(self.format)
        }
    }

    /// `None` stands for standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-")
    }

    /// Refuses an output file that would replace a photo, or any of the files being `read`.
    pub fn check(&self, read: &[&Path]) -> Result<()> {
        let is_plain_file = |path: &Path| path.is_file() || !path.exists();
        let can_resume = self.format == Format::Jsonl && self.file().is_some_and(is_plain_file);
        ensure!(can_resume || !self.resume, "--resume needs an output file in JSON lines");
        let Some(path) = self.file() else { return Ok(()) };
        let shown = path.display();
        ensure!(
            !looks_like_image(path) && !holds_image(path),
            "{shown}: --output takes the results as text; for a picture, use --annotate"
        );
        let is_read =
            |file: Identity| read.iter().any(|it| Identity::of(it).as_ref() == Some(&file));
        let is_input = path.is_file() && Identity::of(path).is_some_and(is_read);
        ensure!(!is_input, "{shown}: the output is an input");
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pictures and labels")]
pub struct ExportArgs {
    /// Write each image with its detections outlined
    ///
    /// PATH is a file if it has an image extension (one input only), or else a directory.
    #[arg(long, value_name = "PATH")]
    pub annotate: Option<PathBuf>,
    /// Write each image with its detections blurred
    ///
    /// PATH is as for --annotate. Cascades miss faces, so look at the result before you publish it.
    #[arg(long, value_name = "PATH")]
    pub blur: Option<PathBuf>,
    /// Also blur this part of a box's size on each side
    #[arg(long, value_name = "F", default_value_t = 0.25, value_parser = values::margin)]
    #[arg(requires = "blur")]
    pub blur_margin: f64,
    /// Write a picture of each detection
    #[arg(long, value_name = "DIR")]
    pub crop: Option<PathBuf>,
    /// Also crop this part of a box's size on each side
    #[arg(long, value_name = "F", default_value_t = 0.0, value_parser = values::margin)]
    #[arg(requires = "crop")]
    pub crop_margin: f64,
    /// Write a YOLO label file for each image
    #[arg(long, value_name = "DIR")]
    pub yolo: Option<PathBuf>,
}

impl ExportArgs {
    /// `only_input` is the run's input, if it has exactly one.
    pub fn names(&self, only_input: Option<&Path>) -> Result<Names> {
        let asked = [
            (Product::Annotated, &self.annotate),
            (Product::Blurred, &self.blur),
            (Product::Crops, &self.crop),
            (Product::Labels, &self.yolo),
        ];
        let places: Vec<_> = asked
            .into_iter()
            .filter_map(|(product, place)| Some((product, place.clone()?)))
            .collect();
        let root = only_input.filter(|input| input.is_dir());
        for (product, place) in &places {
            ensure!(
                picture_format(place).is_some() || !looks_like_image(place) || place.is_dir(),
                "{}: haarscan does not write this format",
                place.display()
            );
            ensure!(
                !product.is_single_file(place) || (only_input.is_some() && root.is_none()),
                "{}: one picture cannot hold several inputs; name a directory",
                place.display()
            );
        }
        ensure!(
            self.annotate.is_none() || self.annotate != self.blur,
            "--annotate and --blur need different paths"
        );
        Ok(Names { places, root: root.map(Path::to_owned) })
    }

    pub fn wants_pictures(&self) -> bool {
        self.annotate.is_some() || self.blur.is_some() || self.crop.is_some()
    }
}
