//! JPEG. Its grey is the file's own luma, which is what OpenCV reads and spares decoding the
//! colour.

mod colour;
mod cuda;
mod cursor;
mod end;
mod frame;
mod huffman;
mod metadata;
mod rare_sampling;
mod restarts;
mod scans;
pub mod segments;

use std::io::{BufRead, Seek};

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
use frame::Frame;
use metadata::orientation;
use restarts::has_wrong_restart;
use scans::has_damaged_scan;
use segments::{EOI, SOI};

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;
/// An image up to this size is cheap enough to search, however little of its data is there.
const MAX_PIXELS_WITHOUT_DATA: usize = 1 << 25;

type Reader<'a> = JpegDecoder<WatchedCursor<'a>>;

pub fn decode(bytes: &[u8], decoder: &mut Decoder) -> Result<Photo> {
    let (mut photo, is_damaged) = match rare_sampling::applies_to(bytes) {
        true => rare_sampling::decode(bytes, decoder)?,
        false => decode_usual(bytes, decoder)?,
    };
    if decoder.options.picture {
        photo.metadata = metadata::read(bytes);
    }
    let cut = ends_early(bytes).then_some("the JPEG data ends early");
    let warning = cut.or(is_damaged.then_some("the JPEG data is damaged"));
    Ok(photo.oriented(orientation(bytes)).warned(warning))
}

/// Not yet upright, and with whether there was damage to pass over.
fn decode_usual(bytes: &[u8], decoder: &mut Decoder) -> Result<(Photo, bool)> {
    let reader = open(bytes)?;
    let options = decoder.options;
    let (size, searched) = (size(&reader), searched_space(&reader, options));
    check_size(size, bytes, options)?;
    reserve(&reader, decoder)?;

    let icc_profile = options.picture.then(|| reader.icc_profile()).flatten();
    let stored = reader.input_colorspace().unwrap_or(searched);
    let wants_both = options.picture && stored == ColorSpace::YCbCr && searched == ColorSpace::Luma;
    let space = if wants_both { stored } else { searched };
    let samples = decoder.buffer(space.num_components() * size.area(), MID_GREY)?;
    let (mut samples, is_damaged) = read(reader, bytes, space, samples)?;
    let photo = if wants_both {
        let lumas = colour::split_off_luma(&mut samples);
        Photo::new(pixels(size, 1, lumas), Some(pixels(size, 3, samples)))
    } else {
        let printer = icc_profile.as_deref().filter(|_| stored.num_components() == 4);
        let picture = printer.and_then(|profile| colour::printed(bytes, profile));
        Photo::new(
            pixels(size, space.num_components(), samples),
            picture.map(|rgb| pixels(size, 3, rgb)),
        )
    };
    Ok((Photo { icc_profile, ..photo }, is_damaged))
}

/// The components of a strip or tile of a TIFF file, as they are stored.
/// `start` has any tables that its `data` leaves out.
pub fn decode_chunk(
    start: &[u8],
    data: &[u8],
    chunk: Size,
    row_bytes: usize,
) -> Result<(Vec<u8>, bool)> {
    let bytes = &match data.strip_prefix(&[0xFF, SOI]) {
        None if !ends_early(start) => start.to_vec(),
        None => [start, data, &[0xFF, EOI]].concat(),
        Some(rest) => match start.strip_suffix(&[0xFF, EOI]).filter(|_| ends_early(start)) {
            Some(tables) => [tables, rest].concat(),
            None => data.to_vec(),
        },
    };
    let reader = open(bytes)?;
    let (found, stored) = (size(&reader), reader.input_colorspace().unwrap_or(ColorSpace::Luma));
    // The last strip may be as tall as the others.
    let is_too_tall = found.area() > chunk.area().max(MAX_PIXELS_WITHOUT_DATA);
    if found.width != chunk.width
        || is_too_tall
        || row_bytes != found.width as usize * stored.num_components()
    {
        return Err(super::undecodable(FileFormat::Tiff, "the JPEG in it does not fit its tags"));
    }
    let samples = vec![MID_GREY; found.area() * stored.num_components()];
    read(reader, bytes, stored, samples)
}

/// Reserves all that [`decode`] will, from the headers alone, before the file is in memory.
pub fn reserve_ahead(file: impl BufRead + Seek, decoder: &mut Decoder) -> Result<()> {
    match read_headers(file) {
        Ok(reader) => reserve(&reader, decoder),
        // They may be those of a rare sampling, and then the file's bytes still count.
        Err(_) => decoder.reserve(Size::new(1, 1), 0),
    }
}

fn reserve(reader: &JpegDecoder<impl ZByteReaderTrait>, decoder: &mut Decoder) -> Result<()> {
    let searched = searched_space(reader, decoder.options);
    // Twice the pixels, as applying the orientation takes a copy. A progressive file also holds
    // all its coefficients at once.
    let coefficients = if reader.buffers_all_coefficients() == Some(true) { 8 } else { 0 };
    decoder.reserve(size(reader), 2 * searched.num_components() as u64 + coefficients)
}

fn searched_space(
    reader: &JpegDecoder<impl ZByteReaderTrait>,
    options: DecodeOptions,
) -> ColorSpace {
    match reader.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        Some(ColorSpace::YCbCr) if !options.colour => ColorSpace::Luma,
        _ => ColorSpace::RGB,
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

/// Refuses an image of too many pixels, and a large one that a few bytes merely declare, since
/// searching that would take seconds.
fn check_size(size: Size, bytes: &[u8], options: DecodeOptions) -> Result<()> {
    options.admit(size)?;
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
    mut samples: Vec<u8>,
) -> Result<(Vec<u8>, bool)> {
    let mut attempt = |mut reader: Reader, strict| {
        let options = reader.options().jpeg_set_out_colorspace(output).set_strict_mode(strict);
        reader.set_options(options);
        reader.decode_into(&mut samples).map(|()| reader.into_inner().skipped_data)
    };

    let strict = is_strict(&reader);
    // Even strict mode lets a progressive scan run out of data.
    let needs_second_pass = !strict || reader.info().is_some_and(|it| it.sof.is_progressive());
    let met_damage = match attempt(reader, strict) {
        Ok(skipped_data) => skipped_data,
        Err(_) => attempt(open(bytes)?, false).map(|_| true).map_err(undecodable)?,
    };
    let is_damaged =
        met_damage || has_wrong_restart(bytes) || (needs_second_pass && has_damaged_scan(bytes));
    Ok((samples, is_damaged))
}

fn undecodable(cause: DecodeErrors) -> Error {
    if cause.is_recoverable_eof() {
        return super::undecodable(FileFormat::Jpeg, "it ends before its pixels");
    }
    super::undecodable(FileFormat::Jpeg, cause)
}
