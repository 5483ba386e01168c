//! What each output is called. That depends only on its input's path and the arguments.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::picture_format;
use crate::input::Identity;

/// A kind of file made for each image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Annotated,
    Blurred,
    Crops,
    Labels,
}

impl Product {
    /// Whether `place` is the output itself rather than a directory for it.
    pub fn is_single_file(self, place: &Path) -> bool {
        matches!(self, Self::Annotated | Self::Blurred) && picture_format(place).is_some()
    }
}

pub struct Names {
    /// What to make, and where.
    pub places: Vec<(Product, PathBuf)>,
    /// The only input, if that is a directory.
    pub root: Option<PathBuf>,
}

impl Names {
    /// The outputs of one image. Crops are represented by the name that [`crop`] numbers.
    pub fn of(&self, input: &Path, frame: Option<u64>) -> Vec<(Product, PathBuf)> {
        let name = |(product, place): &(Product, PathBuf)| {
            let mut path = place.clone();
            if !product.is_single_file(place) {
                path.push(self.relative(input));
            }
            if picture_format(&path).is_none() {
                path.add_extension("jpg");
            }
            if let Some(frame) = frame {
                path = with_number(&path, path.with_extension(""), &format!("{frame:06}"));
            }
            if *product == Product::Labels {
                path.set_extension("txt");
            }
            (*product, path)
        };
        self.places.iter().map(name).collect()
    }

    /// Makes the output directories, and gives those for pictures, which a walk must stay out of.
    /// They must exist first, since another shard might make one meanwhile. A directory that cannot
    /// be made fails each image later.
    pub fn make_directories(&self) -> Vec<Identity> {
        let directories = self.places.iter().filter(|(product, it)| !product.is_single_file(it));
        let made = directories.filter(|(_, directory)| fs::create_dir_all(directory).is_ok());
        let for_pictures = made.filter(|(product, _)| *product != Product::Labels);
        for_pictures.filter_map(|(_, directory)| Identity::of(directory)).collect()
    }

    fn relative(&self, input: &Path) -> PathBuf {
        let below_root = self.root.as_ref().and_then(|root| input.strip_prefix(root).ok());
        let parts = below_root.unwrap_or(input).components();
        let path: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        if input == "-" { "stdin".into() } else { path }
    }
}

/// `b.jpg` gives `b.jpg-1.jpg`, which differs from the crops of `b.png`.
pub fn crop(picture: &Path, number: usize) -> PathBuf {
    with_number(picture, picture.to_owned(), &number.to_string())
}

/// `stem-number`, with the extension of `picture`.
fn with_number(picture: &Path, stem: PathBuf, number: &str) -> PathBuf {
    let mut name = OsString::from(stem);
    name.push(format!("-{number}."));
    name.push(picture.extension().unwrap_or_default());
    name.into()
}
