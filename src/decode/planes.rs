//! An image as planes of luma and chroma, and from there to grey or RGB.

use std::io::{self, Read};

use crate::compute::ensure_memory;
use crate::decode::photo::pixels;
use crate::decode::{DecodeOptions, Decoder, Photo};
use crate::types::{Result, Size};

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: Size,
    /// Above 8, a sample takes two bytes, little-endian.
    pub bits: u32,
    /// How many luma samples a chroma sample spans, across and down. `None` for grey.
    pub chroma_span: Option<(usize, usize)>,
    pub range: Range,
    pub matrix: Matrix,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    Full,
    /// Black is 16, and white 235.
    Limited,
    /// The same, but the luma is searched as it stands.
    LimitedInColour,
}

/// What Cr adds to red, what Cb and Cr take from green, and what Cb adds to blue.
#[derive(Clone, Copy)]
pub struct Matrix([f32; 4]);

impl Matrix {
    pub const BT601: Self = Self([1.402, 0.344, 0.714, 1.772]);
    pub const BT709: Self = Self([1.5748, 0.1873, 0.4681, 1.8556]);
    pub const BT2020: Self = Self([1.4746, 0.1646, 0.5714, 1.8814]);
    pub const SMPTE240M: Self = Self([1.576, 0.2266, 0.4766, 1.826]);
}

pub struct Planes {
    layout: Layout,
    /// Luma, and then any Cb and Cr.
    pub bytes: Vec<u8>,
}

/// Whether frames are of use with their chroma.
pub fn needs_chroma(options: DecodeOptions) -> bool {
    options.colour || options.picture
}

/// `None` if `reader` is at its end. One that ends sooner than `length` is `UnexpectedEof`.
pub fn read_frame(reader: &mut impl Read, length: usize) -> Result<Option<Vec<u8>>> {
    ensure_memory(length as u64)?;
    let mut bytes = Vec::with_capacity(length);
    match reader.take(length as u64).read_to_end(&mut bytes)? {
        0 => Ok(None),
        count if count < length => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
        _ => Ok(Some(bytes)),
    }
}

impl Layout {
    /// With chroma at the full size.
    pub fn of_jpeg(size: Size) -> Self {
        Self { size, bits: 8, chroma_span: Some((1, 1)), range: Range::Full, matrix: Matrix::BT601 }
    }

    pub fn frame_bytes(&self) -> usize {
        (self.size.area() + 2 * self.chroma_size().area()) * self.bits.div_ceil(8) as usize
    }

    pub fn without_chroma(self) -> Self {
        Self { chroma_span: None, ..self }
    }

    /// `bytes` must be as many as [`Layout::frame_bytes`] says.
    pub fn planes(self, bytes: Vec<u8>) -> Planes {
        Planes { layout: self, bytes }
    }

    fn chroma_size(&self) -> Size {
        self.chroma_span.map_or(Size::new(0, 0), |(across, down)| {
            Size::new(
                self.size.width.div_ceil(across as u32),
                self.size.height.div_ceil(down as u32),
            )
        })
    }
}

impl Planes {
    pub fn decode(self, decoder: &mut Decoder) -> Result<Photo> {
        let Self { layout, mut bytes } = self;
        decoder.reserve(layout.size, if layout.chroma_span.is_some() { 6 } else { 1 })?;
        if layout.bits > 8 {
            let high_bits = |&sample| (u16::from_le_bytes(sample) >> (layout.bits - 8)) as u8;
            bytes = bytes.as_chunks().0.iter().map(high_bits).collect();
        }
        let rgb = match layout.chroma_span {
            Some(span) => {
                let mut rgb = decoder.buffer(3 * layout.size.area(), 0)?;
                to_rgb(&layout, span, &bytes, &mut rgb);
                Some(pixels(layout.size, 3, rgb))
            }
            None => None,
        };
        Ok(match rgb {
            Some(rgb) if decoder.options.colour => Photo::new(rgb, None),
            picture => {
                bytes.truncate(layout.size.area());
                if layout.range == Range::Limited {
                    bytes.iter_mut().for_each(|luma| *luma = to_full_range(*luma));
                }
                Photo::new(pixels(layout.size, 1, bytes), picture)
            }
        })
    }
}

/// Times 255 / 219, rounded, in 16 bits so that it compiles to vector instructions.
fn to_full_range(luma: u8) -> u8 {
    let level = luma.clamp(16, 235) - 16;
    level + ((u16::from(level) * 12 + 36) / 73) as u8
}

/// Each pixel takes the nearest chroma sample.
fn to_rgb(layout: &Layout, (across, down): (usize, usize), planes: &[u8], rgb: &mut [u8]) {
    let (black, luma_gain, chroma_gain) = match layout.range {
        Range::Full => (0.0, 1.0, 1.0),
        _ => (16.0, 255.0 / 219.0, 255.0 / 224.0),
    };
    let Matrix([cr_to_red, cb_to_green, cr_to_green, cb_to_blue]) = layout.matrix;
    let (width, chroma) = (layout.size.width as usize, layout.chroma_size());
    let (lumas, chromas) = planes.split_at(layout.size.area());
    let (mut chroma_rows, mut packed) = ([vec![0.0; width], vec![0.0; width]], vec![0; width]);
    for (y, (lumas, rgb)) in lumas.chunks(width).zip(rgb.chunks_mut(3 * width)).enumerate() {
        if y % down == 0 {
            for (row, plane) in chroma_rows.iter_mut().zip(chromas.chunks(chroma.area())) {
                let samples = &plane[y / down * chroma.width as usize..];
                for (pixels, &sample) in row.chunks_mut(across).zip(samples) {
                    let level = (f32::from(sample) - 128.0) * chroma_gain;
                    (pixels[0], pixels[pixels.len() - 1]) = (level, level);
                }
            }
        }
        let [cbs, crs] = &chroma_rows;
        for (((pixel, &luma), &cb), &cr) in packed.iter_mut().zip(lumas).zip(cbs).zip(crs) {
            let luma = (f32::from(luma) - black) * luma_gain;
            let green = luma - cb_to_green * cb - cr_to_green * cr;
            *pixel = to_byte(luma + cr_to_red * cr)
                | to_byte(green) << 8
                | to_byte(luma + cb_to_blue * cb) << 16;
        }
        for (pixel, packed) in rgb.as_chunks_mut::<3>().0.iter_mut().zip(&packed) {
            pixel.copy_from_slice(&packed.to_le_bytes()[..3]);
        }
    }
}

/// `as u8` does the same, but not in vector instructions.
fn to_byte(level: f32) -> u32 {
    // SAFETY: the level is finite, as all its factors are, and it has been clamped.
    unsafe { (level + 0.5).clamp(0.0, 255.0).to_int_unchecked::<i32>() as u32 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn limited_luma_is_stretched_to_the_nearest_level() {
        for luma in 0..=255 {
            let exact = (f64::from(luma) - 16.0) * 255.0 / 219.0;
            assert_eq!(super::to_full_range(luma), exact.round() as u8);
        }
    }
}
