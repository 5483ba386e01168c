//! One thread's way from a source to a photo.

use std::fmt;
use std::fs::File;
use std::hint::black_box;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use super::budget::Reservation;
use super::format::Codec;
use super::source::Content;
use super::{Budget, DecodeOptions, FileFormat, Photo, Source, jpeg, raster};
use crate::types::{Result, Size, contain_panic};

/// Buffers up to a 4K frame's are kept. Larger ones would sit outside the budget.
const MAX_KEPT_BYTES: usize = 12 << 20;
/// For an image that needs less, it is not worth checking first that the memory is there.
const MAX_UNCHECKED_BYTES: u64 = 64 << 20;

/// Decodes one image after another, into memory that it reuses to spare page faults.
///
/// For a single image, [`Photo::open`] is simpler. For many, a [`Batch`](crate::Batch) uses all
/// cores.
pub struct Decoder {
    pub(super) options: DecodeOptions,
    budget: Arc<Budget>,
    reservation: Option<Reservation>,
    file: Vec<u8>,
    samples: Vec<u8>,
}

impl Decoder {
    /// A decoder for the pixels that `options` ask for.
    pub fn new(options: DecodeOptions) -> Self {
        Self::within(Arc::default(), options)
    }

    /// One whose photos count against `budget`, each until the next or until [`Decoder::release`].
    pub(crate) fn within(budget: Arc<Budget>, options: DecodeOptions) -> Self {
        Self { options, budget, reservation: None, file: Vec::new(), samples: Vec::new() }
    }

    /// The pixels of `source`. Whatever a file does to a codec, the worst outcome is an error.
    pub fn decode(&mut self, source: Source) -> Result<Photo> {
        contain_panic(|| match source.0 {
            Content::File(path) => self.decode_file(&path),
            Content::Bytes(bytes) => self.decode_bytes(&bytes),
            Content::Frame(frame) => frame.decode(self),
            Content::Failed(error) => Err(error),
        })
    }

    /// Keeps the memory of a photo that is done with, for the next one.
    pub fn recycle(&mut self, photo: Photo) {
        self.samples = kept(photo.searched.into_bytes());
    }

    /// Lets other threads use the last image's part of the budget.
    pub(crate) fn release(&mut self) {
        self.reservation = None;
    }

    /// Refuses an image that is too large, or waits until there is memory for it.
    pub(super) fn reserve(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let pixels = self.options.admit(size)?;
        let bytes = pixels.saturating_mul(bytes_per_pixel + self.options.later_bytes_per_pixel());
        self.release();
        self.reservation = Some(self.budget.reserve(bytes));
        // Further on, a failed allocation would end the whole run instead of this image.
        if bytes > MAX_UNCHECKED_BYTES {
            let mut trial = Vec::<u8>::new();
            trial
                .try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX))
                .map_err(io::Error::from)?;
            black_box(trial);
        }
        Ok(())
    }

    /// `length` samples of `value`, so that nothing of the last image shows in a damaged one.
    pub(super) fn buffer(&mut self, length: usize, value: u8) -> Result<Vec<u8>> {
        let mut samples = take(&mut self.samples);
        samples.clear();
        samples.try_reserve_exact(length).map_err(io::Error::from)?;
        samples.resize(length, value);
        Ok(samples)
    }

    fn decode_file(&mut self, path: &Path) -> Result<Photo> {
        let mut file = File::open(path)?;
        let mut bytes = take(&mut self.file);
        bytes.clear();
        file.by_ref().take(FileFormat::SIGNATURE_LEN as u64).read_to_end(&mut bytes)?;
        let photo = match Codec::for_signature(&bytes)? {
            // Such a file can be as large as its pixels, so it is held in memory only if it is a
            // pipe.
            Codec::Raster(format, name) if file.rewind().is_ok() => {
                raster::decode(&mut BufReader::new(file), format, name, self)
            }
            _ => {
                file.read_to_end(&mut bytes)?;
                self.decode_bytes(&bytes)
            }
        };
        self.file = kept(bytes);
        photo
    }

    pub(super) fn decode_bytes(&mut self, bytes: &[u8]) -> Result<Photo> {
        match Codec::for_signature(bytes)? {
            Codec::Jpeg => jpeg::decode(bytes, self),
            Codec::Raster(format, name) => {
                raster::decode(&mut Cursor::new(bytes), format, name, self)
            }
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
