//! JPEG. Its grey is the file's own luma, which is what OpenCV reads and spares decoding the
//! colour.

mod end;

use std::io::{BufRead, Seek};

use image::DynamicImage;
use image::metadata::Orientation;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::photo::pixels;
use super::{DecodeOptions, Decoder, FileFormat, Photo};
use crate::types::{Error, Result, Size};
use end::ends_early;

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;

type Reader<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

pub fn decode(bytes: &[u8], decoder: &mut Decoder) -> Result<Photo> {
    let reader = open(bytes)?;
    let options = decoder.options;
    let (searched, shown) = colour_spaces(&reader, options);
    reserve(&reader, decoder)?;

    let orientation = reader.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    let icc_profile = options.picture.then(|| reader.icc_profile()).flatten();
    let wants_second = options.picture && shown != searched;
    let (searched, is_damaged) = read(reader, bytes, searched, decoder)?;
    let second = wants_second.then(|| read(open(bytes)?, bytes, shown, decoder)).transpose()?;
    let cut = ends_early(bytes).then_some("the JPEG data ends early");
    let photo = Photo {
        searched,
        picture: second.map(|(pixels, _)| pixels),
        icc_profile,
        warning: cut.or(is_damaged.then_some("the JPEG data is damaged")),
    };
    Ok(photo.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

/// Reserves all that [`decode`] will, from the headers alone, before the file is in memory.
pub fn reserve_ahead(file: impl BufRead + Seek, decoder: &mut Decoder) -> Result<()> {
    reserve(&read_headers(file)?, decoder)
}

fn reserve(reader: &JpegDecoder<impl ZByteReaderTrait>, decoder: &mut Decoder) -> Result<()> {
    let (searched, _) = colour_spaces(reader, decoder.options);
    // Twice the pixels, as applying the orientation takes a copy. A progressive file also holds
    // all its coefficients at once.
    let coefficients = if reader.buffers_all_coefficients() == Some(true) { 8 } else { 0 };
    decoder.reserve(size(reader), 2 * searched.num_components() as u64 + coefficients)
}

/// That of the pixels to search, and that of the pixels to show.
fn colour_spaces(
    reader: &JpegDecoder<impl ZByteReaderTrait>,
    options: DecodeOptions,
) -> (ColorSpace, ColorSpace) {
    match reader.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, ColorSpace::Luma),
        Some(ColorSpace::YCbCr) if !options.colour => (ColorSpace::Luma, ColorSpace::RGB),
        _ => (ColorSpace::RGB, ColorSpace::RGB),
    }
}

fn open(bytes: &[u8]) -> Result<Reader<'_>> {
    read_headers(ZCursor::new(bytes))
}

/// Forgives the stray bytes that cameras leave between them.
fn read_headers<F: ZByteReaderTrait>(file: F) -> Result<JpegDecoder<F>> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into());
    let mut reader = JpegDecoder::new_with_options(file, options);
    reader.decode_headers().map_err(undecodable)?;
    Ok(reader)
}

fn size(reader: &JpegDecoder<impl ZByteReaderTrait>) -> Size {
    let (width, height) = reader.dimensions().unwrap_or_default();
    Size::new(width as u32, height as u32)
}

/// The pixels as far as they go, and whether there was damage to pass over.
fn read(
    reader: Reader,
    bytes: &[u8],
    output: ColorSpace,
    decoder: &mut Decoder,
) -> Result<(DynamicImage, bool)> {
    let (size, channels) = (size(&reader), output.num_components());
    let length = size.width as usize * size.height as usize * channels;
    let mut samples = decoder.buffer(length, MID_GREY)?;
    let mut attempt = |mut reader: Reader, strict| {
        let options = reader.options().jpeg_set_out_colorspace(output).set_strict_mode(strict);
        reader.set_options(options);
        reader.decode_into(&mut samples)
    };

    // Only strict mode tells of damage, but it refuses sound 4:4:0 files too.
    let is_440 = reader.info().is_some_and(|info| info.sample_ratio == SampleRatios::V);
    let is_damaged = attempt(reader, !is_440).is_err();
    if is_damaged {
        attempt(open(bytes)?, false).map_err(undecodable)?;
    }
    Ok((pixels(size, channels, samples), is_damaged))
}

fn undecodable(cause: DecodeErrors) -> Error {
    if cause.is_recoverable_eof() {
        return super::undecodable(FileFormat::Jpeg, "it ends before its pixels");
    }
    super::undecodable(FileFormat::Jpeg, cause)
}
