//! Writing TIFF of one page or several, compressed without loss.

use std::io::{self, Seek, Write};

use tiff::TiffResult;
use tiff::encoder::colortype::{self, ColorType};
use tiff::encoder::{Compression, DeflateLevel, Predictor, Rational, TiffEncoder};
use tiff::tags::{ExtraSamples, ResolutionUnit, Tag, Type};

use super::directory::Tag::Xmp;
use crate::media::Picture;
use crate::media::picture::Pictures;
use crate::media::tags::Field;
use crate::types::Result;

pub fn write(pictures: Pictures, out: &mut (impl Write + Seek)) -> Result<()> {
    let encoder = TiffEncoder::new(out).map_err(io::Error::other)?;
    let compression = Compression::Deflate(DeflateLevel::Balanced);
    let mut encoder = encoder.with_compression(compression).with_predictor(Predictor::Horizontal);
    for picture in pictures {
        let picture = picture?;
        let xmp = picture.metadata.tags.xmp()?;
        let written = match picture.channels() {
            1 => write_page::<colortype::Gray8>(&mut encoder, &picture, xmp),
            3 => write_page::<colortype::RGB8>(&mut encoder, &picture, xmp),
            _ => write_page::<colortype::RGBA8>(&mut encoder, &picture.in_colour(), xmp),
        };
        written.map_err(io::Error::other)?;
    }
    Ok(())
}

fn write_page<C: ColorType<Inner = u8>>(
    encoder: &mut TiffEncoder<impl Write + Seek>,
    picture: &Picture,
    xmp: Option<String>,
) -> TiffResult<()> {
    let fields = picture.metadata.tags.fields();
    let pointers = Field::write_subdirectories(fields, encoder)?;
    let mut page = encoder.new_image::<C>(picture.pixels.width(), picture.pixels.height())?;
    Field::write_main(fields, &pointers, page.encoder())?;
    if let Some(xmp) = xmp {
        page.encoder().write_tag(Tag::from_u16_exhaustive(Xmp as u16), xmp.as_bytes())?;
    }
    if picture.pixels.has_alpha() {
        page.encoder().write_tag(Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16())?;
    }
    if let Some(profile) = &picture.icc_profile {
        let entry = page.encoder().write_entry_bytes(Type::UNDEFINED, profile)?;
        page.encoder().extend_from(&[(Tag::IccProfile, entry)].into_iter().collect());
    }
    if let Some(resolution) = picture.metadata.resolution {
        let [across, down] =
            resolution.map(|dpi| Rational { n: (dpi * 100.0).round() as u32, d: 100 });
        page.resolution_unit(ResolutionUnit::Inch);
        page.x_resolution(across);
        page.y_resolution(down);
    }
    page.write_data(picture.pixels.as_bytes())
}
