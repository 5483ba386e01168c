//! What one run is to do, whichever command asked for it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use haarscan::{Cascade, Cropper, Detector, Redactor, SearchOption, Settings, Spot};
use serde_json::{Value, json};

use super::destination::Records;
use super::search::Search;
use crate::digest::FileDigest;
use crate::input::{Inputs, walk};
use crate::output::{Outputs, Product, Products};
use crate::paths::Identity;
use crate::records::Boxes;
use crate::resume::{RunSettings, StoredSettings};

pub struct Job {
    pub inputs: Inputs,
    pub finder: Finder,
    pub products: Products,
    pub records: Records,
}

/// Where each image's boxes come from.
pub struct Finder {
    pub search: Search,
    /// The detector for photos. The memory that is reserved for each image follows from its needs.
    pub detector: Detector,
    /// The records from `--boxes`. If they are given, nothing is searched.
    pub boxes: Option<Boxes>,
    /// Whether `--track` was given, so that the boxes in separately searched frames are linked into
    /// tracks.
    pub tracks: bool,
}

impl Job {
    /// The files that the command line names for reading, which no output may replace.
    pub fn files_read(&self) -> Vec<Identity> {
        let Finder { search, boxes, .. } = &self.finder;
        let models = search.models.iter().filter(|name| Cascade::is_file_name(name));
        let others = models.chain(&search.mask).chain(boxes.iter().map(|boxes| &boxes.path));
        self.inputs.files().chain(others.filter_map(|path| Identity::of(path))).collect()
    }

    /// The files that the job will search. No warnings are given about files that are passed over,
    /// since the run itself gives those.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut inputs = self.inputs.clone();
        inputs.filter = inputs.filter.quiet();
        // This call is made for its effect on the filter, which keeps the walk out of the outputs.
        Outputs::new(self.products.clone(), &mut inputs, &[])?;
        let entries =
            walk(inputs.entries()?, inputs.filter).filter(|entry| inputs.shard.holds(entry));
        Ok(entries.map(|entry| entry.path().to_owned()).collect())
    }

    /// The settings that `--resume` compares between runs. Their keys and values are a stored
    /// format. They hold the values that a preset expands to, since those may change between
    /// releases.
    pub fn stored_settings(&self) -> Result<RunSettings> {
        let Finder { search, detector, boxes, tracks } = &self.finder;
        let of_search = |settings: &Settings| -> StoredSettings {
            let options = SearchOption::ALL.iter();
            options.map(|option| (option.name.to_owned(), (option.value)(settings))).collect()
        };
        let mut stored = of_search(detector.settings());
        let mut defaults = of_search(&Settings::default());
        let models = search.models.iter().map(|name| match Cascade::is_file_name(name) {
            true => file_hash(name),
            // A built-in model never changes.
            false => Ok(name.display().to_string()),
        });
        let mut parts = vec![json!({
            "cascade": models.collect::<Result<Vec<_>>>()?,
            "mask": search.mask.as_deref().map(file_hash).transpose()?,
            "boxes": boxes.as_ref().map(|boxes| file_hash(&boxes.path)).transpose()?,
            "all-frames": self.inputs.filter.all_frames,
            "track": tracks,
            "label": self.products.classes.labels,
            "quality": self.products.quality,
        })];
        for (product, place) in &self.products.places {
            // Collecting the components makes `out/` equal to `out`.
            let place = place.components().collect::<PathBuf>().display().to_string();
            parts.push(match product {
                Product::Annotated => json!({"annotate": place}),
                Product::Labels => json!({"yolo": place}),
                Product::Crops(cropper) | Product::Crop(cropper) => {
                    let Cropper { size, margin, align, group, arcface, metadata, .. } = cropper;
                    json!({
                        "crop": place, "crop-margin": margin, "size": size.map(|size| size.to_string()),
                        "align": align, "group": group, "arcface": arcface, "metadata": metadata,
                    })
                }
                Product::Blurred(redactor @ Redactor { style, shape, margin, hold, .. }) => {
                    let texts = |spots: &[Spot]| Vec::from_iter(spots.iter().map(Spot::to_string));
                    json!({
                        "blur": place, "blur-margin": margin, "style": style, "shape": shape,
                        "hold": hold, "keep": texts(&redactor.keep), "only": texts(&redactor.only),
                        "encoder": redactor.encoder, "metadata": redactor.metadata,
                    })
                }
            });
        }
        let entries = |part: Value| part.as_object().cloned().unwrap_or_default();
        stored.extend(parts.into_iter().flat_map(entries));
        defaults.extend(entries(json!({
            "cascade": ["frontalface_alt2"], "all-frames": false, "label": [], "crop-margin": 0.0,
            "align": false, "group": false, "arcface": false, "metadata": [],
            "review": false, "track": false, "keep": [], "only": [],
        })));
        Ok(RunSettings { current: stored, defaults })
    }
}

fn file_hash(path: &Path) -> Result<String> {
    ensure!(path.is_file(), "{}: --resume cannot check a pipe; name a file", path.display());
    Ok(FileDigest::of_file(path).with_context(|| path.display().to_string())?.to_string())
}
