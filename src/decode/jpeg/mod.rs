//! JPEG. Its grey is the file's own luma, which is what OpenCV reads and spares decoding the
//! colour.

mod cuda;
mod cursor;
mod end;
mod frame;
mod huffman;
mod restarts;
mod scans;
mod segments;

use std::io::{BufRead, Seek};

use image::DynamicImage;
use image::metadata::Orientation;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZByteReaderTrait;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::photo::pixels;
use super::{DecodeOptions, Decoder, FileFormat, Photo};
use crate::types::{Error, Result, Size};
pub use cuda::JpegOnCuda;
use cursor::WatchedCursor;
use end::ends_early;
pub use end::trailer;
use frame::Frame;
use restarts::has_wrong_restart;
use scans::has_damaged_scan;

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;
/// An image up to this size is cheap enough to search, however little of its data is there.
const MAX_PIXELS_WITHOUT_DATA: usize = 1 << 25;

type Reader<'a> = JpegDecoder<WatchedCursor<'a>>;

pub fn decode(bytes: &[u8], decoder: &mut Decoder) -> Result<Photo> {
    let reader = open(bytes)?;
    let options = decoder.options;
    let (searched, shown) = colour_spaces(&reader, options);
    options.admit(size(&reader))?;
    check_declared_size(size(&reader), bytes)?;
    reserve(&reader, decoder)?;

    let orientation = orientation(&reader);
    let icc_profile = options.picture.then(|| reader.icc_profile()).flatten();
    let wants_second = options.picture && shown != searched;
    // Even strict mode lets a progressive scan run out of data.
    let needs_second_pass =
        !is_strict(&reader) || reader.info().is_some_and(|it| it.sof.is_progressive());
    let (searched, met_damage) = read(reader, bytes, searched, decoder)?;
    let second = wants_second.then(|| read(open(bytes)?, bytes, shown, decoder)).transpose()?;
    let cut = ends_early(bytes).then_some("the JPEG data ends early");
    let is_damaged =
        || met_damage || has_wrong_restart(bytes) || (needs_second_pass && has_damaged_scan(bytes));
    let photo = Photo {
        searched,
        picture: second.map(|(pixels, _)| pixels),
        icc_profile,
        warning: cut.or_else(|| is_damaged().then_some("the JPEG data is damaged")),
    };
    Ok(photo.oriented(orientation))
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
    read_headers(WatchedCursor::new(bytes))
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

fn orientation(reader: &Reader) -> Orientation {
    let stated = reader.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    stated.unwrap_or(Orientation::NoTransforms)
}

/// Refuses a large image that a few bytes merely declare, as searching it would take seconds.
fn check_declared_size(size: Size, bytes: &[u8]) -> Result<()> {
    let is_large = size.area() > MAX_PIXELS_WITHOUT_DATA;
    if is_large && Frame::read(bytes).is_some_and(|frame| frame.exceeds_data(bytes)) {
        let cause = format!("there is far too little of it for an image of {size}");
        return Err(super::undecodable(FileFormat::Jpeg, cause));
    }
    Ok(())
}

/// Only strict mode tells of damage, but it refuses sound 4:4:0 files too.
fn is_strict(reader: &Reader) -> bool {
    reader.info().is_none_or(|info| info.sample_ratio != SampleRatios::V)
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
        reader.decode_into(&mut samples).map(|()| reader.into_inner().skipped_data)
    };

    let strict = is_strict(&reader);
    let is_damaged = match attempt(reader, strict) {
        Ok(skipped_data) => skipped_data,
        Err(_) => attempt(open(bytes)?, false).map(|_| true).map_err(undecodable)?,
    };
    Ok((pixels(size, channels, samples), is_damaged))
}

fn undecodable(cause: DecodeErrors) -> Error {
    if cause.is_recoverable_eof() {
        return super::undecodable(FileFormat::Jpeg, "it ends before its pixels");
    }
    super::undecodable(FileFormat::Jpeg, cause)
}
