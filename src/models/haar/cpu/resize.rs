//! Resizes a tile's pixels: [`blend`](crate::models::common::bilinear::blend) on vectors.
//!
//! Nothing is rounded until the end, so the two directions may be taken in either order. For each
//! output row, the two source rows are first blended vertically into `mixed`, with plain loads.
//! Each output pixel is then a weighted pair of neighbouring entries of `mixed`, which byte
//! shuffles fetch in place of a slow gather.

use fearless_simd::{i16x8, i16x16, i32x8, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::{aligned, load, prefetch};
use crate::models::common::bilinear::Tap;
use crate::models::haar::plan::Level;
use crate::types::{Grey, Rect};

/// This is subtracted from each entry of `mixed`, so that the entry fits the signed lanes of a dot
/// product.
const BIAS: u16 = 1 << 15;
/// The number of entries of `mixed` that a byte shuffle can choose among.
const BLOCK: usize = 8;
/// How many rows ahead to prefetch. A tile's rows lie too far apart for the hardware to do that.
const ROWS_AHEAD: u32 = 4;
/// The length of `mixed` is a multiple of this, so that the loop that fills it has no scalar tail.
const LENGTH_MULTIPLE: usize = 32;

/// Fetches and weights the pairs for eight neighbouring output pixels: the left four from one block
/// of `mixed`, and the right four from another. When a level is much smaller than its view, four
/// pairs no longer lie in one block. The eight pixels then take two or four shuffles, added up.
#[derive(Default)]
#[repr(C, align(32))]
struct Shuffle {
    /// Where the bytes of each pixel's pair are in its block.
    bytes: [[u8; 4]; 8],
    /// The weights of each pixel's pair. They are zero for the pixels that are left to other
    /// shuffles.
    weights: [[i16; 2]; 8],
    /// Where the two blocks start in `mixed`.
    blocks: [u32; 2],
}

/// Writes `area` of the level to `rows`, which must be long enough for whole vectors.
#[simd]
pub fn resize<'a, S: Simd>(
    simd: S,
    view: &Grey,
    level: &Level,
    area: Rect,
    rows: impl Iterator<Item = &'a mut [u16]>,
) {
    let (left, width) = (area.x as usize, area.width as usize);
    let rows = (area.y as u32..area.bottom() as u32).zip(rows);
    if level.size == view.size {
        for (y, row) in rows {
            prefetch(&view.row((y + ROWS_AHEAD).min(view.size.height - 1))[left..][..width]);
            for (pixel, &source) in row.iter_mut().zip(&view.row(y)[left..][..width]) {
                *pixel = source.into();
            }
        }
        return;
    }

    let (across, down) = level.axes(view.size);
    let mut taps = Vec::with_capacity(width + 16);
    for x in 0..width.next_multiple_of(16) {
        taps.push(across.tap((left + x.min(width - 1)) as u32));
    }
    let (first, last) = (taps[0].near, taps[width - 1].far);
    let fit_blocks = |&count: &usize| {
        taps.chunks(count).all(|taps| taps[count - 1].near + 1 - taps[0].near < BLOCK as u32)
    };
    let per_block = [4, 2].into_iter().find(fit_blocks).unwrap_or(1);
    let shuffles = shuffles(&taps, per_block);
    let columns = (last - first) as usize + 1;
    let source = |y: u32| &view.pixels[y as usize * view.size.width as usize + first as usize..];
    let mut buffer = Vec::new();
    let mixed = aligned(&mut buffer, (columns + BLOCK).next_multiple_of(LENGTH_MULTIPLE));

    for (y, row) in rows {
        let (Tap { near, far, weight }, ahead) = (down.tap(y), down.tap(y + ROWS_AHEAD));
        prefetch(&source(ahead.near)[..columns]);
        prefetch(&source(ahead.far)[..columns]);
        let weight = weight as u16;
        for ((mixed, &near), &far) in mixed.iter_mut().zip(source(near)).zip(source(far)) {
            *mixed = ((u16::from(near) * (256 - weight) + u16::from(far) * weight) ^ BIAS) as i16;
        }
        match per_block {
            4 => blend::<S, 1>(simd, mixed, &shuffles, row),
            2 => blend::<S, 2>(simd, mixed, &shuffles, row),
            _ => blend::<S, 4>(simd, mixed, &shuffles, row),
        }
    }
}

/// The shuffles for one output row, each of which takes `per_block` pairs from a block.
fn shuffles(taps: &[Tap], per_block: usize) -> Vec<Shuffle> {
    let mut shuffles = Vec::with_capacity(taps.len() / 2 / per_block);
    for octet in taps.chunks(8) {
        for start in (0..4).step_by(per_block) {
            let mut shuffle = Shuffle::default();
            for (half, start) in [start, start + 4].into_iter().enumerate() {
                shuffle.blocks[half] = octet[start].near - taps[0].near;
                for (at, tap) in octet.iter().enumerate().skip(start).take(per_block) {
                    let byte = 2 * (tap.near - octet[start].near) as u8;
                    let weight = if tap.far == tap.near { 0 } else { tap.weight as i16 };
                    shuffle.bytes[at] = [byte, byte + 1, byte + 2, byte + 3];
                    shuffle.weights[at] = [256 - weight, weight];
                }
            }
            shuffles.push(shuffle);
        }
    }
    shuffles
}

/// Makes a row, from `SHUFFLES` shuffles for each eight pixels.
#[inline(always)]
fn blend<S: Simd, const SHUFFLES: usize>(
    simd: S,
    mixed: &[i16],
    shuffles: &[Shuffle],
    row: &mut [u16],
) {
    let octets = shuffles.as_chunks::<SHUFFLES>().0;
    for (pixels, [left, right]) in row.chunks_exact_mut(16).zip(octets.as_chunks().0) {
        let (left, right) = (octet(simd, mixed, left), octet(simd, mixed, right));
        left.saturating_narrow(right).cast_unsigned().store_slice(pixels);
    }
}

/// Blends eight neighbouring output pixels.
#[inline(always)]
fn octet<S: Simd>(simd: S, mixed: &[i16], shuffles: &[Shuffle]) -> i32x8<S> {
    let mut sums = i32x8::splat(simd, 256 * i32::from(BIAS) + 32768);
    for Shuffle { blocks, bytes, weights } in shuffles {
        let lower: i16x8<S> = load(simd, mixed, blocks[0] as usize);
        let upper: i16x8<S> = load(simd, mixed, blocks[1] as usize);
        let bytes = u8x32::from_slice(simd, bytes.as_flattened());
        let pairs = lower.combine(upper).swizzle_dyn_within_blocks(bytes);
        sums += pairs.pairwise_dot_product(i16x16::from_slice(simd, weights.as_flattened()));
    }
    sums >> 16
}
