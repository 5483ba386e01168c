//! Pictures as files: with their colours and resolution, and no other metadata.

mod gif;
mod jpeg;
mod png;
mod pnm;
mod tiff;
mod webp;

use std::io::{self, Cursor, Seek, Write};
use std::path::Path;

use crate::FileFormat;
use image::ImageFormat;

use crate::Picture;

/// A format that pictures are written in.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Bmp,
    Gif,
    Jpeg,
    Pbm,
    Png,
    /// PGM or PPM, whichever suits the picture.
    Pnm,
    Tiff,
    WebP,
}

#[derive(Clone, Copy)]
pub struct Quality {
    /// From 1 to 100, if it was asked for.
    pub jpeg: Option<u8>,
    /// Compress about as much as the input was. If not, lose next to nothing, and be quick.
    pub follows_input: bool,
}

/// A file's frames or pages, which are made as they are asked for.
type Pictures<'a> = &'a mut dyn ExactSizeIterator<Item = io::Result<Picture>>;

impl Format {
    /// The one that the extension of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match FileFormat::from_extension(path)? {
            FileFormat::Bmp => Self::Bmp,
            FileFormat::Gif => Self::Gif,
            FileFormat::Jpeg => Self::Jpeg,
            FileFormat::Png => Self::Png,
            FileFormat::Pnm if path.extension()?.eq_ignore_ascii_case("pbm") => Self::Pbm,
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

    pub fn encode(self, picture: Picture, quality: Quality) -> io::Result<Vec<u8>> {
        let mut file = Cursor::new(Vec::new());
        match self {
            Self::Jpeg => return jpeg::encode(&picture.without_gamma().without_alpha(), quality),
            Self::Bmp => {
                let pixels = picture.without_gamma().without_profile().pixels;
                pixels.write_to(&mut file, ImageFormat::Bmp).map_err(io::Error::other)?;
            }
            Self::Pbm => pnm::write_bitmap(picture.without_alpha(), &mut file)?,
            Self::Pnm => {
                pnm::write(picture.without_gamma().without_profile().without_alpha(), &mut file)?
            }
            _ => self.write_all(&mut [Ok(picture)].into_iter(), quality, &mut file)?,
        }
        Ok(file.into_inner())
    }

    /// For a format that [holds several](Format::holds_several). There must be at least one.
    pub fn write_all(
        self,
        pictures: Pictures,
        quality: Quality,
        out: &mut (impl Write + Seek),
    ) -> io::Result<()> {
        let mut first_size = None;
        let pictures = &mut pictures.map(|picture| {
            let picture = if self == Self::Png { picture? } else { picture?.without_gamma() };
            let size = (picture.pixels.width(), picture.pixels.height());
            if *first_size.get_or_insert(size) != size && self != Self::Tiff {
                return Err(io::Error::other("the pages differ in size, which only TIFF allows"));
            }
            Ok(picture)
        });
        match self {
            Self::Gif => gif::write(pictures, out),
            Self::Png => png::write(pictures, quality, out),
            Self::WebP => webp::write(pictures, quality, out),
            _ => tiff::write(pictures, out),
        }
    }
}

/// Each side of `picture`, if neither is over the `limit` of the format of this `name`.
fn sides(picture: &Picture, name: &str, limit: u16) -> io::Result<[u16; 2]> {
    let sides = [picture.pixels.width(), picture.pixels.height()];
    match sides.iter().all(|&side| side <= limit.into()) {
        true => Ok(sides.map(|side| side as u16)),
        false => Err(io::Error::other(format!("a side of a {name} may be at most {limit} pixels"))),
    }
}

/// A frame's duration, in so many parts of a second.
fn ticks(picture: &Picture, per_second: f64) -> f64 {
    (picture.metadata.duration.unwrap_or(0.0) * per_second).round()
}

fn first(pictures: Pictures) -> io::Result<Picture> {
    pictures.next().unwrap_or_else(|| Err(io::Error::other("there are no frames")))
}
