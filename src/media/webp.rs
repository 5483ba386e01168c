//! WebP, still or animated.

use std::io::{self, Seek, SeekFrom, Write};
use std::iter;

use image_webp::{ColorType, EncoderParams, LoopCount, WebPDecoder, WebPEncoder};

use super::animation::{BYTES_PER_PIXEL, FileInfo, Frames, admit};
use super::picture::{Pictures, first};
use super::{DecodeOptions, FileFormat, Input, Metadata, Photo, Picture, metadata, undecodable};
use crate::types::{Error, Result, Size};

const MAX_METADATA_BYTES: usize = 16 << 20;
const MAX_SIDE: u16 = 16_383;
/// The encoder is a simple one, and takes a third more bytes at this quality than usual files have.
const LOSSY_QUALITY: u8 = 80;
/// The modes of a lossy picture's blocks must fit in 512 KiB, which those of a larger one may not.
const MAX_LOSSY_PIXELS: usize = 1 << 24;
const HEADER_BYTES: usize = 12;

pub fn inspect(input: &mut dyn Input) -> Option<FileInfo> {
    let mut file = WebPDecoder::new(input).ok()?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (exif, xmp) = (file.exif_metadata().ok().flatten(), file.xmp_metadata().ok().flatten());
    let orientation = metadata::orientation(exif.as_deref(), xmp.as_deref());
    let plays = match file.loop_count() {
        LoopCount::Forever => 0,
        LoopCount::Times(plays) => plays.get().into(),
    };
    let metadata = Metadata { plays, is_lossy_webp: file.is_lossy(), ..Metadata::default() };
    Some(FileInfo { orientation, is_animated: file.num_frames() > 1, metadata })
}

pub fn frames(mut input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let is_cut = is_cut(&mut input)?;
    let mut file = WebPDecoder::new(input).map_err(broken)?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (width, height) = file.dimensions();
    let (size, channels) = (Size::new(width, height), if file.has_alpha() { 4 } else { 3 });
    admit(size, BYTES_PER_PIXEL, options)?;
    // Browsers clear to this, whatever colour the file suggests.
    file.set_background_color([0; 4]).map_err(broken)?;
    let icc_profile = file.icc_profile().ok().flatten().filter(|_| options.picture);

    let frames = (0..file.num_frames()).map(move |_| {
        let mut samples = vec![0; size.area() * channels];
        let milliseconds = file.read_frame(&mut samples).map_err(broken)?;
        let mut frame = Photo::of_samples(size, channels, samples, options);
        frame.metadata.duration = Some(f64::from(milliseconds) / 1e3);
        Ok(Photo { icc_profile: icc_profile.clone(), ..frame })
    });
    Ok(Box::new(frames.chain(is_cut.then(|| Err(undecodable(FileFormat::WebP, "it ends early"))))))
}

/// The decoder does not tell, since it counts just the frames that are there.
fn is_cut(input: &mut dyn Input) -> Result<bool> {
    let mut header = [0; 8];
    input.read_exact(&mut header)?;
    let length = input.seek(std::io::SeekFrom::End(0))?;
    input.rewind()?;
    Ok(length < 8 + (u64::from_le_bytes(header) >> 32))
}

fn broken(cause: image_webp::DecodingError) -> Error {
    undecodable(FileFormat::WebP, cause)
}

/// The encoder makes only stills, so an animation is put together here.
pub fn write(pictures: Pictures, out: &mut (impl Write + Seek)) -> Result<()> {
    let (is_animated, first) = (pictures.len() > 1, first(pictures)?.in_colour());
    if !is_animated {
        return Ok(out.write_all(&still(&first, first.icc_profile.clone())?)?);
    }
    const ANIMATION_AND_ALPHA: u8 = 0x12;
    const ICC_PROFILE: u8 = 0x20;
    const NOT_BLENDED: u8 = 0x02;
    let size = first.sides("WebP", MAX_SIDE)?.map(|side| three_bytes((side - 1).into())).concat();
    let flags = ANIMATION_AND_ALPHA | if first.icc_profile.is_some() { ICC_PROFILE } else { 0 };
    out.write_all(b"RIFF\0\0\0\0WEBP")?;
    write_chunk(out, b"VP8X", &[&[flags, 0, 0, 0], &size])?;
    first.icc_profile.iter().try_for_each(|profile| write_chunk(out, b"ICCP", &[profile]))?;
    let plays = u16::try_from(first.metadata.plays).unwrap_or(u16::MAX);
    write_chunk(out, b"ANIM", &[&[0; 4], &plays.to_le_bytes()])?;
    for picture in iter::once(Ok(first)).chain(pictures) {
        let picture = picture?.in_colour();
        let (file, duration) = (still(&picture, None)?, three_bytes(picture.ticks(1e3) as u32));
        let chunks = &file[HEADER_BYTES..];
        let chunks = chunks.strip_prefix(b"VP8X").map_or(chunks, |extended| &extended[14..]);
        write_chunk(out, b"ANMF", &[&[0; 6], &size, &duration, &[NOT_BLENDED], chunks])?;
    }
    let length = u32::try_from(out.stream_position()? - 8)
        .map_err(|_| Error::Output("a WebP file may have at most 4 GiB".into()))?;
    out.seek(SeekFrom::Start(4))?;
    Ok(out.write_all(&length.to_le_bytes())?)
}

fn still(picture: &Picture, icc_profile: Option<Vec<u8>>) -> Result<Vec<u8>> {
    let [width, height] = picture.sides("WebP", MAX_SIDE)?;
    let was_lossy = picture.metadata.is_lossy_webp || picture.metadata.jpeg.is_some();
    let (mut file, mut settings) = (Vec::new(), EncoderParams::default());
    settings.use_lossy = picture.follows_input
        && was_lossy
        && usize::from(width) * usize::from(height) <= MAX_LOSSY_PIXELS;
    settings.lossy_quality = LOSSY_QUALITY;
    let mut encoder = WebPEncoder::new(&mut file);
    encoder.set_params(settings);
    encoder.set_icc_profile(icc_profile.unwrap_or_default());
    let kind = if picture.pixels.has_alpha() { ColorType::Rgba8 } else { ColorType::Rgb8 };
    encoder
        .encode(picture.pixels.as_bytes(), width.into(), height.into(), kind)
        .map_err(io::Error::other)?;
    Ok(file)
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
