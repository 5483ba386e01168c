//! The options of `detect` that ask for pictures and labels.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::values;
use crate::exports::{Claims, Exports, Names, Product, picture_format};
use crate::files::{Identity, Keeper, resolve};
use crate::input::{looks_like_image, looks_like_video};
use crate::records::Classes;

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
    /// PATH is as for --annotate. Any model misses some faces, and -c yunet the fewest, so look at
    /// the result before you publish it.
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
            if looks_like_video(place) && !place.is_dir() {
                let place = place.display();
                log::warn!(
                    "{place} will be a directory: haarscan writes no video, only its frames"
                );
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
            earlier_crops: Mutex::default(),
            keeper: keeper.clone(),
            classes: classes.clone(),
            blur_margin: self.blur_margin,
            crop_margin: self.crop_margin,
        }))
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
