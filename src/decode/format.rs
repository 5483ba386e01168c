//! Telling formats apart: by content to read a file, by extension to find or write one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use image::ImageFormat;

use super::{Error, Result};

/// How much of a file [`sniff`] needs.
pub const HEAD_LEN: u64 = 32;

pub const Y4M_MAGIC: &[u8] = b"YUV4MPEG2 ";

/// Photos that cannot be read are found all the same, so that none is passed over in silence.
const UNREADABLE_EXTENSIONS: [&str; 6] = ["avif", "heic", "heif", "hif", "jp2", "jxl"];

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

/// The format that the extension names, if haarscan reads and writes it.
pub fn image_format(path: &Path) -> Option<ImageFormat> {
    match extension(path)?.as_str() {
        "jpe" | "mpo" => Some(ImageFormat::Jpeg),
        other => ImageFormat::from_extension(other).filter(|&format| name(format).is_some()),
    }
}

/// Whether a file met in a directory is taken as an input.
pub fn looks_like_image(path: &Path) -> bool {
    // On foreign disks and in archives, macOS keeps the attributes of `a.jpg` in `._a.jpg`.
    let is_sidecar = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"._"));
    let is_unreadable = || extension(path).is_some_and(|it| UNREADABLE_EXTENSIONS.contains(&&*it));
    !is_sidecar && (image_format(path).is_some() || is_unreadable())
}

/// Whether the file at `path` holds an image or video, whatever its name.
pub fn holds_image(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = path.is_file()
        && File::open(path).and_then(|file| file.take(HEAD_LEN).read_to_end(&mut head)).is_ok();
    // A list of paths can start like these two, whose signatures are just two letters.
    let is_vague = |format| matches!(format, ImageFormat::Bmp | ImageFormat::Pnm);
    is_read
        && match sniff(&head) {
            Ok((format, _)) => !is_vague(format),
            Err(error) => matches!(error, Error::Unsupported(_)),
        }
}

/// The format of the file that starts with `head`, and its name.
pub fn sniff(head: &[u8]) -> Result<(ImageFormat, &'static str)> {
    let is_big_tiff = head.starts_with(b"II+\0") || head.starts_with(b"MM\0+");
    let format = if is_big_tiff { Some(ImageFormat::Tiff) } else { image::guess_format(head).ok() };
    let readable = format.and_then(|format| Some((format, name(format)?)));
    readable.ok_or_else(|| refusal(head))
}

fn name(format: ImageFormat) -> Option<&'static str> {
    Some(match format {
        ImageFormat::Bmp => "BMP",
        ImageFormat::Gif => "GIF",
        ImageFormat::Jpeg => "JPEG",
        ImageFormat::Png => "PNG",
        ImageFormat::Pnm => "PNM",
        ImageFormat::Tiff => "TIFF",
        ImageFormat::WebP => "WebP",
        _ => return None,
    })
}

fn refusal(head: &[u8]) -> Error {
    const VIDEO: &str = "video files; pipe a Y4M stream to standard input";
    Error::Unsupported(match head {
        [] => return Error::Empty,
        [_, _, _, _, b'f', b't', b'y', b'p', brands @ ..] => {
            let has = |brand| brands.as_chunks::<4>().0.contains(brand);
            match () {
                () if has(b"avif") || has(b"avis") => "AVIF",
                () if has(b"heic") || has(b"heix") || has(b"mif1") => "HEIC",
                () if has(b"crx ") => "Canon raw files",
                () => VIDEO,
            }
        }
        [0xFF, 0x0A, ..] | [_, _, _, _, b'J', b'X', b'L', b' ', ..] => "JPEG XL",
        [_, _, _, _, b'j', b'P', b' ', b' ', ..] => "JPEG 2000",
        _ if head.starts_with(Y4M_MAGIC) => VIDEO,
        _ => return Error::UnknownFormat,
    })
}
