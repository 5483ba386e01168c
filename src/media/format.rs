//! The formats of image files, and how each is recognised.

use std::fmt;
use std::io::{BufRead, Seek};
use std::path::Path;

use crate::types::{Error, Result};

pub const Y4M_SIGNATURE: &[u8] = b"YUV4MPEG2 ";
pub const MATROSKA_SIGNATURE: &[u8] = b"\x1A\x45\xDF\xA3";
const RAW_EXTENSIONS: &[&str] = &[
    "3fr", "arw", "braw", "cr2", "cr3", "crm", "crw", "dcr", "dng", "erf", "fff", "gpr", "iiq",
    "kdc", "mef", "mos", "mrw", "nef", "nev", "nrw", "orf", "ori", "pef", "r3d", "raf", "raw",
    "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];
const VIDEO_EXTENSIONS: &[&str] = &[
    "264", "265", "360", "3g2", "3gp", "3gpp", "asf", "avi", "divx", "dv", "f4v", "flv", "glv",
    "h264", "h265", "hevc", "insv", "ivf", "lrf", "lrv", "m1v", "m2t", "m2ts", "m2v", "m4v",
    "mjpeg", "mjpg", "mkv", "mod", "mov", "mp", "mp4", "mpe", "mpeg", "mpg", "mqv", "mts", "mxf",
    "ogv", "osv", "qt", "rm", "rmvb", "tod", "ts", "vob", "webm", "wmv", "y4m",
];
/// The signatures of the raw files that do not start like TIFF: those of Fujifilm, Olympus,
/// Panasonic, Minolta and Sigma, and Canon's CRW.
const RAW_SIGNATURES: &[&[u8]] = &[
    b"FUJIFILMCCD-RAW",
    b"IIRO",
    b"IIRS",
    b"MMOR",
    b"IIU\0",
    b"\0MRM",
    b"FOVb",
    b"II\x1A\0\0\0HEAP",
];
/// The signatures of Y4M, Matroska, ASF, FLV, Ogg, MXF, IVF, NUT, RealMedia, and MPEG's program and
/// elementary streams.
const VIDEO_SIGNATURES: &[&[u8]] = &[
    Y4M_SIGNATURE,
    MATROSKA_SIGNATURE,
    b"\x30\x26\xB2\x75",
    b"FLV\x01",
    b"OggS\0",
    b"\x06\x0E\x2B\x34",
    b"DKIF",
    b"nut/",
    b".RMF",
    b"\0\0\x01\xBA",
    b"\0\0\x01\xB3",
    b"\0\0\0\x01\x06\x05",
    b"\0\0\0\x01\x09",
    b"\0\0\0\x01\x67",
    b"\0\0\0\x01\x40\x01",
];

/// A file format that haarscan recognises. Some cannot be decoded, and are listed only so that
/// errors can name them.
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
    /// AVIF, through the system's libheif.
    Avif,
    /// A camera's raw file, which is not decoded. Many have the signature of TIFF.
    CameraRaw,
    /// HEIC or HEIF, through the system's libheif.
    Heic,
    /// JPEG 2000, which is not decoded.
    Jpeg2000,
    /// JPEG XL.
    JpegXl,
    /// Any video, which [`Video`](super::Video) reads.
    Video,
}

impl FileFormat {
    /// The number of bytes at the start of a file that [`FileFormat::from_signature`] looks at.
    pub const SIGNATURE_LEN: usize = 32;

