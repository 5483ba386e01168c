//! Frames as planes of luma and chroma: how they lie in memory, and their way to grey or RGB.

use std::io::{ErrorKind, Read};

use crossbeam_channel::{Receiver, Sender, bounded};
use fearless_simd::{Level, dispatch};

use super::photo::pixels;
use super::{DecodeOptions, Photo, Workspace};
use crate::compute::ensure_memory;
use crate::types::{Result, Size};

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: Size,
    /// Above 8, a sample takes two bytes, little-endian.
    pub bits: u32,
    /// How many luma samples a chroma sample spans, across and down. `None` for grey.
    pub chroma_span: Option<(usize, usize)>,
    pub range: Range,
    pub matrix: Matrix,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    Full,
    /// Black is 16, and white 235.
    Limited,
    /// The same for colours, but grey is the luma as it is stored.
    LimitedInColour,
}

/// What Cr adds to red, what Cb and Cr take from green, and what Cb adds to blue.
#[derive(Clone, Copy, Debug)]
pub struct Matrix(pub [f32; 4]);

impl Matrix {
    pub const BT601: Self = Self([1.402, 0.344, 0.714, 1.772]);
    pub const BT709: Self = Self([1.5748, 0.1873, 0.4681, 1.8556]);
    pub const BT2020: Self = Self([1.4746, 0.1646, 0.5714, 1.8814]);
    pub const SMPTE240M: Self = Self([1.576, 0.2266, 0.4766, 1.826]);
}

impl Layout {
    /// With chroma at the full size.
    pub fn of_jpeg(size: Size) -> Self {
        Self { size, bits: 8, chroma_span: Some((1, 1)), range: Range::Full, matrix: Matrix::BT601 }
    }

    pub fn frame_bytes(&self) -> usize {
        (self.size.area() + 2 * self.chroma_size().area()) * self.bits.div_ceil(8) as usize
    }

    pub fn without_chroma(self) -> Self {
        Self { chroma_span: None, ..self }
    }

    pub fn chroma_size(&self) -> Size {
        self.chroma_span.map_or(Size::new(0, 0), |(across, down)| {
            Size::new(
                self.size.width.div_ceil(across as u32),
                self.size.height.div_ceil(down as u32),
            )
        })
    }

    /// `bytes` must be as many as [`Layout::frame_bytes`] says.
    pub fn planes(self, bytes: Vec<u8>) -> Planes {
        Planes { layout: self, bytes, spares: None }
    }

    /// `planes` have 8 bits a sample.
    fn photo(&self, planes: &[u8], workspace: &mut Workspace) -> Result<Photo> {
        let mut picture = None;
        if let Some(span) = self.chroma_span {
            let mut rgb = workspace.used_buffer(3 * self.size.area())?;
            dispatch!(Level::new(), _ => to_rgb(self, span, planes, &mut rgb));
            picture = Some(pixels(self.size, 3, rgb));
        }
        if let Some(rgb) = picture.take_if(|_| workspace.options.colour) {
            return Ok(Photo::new(rgb, None));
        }
        let mut grey = workspace.used_buffer(self.size.area())?;
        match self.range {
            Range::Limited => dispatch!(Level::new(), _ => stretch(planes, &mut grey)),
            _ => grey.copy_from_slice(&planes[..self.size.area()]),
        }
        let lacks_colour = !workspace.options.colour;
        Ok(Photo { lacks_colour, ..Photo::new(pixels(self.size, 1, grey), picture) })
    }
}

pub struct Planes {
    layout: Layout,
    /// Luma, and then any Cb and Cr.
    pub bytes: Vec<u8>,
    /// Takes the bytes back to their [`FramePool`] once they are decoded.
    spares: Option<Sender<Vec<u8>>>,
}

/// The memory of a video's frames. Fresh pages would take longer to map than a frame to read.
pub struct FramePool(Sender<Vec<u8>>, Receiver<Vec<u8>>);

/// Whether frames are of use with their chroma.
pub fn needs_chroma(options: DecodeOptions) -> bool {
    options.colour || options.picture
}

impl FramePool {
    pub fn new() -> Self {
        /// Frames come back about as fast as they go out.
        const MAX_SPARES: usize = 4;
        let (sender, receiver) = bounded(MAX_SPARES);
        Self(sender, receiver)
    }

