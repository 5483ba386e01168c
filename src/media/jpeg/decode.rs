//! Decoding JPEG. The grey image is the file's own luma, which is what OpenCV reads, and which
//! saves decoding the colour.

use std::io::{BufRead, Seek};
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use image::ColorType;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZByteReaderTrait;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::cursor::WatchedCursor;
use super::damage::{ends_early, has_damaged_scan, has_wrong_restart};
use super::frame::{Frame, MAX_PIXELS_WITHOUT_DATA, check_size};
use super::metadata::{self, orientation};
use super::original::Original;
use super::rare_sampling;
use super::segments::{EOI, SOI};
use crate::media::metadata::cmyk_to_srgb;
use crate::media::photo::wrap_samples;
use crate::media::{self, DecodeOptions, FileFormat, Metadata, Photo, Pixels, Warning, Workspace};
use crate::types::{Error, Result, Size, contain_panic};

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;

type Reader<'a> = JpegDecoder<WatchedCursor<'a>>;

/// What `zune-jpeg` reads from a file's headers.
#[derive(Clone, Copy)]
struct Headers {
    size: Size,
    stored: ColorSpace,
    /// The memory that decoding takes for each pixel, apart from the output.
    bytes_per_pixel: u64,
}

pub fn decode(bytes: &[u8], workspace: &mut Workspace) -> Result<Photo> {
    let (options, (headers, icc_profile)) = (workspace.options, Headers::read(bytes)?);
    check_size(headers.size, bytes, options)?;
    headers.reserve(workspace)?;
    let icc_profile = icc_profile.filter(|_| options.picture);
    let metadata = if options.picture { metadata::read(bytes) } else { Metadata::default() };

    let may_be_copied =
        options.picture && matches!(headers.stored, ColorSpace::Luma | ColorSpace::YCbCr);
    let orientation = orientation(bytes);
    let original = may_be_copied.then(|| Original::read(bytes, orientation)).flatten();
    let (photo, is_damaged) = match original.filter(|original| original.frame.size == headers.size)
    {
        Some(original) => (deferred(original.into(), headers, options), false),
        None => decode_now(bytes, headers, icc_profile.as_deref(), workspace)?,
    };
    let photo =
        Photo { icc_profile, lacks_colour: headers.lacks_colour(options), metadata, ..photo };
    let cut = ends_early(bytes).then_some(Warning::EndsEarly(FileFormat::Jpeg));
    let warning = cut.or(is_damaged.then_some(Warning::Damaged(FileFormat::Jpeg)));
    Ok(photo.oriented(orientation).with_warning(warning))
}

/// Decodes the photo at once, but does not turn it upright. Also returns whether the file is
/// damaged.
fn decode_now(
    bytes: &[u8],
    headers: Headers,
    icc_profile: Option<&[u8]>,
    workspace: &mut Workspace,
) -> Result<(Photo, bool)> {
    let (Headers { size, stored, .. }, options) = (headers, workspace.options);
    let searched = headers.searched_space(options);
    let wants_both = options.picture && headers.lacks_colour(options);
    let space = if wants_both { stored } else { searched };
    let mut samples = workspace.buffer(space.num_components() * size.area(), MID_GREY)?;
    let is_damaged = read(bytes, stored, space, &mut samples)?;
    let photo = if wants_both {
        let lumas = split_off_luma(&mut samples);
        Photo::new(wrap_samples(size, 1, lumas), Some(wrap_samples(size, 3, samples)))
    } else {
        let cmyk_profile = icc_profile.filter(|_| stored.num_components() == 4);
        let picture =
            cmyk_profile.and_then(|profile| decode_with_cmyk_profile(bytes, stored, size, profile));
        let searched = wrap_samples(size, space.num_components(), samples);
        Photo::new(searched, picture.map(|rgb| wrap_samples(size, 3, rgb)))
    };
    Ok((photo, is_damaged))
}

/// A photo that is decoded only if its pixels are read. It is not yet upright.
fn deferred(original: Arc<Original>, headers: Headers, options: DecodeOptions) -> Photo {
    let Headers { size, stored, .. } = headers;
    let later = |space: ColorSpace| {
        let (original, channels) = (original.clone(), space.num_components());
        let colour = if channels == 1 { ColorType::L8 } else { ColorType::Rgb8 };
        Pixels::deferred(size, colour, move || {
            let Original { file, frame, .. } = &*original;
            let mut samples = vec![MID_GREY; channels * size.area()];
            // It is too late to report an error here. Our own decoder has already walked the whole
            // file, so it can take over.
            if contain_panic(|| read(file, stored, space, &mut samples)).is_err() {
                read_by_blocks(file, frame, stored, space, &mut samples);
            }
            wrap_samples(size, channels, samples)
        })
    };
    let searched = later(headers.searched_space(options));
    let picture = headers.lacks_colour(options).then(|| later(ColorSpace::RGB));
    Photo { original: Some(original), picture, ..Photo::new(searched, None) }
}

