//! The options of `detect` that ask for pictures and labels.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use haarscan::{Container, Size};

use super::values;
use crate::input::{looks_like_image, looks_like_video};
use crate::output::files::{Identity, Keeper, resolve};
use crate::output::{Claims, Exports, Names, Product};
use crate::records::Classes;
use haarscan::{Cover, Format, Framing, Quality, Shape, Style};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Pictures and labels")]
pub struct ExportArgs {
    /// Write each image with its detections outlined
    ///
    /// PATH is a file if it has an image extension (one input only), or else a directory.
    #[arg(long, value_name = "PATH")]
    pub annotate: Option<PathBuf>,
    /// Write each image with its detections blurred
    ///
    /// PATH is as for --annotate. Any model misses some faces, and `haarscan blur` the fewest, so
    /// look at the result before you publish it.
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
    /// Call the class of each -c by this name; one for each
    ///
    /// Records and COCO then have the name, --annotate shows it with the score, and --yolo also
    /// writes the data.yaml that Ultralytics loads.
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub label: Vec<String>,
    /// The quality of JPEG pictures, from 1 to 100 [default: 92]
    #[arg(long, value_name = "N", value_parser = values::quality())]
    pub quality: Option<u8>,
    #[arg(skip)]
    pub preset: Option<Preset>,
}

/// What the commands `blur` and `crop` add to `--blur` and `--crop`.
#[derive(Clone, Copy)]
pub enum Preset {
    Blur { style: Style, shape: Shape, hold: f64 },
    Crop { size: Size, aligns: bool },
}

impl ExportArgs {
    /// `only_input` is the run's input, if it has exactly one.
    pub fn names(&self, only_input: Option<&Path>) -> Result<Names> {
        let asked = [
            (Product::Annotated, &self.annotate),
            (
                if self.preset.is_some() { Product::Anonymised } else { Product::Blurred },
                &self.blur,
            ),
            (Product::Crops, &self.crop),
            (Product::Labels, &self.yolo),
        ];
        let places: Vec<_> = asked
            .into_iter()
            .filter_map(|(product, place)| Some((product, place.clone()?)))
            .collect();
        let root = only_input.filter(|input| input.is_dir());
        for (product, place) in &places {
            let is_video = looks_like_video(place) && !place.is_dir();
            let is_unwritten = match *product {
                Product::Anonymised if is_video => Container::from_extension(place).is_none(),
                _ => looks_like_image(place) && Format::of(place).is_none() && !place.is_dir(),
            };
            ensure!(!is_unwritten, "{}: haarscan does not write this format", place.display());
            ensure!(
                !product.is_single_file(place) || (only_input.is_some() && root.is_none()),
                "{}: one file cannot hold several inputs; name a directory",
                place.display()
            );
            ensure!(
                !matches!(self.preset, Some(Preset::Crop { .. }))
                    || !looks_like_image(place)
                    || place.is_dir(),
                "{}: a photo may have several faces, so name a directory",
                place.display()
            );
            if is_video && *product != Product::Anonymised {
                let place = place.display();
                log::warn!("{place} will be a directory: only `haarscan blur` writes a video");
            }
        }
        self.check_places_differ()?;
        Ok(Names { places, root: root.map(Path::to_owned) })
    }

    /// `None` if nothing is asked for. The directories of `names` must have been made, and `read`
    /// are the files that the command line names.
    pub fn prepare(
        &self,
        names: Names,
        read: &[Identity],
        keeper: &Arc<Keeper>,
        classes: &Classes,
    ) -> Result<Option<Exports>> {
        // A link may have led nowhere until now.
        self.check_places_differ()?;
        Ok((!names.places.is_empty()).then(|| Exports {
            claims: Mutex::new(Claims::new(&names, read)),
            names,
            earlier: Mutex::default(),
            keeper: keeper.clone(),
            classes: classes.clone(),
            cover: self.cover(),
            hold: self.hold(),
            framing: self.framing(),
            quality: Quality { jpeg: self.quality, follows_input: self.preset.is_some() },
        }))
    }

    pub fn cover(&self) -> Cover {
        match self.preset {
            Some(Preset::Blur { style, shape, .. }) => {
                Cover { style, shape, margin: self.blur_margin }
            }
            _ => Cover { style: Style::Blur, shape: Shape::Box, margin: self.blur_margin },
        }
    }

    pub fn hold(&self) -> f64 {
        if let Some(Preset::Blur { hold, .. }) = self.preset { hold } else { 0.0 }
    }

    pub fn framing(&self) -> Framing {
        match self.preset {
            Some(Preset::Crop { size, aligns }) => {
                Framing { margin: self.crop_margin, size: Some(size), aligns }
            }
            _ => Framing { margin: self.crop_margin, size: None, aligns: false },
        }
    }

    fn check_places_differ(&self) -> Result<()> {
        if let (Some(annotate), Some(blur)) = (&self.annotate, &self.blur) {
            let is_one_directory = blur.is_dir() && Identity::of(annotate) == Identity::of(blur);
            ensure!(
                !is_one_directory && resolve(annotate) != resolve(blur),
                "--annotate and --blur need different paths, but {} and {} lead to one place",
                annotate.display(),
                blur.display()
            );
        }
        Ok(())
    }

    pub fn wants_pictures(&self) -> bool {
        self.annotate.is_some() || self.blur.is_some() || self.crop.is_some()
    }
}
