//! The colour model of a TIFF page, and the conversion of its samples to grey or RGB.

use super::compression::Compression;
use super::directory::{Directory, Fault, Tag, TiffFile, TiffResult};
use super::layout::Layout;
use crate::types::Size;

pub struct Colour {
    model: Model,
    alpha: Option<Alpha>,
    /// The highest value of a sample once it has at most 8 bits.
    white: u8,
}

enum Model {
    Grey { white_is_zero: bool },
    Rgb,
    Palette(Vec<[u8; 3]>),
    Cmyk,
    YCbCr(YCbCr),
}

#[derive(PartialEq)]
enum Alpha {
    /// The colours have been multiplied by the alpha.
    Associated,
    Unassociated,
}

struct YCbCr {
    /// The shares of red, green and blue in luma.
    weights: [f32; 3],
    /// For each of Y, Cb and Cr, the codes of zero and of its highest value.
    codes: [f32; 6],
    /// The pixels that share one pair of chroma samples.
    block: Size,
}

impl Colour {
    pub fn read(file: &mut TiffFile, page: &Directory, layout: &Layout) -> TiffResult<Self> {
        let (bits, samples) = (layout.samples.bits, layout.samples_per_pixel);
        let unsupported = |what: &str| Err(Fault::Unsupported(what.to_owned()));
        let is_old_jpeg = file.first(page, Tag::Compression)? == Some(6);
        let is_fax = matches!(layout.compression, Compression::Fax { .. });
        let guess = if samples < 3 { u64::from(!is_fax) } else { 2 };
        let model = match file.first(page, Tag::PhotometricInterpretation)?.unwrap_or(guess) {
            // Writers of old-style JPEG often label YCbCr as RGB.
            2 if is_old_jpeg => Model::YCbCr(YCbCr::read(file, page, layout)?),
            6 if samples == 1 => Model::Grey { white_is_zero: false },
            0 => Model::Grey { white_is_zero: true },
            1 | 4 => Model::Grey { white_is_zero: false },
            2 => Model::Rgb,
            3 if bits > 8 => return unsupported("a palette of over 256 colours"),
            3 => Model::Palette(palette(&file.numbers(page, Tag::ColorMap)?, 1 << bits)?),
            5 if file.first(page, Tag::InkSet)? == Some(2) => {
                return unsupported("inks other than CMYK");
            }
            5 => Model::Cmyk,
            6 => Model::YCbCr(YCbCr::read(file, page, layout)?),
            8..=10 => return unsupported("Lab colours"),
            32844 | 32845 => return unsupported("LogLuv colours"),
            other => return unsupported(&format!("the rare colour model number {other}")),
        };
        let mut colour = Self { model, alpha: None, white: u8::MAX >> (8 - bits.min(8)) };
        if samples < colour.channels() || (is_fax && bits * samples != 1) {
            return Err(Fault::BadTag(Tag::SamplesPerPixel));
        }
        colour.alpha = match file.first(page, Tag::ExtraSamples)? {
            _ if samples == colour.channels() => None,
            Some(1) => Some(Alpha::Associated),
            Some(2) => Some(Alpha::Unassociated),
            None if samples == colour.channels() + 1 => Some(Alpha::Unassociated),
            _ => None,
        };
        Ok(colour)
    }

    /// The number of a pixel's samples that are used: its colours and any alpha.
    pub fn channels(&self) -> usize {
        let colours = match self.model {
            Model::Grey { .. } | Model::Palette(_) => 1,
            Model::Rgb | Model::YCbCr(_) => 3,
            Model::Cmyk => 4,
        };
        colours + usize::from(self.alpha.is_some())
    }

    /// The number of channels after [`Colour::convert`].
    pub fn converted_channels(&self) -> usize {
        let colours = if matches!(self.model, Model::Grey { .. }) { 1 } else { 3 };
        colours + usize::from(self.alpha.is_some())
    }

    pub fn is_plain_cmyk(&self) -> bool {
        matches!(self.model, Model::Cmyk) && self.alpha.is_none() && self.white == u8::MAX
    }

    pub fn is_premultiplied(&self) -> bool {
        self.alpha == Some(Alpha::Associated)
    }

    /// The size of the blocks of pixels that share their chroma, if the chroma is subsampled.
    pub fn chroma_block(&self) -> Option<Size> {
        match &self.model {
            Model::YCbCr(model) => Some(model.block).filter(|block| block.area() > 1),
            _ => None,
        }
    }

    /// Converts samples of at most 8 bits to grey or RGB, with any alpha.
    pub fn convert(&self, mut samples: Vec<u8>) -> Vec<u8> {
        let scaled: [u8; 256] =
            std::array::from_fn(|level| (level * 255 / usize::from(self.white)) as u8);
        let scale = |sample: u8| scaled[usize::from(sample)];
        if self.white != u8::MAX && !matches!(self.model, Model::Palette(_)) {
            samples.iter_mut().for_each(|sample| *sample = scale(*sample));
        }
        match &self.model {
            Model::Grey { white_is_zero: true } => {
                samples.iter_mut().step_by(self.channels()).for_each(|grey| *grey = !*grey);
                samples
            }
            Model::Grey { .. } | Model::Rgb => samples,
            Model::Palette(colours) => {
                self.map(&samples, |pixel| colours[usize::from(pixel[0])], scale)
            }
            Model::Cmyk => self.map(&samples, cmyk_to_rgb, |alpha| alpha),
            Model::YCbCr(model) => self.map(&samples, |pixel| model.to_rgb(pixel), |alpha| alpha),
        }
    }