/// Decodes a strip or tile of a TIFF file to its stored components, and says whether it is damaged.
/// `start` has any tables that `data` leaves out.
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
    let (Headers { size: found, stored, .. }, _) = Headers::read(bytes)?;
    // The last strip may be as tall as the others.
    let is_too_tall = found.area() > chunk.area().max(MAX_PIXELS_WITHOUT_DATA);
    if found.width != chunk.width
        || is_too_tall
        || row_bytes != found.width as usize * stored.num_components()
    {
        return Err(media::undecodable(FileFormat::Tiff, "the JPEG in it does not fit its tags"));
    }
    let mut samples = vec![MID_GREY; found.area() * stored.num_components()];
    read(bytes, stored, stored, &mut samples).map(|is_damaged| (samples, is_damaged))
}

/// Reserves all the memory that [`decode`] will need, from the headers alone, before the file is
/// read in.
pub fn reserve_ahead(file: impl BufRead + Seek, workspace: &mut Workspace) -> Result<()> {
    match read_headers(file) {
        Ok(reader) => Headers::of(&reader).reserve(workspace),
        // The headers may be those of a rare sampling, and then the file's bytes must still be
        // reserved.
        Err(_) => workspace.reserve(Size::new(1, 1), 0),
    }
}

impl Headers {
    /// The headers of `jpeg`, and its colour profile if it has one.
    fn read(jpeg: &[u8]) -> Result<(Self, Option<Vec<u8>>)> {
        let Some(frame) = Frame::read(jpeg).filter(rare_sampling::applies_to) else {
            return open(jpeg).map(|reader| (Self::of(&reader), reader.icc_profile()));
        };
        let simplified = rare_sampling::headers_without_subsampling(jpeg).unwrap_or_default();
        let reader = open(&simplified)?;
        let headers = Self { bytes_per_pixel: rare_sampling::BYTES_PER_PIXEL, ..Self::of(&reader) };
        let is_whole = frame.components.iter().all(|component| component.span.is_some());
        let agrees =
            (headers.size, headers.stored.num_components()) == (frame.size, frame.components.len());
        let fault = match (is_whole, agrees) {
            (true, true) => return Ok((headers, reader.icc_profile())),
            (false, _) => "its colours are sampled at impossible or fractional ratios",
            (_, false) => "its headers contradict each other",
        };
        Err(media::undecodable(FileFormat::Jpeg, fault))
    }

    fn of(reader: &JpegDecoder<impl ZByteReaderTrait>) -> Self {
        // A progressive file needs all its coefficients in memory at once.
        let bytes_per_pixel = if reader.buffers_all_coefficients() == Some(true) { 8 } else { 0 };
        let stored = reader.input_colorspace().unwrap_or(ColorSpace::RGB);
        Self { size: size(reader), stored, bytes_per_pixel }
    }

    fn reserve(self, workspace: &mut Workspace) -> Result<()> {
        // The pixels count twice, because applying the orientation makes a copy.
        let pixels = 2 * self.searched_space(workspace.options).num_components() as u64;
        workspace.reserve(self.size, pixels + self.bytes_per_pixel)
    }

    /// Whether the file has colours, but only its luma is searched.
    fn lacks_colour(self, options: DecodeOptions) -> bool {
        self.stored == ColorSpace::YCbCr && !options.colour
    }

    fn searched_space(self, options: DecodeOptions) -> ColorSpace {
        match self.stored {
            ColorSpace::Luma => ColorSpace::Luma,
            ColorSpace::YCbCr if !options.colour => ColorSpace::Luma,
            _ => ColorSpace::RGB,
        }
    }
}

pub fn open(bytes: &[u8]) -> Result<Reader<'_>> {
    read_headers(WatchedCursor::new(bytes))
}

/// Reads the headers leniently, because cameras leave stray bytes between them.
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

/// Whether to decode in strict mode. Only that mode reports damage, but it also refuses sound 4:4:0
/// files.
fn is_strict(reader: &Reader) -> bool {
    reader.info().is_none_or(|info| info.sample_ratio != SampleRatios::V)
}

