//! Y4M video, which has a line of parameters, and then a `FRAME` line and raw planes for each
//! frame.

use std::io::{self, BufRead, Read, Write};
use std::iter;
use std::sync::Arc;

use super::format::Y4M_SIGNATURE;
use super::source::{Content, Frames};
use super::video::Presentation;
use super::yuv::{FramePool, FrameProperties, Planes, needs_chroma};
use super::{DecodeOptions, Layout, Matrix, Range, Source};
use crate::types::{Error, Result, Size};

const MAX_LINE_BYTES: u64 = 1024;
const MALFORMED: &str = "a header is malformed";
const ENDS_EARLY: &str = "the stream ends early";

/// The header of a Y4M stream.
#[derive(Clone)]
pub struct Y4m {
    pub layout: Layout,
    pub presentation: Presentation,
    /// Whether the header states a frame rate, so that the frames have times.
    is_timed: bool,
    /// The `C` parameter, which names the chroma sampling and the depth.
    format: String,
}

impl Y4m {
    pub fn read_header(reader: &mut impl BufRead, options: DecodeOptions) -> Result<Self> {
        let line = read_line(reader)?.filter(|line| line.as_bytes().starts_with(Y4M_SIGNATURE));
        let line = line.ok_or_else(|| undecodable("it does not start as Y4M does"))?;
        let parameter = |name| line.rsplit(' ').find_map(|word| word.strip_prefix(name));
        let side =
            |name| parameter(name)?.parse::<u64>().ok().map(|side| side.try_into().unwrap_or(!0));
        let (width, height) = side("W").zip(side("H")).ok_or_else(|| undecodable(MALFORMED))?;
        let size = Size::new(width, height);
        options.admit(size)?;

        let format = parameter("C").unwrap_or("420jpeg").to_owned();
        let (chroma_span, bits) = pixel_format(&format)
            .ok_or_else(|| undecodable("unknown pixel format; give ffmpeg -pix_fmt yuv420p"))?;
        let is_full = parameter("XCOLORRANGE=") == Some("FULL");
        let range = if is_full { Range::Full } else { Range::LimitedInColour };
        // Y4M does not say which matrix it holds.
        let layout = Layout { size, bits, chroma_span, range, matrix: Matrix::BT601 };
        let ratio = |name| {
            let (a, b) = parameter(name)?.split_once(':')?;
            Some((a.parse().ok()?, b.parse().ok()?)).filter(|&(a, b)| u32::min(a, b) > 0)
        };
        let mut presentation = Presentation::default();
        presentation.aspect = ratio("A").unwrap_or(presentation.aspect);
        presentation.field_order =
            ["tff", "bff"].into_iter().find(|order| parameter("I") == Some(&order[..1]));
        if let Some((frames, seconds)) = ratio("F") {
            presentation.time_base = (seconds, frames);
            presentation.period = f64::from(seconds) / f64::from(frames);
        }
        Ok(Self { layout, presentation, is_timed: ratio("F").is_some(), format })
    }

    /// The frames that follow the header. They keep only the planes that `options` need.
    pub fn frames(
        &self,
        mut reader: impl BufRead + Send + 'static,
        options: DecodeOptions,
    ) -> Frames {
        let (stored, presentation) = (self.layout, &self.presentation);
        let kept = if needs_chroma(options) { stored } else { stored.without_chroma() };
        let period = self.is_timed.then_some(presentation.period);
        let pool = FramePool::new(Arc::new(FrameProperties {
            cicp: presentation.cicp(),
            metadata: presentation.metadata(),
        }));
        let frames =
            iter::from_fn(move || next_frame(&mut reader, &pool, stored, kept).transpose());
        Box::new(frames.zip(0u64..).map(move |(planes, number)| {
            let source = Source::new(Content::Planes(planes?));
            Ok((source, period.map(|period| number as f64 * period)))
        }))
    }

    /// Writes a header from the parsed values alone, so that no comment is copied from the input.
    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        let (Layout { size, range, .. }, format) = (self.layout, &self.format);
        let Presentation { aspect, field_order, time_base: (seconds, frames), .. } =
            self.presentation;
        let (across, down) = if aspect.0 == 0 { (0, 0) } else { aspect };
        let fields = field_order.map_or("p", |order| &order[..1]);
        let range = if range == Range::Full { "FULL" } else { "LIMITED" };
        let line = format!(
            "YUV4MPEG2 W{} H{} F{frames}:{seconds} I{fields} A{across}:{down} C{format} XCOLORRANGE={range}\n",
            size.width, size.height
        );
        out.write_all(line.as_bytes())
    }

    /// Writes `frame` and flushes, so that the reader of a live stream gets it at once.
    pub fn write_frame(out: &mut impl Write, frame: &[u8]) -> io::Result<()> {
        out.write_all(b"FRAME\n")?;
        out.write_all(frame)?;
        out.flush()
    }
}

pub fn frames(mut reader: impl BufRead + Send + 'static, options: DecodeOptions) -> Result<Frames> {
    Ok(Y4m::read_header(&mut reader, options)?.frames(reader, options))
}

/// Parses a `C` parameter into the span of a chroma sample and the bits of each sample.
fn pixel_format(name: &str) -> Option<(Option<(usize, usize)>, u32)> {
    let samplings =
        [("420", Some((2, 2))), ("422", Some((2, 1))), ("444", Some((1, 1))), ("mono", None)];
    let (depth, span) = samplings
        .into_iter()
        .find_map(|(prefix, span)| Some((name.strip_prefix(prefix)?, span)))?;
    match depth {
        "" | "jpeg" | "mpeg2" | "paldv" => Some((span, 8)),
        _ => Some((
            span,
            depth.trim_start_matches('p').parse().ok().filter(|bits| (9..=16).contains(bits))?,
        )),
    }
}

/// Reads a frame in the `stored` layout, and drops any planes that `kept` lacks. Returns `None` if
/// the stream ends between two frames.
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

/// Reads a line without its newline. Returns `None` at the end of the stream.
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
