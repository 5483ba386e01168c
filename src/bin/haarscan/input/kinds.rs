//! Telling what kind of file a path names, by its extension or by its first bytes.

use std::collections::BTreeMap;
use std::fs::{File, FileType};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use haarscan::FileFormat;

use crate::console::files_in_words;

/// The extensions of picture formats that haarscan cannot read.
const OTHER_PICTURES: &[&str] = &[
    "dcm", "dds", "exr", "hdr", "ico", "j2k", "jpf", "jpx", "jxr", "pcx", "pdf", "pfm", "psb",
    "psd", "qoi", "ras", "sgi", "tga", "xcf",
];

/// Cameras and browsers save JPEG files with these extensions, but other programs use some of them
/// too.
const RARE_JPEG: &[&str] = &["36p", "insp", "jfi", "jif", "jps", "pjp", "pjpeg", "thm"];
/// Sound files use the same containers as video, and so have the same signatures, but show no face.
const SOUND: &[&str] = &["m4a", "m4b", "m4p", "m4r", "mka", "oga", "ogg", "opus", "spx", "wma"];

/// The first bytes of standard input, which identify its format. A read error is ignored here,
/// since it recurs when the rest is read.
static STDIN_HEAD: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut head = Vec::new();
    io::stdin().take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut head).ok();
    head
});

/// Whether a file found in a directory is taken as an image. That includes image formats that
/// cannot be decoded, so that such a file gets an error instead of being passed over in silence.
pub fn looks_like_image(path: &Path) -> bool {
    match named_format(path) {
        Some(format) => !matches!(format, FileFormat::CameraRaw | FileFormat::Video),
        None => {
            has_extension(path, RARE_JPEG)
                && path.is_file()
                && held_format(path) == Some(FileFormat::Jpeg)
        }
    }
}

pub fn looks_like_video(path: &Path) -> bool {
    // Files with these extensions are more often source code than video, so text is ruled out.
    let is_doubtful = || has_extension(path, &["360", "mod", "mp", "mts", "ts"]);
    let is_printable = |head: Vec<u8>| head.iter().all(|&c| c >= b' ' || c.is_ascii_whitespace());
    let is_text = || path.is_file() && head(path).is_some_and(is_printable);
    named_format(path) == Some(FileFormat::Video) && !(is_doubtful() && is_text())
}

/// Whether a file may show a face, judging by its name or by its content.
pub fn is_picture_or_video(path: &Path) -> bool {
    looks_like_image(path) || Reason::for_regular_file(path).is_some()
}

fn named_format(path: &Path) -> Option<FileFormat> {
    FileFormat::from_extension(path).filter(|_| !is_macos_sidecar(path))
}

/// On other systems' disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
fn is_macos_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    path.is_file() && held_format(path).is_some()
}

/// The format of an input, judging by its content. Returns `None` for a named pipe, which can be
/// read only once.
pub fn format_of_input(path: &Path) -> Option<FileFormat> {
    match path == "-" {
        true => FileFormat::from_signature(&STDIN_HEAD),
        false => path.is_file().then(|| held_format(path))?,
    }
}

/// Whether an input starts with Y4M's signature.
pub fn holds_y4m(path: &Path) -> bool {
    let head = if path == "-" {
        Some(STDIN_HEAD.clone())
    } else {
        path.is_file().then(|| head(path)).flatten()
    };
    head.is_some_and(|head| head.starts_with(b"YUV4MPEG2"))
}

/// Reads standard input from its start, including any bytes that were already read to identify its
/// format.
pub fn stdin() -> impl Read + Send + 'static {
    STDIN_HEAD.as_slice().chain(io::stdin())
}

fn held_format(path: &Path) -> Option<FileFormat> {
    let head = head(path)?;
    // The signatures of these two formats are just two letters, which text can start with too.
    FileFormat::from_signature(&head).filter(|format| match format {
        FileFormat::Bmp => head.contains(&0),
        FileFormat::Pnm => matches!(head[2..], [b'\n' | b' ', b'#' | b'1'..=b'9' | b'W', ..]),
        _ => true,
    })
}

/// The first bytes of a file. It must be a regular file, since opening a pipe would wait for its
/// writer.
fn head(path: &Path) -> Option<Vec<u8>> {
    let mut head = vec![0; FileFormat::SIGNATURE_LEN];
    let length = File::open(path).ok()?.read(&mut head).ok()?;
    head.truncate(length);
    Some(head)
}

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
            () if named_format(path) == Some(FileFormat::CameraRaw) => Self::RawFile,
            () if has_extension(path, OTHER_PICTURES) => Self::OtherFormat,
            () => held_format(path).and(Some(Self::OtherExtension))?,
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
    pub fn has_work(&self, has_pictures: impl FnOnce() -> bool) -> bool {
        let is_file = |reason: &Reason| !matches!(reason, Reason::Hidden | Reason::SecondLink);
        self.0.keys().any(is_file) || (!self.0.is_empty() && has_pictures())
    }

    /// Logs one warning for each reason, however many files it applied to.
    pub fn report(self, root: &Path) {
        for (reason, (count, first)) in self.0 {
            let [one, several, advice] = reason.words();
            let what = files_in_words(count, [one, several], &first);
            log::warn!("{}: passed over {what}: {advice}", root.display());
        }
    }
}

fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
