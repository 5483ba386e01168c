//! The names of the outputs, which depend only on each input's path and on the arguments.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::mem::discriminant;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use haarscan::{Container, Cropper, FileFormat, PictureFormat, Redactor};

use crate::input::{Inputs, format_of_input, holds_y4m, looks_like_image, looks_like_video};
use crate::paths::{Identity, directory, is_stream, normal_components, path_from_bytes};

const FRAME_DIGITS: usize = 6;

/// A kind of file made for each image.
#[derive(Clone)]
pub enum Product {
    Annotated,
    /// A blurred copy. All of an input's frames go into one file, if its format allows.
    Blurred(Redactor),
    /// A numbered picture of each detection.
    Crops(Cropper),
    /// One picture with no number, which shows a group or the largest face.
    Crop(Cropper),
    Labels,
}

impl Product {
    /// Whether `place` is the output itself rather than a directory for it.
    pub fn is_single_file(&self, place: &Path) -> bool {
        let is_one_picture = matches!(self, Self::Annotated | Self::Blurred(_) | Self::Crop(_));
        (is_one_picture && PictureFormat::from_extension(place).is_some())
            || self.holds_all_frames(place)
    }

    fn holds_all_frames(&self, path: &Path) -> bool {
        let is_animation =
            PictureFormat::from_extension(path).is_some_and(PictureFormat::holds_several);
        matches!(self, Self::Blurred(_))
            && (is_animation || is_y4m(path) || Container::from_extension(path).is_some())
    }

    pub fn is_picture(&self) -> bool {
        !matches!(self, Self::Labels)
    }

    pub fn is_crops(&self) -> bool {
        matches!(self, Self::Crops(_))
    }

    /// The files for an image with this number of `detections`, given the `name` from
    /// [`Names::outputs`].
    pub fn files(&self, name: &Path, detections: usize) -> impl Iterator<Item = PathBuf> {
        let count = if self.is_crops() { detections } else { 1 };
        (1..=count).map(move |number| self.file(name, number))
    }

    pub fn file(&self, name: &Path, number: usize) -> PathBuf {
        if self.is_crops() { crop(name, number) } else { name.to_owned() }
    }
}

pub struct Names {
    /// Each product to make, with the file or directory that was given for it.
    pub places: Vec<(Product, PathBuf)>,
    /// The only input, if that is a directory.
    pub root: Option<PathBuf>,
    /// The folder, without its root, that is left out of the output names of absolute input paths.
    shared_folder: PathBuf,
    /// The places that are pipes or devices, and have no extension that would name a format.
    streams: Vec<PathBuf>,
}

impl Names {
    /// Fails if a place cannot hold its product.
    pub fn new(places: Vec<(Product, PathBuf)>, inputs: &Inputs) -> Result<Self> {
        let (only_input, mut streams) = (inputs.only(), Vec::new());
        let root = only_input.filter(|input| input.is_dir());
        for (product, place) in &places {
            let (shown, is_directory) = (place.display(), place.is_dir());
            let is_unsupported = match product {
                Product::Blurred(_) if looks_like_video(place) => !product.holds_all_frames(place),
                _ => looks_like_image(place) && PictureFormat::from_extension(place).is_none(),
            };
            ensure!(
                !is_unsupported || is_directory,
                "{shown}: haarscan does not write this format"
            );
            if is_stream(place) && !product.is_single_file(place) {
                ensure!(
                    !product.is_crops(),
                    "{shown}: a photo may have several faces, so name a directory"
                );
                let is_terminal =
                    place == "-" && product.is_picture() && io::stdout().is_terminal();
                ensure!(
                    !is_terminal,
                    "standard output is a terminal; send the picture to a pipe or a file"
                );
                streams.push(place.clone());
            }
            if product.is_single_file(place) || streams.contains(place) {
                let is_one = only_input.is_some() && root.is_none();
                ensure!(is_one, "{shown}: one file cannot hold several inputs; name a directory");
                let has_frames = || {
                    inputs.filter.all_frames
                        || only_input.and_then(format_of_input) == Some(FileFormat::Video)
                };
                ensure!(
                    !matches!(product, Product::Crop(_)) || !has_frames(),
                    "{shown}: each frame gives a picture, so name a directory"
                );
            } else if looks_like_video(place) && !is_directory {
                log::warn!("{shown} will be a directory: only `haarscan blur` writes a video");
            }
        }
        let shared_folder = shared_folder(&inputs.named);
        Ok(Self { places, root: root.map(Path::to_owned), shared_folder, streams })
    }

