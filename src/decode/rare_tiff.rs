//! Two layouts of TIFF that `image` cannot assemble, though the decoder behind it reads their
//! parts: grey of 2 or 4 bits, and tiles with a plane for each colour.

use image::metadata::Orientation;
use image::{ColorType, ImageDecoder, ImageError, ImageResult};
use tiff::decoder::{ChunkType, Decoder};
use tiff::tags::Tag;
use tiff::{ColorType as Samples, TiffResult};

use super::raster::BufReadSeek;

/// The value of `PlanarConfiguration` for separate planes.
const PLANAR: u16 = 2;

pub struct RareTiff<'a> {
    tiff: Decoder<&'a mut dyn BufReadSeek>,
    size: (u32, u32),
    colour: ColorType,
    bits: usize,
}

impl<'a> RareTiff<'a> {
    /// `None` for any other layout, and for a broken file.
    pub fn open(input: &'a mut dyn BufReadSeek) -> Option<Self> {
        let mut tiff = Decoder::new(input).ok()?;
        let in_planar_tiles = tiff.get_chunk_type() == ChunkType::Tile
            && tiff.find_tag_unsigned(Tag::PlanarConfiguration).ok()? == Some(PLANAR);
        let (colour, bits) = match tiff.colortype().ok()? {
            Samples::Gray(bits @ (2 | 4)) => (ColorType::L8, bits.into()),
            Samples::RGB(8) if in_planar_tiles => (ColorType::Rgb8, 8),
            Samples::RGBA(8) if in_planar_tiles => (ColorType::Rgba8, 8),
            _ => return None,
        };
        Some(Self { size: tiff.dimensions().ok()?, tiff, colour, bits })
    }

    /// Chunks are strips or tiles. They come row by row, and one plane after another.
    fn read_chunks(&mut self, samples: &mut [u8]) -> TiffResult<()> {
        let (width, height) = self.size;
        let (chunk_width, chunk_height) = self.tiff.chunk_dimensions();
        let planes = usize::from(self.colour.channel_count());
        let mut index = 0;
        for plane in 0..planes {
            for top in (0..height as usize).step_by(chunk_height as usize) {
                for left in (0..width).step_by(chunk_width as usize) {
                    let mut chunk = self.tiff.read_chunk(index)?;
                    index += 1;
                    let columns = chunk_width.min(width - left) as usize;
                    let packed = chunk.as_buffer(0);
                    let rows = packed.as_bytes().chunks_exact((columns * self.bits).div_ceil(8));
                    let lines = samples.chunks_exact_mut(width as usize * planes).skip(top);
                    for (row, line) in rows.zip(lines) {
                        let pixels = line.chunks_exact_mut(planes).skip(left as usize);
                        for (x, pixel) in pixels.take(columns).enumerate() {
                            pixel[plane] = widen(row, x, self.bits);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// Sample `x` of a row packed from the high bits down, scaled to 8 bits.
fn widen(row: &[u8], x: usize, bits: usize) -> u8 {
    let sample = row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
    sample * (u8::MAX / (u8::MAX >> (8 - bits)))
}

impl ImageDecoder for RareTiff<'_> {
    fn dimensions(&self) -> (u32, u32) {
        self.size
    }

    fn color_type(&self) -> ColorType {
        self.colour
    }

    fn icc_profile(&mut self) -> ImageResult<Option<Vec<u8>>> {
        Ok(self.tiff.get_tag_u8_vec(Tag::IccProfile).ok())
    }

    fn orientation(&mut self) -> ImageResult<Orientation> {
        let tag = self.tiff.get_tag_unsigned(Tag::Orientation).ok();
        Ok(tag.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms))
    }

    fn read_image(mut self, samples: &mut [u8]) -> ImageResult<()> {
        self.read_chunks(samples).map_err(|error| ImageError::IoError(std::io::Error::other(error)))
    }

    fn read_image_boxed(self: Box<Self>, samples: &mut [u8]) -> ImageResult<()> {
        self.read_image(samples)
    }
}
