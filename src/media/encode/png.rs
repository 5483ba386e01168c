//! PNG, still or animated.

use std::io::{self, Write};
use std::iter;

use png::{ColorType, Compression, Encoder, Info, PixelDimensions, SourceChromaticities, Unit};

use super::{Pictures, Quality, first, ticks};

const INCHES_PER_METRE: f64 = 1.0 / 0.0254;

pub fn write(pictures: Pictures, quality: Quality, out: &mut impl Write) -> io::Result<()> {
    let (count, first) = (pictures.len(), first(pictures)?);
    let (metadata, kind) = (&first.metadata, first.pixels.color());
    let mut info = Info::with_size(first.pixels.width(), first.pixels.height());
    let kinds = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    info.color_type = kinds[first.channels() - 1];
    info.icc_profile = first.icc_profile.clone().map(Into::into);
    info.source_gamma = metadata.gamma.map(png::ScaledFloat::new);
    info.source_chromaticities = metadata
        .chromaticities
        .map(|[white, red, green, blue]| SourceChromaticities::new(white, red, green, blue));
    let density = metadata.resolution.map(|it| it.map(|it| (it * INCHES_PER_METRE).round() as u32));
    info.pixel_dims = density.map(|[xppu, yppu]| PixelDimensions { xppu, yppu, unit: Unit::Meter });

    let mut encoder = Encoder::with_info(out, info)?;
    encoder.set_compression(if quality.follows_input {
        Compression::Balanced
    } else {
        Compression::Fast
    });
    if count > 1 {
        encoder.set_animated(count as u32, metadata.plays)?;
    }
    let mut writer = encoder.write_header()?;
    for picture in iter::once(Ok(first)).chain(pictures) {
        let picture = picture?;
        if picture.pixels.color() != kind {
            return Err(io::Error::other("the pages differ in colour, which only TIFF allows"));
        }
        if count > 1 {
            let per_second = if ticks(&picture, 1000.0) <= u16::MAX.into() { 1000 } else { 1 };
            writer.set_frame_delay(ticks(&picture, per_second.into()) as u16, per_second)?;
        }
        writer.write_image_data(picture.pixels.as_bytes())?;
    }
    Ok(writer.finish()?)
}