    /// The format that the extension of `path` names, in any letter case.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        Some(match path.as_ref().extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "bmp" => Self::Bmp,
            "gif" => Self::Gif,
            "jpg" | "jpeg" | "jpe" | "jfif" | "mpo" => Self::Jpeg,
            "png" | "apng" => Self::Png,
            "pbm" | "pgm" | "ppm" | "pam" | "pnm" => Self::Pnm,
            "tif" | "tiff" => Self::Tiff,
            "webp" => Self::WebP,
            "avif" | "avifs" => Self::Avif,
            "heic" | "heics" | "heif" | "heifs" | "hif" => Self::Heic,
            "jp2" => Self::Jpeg2000,
            "jxl" => Self::JpegXl,
            name if RAW_EXTENSIONS.contains(&name) => Self::CameraRaw,
            name if VIDEO_EXTENSIONS.contains(&name) => Self::Video,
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
            head if RAW_SIGNATURES.iter().any(|start| head.starts_with(start)) => Self::CameraRaw,
            head if VIDEO_SIGNATURES.iter().any(|start| head.starts_with(start)) => Self::Video,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'A', b'V', b'I', b' ', ..] => Self::Video,
            // An MPEG transport stream starts with a packet of tables. AVCHD puts a timestamp
            // before it.
            [0x47, 0x40, 0 | 0x11, ..] | [_, _, _, _, 0x47, 0x40, 0 | 0x11, 0x10..0x40, ..] => {
                Self::Video
            }
            head if matches!(head.get(4..8), Some(b"moov" | b"mdat")) => Self::Video,
            _ => return None,
        })
    }

    /// Tells apart the formats that share ISO's base media container.
    fn from_brands(brands: &[u8]) -> Self {
        let has = |brand| brands.as_chunks::<4>().0.contains(brand);
        match () {
            () if has(b"avif") || has(b"avis") => Self::Avif,
            () if has(b"heic") || has(b"heix") || has(b"mif1") || has(b"msf1") => Self::Heic,
            () if has(b"crx ") => Self::CameraRaw,
            () => Self::Video,
        }
    }

    /// Whether an AVIF or HEIC file with this major `brand` is shown as its animation.
    pub(super) fn is_sequence_brand(brand: &[u8]) -> bool {
        matches!(brand, b"avis" | b"hevc" | b"hevx" | b"msf1")
    }

    /// The error for a file in a format that is not decoded as a still image.
    pub(super) fn refusal(self) -> Error {
        Error::Decode(match self {
            Self::CameraRaw => {
                "haarscan does not read raw files; export to JPEG or TIFF first".into()
            }
            Self::Video => {
                "this is a video; name its file on the command line, or pipe it as Y4M".into()
            }
            _ => format!("haarscan does not read {self}"),
        })
    }

    /// Like [`FileFormat::of_image`], but also refuses the raw files that only their extension
    /// distinguishes from TIFF.
    pub(super) fn of_image_file(path: &Path, bytes: &[u8]) -> Result<Self> {
        match (Self::of_image(bytes)?, Self::from_extension(path)) {
            (Self::Tiff, Some(raw @ Self::CameraRaw)) => Err(raw.refusal()),
            (format, _) => Ok(format),
        }
    }

    /// The format of the still image that starts with `bytes`, or an error if it cannot be decoded.
    pub(super) fn of_image(bytes: &[u8]) -> Result<Self> {
        let refuse = |fault: &str| Err(Error::Decode(fault.to_owned()));
        match Self::from_signature(bytes) {
            Some(format @ (Self::CameraRaw | Self::Jpeg2000 | Self::Video)) => {
                Err(format.refusal())
            }
            Some(format) => Ok(format),
            None if bytes.is_empty() => refuse("the file is empty"),
            None => refuse("not an image format that haarscan reads"),
        }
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
            Self::CameraRaw => "raw",
            Self::Heic => "HEIC",
            Self::Jpeg2000 => "JPEG 2000",
            Self::JpegXl => "JPEG XL",
            Self::Video => "video",
        })
    }
}

/// What the decoders read from. As a trait object, it lets files and bytes in memory share one
/// compiled copy of each decoder.
pub trait Input: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Input for T {}

/// The error for data of this `format` that cannot be decoded.
pub fn undecodable(format: impl fmt::Display, cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::Decode(format!("cannot decode the {format} data: {}", cause.trim().trim_matches('"')))
}

/// Reads `bytes` as a big-endian number.
pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |high, &low| high << 8 | u64::from(low))
}
