//! The numbered outputs that earlier runs have left: crops, and those of frames. Trying numbers in
//! turn would stop at one that somebody has deleted, so each directory is listed, once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::names::{parse_crop, parse_frame};
use crate::output::files::{digest, directory};

/// A digest of the name that outputs are numbered after.
type Series = [u8; 16];

#[derive(Default)]
pub struct EarlierOutputs {
    listed: HashSet<PathBuf>,
    crops: BTreeSet<(Series, usize)>,
    /// With the frame's number, and then the crop's if it is one.
    frames: BTreeSet<(Series, u64, Option<usize>)>,
}

impl EarlierOutputs {
    /// The numbers above `count` among the crops for `name`, in order.
    pub fn crops_beyond(&mut self, name: &Path, count: usize) -> Vec<usize> {
        let series = self.list(name);
        let later = self.crops.range((series, count + 1)..=(series, usize::MAX));
        later.map(|&(_, number)| number).collect()
    }

    /// The frame and any crop's number of each output for `name` past the first `count` frames.
    pub fn frames_beyond(&mut self, name: &Path, count: u64) -> Vec<(u64, Option<usize>)> {
        let series = self.list(name);
        let later = self.frames.range((series, count, None)..(series, u64::MAX, None));
        later.map(|&(_, frame, crop)| (frame, crop)).collect()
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
    let parts = name.components().filter(|&part| part != std::path::Component::CurDir);
    digest(parts.map(|part| part.as_os_str().as_encoded_bytes()).flat_map(|it| [it, b"/"]))
}
