//! One thread's way from a source's content to a photo.

use std::fs::File;
use std::hint::black_box;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::mem::take;
use std::path::Path;

use haarscan::Size;
use image::ImageFormat;

use super::budget::Share;
use super::{Budget, Content, Photo, Request, Result, format, jpeg, raster};

/// Buffers up to a 4K frame's are kept. Larger ones would sit outside the budget.
const MAX_KEPT_BYTES: usize = 12 << 20;
/// An image that needs less is not worth asking the system about.
const MAX_UNCHECKED_BYTES: u64 = 64 << 20;

/// Decodes one image at a time, into memory that it reuses to spare page faults.
pub struct Decoder<'a> {
    pub(super) request: Request,
    budget: &'a Budget,
    share: Option<Share<'a>>,
    file: Vec<u8>,
    samples: Vec<u8>,
}

impl<'a> Decoder<'a> {
    pub fn new(request: Request, budget: &'a Budget) -> Self {
        Self { request, budget, share: None, file: Vec::new(), samples: Vec::new() }
    }

    /// The photo counts against the budget until [`Decoder::release`].
    pub fn decode(&mut self, content: Content) -> Result<Photo> {
        match content {
            Content::File(path) => self.decode_file(&path),
            Content::Bytes(bytes) => self.decode_bytes(&bytes),
            Content::Frame(frame) => frame.decode(self),
            Content::Unreadable(error) => Err(error),
        }
    }

    /// Keeps the memory of a photo that is done with, for the next one.
    pub fn recycle(&mut self, photo: Photo) {
        self.samples = kept(photo.searched.into_bytes());
    }

    /// Lets other threads use the last image's part of the budget.
    pub fn release(&mut self) {
        self.share = None;
    }

    /// Refuses an image that is too large, or waits until there is memory for it.
    pub(super) fn reserve(&mut self, size: Size, bytes_per_pixel: u64) -> Result<()> {
        let pixels = self.request.admit(size)?;
        let bytes = pixels.saturating_mul(bytes_per_pixel + self.request.later_bytes_per_pixel());
        self.release();
        self.share = Some(self.budget.take(bytes));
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
        file.by_ref().take(format::HEAD_LEN).read_to_end(&mut bytes)?;
        let (format, name) = format::sniff(&bytes)?;
        // Other formats can be as large as their pixels, so only a pipe's are held in memory.
        let photo = if format != ImageFormat::Jpeg && file.rewind().is_ok() {
            raster::decode(&mut BufReader::new(file), format, name, self)
        } else {
            file.read_to_end(&mut bytes)?;
            self.decode_bytes(&bytes)
        };
        self.file = kept(bytes);
        photo
    }

    fn decode_bytes(&mut self, bytes: &[u8]) -> Result<Photo> {
        match format::sniff(&bytes[..bytes.len().min(format::HEAD_LEN as usize)])? {
            (ImageFormat::Jpeg, _) => jpeg::decode(bytes, self),
            (format, name) => raster::decode(&mut Cursor::new(bytes), format, name, self),
        }
    }
}

fn kept(buffer: Vec<u8>) -> Vec<u8> {
    if buffer.capacity() <= MAX_KEPT_BYTES { buffer } else { Vec::new() }
}
