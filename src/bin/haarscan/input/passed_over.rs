//! The files that a walk passes over although they may show faces, and the warnings about them.

use std::collections::BTreeMap;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use haarscan::FileFormat;

use super::kinds::{
    format_by_content, format_by_name, has_extension, is_macos_sidecar, looks_like_image,
    looks_like_video,
};
use crate::console::describe_files;

/// The extensions of picture formats that haarscan cannot read.
const OTHER_PICTURES: &[&str] = &[
    "dcm", "dds", "exr", "hdr", "ico", "j2k", "jpf", "jpx", "jxr", "pcx", "pdf", "pfm", "psb",
    "psd", "qoi", "ras", "sgi", "tga", "xcf",
];
/// Sound files use the same containers as video, and so have the same signatures, but show no face.
const SOUND: &[&str] = &["m4a", "m4b", "m4p", "m4r", "mka", "oga", "ogg", "opus", "spx", "wma"];

/// The reason why a walk passed over a file or directory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Video,
    RawFile,
    OtherFormat,
    OtherExtension,
    NotAFile,
    /// A link whose target does not exist.
    BrokenLink,
    /// A second name for a directory that is searched anyway.
    SecondLink,
    /// Somebody's image in a directory that receives this run's pictures.
    AmongOutputs,
    Hidden,
}

/// For each reason, the number of paths that it applied to, and the first of them.
#[derive(Default)]
pub struct PassedOver(BTreeMap<Reason, (usize, PathBuf)>);

impl Reason {
    /// Returns `None` for a file that nobody would expect to be searched, such as a text file.
    pub fn for_file(path: &Path, kind: FileType) -> Option<Self> {
        match () {
            () if kind.is_file() => Self::for_regular_file(path),
            () if is_macos_sidecar(path) => None,
            () if kind.is_symlink() => Some(Self::BrokenLink),
            () => (looks_like_image(path) || looks_like_video(path)).then_some(Self::NotAFile),
        }
    }

    fn for_regular_file(path: &Path) -> Option<Self> {
        Some(match () {
            () if is_macos_sidecar(path) || has_extension(path, SOUND) => return None,
            () if looks_like_video(path) => Self::Video,
            () if format_by_name(path) == Some(FileFormat::CameraRaw) => Self::RawFile,
            () if has_extension(path, OTHER_PICTURES) => Self::OtherFormat,
            () => format_by_content(path).and(Some(Self::OtherExtension))?,
        })
    }

    /// The singular and the plural name of such a file, and an explanation or advice.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Video => {
                ["video", "videos", "a video is searched if it is named, or with --all-frames"]
            }
            Self::RawFile => ["raw file", "raw files", "export to JPEG or TIFF first"],
            Self::OtherFormat => ["picture", "pictures", "haarscan does not read the format"],
            Self::OtherExtension => [
                "image or video",
                "images or videos",
                "a file with such a name is searched only if named",
            ],
            Self::NotAFile => ["pipe or device", "pipes or devices", "one is read only if named"],
            Self::BrokenLink => ["broken link", "broken links", "the target cannot be reached"],
            Self::SecondLink => ["link", "links", "a directory is searched under one name only"],
            Self::Hidden => {
                ["hidden file or folder", "hidden files or folders", "--hidden takes them"]
            }
            Self::AmongOutputs => [
                "image that haarscan did not write",
                "images that haarscan did not write",
                "a directory for this run's pictures is not searched",
            ],
        }
    }
}

impl PassedOver {
    pub fn add(&mut self, reason: Reason, path: &Path) {
        log::info!("passing over {}", path.display());
        self.0.entry(reason).or_insert_with(|| (0, path.to_owned())).0 += 1;
    }

    /// Whether anything that was passed over may show faces. A hidden or linked folder, such as
    /// `.git`, often holds no pictures, so `has_pictures` is asked if there are only such folders
    /// or hidden files.
    pub fn may_show_faces(&self, has_pictures: impl FnOnce() -> bool) -> bool {
        let is_file = |reason: &Reason| !matches!(reason, Reason::Hidden | Reason::SecondLink);
        self.0.keys().any(is_file) || (!self.0.is_empty() && has_pictures())
    }

    /// Logs one warning for each reason, however many files it applied to.
    pub fn report(self, root: &Path) {
        for (reason, (count, first)) in self.0 {
            let [one, several, advice] = reason.words();
            let what = describe_files(count, [one, several], &first);
            log::warn!("{}: passed over {what}: {advice}", root.display());
        }
    }
}

/// Whether a file may show a face, judging by its name or by its content.
pub fn is_picture_or_video(path: &Path) -> bool {
    looks_like_image(path) || Reason::for_regular_file(path).is_some()
}
