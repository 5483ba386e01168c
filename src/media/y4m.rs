//! The frames of a Y4M stream: a line of parameters, and then each frame's planes after a line.

use std::io::{self, BufRead, Read};
use std::iter;

use super::frames::Frames;
use super::source::Content;
use super::yuv::{FramePool, Planes, needs_chroma};
use super::{DecodeOptions, Layout, Matrix, Range, Source};
use crate::types::{Error, Result, Size};

const MAX_LINE_BYTES: u64 = 1024;
const MALFORMED: &str = "a header is malformed";
const ENDS_EARLY: &str = "the stream ends early";

/// The frames keep only the planes that `options` need.
pub fn frames(mut reader: impl BufRead + Send + 'static, options: DecodeOptions) -> Result<Frames> {
    let header = read_line(&mut reader)?.unwrap_or_default();
    let parameter = |name| header.rsplit(' ').find_map(|it| it.strip_prefix(name));
    let side = |name| parameter(name)?.parse::<u64>().ok().map(|it| it.try_into().unwrap_or(!0));
    let (width, height) = side("W").zip(side("H")).ok_or_else(|| undecodable(MALFORMED))?;
    let size = Size::new(width, height);
    options.admit(size)?;

    let (chroma_span, bits) = pixel_format(parameter("C").unwrap_or("420"))
        .ok_or_else(|| undecodable("unknown pixel format; give ffmpeg -pix_fmt yuv420p"))?;
    let is_full = parameter("XCOLORRANGE=") == Some("FULL");
    let range = if is_full { Range::Full } else { Range::LimitedInColour };
    // Y4M does not say which matrix it holds.
    let stored = Layout { size, bits, chroma_span, range, matrix: Matrix::BT601 };
    let kept = if needs_chroma(options) { stored } else { stored.without_chroma() };
    let period = parameter("F").and_then(|rate| {
        let (frames, seconds) = rate.split_once(':')?;
        Some(f64::from(seconds.parse::<u32>().ok()?) / f64::from(frames.parse::<u32>().ok()?))
    });
    let period = period.filter(|period| period.is_normal());

    let pool = FramePool::new();
    let frames = iter::from_fn(move || next_frame(&mut reader, &pool, stored, kept).transpose());
    Ok(Box::new(frames.zip(0u64..).map(move |(planes, number)| {
        let source = Source::new(Content::Planes(planes?));
        Ok((source, period.map(|period| number as f64 * period)))
    })))
}

/// The span of a chroma sample, and the bits of any sample.
fn pixel_format(name: &str) -> Option<(Option<(usize, usize)>, u32)> {
    let samplings =
        [("420", Some((2, 2))), ("422", Some((2, 1))), ("444", Some((1, 1))), ("mono", None)];
    let (depth, span) =
        samplings.into_iter().find_map(|(it, span)| Some((name.strip_prefix(it)?, span)))?;
    match depth {
        "" | "jpeg" | "mpeg2" | "paldv" => Some((span, 8)),
        _ => Some((
            span,
            depth.trim_start_matches('p').parse().ok().filter(|it| (9..=16).contains(it))?,
        )),
    }
}

/// `None` at the end of a whole stream.
fn next_frame(
    reader: &mut impl BufRead,
    pool: &FramePool,
    stored: Layout,
    kept: Layout,
) -> Result<Option<Planes>> {
    let Some(line) = read_line(reader)? else { return Ok(None) };
    if !line.starts_with("FRAME") {
        return Err(undecodable(MALFORMED));
    }
    let planes = pool.read(reader, kept)?;
    let unwanted = (stored.frame_bytes() - kept.frame_bytes()) as u64;
    let is_whole = io::copy(&mut reader.take(unwanted), &mut io::sink())? == unwanted;
    planes.filter(|_| is_whole).map(Some).ok_or_else(|| undecodable(ENDS_EARLY))
}

/// `None` at the end of the stream.
fn read_line(reader: &mut impl BufRead) -> Result<Option<String>> {
    let mut line = Vec::new();
    let length = reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    match line.pop() {
        None => Ok(None),
        Some(b'\n') => Ok(Some(String::from_utf8_lossy(&line).into_owned())),
        Some(_) => {
            Err(undecodable(if length as u64 == MAX_LINE_BYTES { MALFORMED } else { ENDS_EARLY }))
        }
    }
}

fn undecodable(cause: &str) -> Error {
    super::undecodable("Y4M", cause)
}
