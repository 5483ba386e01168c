//! GIF, still or animated. A frame of over 256 colours is reduced to that many.

use std::io::{self, Write};
use std::iter;

use gif::{DisposalMethod, Encoder, Frame, Repeat};

use super::{Pictures, first, sides, ticks};

/// The colours are chosen from one in this many pixels.
const SAMPLING: i32 = 10;

pub fn write(pictures: Pictures, out: &mut impl Write) -> io::Result<()> {
    let (is_animated, first) = (pictures.len() > 1, first(pictures)?);
    let [width, height] = sides(&first, "GIF", u16::MAX)?;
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
        let delay = ticks(&picture, 100.0) as u16;
        let mut pixels = picture.pixels.into_rgba8();
        // A pixel is either seen or not.
        pixels.pixels_mut().filter(|pixel| pixel[3] < 128).for_each(|pixel| pixel.0 = [0; 4]);
        let frame = Frame::from_rgba_speed(width, height, &mut pixels, SAMPLING);
        let frame = Frame { delay, dispose: DisposalMethod::Background, ..frame };
        encoder.write_frame(&frame).map_err(io::Error::other)?;
    }
    encoder.into_inner().map(drop).map_err(io::Error::other)
}
