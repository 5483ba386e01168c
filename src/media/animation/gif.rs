//! The frames of a GIF.

use std::iter;

use gif::{ColorOutput, DisposalMethod, MemoryLimit, Repeat};
use image::RgbaImage;

use super::canvas::{Canvas, Disposal, Patch};
use super::{BYTES_PER_PIXEL, Frames, Survey, admit};
use crate::media::{DecodeOptions, FileFormat, Input, Metadata, undecodable};
use crate::types::{Error, Result, Size};

pub fn survey(input: &mut dyn Input) -> Option<Survey> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    let mut file = options.read_info(input).ok()?;
    file.next_frame_info().ok()?;
    // Many a still lacks its last byte. Any other fault may hide a frame.
    let is_still =
        matches!(file.next_frame_info(), Ok(None) | Err(gif::DecodingError::UnexpectedEof));
    let plays = match file.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    Some(Survey {
        is_animated: !is_still,
        metadata: Metadata { plays, ..Metadata::default() },
        ..Survey::plain()
    })
}

pub fn frames(input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let mut reading = gif::DecodeOptions::new();
    reading.set_color_output(ColorOutput::RGBA);
    // `admit` sets the limit instead.
    reading.set_memory_limit(MemoryLimit::Unlimited);
    let mut file = reading.read_info(input).map_err(broken)?;
    let mut canvas = Canvas::new(Size::new(file.width().into(), file.height().into()), options)?;
    let mut next = move || {
        let Some(frame) = file.next_frame_info().map_err(broken)? else { return Ok(None) };
        let [left, top, width, height] =
            [frame.left, frame.top, frame.width, frame.height].map(u32::from);
        admit(Size::new(width.max(1), height.max(1)), BYTES_PER_PIXEL, options)?;
        let disposal = match frame.dispose {
            DisposalMethod::Any | DisposalMethod::Keep => Disposal::Keep,
            DisposalMethod::Background => Disposal::Clear,
            DisposalMethod::Previous => Disposal::Restore,
        };
        let seconds = f64::from(frame.delay) / 100.0;
        let mut pixels = RgbaImage::new(width, height);
        file.read_into_buffer(&mut pixels).map_err(broken)?;
        Ok(Some(canvas.show(&Patch { pixels, left, top, is_blended: true, disposal, seconds })))
    };
    Ok(Box::new(iter::from_fn(move || next().transpose())))
}

fn broken(cause: gif::DecodingError) -> Error {
    undecodable(FileFormat::Gif, cause)
}
