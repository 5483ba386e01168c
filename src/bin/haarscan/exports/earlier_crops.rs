//! The crops that earlier runs have left. Trying numbers in turn would stop at one that somebody
//! has deleted, so each directory is listed, once.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::names::parse_crop;
use crate::files::{digest, directory};

#[derive(Default)]
pub struct EarlierCrops {
    listed: HashSet<PathBuf>,
    /// A digest of the name that each crop is numbered after, and its number.
    crops: BTreeSet<([u8; 16], usize)>,
}

impl EarlierCrops {
    /// The numbers above `count` among the crops for `name`, in order.
    pub fn beyond(&mut self, name: &Path, count: usize) -> Vec<usize> {
        if self.listed.insert(directory(name).to_owned()) {
            let files = fs::read_dir(directory(name)).into_iter().flatten().flatten();
            let crops = files.filter_map(|file| parse_crop(&file.path()));
            self.crops.extend(crops.map(|(name, number)| (key(&name), number)));
        }
        let series = key(name);
        let later = self.crops.range((series, count + 1)..=(series, usize::MAX));
        later.map(|&(_, number)| number).collect()
    }
}

fn key(name: &Path) -> [u8; 16] {
    digest(
        name.components().map(|part| part.as_os_str().as_encoded_bytes()).flat_map(|it| [it, b"/"]),
    )
}
