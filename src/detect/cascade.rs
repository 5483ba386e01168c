//! [`Cascade`], the public type for a model of any family, and how one is read from a file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use crate::models::{Builtins, FAMILIES, Family, FileContent, MaybeModel, Model, parse_storage};
use crate::types::{Error, Kind, Result, Setting, Settings, Size, Summary};

/// The limit on a file's size, both before and after gunzipping. OpenCV's largest is 3.6 MB.
const MAX_BYTES: usize = 64 << 20;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
/// The start of the file that a plain clone of OpenCV's model zoo has in place of each model.
const GIT_LFS_POINTER: &str = "version https://git-lfs";

/// A trained model: a Haar, LBP or soft cascade, or a neural network. Clones share their data.
#[derive(Clone)]
pub struct Cascade {
    pub(super) model: Arc<dyn Model>,
    /// This is cached because it is needed for each image, and a summary visits the whole model.
    is_network: bool,
}

impl Cascade {
    pub(super) fn new(model: Arc<dyn Model>) -> Self {
        Self { is_network: model.summary().kind == Kind::Neural, model }
    }

    /// One of OpenCV's cascades, such as `frontalface_alt2`, `eye` or `lbp_frontalface`, or the
    /// network `yunet`.
    pub fn builtin(name: &str) -> Result<Self> {
        let all = || builtins(|family| family.cascades).chain(builtins(|family| family.networks));
        let Some((_, file)) = all().find(|&(known, _)| known == name) else {
            let known = all().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            let fault = format!("{name:?} is not a built-in cascade; those are {known}");
            return Err(Error::Cascade(fault));
        };
        Self::from_bytes(file)
    }

    /// The names of the cascades that [`Cascade::builtin`] has.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        builtins(|family| family.cascades).map(|(name, _)| name)
    }

    /// The names of the neural networks that [`Cascade::builtin`] has.
    pub fn builtin_network_names() -> impl Iterator<Item = &'static str> {
        builtins(|family| family.networks).map(|(name, _)| name)
    }

    /// Loads a model as the command's `-c` does: from a file if `name` has a dot or a slash, and
    /// otherwise from the built-in ones. An error includes the name.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        let name = name.as_ref();
        match Self::is_file_name(name) {
            true => Self::load(name).map_err(|error| error.about(name.display())),
            false => Self::builtin(&name.to_string_lossy()),
        }
    }

    /// Whether [`Cascade::named`] treats `name` as the path of a file.
    pub fn is_file_name(name: &Path) -> bool {
        name.to_string_lossy().contains(|letter| letter == '.' || path::is_separator(letter))
    }

    /// Reads a file of OpenCV XML, NVBIN or YuNet's ONNX, plain or gzipped. The format is
    /// recognised by the content.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read_past_limit(File::open(path)?)?)
    }

    /// Reads the content of a file that [`Cascade::load`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !within_limit(bytes)?.starts_with(&GZIP_SIGNATURE) {
            return parse(bytes).map(Self::new);
        }
        let plain = read_past_limit(MultiGzDecoder::new(bytes))
            .map_err(|fault| Error::Cascade(format!("broken gzip: {fault}")))?;
        parse(within_limit(&plain)?).map(Self::new)
    }

    /// A description of the model's kind and structure.
    pub fn summary(&self) -> Summary {
        self.model.summary()
    }

    /// Whether it is a neural network, whose detections have landmarks and scores from 0 to 1.
    pub fn is_network(&self) -> bool {
        self.is_network
    }

    /// The smallest window that it can try. To find smaller objects, enlarge the image.
    pub fn smallest_window(&self) -> Size {
        self.model.smallest_window()
    }

    /// The lowest score that it can give, if that is known. A lower `min_score` rules nothing out.
    pub fn lowest_score(&self) -> Option<f64> {
        self.model.lowest_score()
    }

    pub(crate) fn default_min_score(&self, settings: &Settings) -> Option<f64> {
        self.model.default_min_score(settings)
    }

    /// Whether it looks at colour, and not just at grey.
    pub fn needs_colour(&self) -> bool {
        self.model.needs_colour()
    }

    /// Whether `setting` applies to this kind of model.
    pub fn supports(&self, setting: Setting) -> bool {
        self.model.supports(setting)
    }

    /// Settings with which it finds more, at several times the cost: the command's `--thorough`.
    /// Later releases may improve them. A soft cascade has none.
    pub fn thorough_settings(&self) -> Option<Settings> {
        self.model.thorough_settings()
    }

    /// The cascade as XML in the layout that OpenCV 4 writes. Fails unless it is Haar or LBP.
    pub fn to_xml(&self) -> Result<String> {
        self.model.to_xml()
    }

    /// The cascade as NVBIN. Fails if that format cannot hold all of it.
    pub fn to_nvbin(&self) -> Result<Vec<u8>> {
        self.model.to_nvbin()
    }

    /// The cascade in the format that the extension of `path` names.
    pub fn encode(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        match path.as_ref().extension().unwrap_or_default().to_ascii_lowercase() {
            extension if extension == "xml" => self.to_xml().map(String::into_bytes),
            extension if extension == "nvbin" => self.to_nvbin(),
            _ => Err(Error::Output("the output's name must end in .xml or .nvbin".to_owned())
                .about(path.as_ref().display())),
        }
    }
}

impl fmt::Debug for Cascade {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Cascade").field(&self.summary()).finish()
    }
}

fn builtins(list: fn(&Family) -> Builtins) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FAMILIES.iter().flat_map(move |family| list(family)).copied()
}

fn parse(bytes: &[u8]) -> Result<Arc<dyn Model>> {
    if let Some(model) = read_with_any_family(FileContent::Bytes(bytes)) {
        return model;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let fault = match parse_storage(&text) {
        Some(document) => match read_with_any_family(FileContent::Storage(document?.content()?)) {
            Some(model) => return model,
            None => "not a cascade: the file holds something else",
        },
        None if text.starts_with(GIT_LFS_POINTER) => {
            "this is a Git LFS pointer, not the model; `git lfs pull` fetches that"
        }
        None if text.trim_start().is_empty() => "the file is empty",
        None => "not a model: neither XML nor NVBIN nor ONNX, nor OpenCV's YAML or JSON",
    };
    Err(Error::Cascade(fault.to_owned()))
}

/// Has the first family that recognises `content` read it.
fn read_with_any_family(content: FileContent) -> MaybeModel {
    FAMILIES.iter().find_map(|family| (family.read)(content))
}

/// Reads at most one byte past the limit, which is enough for [`within_limit`] to refuse.
fn read_past_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn within_limit(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.len() > MAX_BYTES {
        let mebibytes = MAX_BYTES >> 20;
        return Err(Error::Cascade(format!("the cascade is over {mebibytes} MiB, the limit")));
    }
    Ok(bytes)
}
