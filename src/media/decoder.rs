//! Decoding a source to a photo, on one thread.

use std::convert::Infallible;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::mem::take;
use std::path::Path;

use super::source::Content;
use super::workspace::{MAX_KEPT_BYTES, kept};
use super::{
    DecodeOptions, FileFormat, Input, Photo, Pixels, Source, Warning, Workspace, heif, jpeg, jxl,
    raster, tiff,
};
use crate::compute::Budget;
use crate::types::{Result, contain_panic};

/// Decodes one image after another, into memory that it reuses to spare page faults.
///
/// For a single image, [`Photo::open`] is simpler. For many, a [`Batch`](crate::Batch) uses all
/// cores.
pub struct Decoder {
    pub(crate) workspace: Workspace,
    /// The memory that the last file was read into.
    file: Vec<u8>,
}

#[expect(clippy::large_enum_variant, reason = "it is unwrapped at once")]
pub enum Decoded<T> {
    Photo(Photo),
    /// The result of a caller's own decoder, with any warning about the stream that the file came
    /// from.
    Delegated(T, Option<Warning>),
}

impl Decoder {
    /// Creates a decoder that gives the pixels that `options` ask for.
    pub fn new(options: DecodeOptions) -> Self {
        Self::with_workspace(Workspace::new(options, Budget::new(u64::MAX), |_| 0))
    }

    pub(crate) fn with_workspace(workspace: Workspace) -> Self {
        Self { workspace, file: Vec::new() }
    }

    /// Decodes `source`. Even a file that makes a codec panic only gives an error.
    pub fn decode(&mut self, source: Source) -> Result<Photo> {
        let Decoded::Photo(photo) = self.decode_or_delegate(source, |_, _| None::<Infallible>)?;
        Ok(photo)
    }

    /// Like [`Decoder::decode`], but first offers the file to `other` if it is held in memory
    /// whole, as every JPEG is. The file is decoded here only if `other` returns `None`.
    pub(crate) fn decode_or_delegate<T>(
        &mut self,
        source: Source,
        other: impl FnOnce(&[u8], &mut Workspace) -> Option<T>,
    ) -> Result<Decoded<T>> {
        self.workspace.release();
        let offer = |bytes: &[u8], decoder: &mut Self| match other(bytes, &mut decoder.workspace) {
            Some(made) => Ok(Decoded::Delegated(made, None)),
            None => {
                // Memory that was reserved for a GPU was not checked against the host's, so it must
                // be reserved again.
                decoder.workspace.reservation.take_if(|held| held.is_elsewhere());
                decoder.decode_bytes(bytes).map(Decoded::Photo)
            }
        };
        let Source { content, warning } = source;
        let decoded = contain_panic(|| match content {
            Content::File(path) => self.decode_file(&path, offer),
            Content::Bytes(bytes) => offer(&bytes, self),
            Content::Page { file, format: FileFormat::Tiff, page } => {
                tiff::decode_page(&mut file.open()?, page, &mut self.workspace).map(Decoded::Photo)
            }
            Content::Page { file, format, page } => {
                heif::decode_page(&mut file.open()?, format, page, &mut self.workspace)
                    .map(Decoded::Photo)
            }
            Content::Planes(planes) => planes.decode(&mut self.workspace).map(Decoded::Photo),
            Content::Pixels(photo) => {
                self.workspace.reserve(photo.size(), 3).map(|()| Decoded::Photo(*photo))
            }
            Content::Failed(error) => Err(error),
        });
        Ok(match decoded? {
            Decoded::Photo(photo) => {
                let is_for_picture = self.workspace.options.picture;
                Decoded::Photo(Photo { is_for_picture, ..photo.with_warning(warning) })
            }
            Decoded::Delegated(made, _) => Decoded::Delegated(made, warning),
        })
    }

    /// Keeps the memory of a photo that is no longer needed, to decode the next one into.
    pub fn recycle(&mut self, photo: Photo) {
        if let Pixels::Ready(pixels) = photo.searched {
            self.workspace.samples = kept(pixels.into_bytes());
        }
    }

    fn decode_file<T>(
        &mut self,
        path: &Path,
        decode_whole: impl FnOnce(&[u8], &mut Self) -> Result<Decoded<T>>,
    ) -> Result<Decoded<T>> {
        let mut file = File::open(path)?;
        let mut bytes = take(&mut self.file);
        bytes.clear();
        file.by_ref().take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut bytes)?;
        let decoded = match FileFormat::of_image_file(path, &bytes)? {
            // Files other than JPEG can be as large as their pixels, so they are read into memory
            // only if they come from a pipe.
            format if format != FileFormat::Jpeg && file.rewind().is_ok() => {
                self.decode_with(format, &mut BufReader::new(file)).map(Decoded::Photo)
            }
            _ => self.read_rest(file, &mut bytes).and_then(|()| decode_whole(&bytes, self)),
        };
        self.file = kept(bytes);
        decoded
    }

    /// Appends the rest of a JPEG file or a pipe to `bytes`. A large file first waits for its share
    /// of the memory budget.
    fn read_rest(&mut self, mut file: File, bytes: &mut Vec<u8>) -> Result<()> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            self.workspace.file_bytes = metadata.len();
            if self.workspace.file_bytes > MAX_KEPT_BYTES as u64 {
                file.rewind()?;
                jpeg::reserve_ahead(BufReader::new(&file), &mut self.workspace)?;
                file.seek(SeekFrom::Start(bytes.len() as u64))?;
            }
            bytes.try_reserve_exact(self.workspace.file_bytes as usize).map_err(io::Error::from)?;
        }
        let limit = self.workspace.options.max_file_bytes();
        if file.take(limit).read_to_end(bytes)? as u64 == limit {
            return Err(self.workspace.options.too_long());
        }
        self.workspace.file_bytes = self.workspace.file_bytes.max(bytes.len() as u64);
        Ok(())
    }

    fn decode_bytes(&mut self, bytes: &[u8]) -> Result<Photo> {
        self.decode_with(FileFormat::of_image(bytes)?, &mut Cursor::new(bytes))
    }

    fn decode_with(&mut self, format: FileFormat, input: &mut dyn Input) -> Result<Photo> {
        let workspace = &mut self.workspace;
        match format {
            // A JPEG is always in memory, so the buffer holds all of it.
            FileFormat::Jpeg => jpeg::decode(input.fill_buf()?, workspace),
            FileFormat::Avif | FileFormat::Heic => heif::decode(input, format, workspace),
            FileFormat::JpegXl => jxl::decode(input, workspace),
            FileFormat::Tiff => tiff::decode(input, workspace),
            _ => raster::decode(input, format, workspace),
        }
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Decoder").field("options", &self.workspace.options).finish_non_exhaustive()
    }
}

impl Photo {
    /// Decodes a file in any still-image [format](super::FileFormat), which is recognised from the
    /// content. An error names the file.
    pub fn open(path: impl AsRef<Path>, options: DecodeOptions) -> Result<Self> {
        let path = path.as_ref();
        Decoder::new(options)
            .decode(Source::file(path))
            .map_err(|error| error.about(path.display()))
    }

    /// Decodes the content of a file that [`Photo::open`] takes.
    pub fn from_bytes(bytes: &[u8], options: DecodeOptions) -> Result<Self> {
        let photo = contain_panic(|| Decoder::new(options).decode_bytes(bytes))?;
        Ok(Self { is_for_picture: options.picture, ..photo })
    }
}
