//! Where a file will be, so that two names for one place are known before either is written.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::Names;
use crate::output::files::{HIDDEN_PREFIX, digest, directory, resolve};

/// Equal for all spellings of one place.
pub type Location = [u8; 16];

pub struct Locator {
    /// The directories for outputs, resolved.
    roots: Vec<PathBuf>,
    /// Those of them that take `A.jpg` for `a.jpg`, in lower case.
    caseless_roots: Vec<PathBuf>,
    resolved_directories: HashMap<PathBuf, PathBuf>,
}

impl Locator {
    /// The directories of `names` must have been made.
    pub fn new(names: &Names) -> Self {
        let roots: Vec<_> = names.directories().map(resolve).collect();
        let caseless = roots.iter().filter(|root| ignores_case(root));
        let caseless_roots = caseless.map(|root| lower_case(root)).collect();
        Self { roots, caseless_roots, resolved_directories: HashMap::new() }
    }

    /// A link at `path` itself is not followed, since an output would replace the link.
    pub fn locate(&mut self, path: &Path) -> Location {
        let mut real = self.real_directory(path).join(path.file_name().unwrap_or_default());
        if self.caseless_roots.iter().any(|root| lower_case(&real).starts_with(root)) {
            real = lower_case(&real);
        }
        digest([real.as_os_str().as_encoded_bytes()])
    }

    pub fn is_among_outputs(&mut self, path: &Path) -> bool {
        let real = self.real_directory(path).to_owned();
        self.roots.iter().any(|root| real.starts_with(root))
    }

    fn real_directory(&mut self, path: &Path) -> &Path {
        let known = self.resolved_directories.entry(directory(path).to_owned());
        known.or_insert_with_key(|directory| resolve(directory))
    }
}

/// Only trying tells: it depends on the file system, and on some of them on the directory.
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
