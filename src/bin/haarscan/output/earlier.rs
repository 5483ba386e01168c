//! Finding the numbered outputs that earlier runs have left, and that this run does not make again.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::names::{Product, crop, frame, parse_crop, parse_frame};
use crate::digest::digest;
use crate::paths::directory;

/// A digest of the name that a series of numbered outputs is based on.
type Series = [u8; 16];
/// Files in the order of their numbers. Each comes with whether its number follows on from this
/// run's last without a gap.
pub type Stale = Vec<(PathBuf, bool)>;

/// The numbered outputs that earlier runs have left, which are crops and the outputs of frames.
/// Trying numbers in turn would stop at a file that somebody has deleted, so each directory is
/// listed once instead.
#[derive(Default)]
pub struct EarlierOutputs {
    listed: HashSet<PathBuf>,
    crops: BTreeSet<(Series, usize)>,
    /// Each holds the frame's number, and then the crop's number if the output is a crop.
    frames: BTreeSet<(Series, u64, Option<usize>)>,
}

impl EarlierOutputs {
    /// The crops of `name` after the first `count`.
    pub fn crops_beyond(&mut self, name: &Path, count: usize) -> Stale {
        let series = self.list(name);
        let later = self.crops.range((series, count + 1)..=(series, usize::MAX)).zip(count + 1..);
        later.map(|(&(_, number), next)| (crop(name, number), number == next)).collect()
    }

    /// The files of `product` for the frames of `name` after the first `count`.
    pub fn frames_beyond(&mut self, name: &Path, product: &Product, count: u64) -> Stale {
        let series = self.list(name);
        let later = self.frames.range((series, count, None)..(series, u64::MAX, None));
        let later = later.filter(|(.., crop)| crop.is_some() == product.is_crops()).zip(count..);
        let path = |number, crop: Option<_>| product.file(&frame(name, number), crop.unwrap_or(1));
        later.map(|(&(_, number, crop), next)| (path(number, crop), number == next)).collect()
    }

    fn list(&mut self, name: &Path) -> Series {
        if self.listed.insert(directory(name).to_owned()) {
            for file in fs::read_dir(directory(name)).into_iter().flatten().flatten() {
                let (picture, crop) = parse_crop(&file.path()).unzip();
                let picture = picture.unwrap_or(file.path());
                self.crops.extend(crop.map(|number| (series(&picture), number)));
                self.frames
                    .extend(parse_frame(&picture).map(|(of, frame)| (series(&of), frame, crop)));
            }
        }
        series(name)
    }
}

fn series(name: &Path) -> Series {
    let parts = name.components().filter(|&part| part != Component::CurDir);
    digest(parts.map(|part| part.as_os_str().as_encoded_bytes()).flat_map(|part| [part, b"/"]))
}
