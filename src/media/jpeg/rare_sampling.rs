//! Chroma samplings that are legal but that `zune-jpeg` refuses, such as a factor of 3, or chroma
//! that is finer than luma. A plain decoder, which can take any other sampling too, gives them the
//! same pixels as libjpeg does.

use fearless_simd::{Level, dispatch};

use super::arithmetic;
use super::block::{self, BLOCK, Coefficients, Steps};
use super::frame::{Component, Frame};
use super::scan::{Kind, scans};
use super::segments::{SOS, segments};
use super::walk::CodedScan;
use crate::types::Size;

/// Each of up to four components takes two bytes for a coefficient, and one for a sample.
pub const BYTES_PER_PIXEL: u64 = 12;

pub fn applies_to(frame: &Frame) -> bool {
    let luma = frame.components[0].factors;
    frame.components.iter().map(|component| component.factors).any(|factors| {
        factors.width == 3 || (luma.height, factors.height) == (4, 2) || !factors.fits_in(luma)
    })
}

/// Copies the headers with every sampling factor set to 1, so that `zune-jpeg` can read the rest of
/// them.
pub fn headers_without_subsampling(jpeg: &[u8]) -> Option<Vec<u8>> {
    let (frame, scan) =
        (Frame::header(jpeg)?, segments(jpeg).find(|segment| segment.marker == SOS)?);
    let mut headers = jpeg[..jpeg.len() - scan.rest.len()].to_vec();
    let body = &mut headers[jpeg.len() - frame.rest.len() - frame.body.len()..][..frame.body.len()];
    body.iter_mut().skip(7).step_by(3).for_each(|factors| *factors = 0x11);
    Some(headers)
}

/// Decodes as many of the components as `pixels` has room for, as far as the file goes. Returns
/// whether the file is damaged.
pub fn read(jpeg: &[u8], frame: &Frame, pixels: &mut [u8]) -> bool {
    let mut blocks = vec![[0; BLOCK]; frame.block_count()];
    let (mut steps, mut is_sound) = (vec![None; frame.components.len()], true);
    for scan in scans(jpeg, frame) {
        let Some((scan, rest)) = scan else {
            is_sound = false;
            continue;
        };
        for component in scan.slots.iter().map(|slot| slot.component) {
            is_sound &=
                steps[component].is_some() || matches!(scan.kind, Kind::Sequential | Kind::FirstDc);
            steps[component] = steps[component].or(scan.tables.steps_of(frame, component));
        }
        is_sound &= match frame.is_arithmetic {
            true => arithmetic::decode(&scan, rest, &mut blocks),
            false => CodedScan::new(scan, rest).walk(&mut blocks, drop),
        };
    }
    let channels = pixels.len() / frame.size.area();
    for (index, component) in frame.components.iter().enumerate().take(channels) {
        let (grid, steps) = (frame.grid(index), steps[index].unwrap_or([0; BLOCK]));
        let plane = plane(&blocks[frame.blocks_of(index)], grid, &steps);
        let sample = |x: usize, y: usize| plane[y * 8 * grid.width as usize + x].into();
        for (y, row) in pixels.chunks_mut(channels * frame.size.width as usize).enumerate() {
            for (x, pixel) in row.chunks_mut(channels).enumerate() {
                pixel[index] = upsampled(component, x, y, sample);
            }
        }
    }
    !is_sound || steps.contains(&None)
}

fn plane(blocks: &[Coefficients], grid: Size, steps: &Steps) -> Vec<u8> {
    let (mut plane, pitch) = (vec![[0; 8]; 8 * blocks.len()], grid.width as usize);
    for (index, block) in blocks.iter().enumerate() {
        for (y, row) in dispatch!(Level::new(), simd => block::samples(simd, block, steps))
            .into_iter()
            .enumerate()
        {
            plane[(index / pitch * 8 + y) * pitch + index % pitch] = row;
        }
    }
    plane.into_flattened()
}

/// The upsampled value of a component at one pixel. As in libjpeg, only a factor of 2 is
/// interpolated, and its rounding alternates.
fn upsampled(
    component: &Component,
    x: usize,
    y: usize,
    sample: impl Fn(usize, usize) -> usize,
) -> u8 {
    let (Size { width, height }, span) = (component.samples, component.span.unwrap_or_default());
    let is_smooth = span.fits_in(Size::new(if width > 2 { 2 } else { 1 }, 2));
    let neighbours = |at: usize, span: u32, length: u32| match at / span as usize {
        near if span == 1 || !is_smooth => (near, near),
        near if at.is_multiple_of(2) => (near, near.saturating_sub(1)),
        near => (near, (near + 1).min(length as usize - 1)),
    };
    let (columns, rows) = (neighbours(x, span.width, width), neighbours(y, span.height, height));
    let column = |x| 3 * sample(x, rows.0) + sample(x, rows.1);
    let bias = match (span.width, span.height) {
        (2, 2) => 8 - x % 2,
        (2, 1) => 4 + 4 * (x % 2),
        _ => 4 + 4 * (y % 2),
    };
    ((3 * column(columns.0) + column(columns.1) + bias) / 16) as u8
}
