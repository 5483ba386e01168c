//! A tile's integral images modulo 2^16, which is enough for the sum of a small rectangle.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::{MAX_LANES, exclusive_prefix_sums};
use crate::models::haar::cpu::integrals::tilt;
use crate::models::haar::cpu::layout::Layout;
use crate::types::Size;

/// Writes the integrals of `pixels` to `table`. Entries beyond `size` keep old values, which only
/// idle lanes read.
#[simd]
pub fn integrate<S: Simd>(simd: S, layout: &Layout, pixels: &[u16], size: Size, table: &mut [i16]) {
    let (lanes, pitch) = (S::i16s::LEN, layout.pitch);
    let length = (size.width as usize + 1).next_multiple_of(MAX_LANES);
    table[..pitch].fill(0);
    for y in 0..size.height as usize {
        let (above, row) = table[y * pitch..].split_at_mut(pitch);
        let pixels = pixels[y * pitch..][..length].chunks_exact(lanes);
        let rows = above.chunks_exact(lanes).zip(row.chunks_exact_mut(lanes));
        let mut carry = S::i16s::splat(simd, 0);
        for (pixels, (above, row)) in pixels.zip(rows) {
            let before = exclusive_prefix_sums(
                simd,
                S::u16s::from_slice(simd, pixels).cast_signed(),
                &mut carry,
            );
            (S::i16s::from_slice(simd, above) + before).store_slice(row);
        }
    }
    if layout.has_tilted {
        tilt(layout, table, 0..size.height as usize + 1);
    }
}

/// Copies the tables of `height` rows of pixels from the plain order to the deinterleaved one.
#[simd]
pub fn deinterleave<S: Simd>(
    simd: S,
    layout: &Layout,
    plain: &[i16],
    height: u32,
    deinterleaved: &mut [i16],
) {
    let (lanes, used) = (S::i16s::LEN, layout.index((0, height + 1), false));
    let (evens, odds) = deinterleaved.split_at_mut(layout.entries() / 2);
    for start in (0..layout.entries()).step_by(layout.rows * layout.pitch) {
        let evens = evens[start / 2..].chunks_exact_mut(lanes);
        let odds = odds[start / 2..].chunks_exact_mut(lanes);
        let plain = plain[start..][..used.next_multiple_of(2 * lanes)].chunks_exact(2 * lanes);
        for (plain, (evens, odds)) in plain.zip(evens.zip(odds)) {
            let (lower, upper) = plain.split_at(lanes);
            let (even, odd) =
                S::i16s::from_slice(simd, lower).deinterleave(S::i16s::from_slice(simd, upper));
            even.store_slice(evens);
            odd.store_slice(odds);
        }
    }
}
