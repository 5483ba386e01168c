//! WebP, still or animated.

use std::io::{self, Seek, SeekFrom, Write};
use std::iter;

use image::metadata::Orientation;
use image::{DynamicImage, GenericImageView, Pixel, RgbImage};
use image_webp::{ColorType, EncoderParams, LoopCount, WebPDecoder, WebPEncoder};

use super::animation::{BYTES_PER_PIXEL, FileInfo, Frames, check_frame_size};
use super::picture::{Pictures, first};
use super::{DecodeOptions, FileFormat, Input, Metadata, Photo, Picture, metadata, undecodable};
use crate::types::{Error, Result, Size};

const MAX_METADATA_BYTES: usize = 16 << 20;
const MAX_SIDE: u16 = 16_383;
/// The encoder is a simple one: at this quality its files are a third larger than typical ones.
const LOSSY_QUALITY: u8 = 80;
/// The prediction modes of a lossy picture must fit in 512 KiB, which they may not above this size.
const MAX_LOSSY_PIXELS: usize = 1 << 24;
/// The length of the file's header together with that of its first chunk.
const HEADER_BYTES: usize = 20;
/// The side of the blocks that a lossy picture is coded in.
const BLOCK: u32 = 16;

pub fn inspect(input: &mut dyn Input) -> Option<FileInfo> {
    let mut file = WebPDecoder::new(input).ok()?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (exif, xmp) = (file.exif_metadata().ok().flatten(), file.xmp_metadata().ok().flatten());
    let orientation = metadata::orientation(exif.as_deref(), xmp.as_deref());
    let plays = match file.loop_count() {
        LoopCount::Forever => 0,
        LoopCount::Times(plays) => plays.get().into(),
    };
    let mut metadata = Metadata { plays, is_lossy_webp: file.is_lossy(), ..Metadata::default() };
    metadata.tags.add_exif(&exif.unwrap_or_default());
    metadata.tags.add_xmp(&xmp.unwrap_or_default());
    Some(FileInfo { orientation, is_animated: file.num_frames() > 1, metadata })
}

pub fn frames(mut input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let is_cut = is_cut(&mut input)?;
    let mut file = WebPDecoder::new(input).map_err(decode_error)?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (width, height) = file.dimensions();
    let (size, channels) = (Size::new(width, height), if file.has_alpha() { 4 } else { 3 });
    check_frame_size(size, BYTES_PER_PIXEL, options)?;
    // Browsers clear the canvas to transparent, whatever colour the file suggests.
    file.set_background_color([0; 4]).map_err(decode_error)?;
    let icc_profile = file.icc_profile().ok().flatten().filter(|_| options.picture);

    let frames = (0..file.num_frames()).map(move |_| {
        let mut samples = vec![0; size.area() * channels];
        let milliseconds = file.read_frame(&mut samples).map_err(decode_error)?;
        let mut frame = Photo::of_samples(size, channels, samples, options);
        frame.metadata.duration = Some(f64::from(milliseconds) / 1e3);
        Ok(Photo { icc_profile: icc_profile.clone(), ..frame })
    });
    Ok(Box::new(frames.chain(is_cut.then(|| Err(undecodable(FileFormat::WebP, "it ends early"))))))
}

/// Whether the file is shorter than its header says. The decoder does not report that, since it
/// counts only the frames that are present.
fn is_cut(input: &mut dyn Input) -> Result<bool> {
    let mut header = [0; 8];
    input.read_exact(&mut header)?;
    let length = input.seek(SeekFrom::End(0))?;
    input.rewind()?;
    Ok(length < 8 + (u64::from_le_bytes(header) >> 32))
}

fn decode_error(cause: image_webp::DecodingError) -> Error {
    undecodable(FileFormat::WebP, cause)
}

