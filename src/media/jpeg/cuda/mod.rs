//! Baseline JPEG on an NVIDIA GPU: the host's side of `cuda/jpeg`.
//!
//! The GPU takes only files that have no damage at all, and gives the same pixels as the CPU's
//! decoder. The CPU takes all other files, so warnings and errors have one source.

pub mod abi;
pub mod baseline;
#[cfg(test)]
mod made_up;
pub mod packed;
#[cfg(test)]
mod tests;

use zune_jpeg::zune_core::colorspace::ColorSpace;

use super::block::BLOCK;
use super::segments::{DHT, Segment, segments};
use super::{decode, metadata};
use crate::compute::cuda::{
    Buffer, DeviceFrame, Gpu, Grid, Kernel, Module, Stream, StreamPool, ptx,
};
use crate::media::Turn;
use crate::types::{Result, Size};
use abi::{GROUP, Geometry, Scan, Status};
use baseline::Baseline;
use packed::PackedFile;

/// The kernels count samples in 32 bits.
const MAX_PIXELS: usize = 1 << 28;
/// The buffers of a larger image are freed at once, so that the streams do not all grow to its
/// size.
const MAX_KEPT_PIXELS: usize = 25 << 20;
/// About what a colour image takes on the GPU. Charging this to the budget bounds the GPU's memory
/// too.
const BYTES_PER_PIXEL: u64 = 8;

pub struct JpegOnCuda {
    decode_entropy: Kernel,
    transform_blocks: Kernel,
    assemble_pixels: Kernel,
    streams: StreamPool<Buffers>,
}

/// The buffers of one stream.
struct Buffers {
    host_packed: Vec<u8>,
    packed: Buffer<u8>,
    /// This buffer is zeroed when it grows, and stays so between images, because `transform_blocks`
    /// clears what it reads.
    coefficients: Buffer<i16>,
    planes: Buffer<u8>,
    pixels: Buffer<u8>,
}

impl Buffers {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            host_packed: Vec::new(),
            packed: Buffer::new(stream)?,
            coefficients: Buffer::new(stream)?,
            planes: Buffer::new(stream)?,
            pixels: Buffer::new(stream)?,
        })
    }
}

