//! GIF, still or animated.

use std::io::{self, Write};
use std::iter;

use gif::{ColorOutput, DisposalMethod, Encoder, Frame, MemoryLimit, Repeat};
use image::RgbaImage;

use super::animation::{
    BYTES_PER_PIXEL, Canvas, Disposal, FileInfo, Frames, Patch, check_frame_size,
};
use super::picture::{Pictures, first};
use super::{DecodeOptions, FileFormat, Input, Metadata, undecodable};
use crate::types::{Error, Result, Size};

/// The quantiser chooses a palette from one in this many pixels.
const SAMPLING: i32 = 10;

pub fn inspect(input: &mut dyn Input) -> Option<FileInfo> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    let mut file = options.read_info(input).ok()?;
    file.next_frame_info().ok()?;
    // Many still GIFs lack their last byte. Any other error may hide a second frame.
    let is_still =
        matches!(file.next_frame_info(), Ok(None) | Err(gif::DecodingError::UnexpectedEof));
    let plays = match file.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    Some(FileInfo {
        is_animated: !is_still,
        metadata: Metadata { plays, ..Metadata::default() },
        ..FileInfo::default()
    })
}

pub fn frames(input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let mut reading = gif::DecodeOptions::new();
    reading.set_color_output(ColorOutput::RGBA);
    // `check_frame_size` limits the memory instead.
    reading.set_memory_limit(MemoryLimit::Unlimited);
    let mut file = reading.read_info(input).map_err(decode_error)?;
    let mut canvas = Canvas::new(Size::new(file.width().into(), file.height().into()), options)?;
    let mut next = move || {
        let Some(frame) = file.next_frame_info().map_err(decode_error)? else { return Ok(None) };
        let [left, top, width, height] =
            [frame.left, frame.top, frame.width, frame.height].map(u32::from);
        check_frame_size(Size::new(width.max(1), height.max(1)), BYTES_PER_PIXEL, options)?;
        let disposal = match frame.dispose {
            DisposalMethod::Any | DisposalMethod::Keep => Disposal::Keep,
            DisposalMethod::Background => Disposal::Clear,
            DisposalMethod::Previous => Disposal::Restore,
        };
        let seconds = f64::from(frame.delay) / 100.0;
        let mut pixels = RgbaImage::new(width, height);
        file.read_into_buffer(&mut pixels).map_err(decode_error)?;
        Ok(Some(canvas.draw(&Patch { pixels, left, top, is_blended: true, disposal, seconds })))
    };
    Ok(Box::new(iter::from_fn(move || next().transpose())))
}

fn decode_error(cause: gif::DecodingError) -> Error {
    undecodable(FileFormat::Gif, cause)
}

/// Writes a still or animated GIF. A frame with over 256 colours is reduced to 256.
pub fn write(pictures: Pictures, out: &mut impl Write) -> Result<()> {
    let (is_animated, first) = (pictures.len() > 1, first(pictures)?);
    let [width, height] = first.sides("GIF", u16::MAX)?;
    let mut encoder = Encoder::new(out, width, height, &[]).map_err(io::Error::other)?;
    let repeat = match first.metadata.plays.checked_sub(1) {
        Some(repeats) => Repeat::Finite(repeats.try_into().unwrap_or(u16::MAX)),
        None => Repeat::Infinite,
    };
    if is_animated {
        encoder.set_repeat(repeat).map_err(io::Error::other)?;
    }
    for picture in iter::once(Ok(first)).chain(pictures) {
        let picture = picture?.without_profile();
        let delay = picture.ticks(100.0) as u16;
        let mut pixels = picture.pixels.into_inner().into_rgba8();
        // In GIF, a pixel is either opaque or fully transparent.
        pixels.pixels_mut().filter(|pixel| pixel[3] < 128).for_each(|pixel| pixel.0 = [0; 4]);
        let frame = Frame::from_rgba_speed(width, height, &mut pixels, SAMPLING);
        let frame = Frame { delay, dispose: DisposalMethod::Background, ..frame };
        encoder.write_frame(&frame).map_err(io::Error::other)?;
    }
    encoder.into_inner().map_err(io::Error::other)?;
    Ok(())
}
