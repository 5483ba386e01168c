//! Whether a file is an image: by its name to find it, and by its content to protect it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use haarscan::FileFormat;

/// Whether a file met in a directory is taken as an input. One in a format that cannot be decoded
/// is, so that it gets an error and is not passed over in silence.
pub fn looks_like_image(path: &Path) -> bool {
    named_format(path).is_some_and(|it| !matches!(it, FileFormat::CameraRaw | FileFormat::Video))
}

pub fn looks_like_video(path: &Path) -> bool {
    // These are more often source code, which is text.
    let is_doubtful =
        ["ts", "mts", "mod"].iter().any(|it| path.extension().is_some_and(|name| name == *it));
    let is_text = || {
        head(path).is_some_and(|head| head.iter().all(|&it| it >= b' ' || it.is_ascii_whitespace()))
    };
    named_format(path) == Some(FileFormat::Video) && !(is_doubtful && is_text())
}

pub fn named_format(path: &Path) -> Option<FileFormat> {
    FileFormat::from_extension(path).filter(|_| !is_macos_sidecar(path))
}

/// On foreign disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
pub fn is_macos_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"._"))
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    // A list of paths can start like these two, whose signatures are just two letters.
    held_format(path).is_some_and(|format| !matches!(format, FileFormat::Bmp | FileFormat::Pnm))
}

pub fn held_format(path: &Path) -> Option<FileFormat> {
    FileFormat::from_signature(&head(path)?)
}

fn head(path: &Path) -> Option<Vec<u8>> {
    let (file, mut head) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut head).ok().and(Some(head))
}
