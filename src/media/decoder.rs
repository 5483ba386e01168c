//! One thread's way from a source to a photo.

use std::convert::Infallible;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use super::format::Codec;
use super::source::Content;
use super::{Budget, DecodeOptions, FileFormat, Input, Photo, Reservation, Source};
use super::{heif, jpeg, jxl, raster, tiff};
use crate::types::{Result, Size, contain_panic};

/// Buffers up to a 4K frame's are kept. Larger ones would sit outside the budget.
const MAX_KEPT_BYTES: usize = 12 << 20;
/// A picture, a copy of it to draw on, and that copy encoded.
const PICTURE_BYTES_PER_PIXEL: u64 = 8;

/// Decodes one image after another, into memory that it reuses to spare page faults.
///
/// For a single image, [`Photo::open`] is simpler. For many, a [`Batch`](crate::Batch) uses all
/// cores.
pub struct Decoder {
    pub(super) options: DecodeOptions,
    budget: Arc<Budget>,
    /// The memory that the caller will need for an image of this size.
    working_bytes: Box<dyn Fn(Size) -> u64 + Send + Sync>,
    reservation: Option<Reservation>,
    /// How much of the present image's file is held in memory.
    file_bytes: u64,
    file: Vec<u8>,
    samples: Vec<u8>,
}

#[expect(clippy::large_enum_variant, reason = "it is unwrapped at once")]
pub enum Decoded<T> {
    Photo(Photo),
    /// What another decoder made of the file, and any warning about the stream that it is from.
    Elsewhere(T, Option<String>),
}

impl Decoder {
    /// A decoder for the pixels that `options` ask for.
    pub fn new(options: DecodeOptions) -> Self {
        Self::within(Budget::new(u64::MAX), options, |_| 0)
    }

    /// One whose photos count against `budget`, each until the next or until [`Decoder::release`].
    pub(crate) fn within(
        budget: Arc<Budget>,
        options: DecodeOptions,
        working_bytes: impl Fn(Size) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let (working_bytes, file, samples) = (Box::new(working_bytes), Vec::new(), Vec::new());
        Self { options, budget, working_bytes, reservation: None, file_bytes: 0, file, samples }
    }

    /// The pixels of `source`. Whatever a file does to a codec, the worst outcome is an error.
    pub fn decode(&mut self, source: Source) -> Result<Photo> {
        let Decoded::Photo(photo) = self.decode_unless(source, |_, _| None::<Infallible>)?;
        Ok(photo)
    }

    /// The same, but a file that is in memory whole, as any JPEG is, is first offered to `other`.
    pub(crate) fn decode_unless<T>(
        &mut self,
        source: Source,
        other: impl FnOnce(&[u8], &mut Self) -> Option<T>,
    ) -> Result<Decoded<T>> {
        self.release();
        let offer = |bytes: &[u8], decoder: &mut Self| match other(bytes, decoder) {
            Some(made) => Ok(Decoded::Elsewhere(made, None)),
            None => {
                // A reservation for a GPU does not show that the system has as much memory.
                decoder.reservation.take_if(|held| held.is_elsewhere());
                decoder.decode_bytes(bytes).map(Decoded::Photo)
            }
        };
        let Source { content, warning } = source;
        let decoded = contain_panic(|| match content {
            Content::File(path) => self.decode_file(&path, offer),
            Content::Bytes(bytes) => offer(&bytes, self),
            Content::Page { file, format: FileFormat::Tiff, page } => {
                tiff::decode_page(&mut file.open()?, page, self).map(Decoded::Photo)
            }
            Content::Page { file, format, page } => {
                heif::decode_page(&mut file.open()?, format, page, self).map(Decoded::Photo)
            }
            Content::Planes(planes) => planes.decode(self).map(Decoded::Photo),
            Content::Pixels(photo) => {
                self.reserve(photo.image().size(), 3).map(|()| Decoded::Photo(*photo))
            }
            Content::Failed(error) => Err(error),
        });
        Ok(match decoded? {
            Decoded::Photo(photo) => Decoded::Photo(photo.warned(warning.as_deref())),
            Decoded::Elsewhere(made, _) => Decoded::Elsewhere(made, warning),
        })
    }

    pub(crate) fn options(&self) -> DecodeOptions {
        self.options
    }

    /// Keeps the memory of a photo that is done with, for the next one.
    pub fn recycle(&mut self, photo: Photo) {
        self.samples = kept(photo.searched.into_bytes());
    }

