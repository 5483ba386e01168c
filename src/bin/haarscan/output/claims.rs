//! Deciding which input may write to each output path. The inputs of all shards are taken in order,
//! so that all shards come to the same decisions.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use haarscan::{Error, Result};

use super::mark::{Mark, is_marked};
use super::{Names, Product, names};
use crate::digest::digest;
use crate::input::Entry;
use crate::paths::{HIDDEN_PREFIX, Identity, directory, location_digest, resolve};

/// The input that owns each output path, and the files that no output may replace.
pub struct Claims {
    names: Arc<Names>,
    locator: Locator,
    /// The inputs of the records that a resumed run began with, followed by this run's inputs.
    inputs: Vec<Box<Path>>,
    /// The number of `inputs` that come from an earlier run's records.
    resumed: usize,
    /// For each output, the first input to claim it.
    owners: HashMap<Location, Owner>,
    /// The files that this run reads.
    read_only: HashSet<Identity>,
    /// The file that receives this run's records.
    results: Option<Identity>,
}

#[derive(Clone, Copy, PartialEq)]
struct Owner {
    /// An index into [`Claims::inputs`].
    input: u32,
    product: Discriminant<Product>,
}

impl Claims {
    /// `also_read` lists the other files that the run reads besides images, such as its cascades.
    pub fn new(names: &Arc<Names>, also_read: &[Identity]) -> Self {
        Self {
            names: names.clone(),
            locator: Locator::new(names),
            inputs: Vec::new(),
            resumed: 0,
            owners: HashMap::new(),
            read_only: also_read.iter().copied().collect(),
            results: None,
        }
    }

    pub fn protect_results(&mut self, results: Option<Identity>) {
        self.results = results;
    }

    /// Reserves the outputs that an earlier run made for `input`. Call this before any
    /// [`Claims::admit`].
    pub fn add_resumed(&mut self, input: &Path, depth: Option<u16>) {
        for (product, path) in self.names.first_files(input, depth) {
            let owner = Owner { input: self.resumed as u32, product: discriminant(product) };
            self.owners.insert(self.locator.locate(&path), owner);
        }
        self.inputs.push(input.into());
        self.resumed += 1;
    }

    /// Claims the outputs of the run's next `entries`, and returns the entries without any that are
    /// themselves outputs.
    pub fn admit(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        self.leave_out_outputs(&mut entries);
        let earlier = self.resumed..self.inputs.len();
        for entry in &mut entries {
            // An input that is listed after its path was claimed as an output may have been
            // overwritten by now.
            if !earlier.is_empty()
                && let Some(owner) = self.owners.get(&self.locator.locate(entry.path()))
                && earlier.contains(&(owner.input as usize))
            {
                let owner = self.inputs[owner.input as usize].display();
                let fault = format!("it is an output of {owner}, which was listed before it");
                *entry = Entry::Failed(entry.path().to_owned(), fault);
            }
            self.add(entry);
        }
        entries
    }

    /// Fails unless this run's input at `index` may write its `product` to `path`. `present`
    /// identifies the file that is there now.
    pub fn check(
        &mut self,
        path: &Path,
        present: Option<Identity>,
        index: usize,
        product: &Product,
    ) -> Result<()> {
        let is_results = present.is_some() && present == self.results;
        let is_input = present.is_some_and(|file| self.read_only.contains(&file));
        let fault = match self.other_owner(path, index, product) {
            _ if is_results => "the file of results".into(),
            Some(owner) => format!("already an output of {}", owner.display()),
            None if is_input => "an input".into(),
            None => return Ok(()),
        };
        Err(Error::Output(format!("the output {} is {fault}", path.display())))
    }

    /// Like [`Claims::check`], for a file that is no image's output.
    pub fn check_unclaimed(&mut self, path: &Path) -> Result<()> {
        self.check(path, Identity::of(path), self.inputs.len(), &Product::Labels)
    }

    /// The digests by which marks refer to the paths of this run's inputs.
    pub fn path_digests(&self) -> HashSet<u64> {
        self.inputs[self.resumed..].iter().map(|input| location_digest(input)).collect()
    }

    /// The input of this run that `path` is an output of.
    pub fn owner(&mut self, path: &Path) -> Option<&Path> {
        let input = self.owners.get(&self.locator.locate(path))?.input as usize;
        (input >= self.resumed).then(|| &*self.inputs[input])
    }

    /// The input that has claimed `path`, unless the claim is for this `product` of the input at
    /// `index`.
    pub fn other_owner(&mut self, path: &Path, index: usize, product: &Product) -> Option<&Path> {
        let claimant =
            Owner { input: (self.resumed + index) as u32, product: discriminant(product) };
        let owner = self.owners.get(&self.locator.locate(path)).filter(|&&own| own != claimant)?;
        Some(&self.inputs[owner.input as usize])
    }

