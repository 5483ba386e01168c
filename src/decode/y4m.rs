//! The frames of a Y4M stream.

use std::io::{self, BufRead, Chain, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use y4m::Colorspace;

use super::photo::pixels;
use super::{DecodeOptions, Decoder, Photo};
use crate::compute::ensure_memory;
use crate::types::{Error, Result, Size};

pub const SIGNATURE: &[u8] = b"YUV4MPEG2 ";
/// Three planes of 16-bit samples.
const MAX_BYTES_PER_PIXEL: u64 = 6;
/// As in the `y4m` crate.
const MAX_HEADER_BYTES: u64 = 1024;

pub struct Video<R: Read> {
    stream: y4m::Decoder<Watched<Chain<Cursor<Vec<u8>>, R>>>,
    size: Size,
    has_read: Arc<AtomicBool>,
    options: DecodeOptions,
}

/// Notes when it yields a byte or an error. The `y4m` crate gives one error both for the end of the
/// stream and for a frame that is cut short, and only this tells them apart.
struct Watched<R> {
    reader: R,
    has_read: Arc<AtomicBool>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer);
        self.has_read.fetch_or(!matches!(count, Ok(0)), Ordering::Relaxed);
        count
    }
}

/// Planes of 8-bit samples.
pub struct Frame {
    size: Size,
    luma: Vec<u8>,
    /// Present if the stream has colour and the options need it.
    chroma: Option<Chroma>,
}

struct Chroma {
    blue: Vec<u8>,
    red: Vec<u8>,
    /// How many luma samples one of these spans, across and down.
    span: (usize, usize),
    full_range: bool,
}

impl<R: BufRead> Video<R> {
    pub fn open(mut reader: R, options: DecodeOptions) -> Result<Self> {
        // The `y4m` crate allocates a frame before it tells the size, so that is checked first.
        let mut header = Vec::new();
        reader.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut header)?;
        let size = declared_size(&header);
        ensure_memory(options.admit(size)? * MAX_BYTES_PER_PIXEL)?;

        let has_read = Arc::new(AtomicBool::new(false));
        let reader = Cursor::new(header).chain(reader);
        let watched = Watched { reader, has_read: has_read.clone() };
        let limits =
            y4m::Limits { bytes: size.area().saturating_mul(MAX_BYTES_PER_PIXEL as usize) };
        let stream = y4m::Decoder::new_with_limits(watched, limits).map_err(undecodable)?;
        Ok(Self { stream, size, has_read, options })
    }

    /// `None` at the end of a whole stream.
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        let (size, depth) = (self.size, self.stream.get_bit_depth());
        let span = chroma_span(self.stream.get_colorspace())
            .filter(|_| self.options.colour || self.options.picture);
        let mut parameters = self.stream.get_raw_params().split(|&byte| byte == b' ');
        let full_range = parameters.any(|parameter| parameter == b"XCOLORRANGE=FULL");

        self.has_read.store(false, Ordering::Relaxed);
        let planes = match self.stream.read_frame() {
            Err(y4m::Error::EOF) if !self.has_read.load(Ordering::Relaxed) => return Ok(None),
            planes => planes.map_err(undecodable)?,
        };
        let copied_planes = if span.is_some() { 3 } else { 1 };
        ensure_memory(copied_planes * size.area() as u64)?;
        let chroma = span.map(|span| Chroma {
            blue: high_bits(planes.get_u_plane(), depth),
            red: high_bits(planes.get_v_plane(), depth),
            span,
            full_range,
        });
        Ok(Some(Frame { size, luma: high_bits(planes.get_y_plane(), depth), chroma }))
    }
}

/// The last `W` and `H` of the header. A side that cannot be read is 0.
fn declared_size(header: &[u8]) -> Size {
    let header = String::from_utf8_lossy(header);
    let side = |letter: char| {
        let digits = header.rsplit([' ', '\n']).find_map(|it| it.strip_prefix(letter));
        let pixels: u64 = digits.and_then(|digits| digits.parse().ok()).unwrap_or(0);
        pixels.try_into().unwrap_or(u32::MAX)
    };
    Size::new(side('W'), side('H'))
}

impl Frame {
    pub fn planes(&self) -> Vec<&[u8]> {
        let chroma = self.chroma.iter().flat_map(|chroma| [&chroma.blue[..], &chroma.red[..]]);
        [&self.luma[..]].into_iter().chain(chroma).collect()
    }

    pub(super) fn decode(self, decoder: &mut Decoder) -> Result<Photo> {
        decoder.reserve(self.size, if self.chroma.is_some() { 6 } else { 1 })?;
        let rgb = self.chroma.map(|chroma| chroma.to_rgb(&self.luma, self.size.width as usize));
        let (searched, picture) = match rgb.map(|rgb| pixels(self.size, 3, rgb)) {
            Some(rgb) if decoder.options.colour => (rgb, None),
            rgb => (pixels(self.size, 1, self.luma), rgb),
        };
        Ok(Photo { searched, picture, icc_profile: None, warning: None })
    }
}

impl Chroma {
    /// By BT.601, since Y4M does not say which matrix it holds.
    fn to_rgb(&self, luma: &[u8], width: usize) -> Vec<u8> {
        let (black, luma_gain, chroma_gain) =
            if self.full_range { (0.0, 1.0, 1.0) } else { (16.0, 255.0 / 219.0, 255.0 / 224.0) };
        let mut rgb = Vec::with_capacity(3 * luma.len());
        for (y, row) in luma.chunks(width).enumerate() {
            let start = y / self.span.1 * width.div_ceil(self.span.0);
            for (x, &luma) in row.iter().enumerate() {
                let at = start + x / self.span.0;
                let luma = (f32::from(luma) - black) * luma_gain;
                let [blue, red] =
                    [self.blue[at], self.red[at]].map(|it| (f32::from(it) - 128.0) * chroma_gain);
                let pixel =
                    [luma + 1.402 * red, luma - 0.344 * blue - 0.714 * red, luma + 1.772 * blue];
                rgb.extend(pixel.map(|sample| (sample + 0.5) as u8));
            }
        }
        rgb
    }
}

fn chroma_span(colorspace: Colorspace) -> Option<(usize, usize)> {
    match colorspace {
        Colorspace::Cmono | Colorspace::Cmono12 => None,
        Colorspace::C444 | Colorspace::C444p10 | Colorspace::C444p12 => Some((1, 1)),
        Colorspace::C422 | Colorspace::C422p10 | Colorspace::C422p12 => Some((2, 1)),
        _ => Some((2, 2)),
    }
}

fn high_bits(plane: &[u8], depth: usize) -> Vec<u8> {
    if depth == 8 {
        return plane.to_vec();
    }
    plane.as_chunks().0.iter().map(|&it| (u16::from_le_bytes(it) >> (depth - 8)) as u8).collect()
}

fn undecodable(error: y4m::Error) -> Error {
    let cause = match error {
        y4m::Error::EOF => "the stream ends early",
        y4m::Error::OutOfMemory => "the frames are too large",
        y4m::Error::UnknownColorspace => "unknown pixel format; give ffmpeg -pix_fmt yuv420p",
        y4m::Error::IoError(error) => return error.into(),
        y4m::Error::BadInput | y4m::Error::ParseError(_) => "a header is malformed",
    };
    super::undecodable("Y4M", cause)
}
