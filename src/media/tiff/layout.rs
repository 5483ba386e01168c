//! How a page's samples lie in the file: in chunks, which are strips or tiles, and in planes.

use super::compression::Compression;
use super::directory::{Directory, Fault, Tag, TiffFile, TiffResult};
use super::samples::Samples;
use crate::types::Size;

/// The limit is far more than any picture has, though a multispectral image can have hundreds.
const MAX_SAMPLES_PER_PIXEL: u64 = 32;

/// The stand-in for a length that the file leaves out. Such a chunk is read as far as its samples
/// need.
pub const UNSTATED_LENGTH: u64 = u64::MAX;

pub struct Layout {
    pub size: Size,
    pub chunk: Size,
    pub is_tiled: bool,
    pub samples_per_pixel: usize,
    /// Whether each chunk holds just one of a pixel's samples.
    pub is_planar: bool,
    pub samples: Samples,
    pub compression: Compression,
    /// Whether the bits of each stored byte are in reverse order, with the lowest first.
    pub has_reversed_bits: bool,
    /// The offset and the length of each chunk: row by row, and one plane after another.
    places: Vec<(u64, u64)>,
}

/// One strip or tile.
pub struct Chunk {
    pub offset: u64,
    pub length: u64,
    pub plane: usize,
    pub left: usize,
    pub top: usize,
    /// The size, which includes the padding of a tile at the image's edge.
    pub size: Size,
}

impl Layout {
    pub fn read(file: &mut TiffFile, page: &Directory) -> TiffResult<Self> {
        let mut side = |tag| -> TiffResult<u32> {
            let side = file.first(page, tag)?.filter(|&side| side > 0);
            Ok(side.ok_or(Fault::BadTag(tag))?.try_into().unwrap_or(u32::MAX))
        };
        let size = Size::new(side(Tag::ImageWidth)?, side(Tag::ImageLength)?);
        let is_tiled = page.has(Tag::TileWidth);
        let chunk = match is_tiled {
            true => Size::new(side(Tag::TileWidth)?, side(Tag::TileLength)?),
            false => Size::new(size.width, side(Tag::RowsPerStrip).unwrap_or(!0).min(size.height)),
        };
        if file.first(page, Tag::ImageDepth)? > Some(1) {
            return Err(Fault::Unsupported("a volume of several slices".to_owned()));
        }
        let compression = Compression::read(file, page)?;
        let is_ycbcr = file.first(page, Tag::PhotometricInterpretation)? == Some(6);
        let stated = file.first(page, Tag::SamplesPerPixel)?;
        let samples_per_pixel = match stated.unwrap_or(if is_ycbcr { 3 } else { 1 }) {
            count @ 1..=MAX_SAMPLES_PER_PIXEL => count as usize,
            count => return Err(Fault::Unsupported(format!("{count} samples a pixel"))),
        };
        let (offsets, lengths) = match page.has(Tag::TileOffsets) {
            true => (Tag::TileOffsets, Tag::TileByteCounts),
            false => (Tag::StripOffsets, Tag::StripByteCounts),
        };
        let lengths =
            file.numbers(page, lengths)?.into_iter().chain(std::iter::repeat(UNSTATED_LENGTH));
        Ok(Self {
            places: file.numbers(page, offsets)?.into_iter().zip(lengths).collect(),
            size,
            chunk,
            is_tiled,
            samples_per_pixel,
            is_planar: samples_per_pixel > 1
                && file.first(page, Tag::PlanarConfiguration)? == Some(2),
            compression,
            samples: Samples::read(file, page, samples_per_pixel)?,
            has_reversed_bits: file.first(page, Tag::FillOrder)? == Some(2),
        })
    }

    /// How many of a pixel's samples one chunk holds.
    pub fn interleaved(&self) -> usize {
        if self.is_planar { 1 } else { self.samples_per_pixel }
    }

    /// The bytes of one row of a chunk, once it is decompressed.
    pub fn row_bytes(&self) -> usize {
        (self.chunk.width as usize * self.interleaved() * self.samples.bits).div_ceil(8)
    }

    /// The chunks that hold the first `channels` samples of each pixel.
    pub fn chunks(&self, channels: usize) -> TiffResult<impl Iterator<Item = Chunk>> {
        let across = self.size.width.div_ceil(self.chunk.width) as usize;
        let per_plane = across * self.size.height.div_ceil(self.chunk.height) as usize;
        let count = per_plane * if self.is_planar { channels } else { 1 };
        let places =
            self.places.get(..count).ok_or(Fault::Damaged("some of its chunks are missing"));
        Ok(places?.iter().enumerate().map(move |(index, &(offset, length))| {
            let (plane, row, column) =
                (index / per_plane, index % per_plane / across, index % across);
            let (left, top) =
                (column * self.chunk.width as usize, row * self.chunk.height as usize);
            let mut size = self.chunk;
            if !self.is_tiled {
                size.height = size.height.min(self.size.height - top as u32);
            }
            Chunk { offset, length, plane, left, top, size }
        }))
    }
}
