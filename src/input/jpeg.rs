//! JPEG, whose grey is the file's own luma: what OpenCV reads, and no colour to decode.

use haarscan::Size;
use image::DynamicImage;
use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_end::ends_early;
use super::photo::pixels;
use super::{Decoder, Error, Photo, Result};

/// What libjpeg shows where the data has run out.
const MID_GREY: u8 = 128;

pub fn decode(bytes: &[u8], decoder: &mut Decoder) -> Result<Photo> {
    let mut header = open(bytes, ColorSpace::RGB);
    header.decode_headers().map_err(undecodable)?;
    let (width, height) = header.dimensions().unwrap_or_default();
    let size = Size::new(width as u32, height as u32);

    let request = decoder.request;
    let (searched, shown) = match header.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, ColorSpace::Luma),
        Some(ColorSpace::YCbCr) if !request.colour => (ColorSpace::Luma, ColorSpace::RGB),
        _ => (ColorSpace::RGB, ColorSpace::RGB),
    };
    // Turning upright takes a copy, and a progressive file all its coefficients at once.
    let coefficients = if header.buffers_all_coefficients() == Some(true) { 8 } else { 0 };
    decoder.reserve(size, 2 * searched.num_components() as u64 + coefficients)?;

    let wants_second = request.picture && shown != searched;
    let photo = Photo {
        searched: samples(bytes, size, searched, decoder)?,
        picture: wants_second.then(|| samples(bytes, size, shown, decoder)).transpose()?,
        icc_profile: request.picture.then(|| header.icc_profile()).flatten(),
        warning: ends_early(bytes).then_some("the JPEG data ends early"),
    };
    let orientation = header.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok(photo.oriented(orientation.unwrap_or(Orientation::NoTransforms)))
}

fn open(bytes: &[u8], output: ColorSpace) -> JpegDecoder<ZCursor<&[u8]>> {
    // Strict mode refuses valid 4:4:0 files, and cut ones are worth searching.
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(output);
    JpegDecoder::new_with_options(ZCursor::new(bytes), options)
}

fn samples(
    bytes: &[u8],
    size: Size,
    output: ColorSpace,
    decoder: &mut Decoder,
) -> Result<DynamicImage> {
    let channels = output.num_components();
    let length = size.width as usize * size.height as usize * channels;
    let mut samples = decoder.buffer(length, MID_GREY)?;
    open(bytes, output).decode_into(&mut samples).map_err(undecodable)?;
    Ok(pixels(size, channels, samples))
}

fn undecodable(cause: DecodeErrors) -> Error {
    Error::undecodable("JPEG", cause)
}
