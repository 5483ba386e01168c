//! From pictures to files.

use std::fs::{self, File};
use std::io::{self, Cursor, Seek, Write};
use std::path::{self, Path};

use image::ImageFormat;

use super::picture::Pictures;
use super::{FileFormat, Picture, gif, jpeg, png, raster, tiff, webp};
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
    /// The one that the extension of `path` names, in any letter case.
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

    /// The same as `from_extension`, but fails with the reason.
    pub(crate) fn for_output(path: &Path) -> Result<Self> {
        let fault = match FileFormat::from_extension(path) {
            Some(FileFormat::Video) => "a video is made only from a video",
            _ => "the extension names no format that haarscan writes",
        };
        Self::from_extension(path).ok_or_else(|| Error::Output(fault.to_owned()))
    }

    /// Writes one or more frames or pages.
    pub(crate) fn write_all(self, pictures: Pictures, out: &mut (impl Write + Seek)) -> Result<()> {
        let mut first_size = None;
        let pictures = &mut pictures.map(|picture| {
            let picture = if self == Self::Png { picture? } else { picture?.without_gamma() };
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
    /// The content of a file whose `name` has the extension of a [`PictureFormat`].
    pub fn encode(self, name: impl AsRef<Path>) -> Result<Vec<u8>> {
        Self::check_quality(self.quality)?;
        let mut file = Cursor::new(Vec::new());
        match PictureFormat::for_output(name.as_ref())? {
            _ if self.size().area() == 0 => {
                return Err(Error::Output("the picture has no pixels".into()));
            }
            PictureFormat::Jpeg => return jpeg::encode(&self.without_gamma().without_alpha()),
            PictureFormat::Bmp => {
                let pixels = self.without_gamma().without_profile().pixels;
                pixels.write_to(&mut file, ImageFormat::Bmp).map_err(io::Error::other)?;
            }
            PictureFormat::Pbm => raster::write_pbm(self.without_alpha(), &mut file)?,
            PictureFormat::Pnm => raster::write_pnm(
                self.without_gamma().without_profile().without_alpha(),
                &mut file,
            )?,
            format => format.write_all(&mut [Ok(self)].into_iter(), &mut file)?,
        }
        Ok(file.into_inner())
    }

    /// Writes a file in the format that its extension names. It appears whole or not at all, and
    /// replaces any that is there.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        self.save_copy(None, path.as_ref())
    }

    pub(crate) fn save_copy(self, input: Option<&Path>, path: &Path) -> Result<()> {
        write_atomically(input, path, |draft| Ok(fs::write(draft, self.encode(path)?)?))
    }
}

/// Has `write` fill a draft, which then takes the place of `path`. The file is never the `input`
/// itself, and is no more widely readable than that. An error names `path`.
pub fn write_atomically(
    input: Option<&Path>,
    path: &Path,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        let target = path.canonicalize().or_else(|_| path::absolute(path))?;
        if input.is_some_and(|input| input.canonicalize().is_ok_and(|input| input == target)) {
            return Err(Error::Output("the output is the input".into()));
        }
        let directory = target.parent().unwrap_or(&target);
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            let mode =
                input.and_then(|input| input.metadata().ok()).map_or(0o666, |file| file.mode());
            builder.permissions(PermissionsExt::from_mode(mode & 0o066 | 0o600));
        }
        let draft = builder.prefix(".haarscan-").tempfile_in(directory)?.into_temp_path();
        write(&draft)?;
        File::options().write(true).open(&draft)?.sync_data()?;
        Ok(draft.persist(&target).map_err(io::Error::from)?)
    };
    attempt().map_err(|error| error.about(path.display()))
}
