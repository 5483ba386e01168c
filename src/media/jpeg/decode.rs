//! Reading JPEG. Its grey is the file's own luma, which is what OpenCV reads and spares decoding
//! the colour.

use std::io::{BufRead, Seek};

use fearless_simd::{Level, dispatch};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZByteReaderTrait;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::cursor::WatchedCursor;
use super::damage::{ends_early, has_damaged_scan, has_wrong_restart};
use super::frame::{MAX_PIXELS_WITHOUT_DATA, check_size};
use super::metadata::{self, orientation};
use super::rare_sampling;
use super::segments::{EOI, SOI};
use crate::media::metadata::inks_to_srgb;
use crate::media::photo::pixels;
use crate::media::{self, DecodeOptions, FileFormat, Photo, Warning, Workspace};
use crate::types::{Error, Result, Size};

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;

type Reader<'a> = JpegDecoder<WatchedCursor<'a>>;

pub fn decode(bytes: &[u8], workspace: &mut Workspace) -> Result<Photo> {
    let (mut photo, is_damaged) = match rare_sampling::applies_to(bytes) {
        true => rare_sampling::decode(bytes, workspace)?,
        false => decode_usual(bytes, workspace)?,
    };
    if workspace.options.picture {
        photo.metadata = metadata::read(bytes);
    }
    let cut = ends_early(bytes).then_some(Warning::EndsEarly(FileFormat::Jpeg));
    let warning = cut.or(is_damaged.then_some(Warning::Damaged(FileFormat::Jpeg)));
    Ok(photo.oriented(orientation(bytes)).warned(warning))
}

/// Not yet upright, and with whether there was damage to pass over.
fn decode_usual(bytes: &[u8], workspace: &mut Workspace) -> Result<(Photo, bool)> {
    let reader = open(bytes)?;
    let options = workspace.options;
    let (size, searched) = (size(&reader), searched_space(&reader, options));
    check_size(size, bytes, options)?;
    reserve(&reader, workspace)?;

    let icc_profile = options.picture.then(|| reader.icc_profile()).flatten();
    let stored = reader.input_colorspace().unwrap_or(searched);
    let wants_both = options.picture && stored == ColorSpace::YCbCr && searched == ColorSpace::Luma;
    let space = if wants_both { stored } else { searched };
    let samples = workspace.buffer(space.num_components() * size.area(), MID_GREY)?;
    let (mut samples, is_damaged) = read(reader, bytes, space, samples)?;
    let photo = if wants_both {
        let lumas = split_off_luma(&mut samples);
        Photo::new(pixels(size, 1, lumas), Some(pixels(size, 3, samples)))
    } else {
        let printer = icc_profile.as_deref().filter(|_| stored.num_components() == 4);
        let picture = printer.and_then(|profile| printed(bytes, stored, size, profile));
        let searched = pixels(size, space.num_components(), samples);
        Photo::new(searched, picture.map(|rgb| pixels(size, 3, rgb)))
    };
    let lacks_colour = stored == ColorSpace::YCbCr && searched == ColorSpace::Luma;
    Ok((Photo { icc_profile, lacks_colour, ..photo }, is_damaged))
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
        return Err(media::undecodable(FileFormat::Tiff, "the JPEG in it does not fit its tags"));
    }
    let samples = vec![MID_GREY; found.area() * stored.num_components()];
    read(reader, bytes, stored, samples)
}

/// Reserves all that [`decode`] will, from the headers alone, before the file is in memory.
pub fn reserve_ahead(file: impl BufRead + Seek, workspace: &mut Workspace) -> Result<()> {
    match read_headers(file) {
        Ok(reader) => reserve(&reader, workspace),
        // They may be those of a rare sampling, and then the file's bytes still count.
        Err(_) => workspace.reserve(Size::new(1, 1), 0),
    }
}

fn reserve(reader: &JpegDecoder<impl ZByteReaderTrait>, workspace: &mut Workspace) -> Result<()> {
    let searched = searched_space(reader, workspace.options);
    // Twice the pixels, as applying the orientation takes a copy. A progressive file also holds
    // all its coefficients at once.
    let coefficients = if reader.buffers_all_coefficients() == Some(true) { 8 } else { 0 };
    workspace.reserve(size(reader), 2 * searched.num_components() as u64 + coefficients)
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

pub fn open(bytes: &[u8]) -> Result<Reader<'_>> {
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

pub fn size(reader: &JpegDecoder<impl ZByteReaderTrait>) -> Size {
    let (width, height) = reader.dimensions().unwrap_or_default();
    Size::new(width as u32, height as u32)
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
        return media::undecodable(FileFormat::Jpeg, "it ends before its pixels");
    }
    media::undecodable(FileFormat::Jpeg, cause)
}

/// Makes YCbCr into RGB by libjpeg's arithmetic, and returns the luma. That spares decoding twice.
fn split_off_luma(pixels: &mut [u8]) -> Vec<u8> {
    let mut lumas = vec![0; pixels.len() / 3];
    dispatch!(Level::new(), _ => convert(pixels.as_chunks_mut().0, &mut lumas));
    lumas
}

#[inline(always)]
fn convert(pixels: &mut [[u8; 3]], lumas: &mut [u8]) {
    for (pixel, luma) in pixels.iter_mut().zip(lumas) {
        *luma = pixel[0];
        let (cb, cr) = (i32::from(pixel[1]) - 128, i32::from(pixel[2]) - 128);
        let level =
            |scaled: i32| (i32::from(*luma) + ((scaled + 0x8000) >> 16)).clamp(0, 255) as u8;
        *pixel = [level(91881 * cr), level(-22554 * cb - 46802 * cr), level(116130 * cb)];
    }
}

/// The RGB of a CMYK or YCCK file, as its `profile` says that it prints.
fn printed(jpeg: &[u8], stored: ColorSpace, size: Size, profile: &[u8]) -> Option<Vec<u8>> {
    let (mut inks, _) =
        read(open(jpeg).ok()?, jpeg, stored, vec![MID_GREY; 4 * size.area()]).ok()?;
    for [colours @ .., black] in inks.as_chunks_mut::<4>().0 {
        // Adobe stores 0 for full ink. Only in YCCK do the three colours decode straight to inks.
        match stored {
            ColorSpace::YCCK => convert(std::slice::from_mut(colours), &mut [0]),
            _ => *colours = colours.map(|ink| !ink),
        }
        *black = !*black;
    }
    inks_to_srgb(&inks, profile)
}