    /// The file or directory that was given for `product`.
    pub fn place(&self, product: &Product) -> &Path {
        let found = self.places.iter().find(|(own, _)| discriminant(own) == discriminant(product));
        &found.expect("each product has come with its place").1
    }

    /// The pipe or device that receives `product`, if any. The product has the format there that it
    /// would have in a directory.
    pub fn stream(&self, product: &Product) -> Option<&Path> {
        Some(self.place(product)).filter(|place| self.streams.iter().any(|stream| stream == place))
    }

    /// The directory for blurred copies, if there is one.
    pub fn directory_of_copies(&self) -> Option<(&Product, &Path)> {
        let (product, place) =
            self.places.iter().find(|(product, _)| matches!(product, Product::Blurred(_)))?;
        self.is_directory(product).then_some((product, place))
    }

    fn is_directory(&self, product: &Product) -> bool {
        !product.is_single_file(self.place(product)) && self.stream(product).is_none()
    }

    /// The outputs of one image. All its crops are represented by one name, to which [`crop`] adds
    /// their numbers.
    pub fn outputs(&self, input: &Path, frame: Option<u64>) -> Vec<(&Product, PathBuf)> {
        self.for_relative(input, &self.relative(input), frame)
    }

    /// The one file that is to hold all the frames of `input`, if there is one.
    pub fn copy_of_frames(&self, input: &Path) -> Option<(&Product, PathBuf)> {
        self.outputs(input, None).into_iter().find(|(product, path)| product.holds_all_frames(path))
    }

    /// The number of components at the end of an input's path that the names of its outputs repeat.
    /// It depends on the other inputs, so it can differ between runs. It is `None` if there are no
    /// outputs.
    pub fn depth(&self, input: &Path) -> Option<u16> {
        (!self.places.is_empty()).then(|| self.relative(input).components().count() as u16)
    }

    /// For each product, one file that represents all of the input's files. For crops, that is the
    /// first. Give a `depth` to get the names that an earlier run with that [depth](Names::depth)
    /// used.
    pub fn first_files(&self, input: &Path, depth: Option<u16>) -> Vec<(&Product, PathBuf)> {
        let relative = match depth {
            Some(depth) if input != "-" => {
                let parts: Vec<_> = normal_components(input).collect();
                parts[parts.len().saturating_sub(depth.into())..].iter().collect()
            }
            _ => self.relative(input),
        };
        let outputs = self.for_relative(input, &relative, None).into_iter();
        outputs.map(|(product, name)| (product, product.file(&name, 1))).collect()
    }

    /// For each place, the place itself if it is a directory, or else the directory that holds it.
    pub fn directories(&self) -> impl Iterator<Item = &Path> {
        let places = self.places.iter();
        places.map(|(product, to)| if product.is_single_file(to) { directory(to) } else { to })
    }

    /// The extension to add to the `name` of the output of `input`, or `None` if that name already
    /// has a format that can be written.
    fn added_extension(&self, product: &Product, input: &Path, name: &Path) -> Option<String> {
        let (is_copy, is_piped) =
            (matches!(product, Product::Blurred(_)), self.stream(product).is_some());
        if PictureFormat::from_extension(name).is_some()
            || (is_copy && Container::from_extension(name).is_some())
        {
            return None;
        }
        // In a directory, the outputs of standard input are JPEG files, whatever format it has.
        let by_content = || (is_piped || input != "-").then(|| format_of_input(input))?;
        Some(match FileFormat::from_extension(name).or_else(by_content) {
            Some(FileFormat::Video) if is_copy && is_piped && holds_y4m(input) => "y4m".to_owned(),
            Some(FileFormat::Video) if is_copy => "mp4".to_owned(),
            // The name of each format that can be written is also a valid extension for it.
            Some(format)
                if is_piped && PictureFormat::from_extension(format!("a.{format}")).is_some() =>
            {
                format.to_string()
            }
            _ => "jpg".to_owned(),
        })
    }

