//! Pictures as files: with their colour profile, and no other metadata.

use std::io::{self, Cursor};
use std::path::Path;

use haarscan::FileFormat;
use image::codecs::png::PngEncoder;
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::codecs::tiff::TiffEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, ImageEncoder, ImageError, ImageFormat, ImageResult};
use jpeg_encoder::ColorType as Samples;

/// A second generation at this quality looks like the first.
const JPEG_QUALITY: u8 = 92;

/// The format that the extension of `path` names, if pictures can be written in it.
pub fn picture_format(path: &Path) -> Option<ImageFormat> {
    Some(match FileFormat::from_extension(path)? {
        FileFormat::Bmp => ImageFormat::Bmp,
        FileFormat::Gif => ImageFormat::Gif,
        FileFormat::Jpeg => ImageFormat::Jpeg,
        FileFormat::Png => ImageFormat::Png,
        FileFormat::Pnm => ImageFormat::Pnm,
        FileFormat::Tiff => ImageFormat::Tiff,
        FileFormat::WebP => ImageFormat::WebP,
        _ => return None,
    })
}

pub fn encode(
    picture: &DynamicImage,
    format: ImageFormat,
    icc_profile: Option<&[u8]>,
) -> ImageResult<Vec<u8>> {
    let profile = icc_profile.filter(|profile| describes(profile, picture));
    let mut file = Cursor::new(Vec::new());
    let out = &mut file;
    let is_grey_with_alpha = picture.color() == image::ColorType::La8;
    match format {
        ImageFormat::Jpeg => write_jpeg(picture, out, profile).map_err(ImageError::IoError),
        ImageFormat::Png => write(picture, PngEncoder::new(out), profile),
        ImageFormat::WebP => write(picture, WebPEncoder::new_lossless(out), profile),
        ImageFormat::Tiff if !is_grey_with_alpha => write(picture, TiffEncoder::new(out), profile),
        ImageFormat::Pnm => write_pnm(picture, PnmEncoder::new(out)),
        ImageFormat::Bmp => picture.write_to(out, format),
        _ => DynamicImage::from(picture.to_rgba8()).write_to(out, format),
    }?;
    Ok(file.into_inner())
}

/// A CMYK photo's profile, or a grey one's, would be wrong for the RGB made from it.
fn describes(profile: &[u8], picture: &DynamicImage) -> bool {
    let colour_space = if picture.color().has_color() { b"RGB " } else { b"GRAY" };
    profile.get(16..20) == Some(colour_space)
}

fn write(
    picture: &DynamicImage,
    mut encoder: impl ImageEncoder,
    profile: Option<&[u8]>,
) -> ImageResult<()> {
    if let Some(profile) = profile {
        encoder.set_icc_profile(profile.to_vec()).map_err(ImageError::Unsupported)?;
    }
    picture.write_with_encoder(encoder)
}

/// With an encoder several times as fast as `image`'s, since this is most of a run's work.
fn write_jpeg(
    picture: &DynamicImage,
    out: impl io::Write,
    profile: Option<&[u8]>,
) -> io::Result<()> {
    let (pixels, samples) = match picture {
        DynamicImage::ImageLuma8(grey) => (grey.as_raw(), Samples::Luma),
        DynamicImage::ImageRgb8(rgb) => (rgb.as_raw(), Samples::Rgb),
        _ if picture.color().has_color() => (&picture.to_rgb8().into_raw(), Samples::Rgb),
        _ => (&picture.to_luma8().into_raw(), Samples::Luma),
    };
    let (Ok(width), Ok(height)) = (picture.width().try_into(), picture.height().try_into()) else {
        return Err(io::Error::other("a side of a JPEG may be at most 65535 pixels"));
    };
    let mut encoder = jpeg_encoder::Encoder::new(out, JPEG_QUALITY);
    if let Some(profile) = profile {
        encoder.add_icc_profile(profile).map_err(io::Error::other)?;
    }
    encoder.encode(pixels, width, height, samples).map_err(io::Error::other)
}

/// As PGM or PPM. Left alone, the encoder writes PAM, which few programs read.
fn write_pnm(picture: &DynamicImage, encoder: PnmEncoder<&mut Cursor<Vec<u8>>>) -> ImageResult<()> {
    let (picture, subtype): (DynamicImage, _) = if picture.color().has_color() {
        (picture.to_rgb8().into(), PnmSubtype::Pixmap(SampleEncoding::Binary))
    } else {
        (picture.to_luma8().into(), PnmSubtype::Graymap(SampleEncoding::Binary))
    };
    picture.write_with_encoder(encoder.with_subtype(subtype))
}
