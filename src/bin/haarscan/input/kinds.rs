//! What kind of file a path names, and the warnings about those that a walk leaves out although
//! they may hold faces.

use std::collections::BTreeMap;
use std::fs::{File, FileType};
use std::io::Read;
use std::path::{Path, PathBuf};

use haarscan::FileFormat;

const OTHER_PICTURES: &[&str] = &[
    "dcm", "dds", "exr", "hdr", "ico", "j2k", "jpf", "jpx", "jxr", "pcx", "pdf", "pfm", "psb",
    "psd", "qoi", "ras", "sgi", "tga", "xcf",
];

/// Whether a file met in a directory is taken as an input. One in a format that cannot be decoded
/// is, so that it gets an error and is not passed over in silence.
pub fn looks_like_image(path: &Path) -> bool {
    named_format(path)
        .is_some_and(|kind| !matches!(kind, FileFormat::CameraRaw | FileFormat::Video))
}

pub fn looks_like_video(path: &Path) -> bool {
    // These are more often source code, which is text.
    let is_doubtful =
        ["ts", "mts", "mod"].iter().any(|end| path.extension().is_some_and(|name| name == *end));
    let is_text = || {
        head(path).is_some_and(|head| head.iter().all(|&c| c >= b' ' || c.is_ascii_whitespace()))
    };
    named_format(path) == Some(FileFormat::Video) && !(is_doubtful && is_text())
}

fn named_format(path: &Path) -> Option<FileFormat> {
    FileFormat::from_extension(path).filter(|_| !is_macos_sidecar(path))
}

/// On foreign disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
fn is_macos_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    let format = head(path).and_then(|head| FileFormat::from_signature(&head));
    // A list of paths can start like these two, whose signatures are just two letters.
    format.is_some_and(|format| !matches!(format, FileFormat::Bmp | FileFormat::Pnm))
}

fn head(path: &Path) -> Option<Vec<u8>> {
    let (file, mut head) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut head).ok().and(Some(head))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Video,
    RawFile,
    OtherFormat,
    NoImageExtension,
    NotAFile,
    BrokenLink,
    SecondLink,
    AmongOutputs,
    Hidden,
}

/// For each reason, how often it applied and to which path first.
#[derive(Default)]
pub struct PassedOver(BTreeMap<Reason, (u64, PathBuf)>);

impl Reason {
    /// `None` for a file that nobody would expect to be searched, such as text.
    pub fn for_file(path: &Path, kind: FileType) -> Option<Self> {
        // Opening every label and sidecar would slow a walk, so only `a` and `a.jpg.1` are opened.
        let may_be_image =
            || path.extension().is_none() || looks_like_image(&path.with_extension(""));
        Some(match () {
            () if is_macos_sidecar(path) => return None,
            () if kind.is_symlink() => Self::BrokenLink,
            () if !kind.is_file() && (looks_like_image(path) || looks_like_video(path)) => {
                Self::NotAFile
            }
            () if looks_like_video(path) => Self::Video,
            () if named_format(path) == Some(FileFormat::CameraRaw) => Self::RawFile,
            () if has_extension(path, OTHER_PICTURES) => Self::OtherFormat,
            () if has_extension(path, &["json", "txt", "xmp"]) => return None,
            () if may_be_image() && holds_image(path) => Self::NoImageExtension,
            () => return None,
        })
    }

    /// What one is called, what several are called, and why or what to do.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Video => {
                ["video", "videos", "a video is searched if it is named, or with --all-frames"]
            }
            Self::RawFile => ["raw file", "raw files", "export to JPEG or TIFF first"],
            Self::OtherFormat => ["picture", "pictures", "haarscan does not read the format"],
            Self::NoImageExtension => {
                ["image", "images", "a file with no image extension is searched only if named"]
            }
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

    /// One line for each reason, however many files it applied to.
    pub fn report(self, root: &Path) {
        for (reason, (count, first)) in self.0 {
            let ([one, several, advice], first) = (reason.words(), first.display());
            let what = match count {
                1 => format!("1 {one}, {first}"),
                _ => format!("{count} {several}, such as {first}"),
            };
            log::warn!("{}: passed over {what}: {advice}", root.display());
        }
    }
}

fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
