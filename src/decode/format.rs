//! The formats of image files: how each is recognised, and which module decodes it.

use std::fmt;
use std::path::Path;

use image::ImageFormat;

use super::y4m;
use crate::types::{Error, Result};

/// A format that is recognised. Those that cannot be decoded are here so that errors can name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileFormat {
    /// Windows bitmap.
    Bmp,
    /// GIF.
    Gif,
    /// JPEG.
    Jpeg,
    /// PNG.
    Png,
    /// PBM, PGM, PPM or PAM.
    Pnm,
    /// TIFF or BigTIFF.
    Tiff,
    /// WebP.
    WebP,
    /// AVIF, which is not decoded.
    Avif,
    /// Canon's CR3, which is not decoded.
    CanonRaw,
    /// HEIC or HEIF, which is not decoded.
    Heic,
    /// JPEG 2000, which is not decoded.
    Jpeg2000,
    /// JPEG XL, which is not decoded.
    JpegXl,
    /// MP4, QuickTime or Y4M. Only Y4M is decoded, by [`Source::stream`](super::Source::stream).
    Video,
}

/// The module that decodes a format.
pub(super) enum Codec {
    Jpeg,
    /// With the `image` crate's name for the format, and ours.
    Raster(ImageFormat, FileFormat),
}

impl FileFormat {
    /// How much of the start of a file [`FileFormat::from_signature`] looks at.
    pub const SIGNATURE_LEN: usize = 32;

    /// The format of still images that the extension of `path` names, in any letter case.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        Some(match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "bmp" => Self::Bmp,
            "gif" => Self::Gif,
            "jpg" | "jpeg" | "jpe" | "jfif" | "mpo" => Self::Jpeg,
            "png" | "apng" => Self::Png,
            "pbm" | "pgm" | "ppm" | "pam" | "pnm" => Self::Pnm,
            "tif" | "tiff" => Self::Tiff,
            "webp" => Self::WebP,
            "avif" => Self::Avif,
            "heic" | "heif" | "hif" => Self::Heic,
            "jp2" => Self::Jpeg2000,
            "jxl" => Self::JpegXl,
            _ => return None,
        })
    }

    /// The format of the file that starts with `bytes`.
    pub fn from_signature(bytes: &[u8]) -> Option<Self> {
        Some(match &bytes[..bytes.len().min(Self::SIGNATURE_LEN)] {
            [b'B', b'M', ..] => Self::Bmp,
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Self::Gif,
            [0xFF, 0xD8, 0xFF, ..] => Self::Jpeg,
            head if head.starts_with(b"\x89PNG\r\n\x1a\n") => Self::Png,
            [b'P', b'1'..=b'7', ..] => Self::Pnm,
            [b'I', b'I', b'*' | b'+', 0, ..] | [b'M', b'M', 0, b'*' | b'+', ..] => Self::Tiff,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::WebP,
            [_, _, _, _, b'f', b't', b'y', b'p', brands @ ..] => Self::from_brands(brands),
            [_, _, _, _, b'j', b'P', b' ', b' ', ..] => Self::Jpeg2000,
            [0xFF, 0x0A, ..] | [_, _, _, _, b'J', b'X', b'L', b' ', ..] => Self::JpegXl,
            head if head.starts_with(y4m::SIGNATURE) => Self::Video,
            _ => return None,
        })
    }

    /// Tells apart the formats that share ISO's base media container.
    fn from_brands(brands: &[u8]) -> Self {
        let has = |brand| brands.as_chunks::<4>().0.contains(brand);
        match () {
            () if has(b"avif") || has(b"avis") => Self::Avif,
            () if has(b"heic") || has(b"heix") || has(b"mif1") => Self::Heic,
            () if has(b"crx ") => Self::CanonRaw,
            () => Self::Video,
        }
    }
}

impl Codec {
    /// The codec for the file that starts with `bytes`, or the reason why there is none.
    pub(super) fn for_signature(bytes: &[u8]) -> Result<Self> {
        let refuse = |fault: &str| Err(Error::Decode(fault.to_owned()));
        let format = match FileFormat::from_signature(bytes) {
            Some(format) => format,
            None if bytes.is_empty() => return refuse("the file is empty"),
            None => return refuse("not an image format that haarscan reads"),
        };
        Ok(match format {
            FileFormat::Jpeg => Self::Jpeg,
            FileFormat::Bmp => Self::Raster(ImageFormat::Bmp, format),
            FileFormat::Gif => Self::Raster(ImageFormat::Gif, format),
            FileFormat::Png => Self::Raster(ImageFormat::Png, format),
            FileFormat::Pnm => Self::Raster(ImageFormat::Pnm, format),
            FileFormat::Tiff => Self::Raster(ImageFormat::Tiff, format),
            FileFormat::WebP => Self::Raster(ImageFormat::WebP, format),
            FileFormat::Video => {
                return refuse(
                    "haarscan does not read video files; pipe a Y4M stream to standard input",
                );
            }
            _ => return refuse(&format!("haarscan does not read {format}")),
        })
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Pnm => "PNM",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
            Self::Avif => "AVIF",
            Self::CanonRaw => "Canon raw files",
            Self::Heic => "HEIC",
            Self::Jpeg2000 => "JPEG 2000",
            Self::JpegXl => "JPEG XL",
            Self::Video => "video",
        })
    }
}
