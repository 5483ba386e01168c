//! Samplings that are legal but that the usual decoder refuses, such as a factor of 3,
//! or chroma that is finer than luma. A port of libjpeg-turbo takes those.

use image::DynamicImage;
use libjpeg_turbo_rs::{ColorSpace, JpegError, PixelFormat, RawImage};

use super::frame::check_size;
use super::metadata::components;
use crate::media::photo::pixels;
use crate::media::{FileFormat, Layout, Photo, Workspace, undecodable};
use crate::types::{Error, Result, Size};

/// Coefficients, planes, those upsampled, and the pixels with a copy to turn.
const BYTES_PER_PIXEL: u64 = 20;

/// A component's blocks in an MCU, across and down.
type Factors = (usize, usize);

pub fn applies_to(jpeg: &[u8]) -> bool {
    let unpack = |&[_, both, _]: &[u8; 3]| (usize::from(both >> 4), usize::from(both & 15));
    let factors: Vec<Factors> = components(jpeg).iter().map(unpack).collect();
    let has_quarter_and_half =
        factors.first().is_some_and(|it| it.1 == 4) && factors.iter().any(|it| it.1 == 2);
    factors.iter().any(|it| it.0 == 3) || has_quarter_and_half || has_coarse_luma(&factors)
}

fn has_coarse_luma(factors: &[Factors]) -> bool {
    factors.iter().any(|it| it.0 > factors[0].0 || it.1 > factors[0].1)
}

/// Not yet upright, and with whether there was damage to pass over.
pub fn decode(jpeg: &[u8], workspace: &mut Workspace) -> Result<(Photo, bool)> {
    let mut reader = libjpeg_turbo_rs::Decoder::new(jpeg).map_err(broken)?;
    let size = Size::new(reader.header().width.into(), reader.header().height.into());
    check_size(size, jpeg, workspace.options)?;
    workspace.reserve(size, BYTES_PER_PIXEL)?;
    reader.set_lenient(true);
    let (options, space) = (workspace.options, reader.jpeg_color_space());
    let icc_profile = reader.icc_profile().ok().flatten().filter(|_| options.picture);
    // A damaged file may have several frame headers, so these are from the one that the port took.
    let factors: Vec<Factors> = (reader.header().components.iter())
        .map(|it| (it.horizontal_sampling.into(), it.vertical_sampling.into()))
        .collect();
    if has_coarse_luma(&factors) {
        if space != ColorSpace::YCbCr {
            return Err(undecodable(
                FileFormat::Jpeg,
                "its first colour is coarser than the others",
            ));
        }
        let (raw, warnings) = reader.decode_raw_with_warnings().map_err(broken)?;
        let planes = full_planes(&raw, &factors, size)?;
        let photo = Layout::of_jpeg(size).planes(planes).decode(workspace)?;
        return Ok((Photo { icc_profile, ..photo }, !warnings.is_empty()));
    }
    let is_grey = space == ColorSpace::Grayscale;
    let searches_luma = is_grey || (space == ColorSpace::YCbCr && !options.colour);

    let mut is_damaged = false;
    let mut read = |is_luma| -> Result<DynamicImage> {
        reader.set_output_format(if is_luma { PixelFormat::Grayscale } else { PixelFormat::Rgb });
        let image = reader.decode_image().map_err(broken)?;
        is_damaged |= !image.warnings.is_empty();
        Ok(pixels(size, if is_luma { 1 } else { 3 }, image.data))
    };
    let picture =
        (options.picture && searches_luma && !is_grey).then(|| read(false)).transpose()?;
    let lacks_colour = searches_luma && !is_grey;
    let photo = Photo { icc_profile, lacks_colour, ..Photo::new(read(searches_luma)?, picture) };
    Ok((photo, is_damaged))
}

/// Each component at the image's size. The port cannot enlarge luma itself.
fn full_planes(raw: &RawImage, factors: &[Factors], size: Size) -> Result<Vec<u8>> {
    let (most_across, most_down) =
        factors.iter().fold((1, 1), |most, it| (it.0.max(most.0), it.1.max(most.1)));
    if factors.iter().any(|it| most_across % it.0 != 0 || most_down % it.1 != 0) {
        return Err(undecodable(FileFormat::Jpeg, "its colours are sampled at fractional ratios"));
    }
    let (width, height) = (size.width as usize, size.height as usize);
    let mut planes = Vec::with_capacity(factors.len() * size.area());
    for ((plane, &stride), &(across, down)) in raw.planes.iter().zip(&raw.plane_widths).zip(factors)
    {
        let ratios = (most_across / across, most_down / down);
        // As in libjpeg, only a doubling is smooth, and its rounding alternates.
        let is_smooth = ratios.0 <= 2 && ratios.1 <= 2;
        let neighbours = |at: usize, ratio: usize, length: usize| match at / ratio {
            near if ratio == 1 || !is_smooth => (near, near),
            near if at.is_multiple_of(2) => (near, near.saturating_sub(1)),
            near => (near, (near + 1).min((length - 1) / ratio)),
        };
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            let (rows, columns) = (neighbours(y, ratios.1, height), neighbours(x, ratios.0, width));
            let column = |x| {
                3 * usize::from(plane[rows.0 * stride + x])
                    + usize::from(plane[rows.1 * stride + x])
            };
            let bias = match ratios {
                (2, 2) => 8 - x % 2,
                (2, 1) => 4 + 4 * (x % 2),
                _ => 4 + 4 * (y % 2),
            };
            planes.push(((3 * column(columns.0) + column(columns.1) + bias) / 16) as u8);
        }
    }
    Ok(planes)
}

fn broken(cause: JpegError) -> Error {
    undecodable(FileFormat::Jpeg, cause)
}
