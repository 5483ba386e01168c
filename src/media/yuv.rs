//! Video frames as planes of luma and chroma: their layout in memory, and their conversion to grey
//! or RGB.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use fearless_simd::{Level, dispatch};
use image::DynamicImage;

use super::photo::wrap_samples;
use super::{Cicp, DecodeOptions, Metadata, Photo, ToneMap, Workspace};
use crate::compute::ensure_memory;
use crate::types::{Result, Size};

/// How the samples of a frame are stored, and what they mean.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: Size,
    /// The bits of each sample. Above 8, a sample takes two bytes, little-endian.
    pub bits: u32,
    /// How many luma samples a chroma sample spans, across and down, or `None` for grey.
    pub chroma_span: Option<(usize, usize)>,
    pub range: Range,
    pub matrix: Matrix,
}

/// The part of the sample values that a video uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    Full,
    /// Black is 16, and white 235.
    Limited,
    /// Limited when converted to RGB, but the grey image is the luma exactly as it is stored.
    LimitedInColour,
}

/// The factors that convert YCbCr to RGB: what Cr adds to red, what Cb and Cr each take from green,
/// and what Cb adds to blue.
#[derive(Clone, Copy, Debug)]
pub struct Matrix(pub [f32; 4]);

impl Matrix {
    pub const BT601: Self = Self([1.402, 0.344, 0.714, 1.772]);
    pub const BT709: Self = Self([1.5748, 0.1873, 0.4681, 1.8556]);
    pub const BT2020: Self = Self([1.4746, 0.1646, 0.5714, 1.8814]);
    pub const SMPTE240M: Self = Self([1.576, 0.2266, 0.4766, 1.826]);

    #[inline(always)]
    fn apply(self, luma: f32, cb: f32, cr: f32) -> [f32; 3] {
        let Self([cr_to_red, cb_to_green, cr_to_green, cb_to_blue]) = self;
        [luma + cr_to_red * cr, luma - cb_to_green * cb - cr_to_green * cr, luma + cb_to_blue * cb]
    }
}

/// The luma plane of a frame, or one of its two chroma planes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plane<'a> {
    /// The samples, in rows with no padding. A sample of over 8 bits takes two bytes,
    /// little-endian.
    pub bytes: &'a mut [u8],
    /// The width and the height, in samples.
    pub size: Size,
    /// The bits of each sample.
    pub bits: u32,
    /// The pixels that one sample covers, across and down.
    pub span: Size,
    /// The pixels by which the first column and the first row of samples reach outside the picture.
    pub(crate) overhang: Size,
    /// The value of a sample in a black pixel.
    pub black: u16,
}

/// What all the frames of a video share, apart from their layout.
pub struct FrameProperties {
    pub cicp: Cicp,
    pub metadata: Metadata,
}

impl FrameProperties {
    /// Makes a photo of a frame that ffmpeg has converted to RGB or RGBA.
    pub fn photo(
        &self,
        size: Size,
        channels: usize,
        mut samples: Vec<u8>,
        options: DecodeOptions,
    ) -> Photo {
        ToneMap::new(self.cicp, 8).inspect(|map| map.apply_in_place(&mut samples, channels));
        self.apply_to(Photo::of_samples(size, channels, samples, options), options)
    }

    fn apply_to(&self, photo: Photo, options: DecodeOptions) -> Photo {
        let icc_profile = options.picture.then(|| self.cicp.icc_profile()).flatten();
        Photo { icc_profile, metadata: self.metadata.clone(), ..photo }
    }
}

impl Layout {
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

