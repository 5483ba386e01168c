//! Whether a file is an image: by its name to find it, and by its content to protect it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use haarscan::FileFormat;

/// Whether a file met in a directory is taken as an input. One in a format that cannot be decoded
/// is, so that it gets an error and is not passed over in silence.
pub fn looks_like_image(path: &Path) -> bool {
    !is_macos_sidecar(path) && FileFormat::from_extension(path).is_some()
}

/// On foreign disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
pub fn is_macos_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"._"))
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    let mut head = Vec::new();
    let read_head = |file: File| file.take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut head);
    let is_read = path.is_file() && File::open(path).and_then(read_head).is_ok();
    // A list of paths can start like these two, whose signatures are just two letters.
    let is_vague = |format| matches!(format, FileFormat::Bmp | FileFormat::Pnm);
    is_read && FileFormat::from_signature(&head).is_some_and(|format| !is_vague(format))
}