impl JpegOnCuda {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let module = Module::load(gpu, ptx!("jpeg"))?;
        Ok(Self {
            decode_entropy: module.kernel("decode_entropy")?,
            transform_blocks: module.kernel("transform_blocks")?,
            assemble_pixels: module.kernel("assemble_pixels")?,
            streams: StreamPool::new(gpu, Buffers::new),
        })
    }

    /// Decodes the file's luma, or its RGB if `colour` is set, and returns what `then` makes of the
    /// frame. Returns `None` if the file must be left to the CPU.
    ///
    /// `then` runs before the kernels have reported any damage, so it may be given nonsense.
    /// `reserve` is called first, with the image's size and the bytes that each pixel will take.
    pub fn decode<T>(
        &self,
        jpeg: &[u8],
        colour: bool,
        reserve: impl FnOnce(Size, u64) -> Result<()>,
        then: impl FnOnce(DeviceFrame) -> T,
    ) -> Result<Option<T>> {
        let Some((file, turn)) = read_headers(jpeg, colour) else {
            return Ok(None);
        };
        let size = Size::new(file.geometry.width, file.geometry.height);
        reserve(size, BYTES_PER_PIXEL)?;
        self.streams.run(|stream, buffers| {
            let made = self.run(stream, &file, turn, buffers, then)?;
            if size.area() > MAX_KEPT_PIXELS {
                *buffers = Buffers::new(stream)?;
            }
            Ok(made)
        })
    }

    fn run<T>(
        &self,
        stream: &mut Stream,
        file: &Baseline,
        turn: Turn,
        Buffers { host_packed, packed, coefficients, planes, pixels }: &mut Buffers,
        then: impl FnOnce(DeviceFrame) -> T,
    ) -> Result<Option<T>> {
        let Some(parts) = PackedFile::pack(file, host_packed) else { return Ok(None) };
        let geometry @ Geometry { width, height, channels, .. } = file.geometry;
        let size = turn.size(Size::new(width, height));
        let blocks = geometry.mcus() * geometry.mcu_blocks(channels);
        let plane_is_frame = channels == 1
            && turn == Turn::default()
            && width == 8 * geometry.mcu_columns * geometry.luma_columns;

        stream.upload(host_packed, packed)?;
        if coefficients.capacity() < blocks * BLOCK {
            coefficients.reserve(blocks * BLOCK)?;
            coefficients.fill_with_zeros(coefficients.capacity())?;
        }
        planes.reserve(blocks * BLOCK)?;
        pixels.reserve(if plane_is_frame { 0 } else { size.area() * channels as usize })?;
        let part = |start| packed.ptr_at(stream, start);
        let scan = Scan {
            data: part(0),
            pieces: part(parts.pieces),
            tables: part(parts.tables),
            handovers: part(parts.handovers),
            status: part(parts.status),
            coefficients: coefficients.ptr(stream),
            piece_count: parts.piece_count as u64,
            geometry,
        };
        let (groups, samples) =
            (Grid::blocks(parts.piece_count.div_ceil(GROUP), GROUP), planes.ptr(stream));
        // SAFETY: the arguments match the kernels' parameters. In `decode_entropy`, a thread reads
        // only its piece and the padding after the data, and checks the bounds of each store. The
        // other two kernels are bounded by the geometry, which the buffers were just sized for.
        unsafe {
            self.decode_entropy.launch(stream, groups, &[&scan])?;
            self.transform_blocks.launch(
                stream,
                Grid::threads(blocks),
                &[&geometry, &scan.coefficients, &part(parts.steps), &samples, &scan.status],
            )?;
            if !plane_is_frame {
                let grid = Grid::threads(size.area());
                self.assemble_pixels.launch(
                    stream,
                    grid,
                    &[&geometry, &abi::Turn::from(turn), &samples, &pixels.ptr(stream)],
                )?;
            }
        }

        let pixels = if plane_is_frame { planes } else { pixels };
        let status = parts.status..parts.status + size_of::<Status>();
        let (status, made) = stream.peek_after(packed, status, |stream| {
            then(DeviceFrame::new(stream, pixels, size, channels as usize))
        })?;
        Ok((bytemuck::pod_read_unaligned::<Status>(status).is_refused == 0).then_some(made))
    }
}

/// Parses the headers of a file that the GPU can decode. The CPU's decoder must accept them too,
/// and it decides what the colour space is.
fn read_headers(jpeg: &[u8], wants_colour: bool) -> Option<(Baseline<'_>, Turn)> {
    let mut file = Baseline::read(jpeg)?;
    let headers = without_code_tables(&jpeg[..jpeg.len() - file.data.len()]);
    let reader = decode::open(&headers).ok()?;
    if !wants_colour {
        file.geometry.channels = 1;
    }
    let is_plain = matches!(reader.input_colorspace()?, ColorSpace::Luma | ColorSpace::YCbCr);
    (is_plain && decode::size(&reader).area() <= MAX_PIXELS)
        .then(|| (file, metadata::orientation(jpeg).into()))
}

/// Copies `headers` without their Huffman tables. `Baseline` has checked those already, and the
/// CPU's decoder would take longer to build them than the GPU takes to decode a small image.
fn without_code_tables(headers: &[u8]) -> Vec<u8> {
    let (mut kept, mut unread) = (Vec::with_capacity(headers.len()), headers);
    for Segment { marker, rest, .. } in segments(headers) {
        if marker != DHT {
            kept.extend_from_slice(&unread[..unread.len() - rest.len()]);
        }
        unread = rest;
    }
    kept
}