    /// Lets other threads use the last image's part of the budget.
    pub(crate) fn release(&mut self) {
        (self.reservation, self.file_bytes) = (None, 0);
    }

    /// Refuses an image that is too large, or waits until there is memory for it.
    /// `bytes_per_pixel` is what its codec takes.
    pub(super) fn reserve(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let pixels = self.options.admit(size)?;
        let for_picture = if self.options.picture { PICTURE_BYTES_PER_PIXEL } else { 0 };
        let bytes = pixels * (bytes_per_pixel + for_picture) + (self.working_bytes)(size);
        let bytes = bytes.saturating_add(self.file_bytes);
        if self.reservation.as_ref().is_none_or(|held| held.bytes() < bytes) {
            // Two threads that each held a part while they waited could wait for ever.
            self.reservation = None;
            self.reservation = Some(self.budget.reserve(bytes)?);
        }
        Ok(())
    }

    /// The same for an image that a GPU is to decode and search.
    pub(super) fn reserve_on_gpu(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let bytes = self.options.admit(size)? * bytes_per_pixel + self.file_bytes;
        self.reservation = None;
        self.reservation = Some(self.budget.reserve_elsewhere(bytes)?);
        Ok(())
    }

    /// `length` samples of `value`, so that nothing of the last image shows in a damaged one.
    pub(super) fn buffer(&mut self, length: usize, value: u8) -> Result<Vec<u8>> {
        if value == 0 && length > MAX_KEPT_BYTES {
            // Fresh zeros take no memory until they are written, which a cut file never does.
            let zeros = bytemuck::allocation::try_zeroed_vec(length);
            return Ok(zeros.map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory))?);
        }
        self.samples.clear();
        self.resized_buffer(length, value)
    }

    /// `length` samples of any value, for a codec that writes them all.
    pub(super) fn used_buffer(&mut self, length: usize) -> Result<Vec<u8>> {
        self.resized_buffer(length, 0)
    }

    fn resized_buffer(&mut self, length: usize, value: u8) -> Result<Vec<u8>> {
        let mut samples = take(&mut self.samples);
        samples.try_reserve_exact(length.saturating_sub(samples.len())).map_err(io::Error::from)?;
        samples.resize(length, value);
        Ok(samples)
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
        let decoded = match Codec::for_file(path, &bytes)? {
            // Such a file can be as large as its pixels, so it is held in memory only if it is a
            // pipe.
            codec if codec != Codec::Jpeg && file.rewind().is_ok() => {
                self.decode_with(codec, &mut BufReader::new(file)).map(Decoded::Photo)
            }
            _ => self.read_rest(file, &mut bytes).and_then(|()| decode_whole(&bytes, self)),
        };
        self.file = kept(bytes);
        decoded
    }

    /// Adds the rest of a JPEG file or a pipe to `bytes`. A large file waits for its memory first.
    fn read_rest(&mut self, mut file: File, bytes: &mut Vec<u8>) -> Result<()> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            self.file_bytes = metadata.len();
            if self.file_bytes > MAX_KEPT_BYTES as u64 {
                file.rewind()?;
                jpeg::reserve_ahead(BufReader::new(&file), self)?;
                file.seek(SeekFrom::Start(bytes.len() as u64))?;
            }
            bytes.try_reserve_exact(self.file_bytes as usize).map_err(io::Error::from)?;
        }
        let limit = self.options.max_file_bytes();
        if file.take(limit).read_to_end(bytes)? as u64 == limit {
            return Err(self.options.too_long());
        }
        self.file_bytes = self.file_bytes.max(bytes.len() as u64);
        Ok(())
    }

    pub(super) fn decode_bytes(&mut self, bytes: &[u8]) -> Result<Photo> {
        self.decode_with(Codec::for_signature(bytes)?, &mut Cursor::new(bytes))
    }

    fn decode_with(&mut self, codec: Codec, input: &mut dyn Input) -> Result<Photo> {
        match codec {
            // A JPEG is always in memory, so the buffer holds all of it.
            Codec::Jpeg => jpeg::decode(input.fill_buf()?, self),
            Codec::Heif(format) => heif::decode(input, format, self),
            Codec::JpegXl => jxl::decode(input, self),
            Codec::Raster(format, name) => raster::decode(input, format, name, self),
            Codec::Tiff => tiff::decode(input, self),
        }
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Decoder").field("options", &self.options).finish_non_exhaustive()
    }
}

fn kept(buffer: Vec<u8>) -> Vec<u8> {
    if buffer.capacity() <= MAX_KEPT_BYTES { buffer } else { Vec::new() }
}
