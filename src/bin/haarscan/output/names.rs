//! What each output is called. That depends only on its input's path and the arguments.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use haarscan::{Container, FileFormat};

use crate::input::path_from_bytes;
use crate::output::files::{Identity, directory};
use haarscan::Format;

const FRAME_DIGITS: usize = 6;

/// A kind of file made for each image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Annotated,
    Blurred,
    /// Blurred, with all of an input's frames in one file if its format allows.
    Anonymised,
    Crops,
    Labels,
}

impl Product {
    /// Whether `place` is the output itself rather than a directory for it.
    pub fn is_single_file(self, place: &Path) -> bool {
        match self {
            Self::Annotated | Self::Blurred => Format::of(place).is_some(),
            Self::Anonymised => {
                Format::of(place).is_some() || Container::from_extension(place).is_some()
            }
            Self::Crops | Self::Labels => false,
        }
    }

    fn is_whole(self, path: &Path) -> bool {
        let holds_several = Format::of(path).is_some_and(Format::holds_several);
        self == Self::Anonymised && (holds_several || Container::from_extension(path).is_some())
    }

    /// The files for an image with so many `detections`, by the `name` that [`Names::of`] gives.
    pub fn files(self, name: &Path, detections: usize) -> impl Iterator<Item = PathBuf> {
        let count = if self == Self::Crops { detections } else { 1 };
        (1..=count).map(move |number| self.file(name, number))
    }

    pub fn file(self, name: &Path, number: usize) -> PathBuf {
        if self == Self::Crops { crop(name, number) } else { name.to_owned() }
    }
}

#[derive(Clone)]
pub struct Names {
    /// What to make, and where.
    pub places: Vec<(Product, PathBuf)>,
    /// The only input, if that is a directory.
    pub root: Option<PathBuf>,
}

impl Names {
    /// The outputs of one image. Crops are represented by the name that [`crop`] numbers.
    pub fn of(&self, input: &Path, frame: Option<u64>) -> Vec<(Product, PathBuf)> {
        self.for_relative(&self.relative(input), frame)
    }

    /// The one file that is to hold all the frames of `input`, if there is such a one.
    pub fn whole(&self, input: &Path) -> Option<PathBuf> {
        let mut outputs = self.of(input, None).into_iter();
        outputs.find_map(|(product, path)| product.is_whole(&path).then_some(path))
    }

    /// How many of the last parts of an input's path are in the names of its outputs. That can
    /// differ from run to run, with the other inputs.
    pub fn depth(&self, input: &Path) -> usize {
        self.relative(input).components().count()
    }

    /// A file for each product that stands for all of the input's: of crops, the first.
    /// `depth` is that of an earlier run.
    pub fn firsts(&self, input: &Path, depth: Option<usize>) -> Vec<(Product, PathBuf)> {
        let relative = match depth {
            Some(depth) if input != "-" => {
                let parts: Vec<_> = plain_parts(input).collect();
                parts[parts.len().saturating_sub(depth)..].iter().collect()
            }
            _ => self.relative(input),
        };
        let outputs = self.for_relative(&relative, None).into_iter();
        outputs.map(|(product, name)| (product, product.file(&name, 1))).collect()
    }

    /// The directory that each place is, or is in.
    pub fn directories(&self) -> impl Iterator<Item = &Path> {
        let places = self.places.iter();
        places.map(|(product, it)| if product.is_single_file(it) { directory(it) } else { it })
    }

    fn for_relative(&self, relative: &Path, frame: Option<u64>) -> Vec<(Product, PathBuf)> {
        let name = |(product, place): &(Product, PathBuf)| {
            let mut path = place.clone();
            if !product.is_single_file(place) {
                path.push(relative);
            }
            let is_video = FileFormat::from_extension(&path) == Some(FileFormat::Video);
            if !product.is_whole(&path) && Format::of(&path).is_none() {
                let stays_video = is_video && *product == Product::Anonymised;
                path.add_extension(if stays_video { "mp4" } else { "jpg" });
            }
            if let Some(number) = frame.filter(|_| !product.is_whole(&path)) {
                path = self::frame(&path, number);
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
        if input == "-" {
            "stdin".into()
        } else {
            plain_parts(below_root.unwrap_or(input)).collect()
        }
    }
}

/// All but any root, `.` and `..`.
fn plain_parts(path: &Path) -> impl Iterator<Item = Component<'_>> {
    path.components().filter(|part| matches!(part, Component::Normal(_)))
}

/// `b.jpg` gives `b.jpg-1.jpg`, which differs from the crops of `b.png`.
pub fn crop(picture: &Path, number: usize) -> PathBuf {
    with_number(picture, picture.to_owned(), &number.to_string())
}

/// The converse of [`crop`].
pub fn parse_crop(path: &Path) -> Option<(PathBuf, usize)> {
    let numbered = path.with_extension("");
    let (extension, number) = numbered.extension()?.to_str()?.split_once('-')?;
    let (picture, number) = (numbered.with_extension(extension), number.parse().ok()?);
    (crop(&picture, number) == path).then_some((picture, number))
}

/// `b.gif` gives `b-000007.gif`.
pub fn frame(output: &Path, number: u64) -> PathBuf {
    with_number(output, output.with_extension(""), &format!("{number:0FRAME_DIGITS$}"))
}

/// The converse of [`frame`].
pub fn parse_frame(path: &Path) -> Option<(PathBuf, u64)> {
    let stem = path.file_stem()?.as_encoded_bytes();
    let dash = stem.iter().rposition(|&it| it == b'-')?;
    let number = str::from_utf8(&stem[dash + 1..]).ok()?.parse().ok()?;
    let output =
        path.with_file_name(path_from_bytes(&stem[..dash])).with_added_extension(path.extension()?);
    (frame(&output, number) == path).then_some((output, number))
}

/// `stem-number`, with the extension of `picture`.
fn with_number(picture: &Path, stem: PathBuf, number: &str) -> PathBuf {
    let mut name = OsString::from(stem);
    name.push(format!("-{number}."));
    name.push(picture.extension().unwrap_or_default());
    name.into()
}