    fn for_relative(
        &self,
        input: &Path,
        relative: &Path,
        frame: Option<u64>,
    ) -> Vec<(&Product, PathBuf)> {
        let name = |product: &Product, place: &Path| {
            let mut path = place.to_owned();
            if !product.is_single_file(place) {
                path.push(relative);
                path.add_extension(
                    self.added_extension(product, input, relative).unwrap_or_default(),
                );
            }
            if let Some(number) = frame.filter(|_| !product.holds_all_frames(&path)) {
                path = self::frame(&path, number);
            }
            if matches!(product, Product::Labels) {
                path.set_extension("txt");
            }
            path
        };
        self.places.iter().map(|(product, place)| (product, name(product, place))).collect()
    }

    /// Makes the output directories, and returns those for pictures, which a walk must stay out of.
    /// They are made before the walk, since another shard might otherwise make one during it. If a
    /// directory cannot be made, each image fails later.
    pub fn make_directories(&self) -> Vec<Identity> {
        let directories = self.places.iter().filter(|(product, _)| self.is_directory(product));
        let made = directories.filter(|(_, directory)| fs::create_dir_all(directory).is_ok());
        let for_pictures = made.filter(|(product, _)| product.is_picture());
        for_pictures.filter_map(|(_, directory)| Identity::of(directory)).collect()
    }

    /// The part of an input's path that the names of its outputs repeat.
    pub fn relative(&self, input: &Path) -> PathBuf {
        let whole: PathBuf = normal_components(input).collect();
        match self.root.as_ref().and_then(|root| input.strip_prefix(root).ok()) {
            _ if input == "-" => "stdin".into(),
            Some(below_root) => normal_components(below_root).collect(),
            None if input.has_root() => {
                whole.strip_prefix(&self.shared_folder).unwrap_or(&whole).into()
            }
            None => whole,
        }
    }
}

pub fn is_y4m(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("y4m"))
}

/// The deepest folder that holds all the `inputs`, without its root. It is empty if no input is
/// absolute, so that the output names of a list's files do not depend on the working directory.
fn shared_folder(inputs: &[PathBuf]) -> PathBuf {
    if !inputs.iter().any(|input| input.has_root()) {
        return PathBuf::new();
    }
    let folders = inputs.iter().filter(|&input| input != "-").map(|input| {
        let folder = if input.is_dir() { input } else { directory(input) };
        normal_components(&path::absolute(folder).unwrap_or_default()).collect::<PathBuf>()
    });
    let common = |a: PathBuf, b: PathBuf| {
        a.iter().zip(&b).map_while(|(a, b)| (a == b).then_some(a)).collect()
    };
    folders.reduce(common).unwrap_or_default()
}

/// The name of a numbered crop. `b.jpg` gives `b.jpg-1.jpg`, which cannot collide with the crops of
/// `b.png`.
pub fn crop(picture: &Path, number: usize) -> PathBuf {
    with_number(picture, picture.to_owned(), &number.to_string())
}

/// The inverse of [`crop`].
pub fn parse_crop(path: &Path) -> Option<(PathBuf, usize)> {
    let numbered = path.with_extension("");
    let (extension, number) = numbered.extension()?.to_str()?.split_once('-')?;
    let (picture, number) = (numbered.with_extension(extension), number.parse().ok()?);
    (crop(&picture, number) == path).then_some((picture, number))
}

/// The name of one frame's output. For frame 7, `b.gif` gives `b-000007.gif`.
pub fn frame(output: &Path, number: u64) -> PathBuf {
    with_number(output, output.with_extension(""), &format!("{number:0FRAME_DIGITS$}"))
}

/// The inverse of [`frame`].
pub fn parse_frame(path: &Path) -> Option<(PathBuf, u64)> {
    let stem = path.file_stem()?.as_encoded_bytes();
    let dash = stem.iter().rposition(|&byte| byte == b'-')?;
    let number = str::from_utf8(&stem[dash + 1..]).ok()?.parse().ok()?;
    let output =
        path.with_file_name(path_from_bytes(&stem[..dash])).with_added_extension(path.extension()?);
    (frame(&output, number) == path).then_some((output, number))
}

/// Makes the name `stem-number`, with the extension of `picture`.
fn with_number(picture: &Path, stem: PathBuf, number: &str) -> PathBuf {
    let mut name = OsString::from(stem);
    name.push(format!("-{number}."));
    name.push(picture.extension().unwrap_or_default());
    name.into()
}