    fn map(
        &self,
        samples: &[u8],
        to_rgb: impl Fn(&[u8]) -> [u8; 3],
        to_alpha: impl Fn(u8) -> u8,
    ) -> Vec<u8> {
        let pixels = samples.chunks_exact(self.channels());
        let mut converted = Vec::with_capacity(pixels.len() * self.converted_channels());
        for pixel in pixels {
            converted.extend(to_rgb(pixel));
            if self.alpha.is_some() {
                converted.push(to_alpha(pixel[pixel.len() - 1]));
            }
        }
        converted
    }
}

/// Reads a colour `map`, which has all the reds, then the greens, and then the blues.
fn palette(map: &[u64], colours: usize) -> TiffResult<Vec<[u8; 3]>> {
    let stride = Some(map.len() / 3)
        .filter(|&stride| stride >= colours)
        .ok_or(Fault::BadTag(Tag::ColorMap))?;
    // Old writers stored levels of 8 bits instead of 16.
    let shift = if map.iter().any(|&level| level > 255) { 8 } else { 0 };
    Ok((0..colours)
        .map(|index| [0, 1, 2].map(|channel| (map[channel * stride + index] >> shift) as u8))
        .collect())
}

fn cmyk_to_rgb(inks: &[u8]) -> [u8; 3] {
    [0, 1, 2].map(|ink| (u16::from(!inks[ink]) * u16::from(!inks[3]) / 255) as u8)
}

impl YCbCr {
    fn read(file: &mut TiffFile, page: &Directory, layout: &Layout) -> TiffResult<Self> {
        const FULL_RANGE: [f32; 6] = [0.0, 255.0, 128.0, 255.0, 128.0, 255.0];
        let mut model =
            Self { weights: [0.299, 0.587, 0.114], codes: FULL_RANGE, block: Size::new(1, 1) };
        // JPEG handles its own subsampling, and always uses the default weights and range.
        if matches!(layout.compression, Compression::Jpeg(_)) && !layout.is_planar {
            return Ok(model);
        }
        model.weights = file.fractions(page, Tag::YCbCrCoefficients).unwrap_or(model.weights);
        let codes = file.fractions(page, Tag::ReferenceBlackWhite);
        model.codes = codes.filter(|_| layout.samples.bits == 8).unwrap_or(FULL_RANGE);
        model.block = match file.numbers(page, Tag::YCbCrSubSampling)?[..] {
            [] => Size::new(2, 2),
            [across @ 1..=4, down @ 1..=4] => Size::new(across as u32, down as u32),
            _ => return Err(Fault::BadTag(Tag::YCbCrSubSampling)),
        };
        let is_plain = layout.interleaved() == 3 && layout.samples.are_plain_bytes();
        if model.block.area() > 1 && !is_plain {
            let what = "subsampled YCbCr that is planar, deep or predicted";
            return Err(Fault::Unsupported(what.to_owned()));
        }
        Ok(model)
    }

    fn to_rgb(&self, pixel: &[u8]) -> [u8; 3] {
        let [luma, cb, cr] = [(0, 255.0), (1, 127.0), (2, 127.0)].map(|(index, highest)| {
            let (zero, top) = (self.codes[2 * index], self.codes[2 * index + 1]);
            (f32::from(pixel[index]) - zero) * (highest / (top - zero))
        });
        let [of_red, of_green, of_blue] = self.weights;
        let (red, blue) = (luma + cr * (2.0 - 2.0 * of_red), luma + cb * (2.0 - 2.0 * of_blue));
        let green = (luma - of_red * red - of_blue * blue) / of_green;
        [red, green, blue].map(|level| (level + 0.5) as u8)
    }
}

/// The length in bytes of a chunk of subsampled YCbCr. Each block has its lumas, and then its two
/// chromas.
pub fn subsampled_length(chunk: Size, block: Size) -> usize {
    let blocks = Size::new(chunk.width.div_ceil(block.width), chunk.height.div_ceil(block.height));
    blocks.area() * (block.area() + 2)
}

/// Expands a chunk of subsampled YCbCr, so that each pixel has all three samples.
pub fn upsample(blocks: &[u8], chunk: Size, block: Size) -> Vec<u8> {
    let [width, height, across, down] =
        [chunk.width, chunk.height, block.width, block.height].map(|side| side as usize);
    let lumas = block.area();
    let pixels = (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).flat_map(|(x, y)| {
        let block = &blocks[(y / down * width.div_ceil(across) + x / across) * (lumas + 2)..];
        [block[y % down * across + x % across], block[lumas], block[lumas + 1]]
    });
    pixels.collect()
}