    /// Splits `frame` into its luma, Cb and Cr planes. In a grey frame, the last two are empty.
    pub fn split<'a>(&self, frame: &'a mut [u8]) -> [Plane<'a>; 3] {
        let Self { size, bits, chroma_span, range, .. } = *self;
        let (luma, chromas) = frame.split_at_mut(size.area() * bits.div_ceil(8) as usize);
        let (cb, cr) = chromas.split_at_mut(chromas.len() / 2);
        let (across, down) = chroma_span.unwrap_or((1, 1));
        let span = Size::new(across as u32, down as u32);
        let chroma = |bytes| Plane {
            bytes,
            size: self.chroma_size(),
            bits,
            span,
            overhang: Size::default(),
            black: 1 << (bits - 1),
        };
        let black = if range == Range::Full { 0 } else { 16 << (bits - 8) };
        [
            Plane {
                bytes: luma,
                size,
                bits,
                span: Size::new(1, 1),
                overhang: Size::default(),
                black,
            },
            chroma(cb),
            chroma(cr),
        ]
    }

    /// Fills `out` with `frame` in a `larger` layout, by repeating its last column and its last
    /// row.
    pub fn pad(&self, mut frame: &[u8], larger: &Self, out: &mut Vec<u8>) {
        let sizes = |layout: &Self| [layout.size, layout.chroma_size(), layout.chroma_size()];
        let sample_bytes = self.bits.div_ceil(8) as usize;
        out.clear();
        for (from, to) in sizes(self).into_iter().zip(sizes(larger)) {
            let row_bytes = from.width as usize * sample_bytes;
            for y in 0..to.height {
                let row = &frame[y.min(from.height - 1) as usize * row_bytes..][..row_bytes];
                out.extend(row);
                (from.width..to.width).for_each(|_| out.extend(&row[row_bytes - sample_bytes..]));
            }
            frame = &frame[from.area() * sample_bytes..];
        }
    }

    /// Makes a photo from 8-bit `planes`. Its RGB `picture` is converted from them, unless one is
    /// given.
    fn photo(
        &self,
        planes: &[u8],
        mut picture: Option<DynamicImage>,
        workspace: &mut Workspace,
    ) -> Result<Photo> {
        if let Some(span) = self.chroma_span.filter(|_| picture.is_none()) {
            let mut rgb = workspace.used_buffer(3 * self.size.area())?;
            dispatch!(Level::new(), _ => to_rgb(self, span, planes, &mut rgb));
            picture = Some(wrap_samples(self.size, 3, rgb));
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
        Ok(Photo { lacks_colour, ..Photo::new(wrap_samples(self.size, 1, grey), picture) })
    }
}

/// A frame that has been read, but not yet converted to a photo.
pub struct Planes {
    layout: Layout,
    /// The luma plane, followed by any Cb and Cr planes.
    pub bytes: Vec<u8>,
    /// The pool that takes the bytes back once they are decoded.
    pool: FramePool,
}

/// Reusable buffers for a video's frames. Mapping fresh pages would take longer than reading a
/// frame.
#[derive(Clone)]
pub struct FramePool {
    properties: Arc<FrameProperties>,
    returned: Sender<Vec<u8>>,
    spares: Receiver<Vec<u8>>,
}

/// Whether decoding with `options` needs the chroma planes.
pub fn needs_chroma(options: DecodeOptions) -> bool {
    options.colour || options.picture
}

impl FramePool {
    pub fn new(properties: Arc<FrameProperties>) -> Self {
        /// Few spares are needed, because buffers come back about as fast as they go out.
        const MAX_SPARES: usize = 4;
        let (returned, spares) = bounded(MAX_SPARES);
        Self { properties, returned, spares }
    }

    /// Reads one frame. Returns `None` if `reader` ends before the frame does.
    pub fn read(&self, reader: &mut impl Read, layout: Layout) -> Result<Option<Planes>> {
        let bytes =
            read_frame(reader, layout.frame_bytes(), self.spares.try_recv().unwrap_or_default())?;
        Ok(bytes.map(|bytes| Planes { layout, bytes, pool: self.clone() }))
    }
}

