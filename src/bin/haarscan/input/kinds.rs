//! Telling what kind of file a path names, by its extension or by its first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use haarscan::FileFormat;

/// Cameras and browsers save JPEG files with these extensions, but other programs use some of them
/// too.
const RARE_JPEG: &[&str] = &["36p", "insp", "jfi", "jif", "jps", "pjp", "pjpeg", "thm"];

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
    match format_by_name(path) {
        Some(format) => !matches!(format, FileFormat::CameraRaw | FileFormat::Video),
        None => {
            has_extension(path, RARE_JPEG)
                && path.is_file()
                && format_by_content(path) == Some(FileFormat::Jpeg)
        }
    }
}

pub fn looks_like_video(path: &Path) -> bool {
    // Files with these extensions are more often source code than video, so text is ruled out.
    let is_ambiguous = || has_extension(path, &["360", "mod", "mp", "mts", "ts"]);
    let is_printable = |head: Vec<u8>| head.iter().all(|&c| c >= b' ' || c.is_ascii_whitespace());
    let is_text = || path.is_file() && head(path).is_some_and(is_printable);
    format_by_name(path) == Some(FileFormat::Video) && !(is_ambiguous() && is_text())
}

pub fn format_by_name(path: &Path) -> Option<FileFormat> {
    FileFormat::from_extension(path).filter(|_| !is_macos_sidecar(path))
}

/// On other systems' disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
pub fn is_macos_sidecar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    path.is_file() && format_by_content(path).is_some()
}

/// The format of an input, judging by its content. Returns `None` for a named pipe, which can be
/// read only once.
pub fn format_of_input(path: &Path) -> Option<FileFormat> {
    match path == "-" {
        true => FileFormat::from_signature(&STDIN_HEAD),
        false => path.is_file().then(|| format_by_content(path))?,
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

pub fn format_by_content(path: &Path) -> Option<FileFormat> {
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

pub fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
