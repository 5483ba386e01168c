//! A tile's pixels: [`blend`](crate::models::staged::plan::blend) on vectors.
//!
//! Nothing is rounded until the end, so the two source rows can be mixed first, where they are
//! contiguous.

use fearless_simd::{i16x8, i16x16, i32x8, prelude::*, u8x32};
use fearless_simd_macros::simd;

use crate::Rect;
use crate::compute::cpu::simd::{aligned, load, prefetch};
use crate::models::staged::plan::{Level, Tap};
use crate::types::image::Grey;

/// Taken from a mix of two pixels, so that it fits the signed lanes of a dot product.
const BIAS: u16 = 1 << 15;
/// The entries of `mixed` that a byte shuffle can choose among.
const BLOCK: usize = 8;
/// Rows of a tile lie too far apart for the processor to fetch the next by itself.
const ROWS_AHEAD: u32 = 4;
/// Rows are mixed in so many pixels at a time, which spares the loop a slow tail.
const STRETCH: usize = 32;

/// A share in eight neighbouring pixels, each of which is made from a pair of entries of `mixed`.
/// Either half of it draws on one block. The more a level shrinks, the fewer pairs a block has.
#[derive(Default)]
#[repr(C, align(32))]
struct Pick {
    /// The bytes of each pixel's pair, in its block.
    shuffle: [[u8; 4]; 8],
    /// Zero for the pixels that are left to other picks.
    weights: [[i16; 2]; 8],
    blocks: [u32; 2],
}

/// Writes `area` of the level to `rows`, which have room for a vector to overhang it.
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
    let picks = picks(&taps, per_block);
    let columns = (last - first) as usize + 1;
    let source = |y: u32| &view.pixels[y as usize * view.size.width as usize + first as usize..];
    let mut buffer = Vec::new();
    let mixed = aligned(&mut buffer, (columns + BLOCK).next_multiple_of(STRETCH));

    for (y, row) in rows {
        let (Tap { near, far, weight }, ahead) = (down.tap(y), down.tap(y + ROWS_AHEAD));
        prefetch(&source(ahead.near)[..columns]);
        prefetch(&source(ahead.far)[..columns]);
        let share = weight as u16;
        for ((mixed, &near), &far) in mixed.iter_mut().zip(source(near)).zip(source(far)) {
            *mixed = ((u16::from(near) * (256 - share) + u16::from(far) * share) ^ BIAS) as i16;
        }
        match per_block {
            4 => blend::<S, 1>(simd, mixed, &picks, row),
            2 => blend::<S, 2>(simd, mixed, &picks, row),
            _ => blend::<S, 4>(simd, mixed, &picks, row),
        }
    }
}

/// Those that make a row, taking so many pairs from each block.
fn picks(taps: &[Tap], per_block: usize) -> Vec<Pick> {
    let mut picks = Vec::with_capacity(taps.len() / 2 / per_block);
    for octet in taps.chunks(8) {
        for start in (0..4).step_by(per_block) {
            let mut pick = Pick::default();
            for (half, start) in [start, start + 4].into_iter().enumerate() {
                pick.blocks[half] = octet[start].near - taps[0].near;
                for (at, tap) in octet.iter().enumerate().skip(start).take(per_block) {
                    let byte = 2 * (tap.near - octet[start].near) as u8;
                    let share = if tap.far == tap.near { 0 } else { tap.weight as i16 };
                    pick.shuffle[at] = [byte, byte + 1, byte + 2, byte + 3];
                    pick.weights[at] = [256 - share, share];
                }
            }
            picks.push(pick);
        }
    }
    picks
}

/// Makes a row, from `PICKS` picks for each eight pixels.
#[inline(always)]
fn blend<S: Simd, const PICKS: usize>(simd: S, mixed: &[i16], picks: &[Pick], row: &mut [u16]) {
    let octets = picks.as_chunks::<PICKS>().0;
    for (pixels, [left, right]) in row.chunks_exact_mut(16).zip(octets.as_chunks().0) {
        let (left, right) = (octet(simd, mixed, left), octet(simd, mixed, right));
        left.saturating_narrow(right).cast_unsigned().store_slice(pixels);
    }
}

#[inline(always)]
fn octet<S: Simd>(simd: S, mixed: &[i16], picks: &[Pick]) -> i32x8<S> {
    let mut sums = i32x8::splat(simd, 256 * i32::from(BIAS) + 32768);
    for Pick { blocks, shuffle, weights } in picks {
        let lower: i16x8<S> = load(simd, mixed, blocks[0] as usize);
        let upper: i16x8<S> = load(simd, mixed, blocks[1] as usize);
        let shuffle = u8x32::from_slice(simd, shuffle.as_flattened());
        let pairs = lower.combine(upper).swizzle_dyn_within_blocks(shuffle);
        sums += pairs.pairwise_dot_product(i16x16::from_slice(simd, weights.as_flattened()));
    }
    sums >> 16
}