    /// `None` if `reader` ends before the frame does.
    pub fn read(&self, reader: &mut impl Read, layout: Layout) -> Result<Option<Planes>> {
        let bytes =
            read_frame(reader, layout.frame_bytes(), self.1.try_recv().unwrap_or_default())?;
        Ok(bytes.map(|bytes| Planes { layout, bytes, spares: Some(self.0.clone()) }))
    }
}

/// Reads `length` bytes, into `bytes` if it has that length. `None` if `reader` ends sooner.
pub fn read_frame(
    reader: &mut impl Read,
    length: usize,
    mut bytes: Vec<u8>,
) -> Result<Option<Vec<u8>>> {
    if bytes.len() != length {
        ensure_memory(length as u64)?;
        bytes = vec![0; length];
    }
    match reader.read_exact(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
        read => Ok(read.map(|()| Some(bytes))?),
    }
}

impl Planes {
    pub fn decode(self, workspace: &mut Workspace) -> Result<Photo> {
        let Self { layout, mut bytes, spares } = self;
        workspace.reserve(layout.size, if layout.chroma_span.is_some() { 6 } else { 1 })?;
        if layout.bits > 8 {
            for index in 0..bytes.len() / 2 {
                bytes[index] =
                    (u16::from_le_bytes(bytes.as_chunks().0[index]) >> (layout.bits - 8)) as u8;
            }
        }
        let photo = layout.photo(&bytes, workspace);
        spares.map(|spares| spares.try_send(bytes));
        photo
    }
}

/// Times 255 / 219, rounded, in 16 bits so that it compiles to vector instructions.
#[inline(always)]
fn stretch(limited: &[u8], full: &mut [u8]) {
    for (full, &luma) in full.iter_mut().zip(limited) {
        let level = luma.clamp(16, 235) - 16;
        *full = level + ((u16::from(level) * 12 + 36) / 73) as u8;
    }
}

/// Each pixel takes the nearest chroma sample.
#[inline(always)]
fn to_rgb(layout: &Layout, (across, down): (usize, usize), planes: &[u8], rgb: &mut [u8]) {
    let (black, luma_gain, chroma_gain) = match layout.range {
        Range::Full => (0.0, 1.0, 1.0),
        _ => (16.0, 255.0 / 219.0, 255.0 / 224.0),
    };
    let Matrix([cr_to_red, cb_to_green, cr_to_green, cb_to_blue]) = layout.matrix;
    let (width, chroma) = (layout.size.width as usize, layout.chroma_size());
    if width == 0 {
        return;
    }
    let (lumas, chromas) = planes.split_at(layout.size.area());
    let mut chroma_rows = [(); 2].map(|()| vec![0; width.next_multiple_of(2)]);
    for (y, (lumas, rgb)) in lumas.chunks(width).zip(rgb.chunks_mut(3 * width)).enumerate() {
        for (row, plane) in chroma_rows.iter_mut().zip(chromas.chunks(chroma.area())) {
            let samples = &plane[y / down * chroma.width as usize..][..chroma.width as usize];
            match across {
                1 => row[..width].copy_from_slice(samples),
                _ => row
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(samples)
                    .for_each(|(to, &it)| *to = [it; 2]),
            }
        }
        let ([cbs, crs], pixels) = (&chroma_rows, rgb.as_chunks_mut().0);
        for (((pixel, &luma), &cb), &cr) in pixels.iter_mut().zip(lumas).zip(cbs).zip(crs) {
            let luma = (f32::from(luma) - black) * luma_gain;
            let (cb, cr) =
                ((f32::from(cb) - 128.0) * chroma_gain, (f32::from(cr) - 128.0) * chroma_gain);
            let green = luma - cb_to_green * cb - cr_to_green * cr;
            *pixel =
                [to_byte(luma + cr_to_red * cr), to_byte(green), to_byte(luma + cb_to_blue * cb)];
        }
    }
}

/// `as u8` does the same, but not in vector instructions.
#[inline(always)]
fn to_byte(level: f32) -> u8 {
    // SAFETY: the level is a few hundred at most, as it is made of bytes and small constants.
    unsafe { (level + 0.5).to_int_unchecked::<i32>() }.clamp(0, 255) as u8
}

#[cfg(test)]
mod tests {
    #[test]
    fn limited_luma_is_stretched_to_the_nearest_level() {
        for luma in 0..=255 {
            let exact = (f64::from(luma) - 16.0) * 255.0 / 219.0;
            let mut full = [0];
            super::stretch(&[luma], &mut full);
            assert_eq!(full, [exact.round() as u8]);
        }
    }
}
