//! PNG, still or animated. Its metadata may come after its pixels.

use std::io::{self, Write};
use std::iter;

use image::metadata::Orientation;
use png::text_metadata::ITXtChunk;
use png::{
    BlendOp, ColorType, Compression, DisposeOp, Encoder, FrameControl, Info, PixelDimensions,
    ScaledFloat, SourceChromaticities, Transformations, Unit,
};

use super::animation::{Canvas, Disposal, FileInfo, Frames, Patch};
use super::photo::wrap_samples;
use super::picture::{Pictures, first};
use super::{Cicp, DecodeOptions, FileFormat, Input, Metadata, Photo, Tags, metadata, undecodable};
use crate::types::{Error, Result, Size};

const METRES_PER_INCH: f64 = 0.0254;
/// The limit on one text chunk, once it is decompressed.
const MAX_TEXT_BYTES: usize = 8 << 20;
const XMP_KEYWORD: &str = "XML:com.adobe.xmp";
/// The keywords of the text chunks that a copy may keep, with the XMP name of each.
const TAG_KEYWORDS: [(&str, &str); 3] =
    [("Author", "dc:creator"), ("Copyright", "dc:rights"), ("Creation Time", "xmp:CreateDate")];

pub fn inspect(input: &mut dyn Input) -> Option<FileInfo> {
    let mut decoder = png::Decoder::new(input);
    decoder.ignore_checksums(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut file = decoder.read_info().ok()?;
    let frames = file.info().animation_control.map_or(0, |control| control.num_frames);
    let is_animated = frames.saturating_add(has_placeholder(file.info()).into()) > 1;
    file.finish().ok();

    let info = file.info();
    let profiles = ["Raw profile type exif", "Raw profile type APP1"];
    let profiles = profiles.map(|keyword| raw_profile(&text(info, keyword)?));
    let exif =
        info.exif_metadata.as_deref().into_iter().chain(profiles.iter().flat_map(Option::as_deref));
    let (xmp, mut tags) = (text(info, XMP_KEYWORD).unwrap_or_default(), Tags::default());
    exif.clone().for_each(|block| tags.add_exif(block));
    tags.add_xmp(xmp.as_bytes());
    for (keyword, name) in TAG_KEYWORDS {
        tags.add_text(name, text(info, keyword).unwrap_or_default());
    }
    Some(FileInfo {
        orientation: metadata::orientation(exif, Some(xmp.as_bytes())),
        is_animated,
        metadata: Metadata { tags, ..metadata(info) },
    })
}

fn metadata(info: &Info) -> Metadata {
    let density =
        info.pixel_dims.filter(|dims| dims.unit == Unit::Meter && dims.xppu.min(dims.yppu) > 0);
    let is_srgb = info.srgb.is_some();
    let points = info
        .chrm_chunk
        .filter(|_| !is_srgb)
        .map(|chunk| [chunk.white, chunk.red, chunk.green, chunk.blue]);
    Metadata {
        resolution: density
            .map(|dims| [dims.xppu, dims.yppu].map(|count| f64::from(count) * METRES_PER_INCH)),
        gamma: info.gama_chunk.filter(|_| !is_srgb).map(ScaledFloat::into_value),
        chromaticities: points.map(|points| points.map(|(x, y)| (x.into_value(), y.into_value()))),
        cicp: info.coding_independent_code_points.map(|points| {
            let cicp =
                Cicp { primaries: points.color_primaries, transfer: points.transfer_function };
            (cicp, points.is_video_full_range_image)
        }),
        plays: info.animation_control.map_or(0, |control| control.num_plays),
        ..Metadata::default()
    }
}

/// Whether the first image is only for viewers that cannot animate.
fn has_placeholder(info: &Info) -> bool {
    info.frame_control.is_none()
}

/// The text with this `keyword`, from any of the three kinds of text chunk.
fn text(info: &Info, keyword: &str) -> Option<String> {
    if let Some(chunk) = info.uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == keyword)
    {
        return Some(chunk.text.clone());
    }
    if let Some(chunk) = info.compressed_latin1_text.iter().find(|chunk| chunk.keyword == keyword) {
        let mut chunk = chunk.clone();
        return chunk
            .decompress_text_with_limit(MAX_TEXT_BYTES)
            .and_then(|()| chunk.get_text())
            .ok();
    }
    let mut chunk = info.utf8_text.iter().find(|chunk| chunk.keyword == keyword)?.clone();
    chunk.decompress_text_with_limit(MAX_TEXT_BYTES).and_then(|()| chunk.get_text()).ok()
}