    fn add(&mut self, entry: &Entry) {
        let (input, identity) = (entry.path(), Identity::of(entry.path()));
        for (product, path) in self.names.first_files(input, None) {
            let claimant =
                Owner { input: self.inputs.len() as u32, product: discriminant(product) };
            match self.owners.entry(self.locator.locate(&path)) {
                Vacant(free) => _ = free.insert(claimant),
                Occupied(mut taken) if (taken.get().input as usize) < self.resumed => {
                    let earlier = &*self.inputs[taken.get().input as usize];
                    let is_same = || identity.is_some() && Identity::of(earlier) == identity;
                    // If the earlier input has gone, the output's mark will show whether it was
                    // this one before a move.
                    let may_have_moved = || {
                        !earlier.exists()
                            && Mark::of(&path).is_some_and(|mark| mark.provenance.is_some())
                    };
                    if earlier == input || is_same() || !path.exists() || may_have_moved() {
                        taken.insert(claimant);
                    }
                }
                Occupied(_) => {}
            }
        }
        self.read_only.extend(identity);
        self.inputs.push(input.into());
    }

    /// Drops the entries that are outputs of other entries. If outputs are written among the
    /// inputs, a walk also finds those of an earlier run or of another shard.
    fn leave_out_outputs(&mut self, entries: &mut Vec<Entry>) {
        let mut may_be_output = |entry: &Entry| {
            matches!(entry, Entry::Found { path, .. }
                if self.locator.is_among_outputs(path) && (is_marked(path) || !path.exists()))
        };
        let suspects: Vec<_> = entries.iter().map(&mut may_be_output).collect();
        if !suspects.contains(&true) {
            return;
        }
        let mut wanted_by = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            for (_, path) in self.names.first_files(entry.path(), None) {
                wanted_by.entry(self.locator.locate(&path)).or_insert(index);
            }
        }
        let mut indices = 0..;
        entries.retain(|entry| {
            let Some(index) = indices.next().filter(|&index| suspects[index]) else { return true };
            let cropped = names::parse_crop(entry.path()).map(|(picture, _)| picture);
            let frameless =
                names::parse_frame(cropped.as_deref().unwrap_or(entry.path())).map(|of| of.0);
            let firsts = [cropped.clone(), frameless].into_iter().flatten();
            let mut firsts =
                firsts.map(|of| if cropped.is_some() { names::crop(&of, 1) } else { of });
            let mut belongs_to_another = |path: &Path| {
                wanted_by.get(&self.locator.locate(path)).is_some_and(|&other| other != index)
            };
            !belongs_to_another(entry.path()) && !firsts.any(|first| belongs_to_another(&first))
        });
    }
}

/// A digest that is the same for all spellings of one path.
type Location = [u8; 16];

/// Works out where a file will be, so that two paths to one place are recognised before either is
/// written.
struct Locator {
    /// The output directories, with links resolved.
    roots: Vec<PathBuf>,
    /// The `roots` that ignore the case of file names, themselves in lower case.
    caseless_roots: Vec<PathBuf>,
    resolved_directories: HashMap<PathBuf, PathBuf>,
}

impl Locator {
    /// The directories of `names` must already exist.
    fn new(names: &Names) -> Self {
        let roots: Vec<_> = names.directories().map(resolve).collect();
        let caseless = roots.iter().filter(|root| ignores_case(root));
        let caseless_roots = caseless.map(|root| lower_case(root)).collect();
        Self { roots, caseless_roots, resolved_directories: HashMap::new() }
    }

    /// A link at `path` itself is not followed, since an output would replace the link.
    fn locate(&mut self, path: &Path) -> Location {
        let mut real = self.real_directory(path).join(path.file_name().unwrap_or_default());
        if self.caseless_roots.iter().any(|root| lower_case(&real).starts_with(root)) {
            real = lower_case(&real);
        }
        digest([real.as_os_str().as_encoded_bytes()])
    }

    fn is_among_outputs(&mut self, path: &Path) -> bool {
        let real = self.real_directory(path).to_owned();
        self.roots.iter().any(|root| real.starts_with(root))
    }

    fn real_directory(&mut self, path: &Path) -> &Path {
        let known = self.resolved_directories.entry(directory(path).to_owned());
        known.or_insert_with_key(|directory| resolve(directory))
    }
}

/// Whether `directory` ignores the case of names. This makes a file to find out, since it depends
/// on the file system, and on some file systems on the directory.
fn ignores_case(directory: &Path) -> bool {
    let name = format!("{HIDDEN_PREFIX}case.tmp");
    File::create_new(directory.join(&name)).ok();
    let is_found = directory.join(name.to_uppercase()).exists();
    fs::remove_file(directory.join(&name)).ok();
    is_found
}

fn lower_case(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
