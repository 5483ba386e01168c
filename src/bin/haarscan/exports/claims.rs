//! Who may write where: settled from the whole list of inputs, so that all shards agree.

use std::collections::{HashMap, HashSet};
use std::path::{self, Path};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Names, Product, names};
use crate::input::{Entry, Identity};

/// Stands for a path in far less memory.
type Key = [u8; 16];

pub struct Claims {
    entries: Arc<Vec<Entry>>,
    /// For each output, the first input to want it.
    owners: HashMap<Key, (u32, Product)>,
    read_only: HashSet<Identity>,
    results: Option<Key>,
}

impl Claims {
    /// `also_read` are the run's other files, such as its cascades.
    pub fn new(
        entries: Arc<Vec<Entry>>,
        names: &Names,
        also_read: &[&Path],
        results: Option<&Path>,
    ) -> Self {
        let mut owners = HashMap::new();
        for (entry, index) in entries.iter().zip(0..) {
            for (product, mut path) in names.of(entry.path(), None) {
                if product == Product::Crops {
                    path = names::crop(&path, 1);
                }
                owners.entry(key(&path)).or_insert((index, product));
            }
        }
        let read = entries.iter().map(Entry::path).chain(also_read.iter().copied());
        let read_only = read.filter_map(Identity::of).collect();
        Self { entries, owners, read_only, results: results.map(key) }
    }

    /// Says why not, unless the input at `index` may write its `product` to `path`.
    pub fn check(&self, path: &Path, index: usize, product: Product) -> Result<(), String> {
        let key = key(path);
        if self.results == Some(key) {
            return Err(format!("the output {} is the file of results", path.display()));
        }
        let rival = self.owners.get(&key).filter(|&&owner| owner != (index as u32, product));
        if let Some(&(rival, _)) = rival {
            let rival = self.entries[rival as usize].path().display();
            return Err(format!("the output {} is already an output of {rival}", path.display()));
        }
        if Identity::of(path).is_some_and(|file| self.read_only.contains(&file)) {
            return Err(format!("the output {} is an input", path.display()));
        }
        Ok(())
    }
}

fn key(path: &Path) -> Key {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    Sha256::digest(absolute.as_os_str().as_encoded_bytes()).as_chunks().0[0]
}