/// Writes a still or animated WebP. The encoder supplies only the coded pictures, and the container
/// is assembled here.
pub fn write(pictures: Pictures, out: &mut (impl Write + Seek)) -> Result<()> {
    const NOT_BLENDED: u8 = 0x02;
    let (is_animated, first) = (pictures.len() > 1, first(pictures)?.in_colour());
    let size = first.sides("WebP", MAX_SIDE)?.map(|side| three_bytes((side - 1).into())).concat();
    let (exif, xmp) =
        (first.metadata.tags.exif(Orientation::NoTransforms)?, first.metadata.tags.xmp()?);
    let has_alpha = is_animated || first.pixels.has_alpha();
    let features =
        [first.icc_profile.is_some(), has_alpha, exif.is_some(), xmp.is_some(), is_animated];
    let flags = features.into_iter().fold(0, |flags, has| (flags | u8::from(has)) << 1);

    out.write_all(b"RIFF\0\0\0\0WEBP")?;
    if flags != 0 {
        write_chunk(out, b"VP8X", &[&[flags, 0, 0, 0], &size])?;
    }
    first.icc_profile.iter().try_for_each(|profile| write_chunk(out, b"ICCP", &[profile]))?;
    if is_animated {
        let plays = u16::try_from(first.metadata.plays).unwrap_or(u16::MAX);
        write_chunk(out, b"ANIM", &[&[0; 4], &plays.to_le_bytes()])?;
        for picture in iter::once(Ok(first)).chain(pictures) {
            let picture = picture?.in_colour();
            let (chunks, duration) = (chunks(&picture)?, three_bytes(picture.ticks(1e3) as u32));
            write_chunk(out, b"ANMF", &[&[0; 6], &size, &duration, &[NOT_BLENDED], &chunks])?;
        }
    } else {
        out.write_all(&chunks(&first)?)?;
    }
    exif.iter().try_for_each(|exif| write_chunk(out, b"EXIF", &[exif]))?;
    xmp.iter().try_for_each(|xmp| write_chunk(out, b"XMP ", &[xmp.as_bytes()]))?;
    let length = u32::try_from(out.stream_position()? - 8)
        .map_err(|_| Error::Output("a WebP file may have at most 4 GiB".into()))?;
    out.seek(SeekFrom::Start(4))?;
    Ok(out.write_all(&length.to_le_bytes())?)
}

/// The chunks that hold the pixels of one `picture`, which must be RGB or RGBA.
fn chunks(picture: &Picture) -> Result<Vec<u8>> {
    /// The header byte of losslessly coded alpha. It replaces the five header bytes of a lossless
    /// picture.
    const LOSSLESS_ALPHA: u8 = 1;
    let (pixels, mut chunks) = (picture.pixels(), Vec::new());
    let (width, height) = pixels.dimensions();
    let padded = Size::new(width.next_multiple_of(BLOCK), height.next_multiple_of(BLOCK));
    let was_lossy = picture.metadata.is_lossy_webp || picture.metadata.jpeg.is_some();
    let fits = picture.size().area() <= MAX_LOSSY_PIXELS
        && padded.width.max(padded.height) <= MAX_SIDE.into();
    if !(picture.follows_input && was_lossy && fits) {
        let kind = if pixels.has_alpha() { ColorType::Rgba8 } else { ColorType::Rgb8 };
        write_chunk(
            &mut chunks,
            b"VP8L",
            &[&encode(pixels.as_bytes(), picture.size(), kind, false)?],
        )?;
        return Ok(chunks);
    }
    if let DynamicImage::ImageRgba8(pixels) = pixels {
        let alpha: Vec<_> = pixels.pixels().map(|pixel| pixel[3]).collect();
        let coded = encode(&alpha, picture.size(), ColorType::L8, false)?;
        write_chunk(&mut chunks, b"ALPH", &[&[LOSSLESS_ALPHA], &coded[5..]])?;
    }
    // The encoder would fill partial blocks with green, and an odd last row or column too. So it is
    // given whole blocks, and the true size is written into its header afterwards.
    let whole_blocks = RgbImage::from_fn(padded.width, padded.height, |x, y| {
        pixels.get_pixel(x.min(width - 1), y.min(height - 1)).to_rgb()
    });
    let mut coded = encode(&whole_blocks, padded, ColorType::Rgb8, true)?;
    coded[6..10]
        .copy_from_slice([width, height].map(|side| (side as u16).to_le_bytes()).as_flattened());
    write_chunk(&mut chunks, b"VP8 ", &[&coded])?;
    Ok(chunks)
}

/// Encodes `samples`, and returns the content of the one chunk in the resulting file.
fn encode(samples: &[u8], size: Size, kind: ColorType, is_lossy: bool) -> io::Result<Vec<u8>> {
    let (mut file, mut settings) = (Vec::new(), EncoderParams::default());
    (settings.use_lossy, settings.lossy_quality) = (is_lossy, LOSSY_QUALITY);
    let mut encoder = WebPEncoder::new(&mut file);
    encoder.set_params(settings);
    encoder.encode(samples, size.width, size.height, kind).map_err(io::Error::other)?;
    Ok(file.split_off(HEADER_BYTES))
}

fn write_chunk(out: &mut impl Write, name: &[u8; 4], parts: &[&[u8]]) -> io::Result<()> {
    let content = parts.concat();
    out.write_all(
        &[name, &(content.len() as u32).to_le_bytes()[..], &content, &[0][..content.len() % 2]]
            .concat(),
    )
}

fn three_bytes(value: u32) -> [u8; 3] {
    let [low, middle, high, _] = value.min(0xFF_FFFF).to_le_bytes();
    [low, middle, high]
}
