//! Mirrored and rotated views: [`View::pixel`] on vectors.

use fearless_simd::{Level as Instructions, Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::compute::cpu::threads::in_parallel;
use crate::models::common::view::{Transform, View};
use crate::types::{Grey, Size};

/// A view is made in blocks of this size, so that the source pixels of a block stay in cache.
const BLOCK: Size = Size::new(128, 32);
/// The number of pixels of a row that are made at once.
const RUN: usize = BLOCK.width as usize;
/// One pixel, in the fixed point of a [`Transform`].
const ONE: i64 = 1 << 32;

pub fn render<'a>(instructions: Instructions, view: &View, image: &'a Grey) -> Grey<'a> {
    let Size { width, height } = image.size;
    let suits_vectors = width > 1 && height > 1 && u32::try_from(image.size.area()).is_ok();
    let Some(transform) = view.transform.filter(|_| suits_vectors) else {
        return view.render(image);
    };

    let mut pixels = vec![0; view.size.area()];
    let width = view.size.width as usize;
    let bands = pixels.par_chunks_mut(width * BLOCK.height as usize).enumerate();
    in_parallel(|| {
        bands.for_each(|(band, rows)| {
            let top = band * BLOCK.height as usize;
            dispatch!(instructions, simd => render_band(simd, &transform, image, top, width, rows));
        })
    });
    Grey { size: view.size, pixels: pixels.into() }
}

#[simd]
fn render_band<S: Simd>(
    _: S,
    transform: &Transform,
    image: &Grey,
    top: usize,
    width: usize,
    rows: &mut [u8],
) {
    let Transform { origin, across, down } = *transform;
    let is_whole = [origin, across, down].as_flattened().iter().all(|at| at % ONE == 0);
    for left in (0..width).step_by(RUN) {
        for (y, row) in (top..).zip(rows.chunks_exact_mut(width)) {
            let start = [0, 1]
                .map(|axis| origin[axis] + left as i64 * across[axis] + y as i64 * down[axis]);
            let run = &mut row[left..width.min(left + RUN)];
            match is_whole {
                true => copy_run(image, start, across, run),
                false => blend_run(image, start, across, run),
            }
        }
    }
}

/// Makes a run of a view that is mirrored or turned by right angles, whose pixels need no blending.
#[inline(always)]
fn copy_run(image: &Grey, start: [i64; 2], across: [i64; 2], run: &mut [u8]) {
    let index = |[x, y]: [i64; 2]| y / ONE * i64::from(image.size.width) + x / ONE;
    let (mut at, stride) = (index(start), index(across));
    for pixel in run {
        *pixel = image.pixels[at as usize];
        at += stride;
    }
}

/// Makes a run by bilinear interpolation. The steps have separate loops, so that all but the one
/// that fetches pixels are vectorised.
#[inline(always)]
fn blend_run(image: &Grey, start: [i64; 2], across: [i64; 2], run: &mut [u8]) {
    let (columns, right_weights) = taps(start[0], across[0], image.size.width);
    let (rows, lower_weights) = taps(start[1], across[1], image.size.height);
    let mut nears = [0; RUN];
    for at in 0..RUN {
        nears[at] = rows[at] * image.size.width + columns[at];
    }

    let below = &image.pixels[image.size.width as usize..];
    let above = &image.pixels[..below.len()];
    let pair = |pixels: &[u8], at| u16::from_le_bytes([pixels[at], pixels[at + 1]]);
    let (mut uppers, mut lowers) = ([0; RUN], [0; RUN]);
    for (at, near) in nears.into_iter().enumerate() {
        (uppers[at], lowers[at]) = (pair(above, near as usize), pair(below, near as usize));
    }

    for (at, pixel) in run.iter_mut().take(RUN).enumerate() {
        let (right, lower) = (right_weights[at], u32::from(lower_weights[at]));
        let mix = |pair: u16| u32::from((pair & 255) * (256 - right) + (pair >> 8) * right);
        *pixel = ((mix(uppers[at]) * (256 - lower) + mix(lowers[at]) * lower + 32768) >> 16) as u8;
    }
}

/// Along one axis, the first of each pixel's two sources, and the weight of the second.
#[inline(always)]
fn taps(start: i64, stride: i64, len: u32) -> ([u32; RUN], [u16; RUN]) {
    let (mut nears, mut weights) = ([0; RUN], [0; RUN]);
    // In 256ths of a pixel, and counted from a pixel of the image, a run's positions fit 32 bits.
    let (last, margin) = (len as i32 - 1, RUN as i32 + 1);
    let whole = ((start >> 32) as i32).clamp(-margin, last + margin);
    let base = whole.clamp(0, last - 1);
    let (least, most) = (-base.min(margin) * 256, (last - base).min(margin + 1) * 256);
    let mut position = i64::from(whole - base) * ONE + start.rem_euclid(ONE);
    for at in 0..RUN {
        let clamped = ((position >> 24) as i32).max(least).min(most);
        let near = (clamped >> 8).min(last - 1 - base);
        (nears[at], weights[at]) = ((base + near) as u32, (clamped - near * 256) as u16);
        position += stride;
    }
    (nears, weights)
}