/// Reads `length` bytes, and reuses `bytes` if it has that length. Returns `None` if `reader` ends
/// sooner.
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
        let Self { layout, mut bytes, pool } = self;
        workspace.reserve(layout.size, if layout.chroma_span.is_some() { 6 } else { 1 })?;
        let map = ToneMap::new(pool.properties.cicp, layout.bits);
        let mapped =
            map.zip(layout.chroma_span).map(|(map, span)| hdr_to_rgb(&layout, span, &bytes, &map));
        if layout.bits > 8 {
            for index in 0..bytes.len() / 2 {
                bytes[index] =
                    (u16::from_le_bytes(bytes.as_chunks().0[index]) >> (layout.bits - 8)) as u8;
            }
        }
        let photo =
            layout.photo(&bytes, mapped.map(|rgb| wrap_samples(layout.size, 3, rgb)), workspace)?;
        pool.returned.try_send(bytes).ok();
        Ok(pool.properties.apply_to(photo, workspace.options))
    }
}

/// Stretches luma from the limited range to the full one, by a factor of 255 / 219 with rounding.
/// The arithmetic fits in 16 bits, so that it compiles to vector instructions.
#[inline(always)]
fn stretch(limited: &[u8], full: &mut [u8]) {
    for (full, &luma) in full.iter_mut().zip(limited) {
        let level = luma.clamp(16, 235) - 16;
        *full = level + ((u16::from(level) * 12 + 36) / 73) as u8;
    }
}

/// Converts 8-bit planes to RGB. Each pixel takes the nearest chroma sample.
#[inline(always)]
fn to_rgb(layout: &Layout, (across, down): (usize, usize), planes: &[u8], rgb: &mut [u8]) {
    let (black, luma_gain, chroma_gain) = match layout.range {
        Range::Full => (0.0, 1.0, 1.0),
        _ => (16.0, 255.0 / 219.0, 255.0 / 224.0),
    };
    let matrix = layout.matrix;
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
                    .for_each(|(to, &from)| *to = [from; 2]),
            }
        }
        let ([cbs, crs], pixels) = (&chroma_rows, rgb.as_chunks_mut().0);
        for (((pixel, &luma), &cb), &cr) in pixels.iter_mut().zip(lumas).zip(cbs).zip(crs) {
            let luma = (f32::from(luma) - black) * luma_gain;
            let (cb, cr) =
                ((f32::from(cb) - 128.0) * chroma_gain, (f32::from(cr) - 128.0) * chroma_gain);
            let [red, green, blue] = matrix.apply(luma, cb, cr);
            *pixel = [to_byte(red), to_byte(green), to_byte(blue)];
        }
    }
}

/// Converts HDR planes to sRGB. It uses all the bits of each sample, because HDR spends only a part
/// of its range on ordinary light.
fn hdr_to_rgb(
    layout: &Layout,
    (across, down): (usize, usize),
    planes: &[u8],
    map: &ToneMap,
) -> Vec<u8> {
    let (unit, top) = ((1 << (layout.bits - 8)) as f32, ((1 << layout.bits) - 1) as f32);
    let (black, luma_gain, chroma_gain) = match layout.range {
        Range::Full => (0.0, 1.0, 1.0),
        _ => (16.0 * unit, top / (219.0 * unit), top / (224.0 * unit)),
    };
    let sample = |index: usize| match layout.bits {
        8 => f32::from(planes[index]),
        _ => f32::from(u16::from_le_bytes(planes.as_chunks().0[index])),
    };
    let (size, chroma) = (layout.size, layout.chroma_size());
    let (width, mut rgb) = (size.width as usize, Vec::with_capacity(3 * size.area()));
    for y in 0..size.height as usize {
        let cb_row = size.area() + y / down * chroma.width as usize;
        for x in 0..width {
            let at = cb_row + x / across;
            let [cb, cr] =
                [at, at + chroma.area()].map(|at| (sample(at) - 128.0 * unit) * chroma_gain);
            let levels = layout.matrix.apply((sample(y * width + x) - black) * luma_gain, cb, cr);
            rgb.extend(map.apply(levels.map(|level| (level + 0.5) as u16)));
        }
    }
    rgb
}

/// Rounds and clamps `level`. A cast with `as u8` would clamp too, but does not compile to vector
/// instructions.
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
