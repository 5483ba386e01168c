//! Reducing a row of stored samples, of any depth, to 8 bits a sample.

use half::f16;

use super::directory::{Directory, Fault, Tag, TiffFile, TiffResult, number};

#[derive(Clone, Copy)]
pub struct Samples {
    pub bits: usize,
    is_float: bool,
    is_big_endian: bool,
    predictor: Predictor,
}

#[derive(Clone, Copy, PartialEq)]
enum Predictor {
    None,
    /// Each sample is stored as its difference from the one to its left.
    Horizontal,
    /// The row's bytes are sorted from the most significant down, and each is then stored as its
    /// difference from the one to its left.
    FloatingPoint,
}

impl Samples {
    pub fn read(
        file: &mut TiffFile,
        page: &Directory,
        samples_per_pixel: usize,
    ) -> TiffResult<Self> {
        let mut depths = file.numbers(page, Tag::BitsPerSample)?;
        depths.truncate(samples_per_pixel);
        let bits = depths.first().map_or(1, |&bits| bits as usize);
        let unsupported = |what: &str| Err(Fault::Unsupported(what.to_owned()));
        let is_float = match (file.first(page, Tag::SampleFormat)?.unwrap_or(1), bits) {
            _ if depths.iter().any(|&depth| depth != bits as u64) => {
                return unsupported("mixed depths");
            }
            (1 | 4, 1..=16 | 24 | 32 | 64) => false,
            (3, 16 | 32 | 64) => true,
            (2, _) => return unsupported("signed samples"),
            (5 | 6, _) => return unsupported("complex samples"),
            _ => return unsupported(&format!("samples of {bits} bits")),
        };
        let predictor = match file.first(page, Tag::Predictor)?.unwrap_or(1) {
            // Writers leave the tag behind when they change to a compression that does not use it.
            _ if !matches!(file.first(page, Tag::Compression)?, Some(5 | 8 | 32946)) => {
                Predictor::None
            }
            0 | 1 => Predictor::None,
            2 if bits.is_multiple_of(8) => Predictor::Horizontal,
            3 if is_float => Predictor::FloatingPoint,
            _ => return Err(Fault::BadTag(Tag::Predictor)),
        };
        Ok(Self { bits, is_float, is_big_endian: file.is_big_endian, predictor })
    }

    pub fn are_plain_bytes(self) -> bool {
        self.bits == 8 && self.predictor == Predictor::None
    }

    /// Fills `narrow` from the start of `row`, whose pixels have `interleaved` samples. Samples of
    /// over 8 bits keep their high byte, and smaller ones keep their value.
    ///
    /// Returns how many samples seem to be on another scale: floating-point ones far outside 0 to
    /// 1, or tiny ones of over 16 bits.
    pub fn narrow(mut self, row: &mut [u8], interleaved: usize, narrow: &mut [u8]) -> usize {
        let width = self.bits / 8;
        match self.predictor {
            Predictor::None => {}
            Predictor::Horizontal if width == 1 => add_left_bytes(row, interleaved),
            Predictor::Horizontal => self.add_left_samples(row, interleaved),
            Predictor::FloatingPoint => {
                add_left_bytes(row, interleaved);
                let (sorted, count) = (row.to_vec(), row.len() / width);
                for (index, byte) in row.iter_mut().enumerate() {
                    *byte = sorted[index % width * count + index / width];
                }
                self.is_big_endian = true;
            }
        }
        match self.bits {
            8 => narrow.copy_from_slice(&row[..narrow.len()]),
            _ if self.is_float => return self.narrow_floats(row, narrow),
            16.. => {
                let high = if self.is_big_endian { 0 } else { width - 1 };
                narrow.iter_mut().zip(row.chunks(width)).for_each(|(to, from)| *to = from[high]);
                if self.bits > 16 {
                    let samples = row.chunks(width).take(narrow.len());
                    return samples
                        .filter(|sample| sample[high] == 0 && sample.iter().any(|&byte| byte > 0))
                        .count();
                }
            }
            bits => {
                for (index, sample) in narrow.iter_mut().enumerate() {
                    let (byte, bit) = (index * bits / 8, index * bits % 8);
                    let pair = u16::from_be_bytes([row[byte], *row.get(byte + 1).unwrap_or(&0)]);
                    *sample = (pair << bit >> (16 - bits.min(8))) as u8;
                }
            }
        }
        0
    }

    fn add_left_samples(self, row: &mut [u8], interleaved: usize) {
        let width = self.bits / 8;
        for at in (interleaved * width..row.len()).step_by(width) {
            let sample = |at: usize| number(&row[at..][..width], self.is_big_endian);
            let sum = sample(at).wrapping_add(sample(at - interleaved * width)).to_le_bytes();
            let bytes = &mut row[at..][..width];
            bytes.copy_from_slice(&sum[..width]);
            if self.is_big_endian {
                bytes.reverse();
            }
        }
    }

    fn narrow_floats(self, row: &[u8], narrow: &mut [u8]) -> usize {
        let mut outliers = 0;
        for (sample, bytes) in narrow.iter_mut().zip(row.chunks(self.bits / 8)) {
            let value = match number(bytes, self.is_big_endian) {
                bits if self.bits == 16 => f16::from_bits(bits as u16).to_f32(),
                bits if self.bits == 32 => f32::from_bits(bits as u32),
                bits => f64::from_bits(bits) as f32,
            };
            outliers += usize::from(!(-0.25..=1.25).contains(&value));
            *sample = (value * 255.0).round() as u8;
        }
        outliers
    }
}

fn add_left_bytes(row: &mut [u8], interleaved: usize) {
    for at in interleaved..row.len() {
        row[at] = row[at].wrapping_add(row[at - interleaved]);
    }
}