/// Decodes into `samples`, as far as the file goes. Returns whether the file is damaged.
fn read(bytes: &[u8], stored: ColorSpace, output: ColorSpace, samples: &mut [u8]) -> Result<bool> {
    if let Some(frame) = Frame::read(bytes).filter(rare_sampling::applies_to) {
        return Ok(read_by_blocks(bytes, &frame, stored, output, samples));
    }
    let reader = open(bytes)?;
    let mut attempt = |mut reader: Reader, strict| {
        let options = reader.options().jpeg_set_out_colorspace(output).set_strict_mode(strict);
        reader.set_options(options);
        reader.decode_into(samples).map(|()| reader.into_inner().skipped_data)
    };

    let strict = is_strict(&reader);
    // Even strict mode lets a progressive scan run out of data.
    let needs_second_pass = !strict || reader.info().is_some_and(|info| info.sof.is_progressive());
    let met_damage = match attempt(reader, strict) {
        Ok(skipped_data) => skipped_data,
        Err(_) => attempt(open(bytes)?, false).map(|_| true).map_err(undecodable)?,
    };
    Ok(met_damage || has_wrong_restart(bytes) || (needs_second_pass && has_damaged_scan(bytes)))
}

/// Like [`read`], but uses our own walk through the blocks, which is slower than `zune-jpeg`.
fn read_by_blocks(
    bytes: &[u8],
    frame: &Frame,
    stored: ColorSpace,
    output: ColorSpace,
    samples: &mut [u8],
) -> bool {
    if output == ColorSpace::RGB && stored.num_components() == 4 {
        let mut inks = vec![0; 4 * frame.size.area()];
        let is_damaged = rare_sampling::read(bytes, frame, &mut inks);
        to_cmyk(&mut inks, stored);
        for (rgb, &[cyan, magenta, yellow, black]) in samples.chunks_mut(3).zip(inks.as_chunks().0)
        {
            let light = |ink: u8| ((u16::from(!ink) * u16::from(!black) + 127) / 255) as u8;
            rgb.copy_from_slice(&[cyan, magenta, yellow].map(light));
        }
        return is_damaged;
    }
    let is_damaged = rare_sampling::read(bytes, frame, samples);
    if (stored, output) == (ColorSpace::YCbCr, ColorSpace::RGB) {
        split_off_luma(samples);
    }
    is_damaged
}

fn undecodable(cause: DecodeErrors) -> Error {
    if cause.is_recoverable_eof() {
        return media::undecodable(FileFormat::Jpeg, "it ends before its pixels");
    }
    media::undecodable(FileFormat::Jpeg, cause)
}

/// Converts YCbCr `pixels` to RGB in place, by libjpeg's arithmetic, and returns their luma. That
/// saves decoding the file twice.
fn split_off_luma(pixels: &mut [u8]) -> Vec<u8> {
    let mut lumas = vec![0; pixels.len() / 3];
    dispatch!(Level::new(), _ => ycbcr_to_rgb(pixels.as_chunks_mut().0, &mut lumas));
    lumas
}

#[inline(always)]
fn ycbcr_to_rgb(pixels: &mut [[u8; 3]], lumas: &mut [u8]) {
    for (pixel, luma) in pixels.iter_mut().zip(lumas) {
        *luma = pixel[0];
        let (cb, cr) = (i32::from(pixel[1]) - 128, i32::from(pixel[2]) - 128);
        let level =
            |scaled: i32| (i32::from(*luma) + ((scaled + 0x8000) >> 16)).clamp(0, 255) as u8;
        *pixel = [level(91881 * cr), level(-22554 * cb - 46802 * cr), level(116130 * cb)];
    }
}

/// Decodes a CMYK or YCCK file, and converts it to sRGB by its `profile`.
fn decode_with_cmyk_profile(
    jpeg: &[u8],
    stored: ColorSpace,
    size: Size,
    profile: &[u8],
) -> Option<Vec<u8>> {
    let mut inks = vec![MID_GREY; 4 * size.area()];
    read(jpeg, stored, stored, &mut inks).ok()?;
    to_cmyk(&mut inks, stored);
    cmyk_to_srgb(&inks, profile)
}

/// Converts the samples of a CMYK or YCCK file to amounts of ink, in place.
fn to_cmyk(samples: &mut [u8], stored: ColorSpace) {
    for [colours @ .., black] in samples.as_chunks_mut::<4>().0 {
        // Adobe stores 0 for full ink. Only in YCCK do the three colours decode straight to inks.
        match stored {
            ColorSpace::YCCK => ycbcr_to_rgb(std::slice::from_mut(colours), &mut [0]),
            _ => *colours = colours.map(|ink| !ink),
        }
        *black = !*black;
    }
}
