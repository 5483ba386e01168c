//! Encoding pictures as files.

use std::fs;
use std::io::{self, Cursor, Seek, Write};
use std::path::Path;

use image::ImageFormat;

use super::picture::Pictures;
use super::{FileFormat, Picture, Tags, gif, jpeg, png, raster, tiff, webp, write_atomically};
use crate::types::{Error, Result};

/// A format that pictures are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PictureFormat {
    /// Windows bitmap.
    Bmp,
    /// GIF.
    Gif,
    /// JPEG.
    Jpeg,
    /// PBM, which has only black and white.
    Pbm,
    /// PNG.
    Png,
    /// PGM or PPM, whichever suits the picture.
    Pnm,
    /// TIFF.
    Tiff,
    /// WebP.
    WebP,
}

impl PictureFormat {
    /// The format that the extension of `path` names, in any letter case.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        Some(match FileFormat::from_extension(&path)? {
            FileFormat::Bmp => Self::Bmp,
            FileFormat::Gif => Self::Gif,
            FileFormat::Jpeg => Self::Jpeg,
            FileFormat::Png => Self::Png,
            FileFormat::Pnm if path.as_ref().extension()?.eq_ignore_ascii_case("pbm") => Self::Pbm,
            FileFormat::Pnm => Self::Pnm,
            FileFormat::Tiff => Self::Tiff,
            FileFormat::WebP => Self::WebP,
            _ => return None,
        })
    }

    /// Whether one file can hold several frames or pages.
    pub fn holds_several(self) -> bool {
        matches!(self, Self::Gif | Self::Png | Self::Tiff | Self::WebP)
    }

    /// Like `from_extension`, but returns an error that says why there is no such format.
    pub(crate) fn for_output(path: &Path) -> Result<Self> {
        let fault = match FileFormat::from_extension(path) {
            Some(FileFormat::Video) => "a video is made only from a video",
            _ => "the extension names no format that haarscan writes",
        };
        Self::from_extension(path).ok_or_else(|| Error::Output(fault.to_owned()))
    }

    /// Fails if `tags` has any metadata that was asked for, and the format has no place for it.
    pub(crate) fn check_tags(self, tags: &Tags) -> Result<()> {
        let has_room = matches!(self, Self::Jpeg | Self::Png | Self::Tiff | Self::WebP);
        let fault = "the format cannot hold the metadata that was asked for; use JPEG, PNG or WebP";
        if has_room || !tags.has_metadata() { Ok(()) } else { Err(Error::Output(fault.to_owned())) }
    }

    /// Writes one or more frames or pages.
    pub(crate) fn write_all(self, pictures: Pictures, out: &mut (impl Write + Seek)) -> Result<()> {
        let (mut first_size, mut lag) = (None, 0.0);
        let ticks_per_second = if self == Self::Gif { 100.0 } else { 1000.0 };
        let pictures = &mut pictures.map(|picture| {
            let mut picture =
                if self == Self::Png { picture? } else { picture?.without_png_colours() };
            self.check_tags(&picture.metadata.tags)?;
            // Each frame's rounding error is carried to the next, so that the animation keeps its
            // length.
            if let Some(duration) = &mut picture.metadata.duration {
                let exact = *duration + lag;
                *duration = (exact * ticks_per_second).round().max(0.0) / ticks_per_second;
                lag = exact - *duration;
            }
            if *first_size.get_or_insert(picture.size()) != picture.size() && self != Self::Tiff {
                return Err(Error::Output(
                    "the pages differ in size, which only TIFF allows".into(),
                ));
            }
            Ok(picture)
        });
        match self {
            Self::Gif => gif::write(pictures, out),
            Self::Png => png::write(pictures, out),
            Self::Tiff => tiff::write(pictures, out),
            Self::WebP => webp::write(pictures, out),
            _ => {
                Err(Error::Output("the format holds one picture, and the input has several".into()))
            }
        }
    }
}

impl Picture {
    /// Encodes the picture in the [`PictureFormat`] that the extension of `name` selects.
    pub fn encode(self, name: impl AsRef<Path>) -> Result<Vec<u8>> {
        Self::check_quality(self.quality)?;
        let mut file = Cursor::new(Vec::new());
        let format = PictureFormat::for_output(name.as_ref())?;
        format.check_tags(&self.metadata.tags)?;
        match format {
            _ if self.size().area() == 0 => {
                return Err(Error::Output("the picture has no pixels".into()));
            }
            PictureFormat::Jpeg => {
                if let (Some((original, edit)), None) = (&self.edited_jpeg, self.quality)
                    && let Some(file) =
                        jpeg::encode_in_part(&self, original, |draft| edit.apply_to_jpeg(draft))?
                {
                    return Ok(file);
                }
                return jpeg::encode(&self.without_png_colours().without_alpha());
            }
            PictureFormat::Bmp => {
                let pixels = self.without_png_colours().without_profile().pixels;
                pixels.write_to(&mut file, ImageFormat::Bmp).map_err(io::Error::other)?;
            }
            PictureFormat::Pbm => raster::write_pbm(self.without_alpha(), &mut file)?,
            PictureFormat::Pnm => raster::write_pnm(
                self.without_png_colours().without_profile().without_alpha(),
                &mut file,
            )?,
            format => format.write_all(&mut [Ok(self)].into_iter(), &mut file)?,
        }
        Ok(file.into_inner())
    }

    /// Writes a file in the format that its extension names. The file appears whole or not at all,
    /// and replaces any existing one.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        self.save_copy(None, path.as_ref())
    }

    /// Like [`Picture::save`], but guards `input` as [`write_atomically`] does.
    pub(crate) fn save_copy(self, input: Option<&Path>, path: &Path) -> Result<()> {
        write_atomically(input, path, |draft| Ok(fs::write(draft, self.encode(path)?)?))
    }
}
