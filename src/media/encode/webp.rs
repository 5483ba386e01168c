//! WebP, still or animated. The encoder makes only stills, so an animation is put together here.

use std::io::{self, Seek, SeekFrom, Write};
use std::iter;

use image_webp::{ColorType, EncoderParams, WebPEncoder};

use super::{Picture, Pictures, Quality, first, sides, ticks};

const MAX_SIDE: u16 = 16_383;
/// The encoder is a simple one, and takes a third more bytes at this quality than usual files have.
const LOSSY_QUALITY: u8 = 80;
/// The modes of a lossy picture's blocks must fit in 512 KiB, which those of a larger one may not.
const MAX_LOSSY_PIXELS: usize = 1 << 24;
const HEADER_BYTES: usize = 12;

pub fn write(
    pictures: Pictures,
    quality: Quality,
    out: &mut (impl Write + Seek),
) -> io::Result<()> {
    let (is_animated, first) = (pictures.len() > 1, first(pictures)?.in_colour());
    if !is_animated {
        return out.write_all(&still(&first, quality, first.icc_profile.clone())?);
    }
    const ANIMATION_AND_ALPHA: u8 = 0x12;
    const ICC_PROFILE: u8 = 0x20;
    const NOT_BLENDED: u8 = 0x02;
    let size = sides(&first, "WebP", MAX_SIDE)?.map(|side| three_bytes((side - 1).into())).concat();
    let flags = ANIMATION_AND_ALPHA | if first.icc_profile.is_some() { ICC_PROFILE } else { 0 };
    out.write_all(b"RIFF\0\0\0\0WEBP")?;
    write_chunk(out, b"VP8X", &[&[flags, 0, 0, 0], &size])?;
    first.icc_profile.iter().try_for_each(|profile| write_chunk(out, b"ICCP", &[profile]))?;
    let plays = u16::try_from(first.metadata.plays).unwrap_or(u16::MAX);
    write_chunk(out, b"ANIM", &[&[0; 4], &plays.to_le_bytes()])?;
    for picture in iter::once(Ok(first)).chain(pictures) {
        let picture = picture?.in_colour();
        let (file, duration) =
            (still(&picture, quality, None)?, three_bytes(ticks(&picture, 1e3) as u32));
        let chunks = &file[HEADER_BYTES..];
        let chunks = chunks.strip_prefix(b"VP8X").map_or(chunks, |extended| &extended[14..]);
        write_chunk(out, b"ANMF", &[&[0; 6], &size, &duration, &[NOT_BLENDED], chunks])?;
    }
    let length =
        u32::try_from(out.stream_position()? - 8).map_err(|_| io::ErrorKind::FileTooLarge)?;
    out.seek(SeekFrom::Start(4))?;
    out.write_all(&length.to_le_bytes())
}

fn still(picture: &Picture, quality: Quality, icc_profile: Option<Vec<u8>>) -> io::Result<Vec<u8>> {
    let [width, height] = sides(picture, "WebP", MAX_SIDE)?;
    let was_lossy = picture.metadata.is_lossy_webp || picture.metadata.jpeg.is_some();
    let (mut file, mut settings) = (Vec::new(), EncoderParams::default());
    settings.use_lossy = quality.follows_input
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