/// Decodes EXIF that is stored as text, as ImageMagick and GIMP do: a name, a length, and then
/// lines of hexadecimal digits.
fn raw_profile(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u8> = text.split_ascii_whitespace().skip(2).flat_map(str::bytes).collect();
    digits.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

/// The frames of an animation. Any placeholder image counts as a frame of no duration, since it may
/// hold a face too.
pub fn frames(input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let mut decoder = png::Decoder::new(input);
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut file = decoder.read_info().map_err(decode_error)?;
    let info = file.info();
    let mut canvas = Canvas::new(Size::new(info.width, info.height), options)?;
    let icc_profile = info.icc_profile.as_deref().filter(|_| options.picture).map(Vec::from);
    let frames = info.animation_control.map_or(0, |control| u64::from(control.num_frames));
    let placeholder =
        FrameControl { delay_num: 0, dispose_op: DisposeOp::Background, ..Default::default() };

    Ok(Box::new((0..frames + u64::from(has_placeholder(info))).map(move |_| {
        let mut samples = vec![0; file.output_buffer_size().unwrap_or(0)];
        let read = file.next_frame(&mut samples).map_err(decode_error)?;
        let control = file.info().frame_control.unwrap_or(placeholder);
        samples.truncate(read.buffer_size());
        let size = Size::new(read.width, read.height);
        let per_second = if control.delay_den == 0 { 100 } else { control.delay_den };
        let frame = canvas.draw(&Patch {
            seconds: f64::from(control.delay_num) / f64::from(per_second),
            pixels: wrap_samples(size, read.color_type.samples(), samples).into_rgba8(),
            left: control.x_offset,
            top: control.y_offset,
            is_blended: control.blend_op == BlendOp::Over,
            disposal: match control.dispose_op {
                DisposeOp::None => Disposal::Keep,
                DisposeOp::Background => Disposal::Clear,
                DisposeOp::Previous => Disposal::Restore,
            },
        });
        Ok(Photo { icc_profile: icc_profile.clone(), ..frame })
    })))
}

fn decode_error(cause: png::DecodingError) -> Error {
    undecodable(FileFormat::Png, cause)
}

pub fn write(pictures: Pictures, out: &mut impl Write) -> Result<()> {
    let (count, first) = (pictures.len(), first(pictures)?);
    let (metadata, kind) = (&first.metadata, first.pixels.color());
    let mut info = Info::with_size(first.pixels.width(), first.pixels.height());
    let kinds = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    info.color_type = kinds[first.channels() - 1];
    info.icc_profile = first.icc_profile.clone().map(Into::into);
    info.source_gamma = metadata.gamma.map(ScaledFloat::new);
    info.source_chromaticities = metadata
        .chromaticities
        .map(|[white, red, green, blue]| SourceChromaticities::new(white, red, green, blue));
    let density = metadata
        .resolution
        .map(|pair| pair.map(|dpi| (dpi * (1.0 / METRES_PER_INCH)).round() as u32));
    info.pixel_dims = density.map(|[xppu, yppu]| PixelDimensions { xppu, yppu, unit: Unit::Meter });

    info.exif_metadata = metadata.tags.exif(Orientation::NoTransforms)?.map(Into::into);
    info.utf8_text.extend(metadata.tags.xmp()?.map(|xmp| ITXtChunk::new(XMP_KEYWORD, xmp)));

    let level = if first.follows_input { Compression::Balanced } else { Compression::Fast };
    let mut encoder = Encoder::with_info(out, info).map_err(encode_error)?;
    encoder.set_compression(level);
    if count > 1 {
        encoder.set_animated(count as u32, metadata.plays).map_err(encode_error)?;
    }
    let mut writer = encoder.write_header().map_err(encode_error)?;
    if let Some((Cicp { primaries, transfer }, is_full)) = metadata.cicp {
        const RGB: u8 = 0;
        let points = [primaries, transfer, RGB, is_full.into()];
        writer.write_chunk(png::chunk::cICP, &points).map_err(encode_error)?;
    }
    for picture in iter::once(Ok(first)).chain(pictures) {
        let picture = picture?;
        if picture.pixels.color() != kind {
            return Err(Error::Output("the pages differ in colour, which only TIFF allows".into()));
        }
        if count > 1 {
            let per_second = if picture.ticks(1000.0) <= u16::MAX.into() { 1000 } else { 1 };
            let ticks = picture.ticks(per_second.into()) as u16;
            writer.set_frame_delay(ticks, per_second).map_err(encode_error)?;
        }
        writer.write_image_data(picture.pixels.as_bytes()).map_err(encode_error)?;
    }
    writer.finish().map_err(encode_error)
}

fn encode_error(cause: png::EncodingError) -> Error {
    io::Error::from(cause).into()
}
