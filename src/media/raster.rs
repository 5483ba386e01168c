//! The formats that the `image` crate decodes, reduced to 8 bits a sample, and the writing of PNM.

use std::io::{self, Write};

use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{ImageDecoder, ImageReader, Limits};

use super::animation::{FileInfo, Frames};
use super::photo::narrow;
use super::{
    DecodeOptions, FileFormat, Input, Photo, Picture, Warning, Workspace, gif, png, undecodable,
    webp,
};
use crate::types::{Error, Result, Size};

/// The size of the widest pixel, which is RGBA with 16 bits a sample.
const MAX_BYTES_PER_PIXEL: u64 = 8;

pub fn decode(
    input: &mut dyn Input,
    format: FileFormat,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let mut reader = ImageReader::new(&mut *input).with_guessed_format()?;
    reader.limits(limits(workspace.options.max_pixels));
    let photo = read(
        reader.into_decoder().map_err(|cause| undecodable(format, cause))?,
        format,
        workspace,
    )?;
    let info = inspect(input, format);
    Ok(info.apply_to(photo).with_warning(info.is_animated.then_some(Warning::MoreFrames)))
}

/// The frames of an animation, or `None` for a still image.
pub fn frames(
    mut input: Box<dyn Input>,
    format: FileFormat,
    options: DecodeOptions,
) -> Result<Option<Frames>> {
    let info @ FileInfo { is_animated, .. } = inspect(&mut input, format);
    input.rewind()?;
    let frames = match format {
        FileFormat::Gif if is_animated => gif::frames(input, options)?,
        FileFormat::Png if is_animated => png::frames(input, options)?,
        FileFormat::WebP if is_animated => webp::frames(input, options)?,
        _ => return Ok(None),
    };
    Ok(Some(Box::new(frames.map(move |frame| Ok(info.apply_to(frame?))))))
}

/// Reads a file's metadata. Errors are ignored here, and are left for decoding to report.
fn inspect(input: &mut dyn Input, format: FileFormat) -> FileInfo {
    let info = input.rewind().ok().and_then(|()| match format {
        FileFormat::Gif => gif::inspect(input),
        FileFormat::Png => png::inspect(input),
        FileFormat::WebP => webp::inspect(input),
        _ => None,
    });
    info.unwrap_or_default()
}

fn read(
    mut file: impl ImageDecoder,
    format: FileFormat,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let ((width, height), colour) = (file.dimensions(), file.color_type());
    let size = Size::new(width, height);
    // The pixels count twice, because the codec works in its own copy, and applying the orientation
    // makes one too.
    workspace.reserve(size, 2 * u64::from(colour.bytes_per_pixel()))?;

    // Broken metadata is no reason to refuse good pixels.
    let icc_profile = file.icc_profile().unwrap_or_default().filter(|_| workspace.options.picture);
    let mut samples = workspace.buffer(file.total_bytes() as usize, 0)?;
    file.read_image(&mut samples).map_err(|cause| undecodable(format, cause))?;

    let channels = colour.channel_count();
    if colour.bytes_per_pixel() > channels {
        narrow(&mut samples, |sample| [(u16::from_ne_bytes(sample) >> 8) as u8]);
    }
    Ok(Photo {
        icc_profile,
        ..Photo::of_samples(size, channels.into(), samples, workspace.options)
    })
}

/// The `image` crate's limits, with the one on memory raised to what the largest allowed image
/// could need.
fn limits(max_pixels: u64) -> Limits {
    let mut limits = Limits::default();
    let needed = max_pixels.saturating_mul(2 * MAX_BYTES_PER_PIXEL);
    limits.max_alloc = limits.max_alloc.max(Some(needed));
    limits
}

/// Writes a `picture` with no alpha as PGM or PPM. By default the encoder would write PAM, which
/// few programs read.
pub fn write_pnm(picture: Picture, out: &mut impl Write) -> Result<()> {
    let subtype = if picture.channels() == 1 { PnmSubtype::Graymap } else { PnmSubtype::Pixmap };
    let encoder = PnmEncoder::new(out).with_subtype(subtype(SampleEncoding::Binary));
    Ok(picture.pixels.write_with_encoder(encoder).map_err(io::Error::other)?)
}

/// Writes PBM, with each grey rounded to black or white.
pub fn write_pbm(mut picture: Picture, out: &mut impl Write) -> Result<()> {
    if picture.channels() > 1 {
        return Err(Error::Output(
            "PBM holds only black and white, and the picture is in colour".into(),
        ));
    }
    picture.samples_mut().iter_mut().for_each(|grey| *grey /= 128);
    let encoder = PnmEncoder::new(out).with_subtype(PnmSubtype::Bitmap(SampleEncoding::Binary));
    Ok(picture.pixels.write_with_encoder(encoder).map_err(io::Error::other)?)
}
