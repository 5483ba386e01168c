//! Each window's standard deviation, in 16-bit fixed point.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::feature::cut;
use crate::compute::cpu::simd::{exclusive_prefix_sums, load};
use crate::models::haar::cpu::layout::{Layout, TileExtent};
use crate::types::Rect;

/// A standard deviation of 1, in fixed point. The deviation of 8-bit pixels is under 128, so it
/// always fits an `i16`.
pub const UNIT: f32 = 256.0;

pub struct DeviationMeter {
    layout: Layout,
    /// The part of a window that is measured.
    norm_rect: Rect,
    /// The corners of the pieces that `norm_rect` is cut into, each small enough for its sum to fit
    /// 16 bits.
    pieces: Vec<[u32; 4]>,
}

/// A vector of 16-bit lanes, widened to two of 32-bit lanes. Splitting it into even and odd lanes
/// takes only a mask and a shift, where splitting it in the middle takes shuffles.
#[derive(Clone, Copy)]
struct EvenAndOdd<S: Simd> {
    even: S::u32s,
    odd: S::u32s,
}

impl DeviationMeter {
    pub fn new(norm_rect: Rect, layout: Layout) -> Self {
        let pieces = cut(norm_rect, false).map(|piece| layout.corners(piece, false)).collect();
        Self { layout, norm_rect, pieces }
    }

    /// Writes each window's deviation at its slot. `table` is the integral of `pixels`.
    #[simd]
    pub fn measure<S: Simd>(
        &self,
        simd: S,
        (pixels, table): (&[u16], &[i16]),
        TileExtent { pixels: size, windows, step }: TileExtent,
        deviations: &mut [i16],
    ) {
        let (lanes, pitch) = (S::i16s::LEN, self.layout.pitch);
        let (top, height) = (self.norm_rect.y as usize, self.norm_rect.height as usize);
        let row = |y: usize| pixels[y * pitch..][..pitch].chunks_exact(lanes);

        // The squares under a row of windows are summed down each column, and then across.
        let mut columns = vec![EvenAndOdd::zero(simd); size.width as usize / lanes + 1];
        let mut before = vec![0; pitch];
        let mut sums =
            vec![EvenAndOdd::zero(simd); (windows.width as usize).div_ceil(lanes) * step];
        for y in top..top + height {
            for (column, pixels) in columns.iter_mut().zip(row(y)) {
                *column = column.plus(EvenAndOdd::squares(simd, pixels));
            }
        }
        let rows = deviations.chunks_exact_mut(pitch).take(windows.height as usize);
        for (y, deviations) in (0usize..).step_by(step).zip(rows) {
            for y in y.saturating_sub(step) + top..y + top {
                for (column, (old, new)) in columns.iter_mut().zip(row(y).zip(row(y + height))) {
                    let (old, new) =
                        (EvenAndOdd::squares(simd, old), EvenAndOdd::squares(simd, new));
                    *column = column.plus(new).minus(old);
                }
            }
            sum_across(simd, &columns, &mut before);
            self.sum_pixels(simd, &table[y * pitch..], &mut sums);
            self.finish_row(simd, &sums, &before, step, deviations);
        }
    }

    /// The sum of the pixels of each window whose top edge is the first row of `table`.
    #[inline(always)]
    fn sum_pixels<S: Simd>(&self, simd: S, table: &[i16], sums: &mut [EvenAndOdd<S>]) {
        let (lanes, count) = (S::i16s::LEN, sums.len());
        let line = |corner: u32| table[corner as usize..][..count * lanes].chunks_exact(lanes);
        for (index, &[a, b, c, d]) in self.pieces.iter().enumerate() {
            let corners = line(a).zip(line(b)).zip(line(c).zip(line(d)));
            for (sums, ((a, b), (c, d))) in sums.iter_mut().zip(corners) {
                let plus = S::i16s::from_slice(simd, a) + S::i16s::from_slice(simd, d);
                let minus = S::i16s::from_slice(simd, b) + S::i16s::from_slice(simd, c);
                let piece = EvenAndOdd::new((plus - minus).cast_unsigned());
                *sums = if index == 0 { piece } else { sums.plus(piece) };
            }
        }
    }

    #[inline(always)]
    fn finish_row<S: Simd>(
        &self,
        simd: S,
        sums: &[EvenAndOdd<S>],
        before: &[u32],
        step: usize,
        deviations: &mut [i16],
    ) {
        let half = S::u32s::LEN;
        // For every second window from column `x` on, this gives the sums of the squares that lie
        // left of its left edge, and left of its right edge.
        let edges = |x: usize, chunk: usize| {
            let line = |x: usize| before[x % 2 * before.len() / 2 + x / 2..].chunks_exact(chunk);
            line(x + self.norm_rect.x as usize).zip(line(x + self.norm_rect.right() as usize))
        };
        let deviations = deviations.chunks_exact_mut(2 * half);
        if step == 1 {
            let edges = edges(0, half).zip(edges(1, half));
            for (deviations, (sums, (even, odd))) in deviations.zip(sums.iter().zip(edges)) {
                let even = self.deviations(simd, sums.even, even, 0);
                let odd = self.deviations(simd, sums.odd, odd, 0);
                (even | odd << 16).bitcast::<S::i16s>().store_slice(deviations);
            }
        } else {
            let windows = sums.as_chunks().0.iter().zip(edges(0, 2 * half));
            for (deviations, ([lower, upper], edges)) in deviations.zip(windows) {
                let lower = self.deviations(simd, lower.even, edges, 0);
                let upper = self.deviations(simd, upper.even, edges, half);
                lower.saturating_narrow(upper).store_slice(deviations);
            }
        }
    }

    #[inline(always)]
    fn deviations<S: Simd>(
        &self,
        simd: S,
        sums: S::u32s,
        (left, right): (&[u32], &[u32]),
        at: usize,
    ) -> S::i32s {
        let squares = load::<S, S::u32s>(simd, right, at) - load::<S, S::u32s>(simd, left, at);
        let per_pixel = 1.0 / self.norm_rect.area() as f32;
        let means = sums.cast_signed().to_float::<S::f32s>() * per_pixel;
        let mean_squares = squares.cast_signed().to_float::<S::f32s>() * per_pixel;
        ((mean_squares - means * means).max(0.0).sqrt() * UNIT + 0.5).to_int()
    }
}

/// Writes, for each column, the sum of the columns before it: first for the even columns, then for
/// the odd.
#[inline(always)]
fn sum_across<S: Simd>(simd: S, columns: &[EvenAndOdd<S>], before: &mut [u32]) {
    let (evens, odds) = before.split_at_mut(before.len() / 2);
    let lines = evens.chunks_exact_mut(S::u32s::LEN).zip(odds.chunks_exact_mut(S::u32s::LEN));
    let mut carry = S::u32s::splat(simd, 0);
    for (&EvenAndOdd { even, odd }, (evens, odds)) in columns.iter().zip(lines) {
        let before = exclusive_prefix_sums(simd, even + odd, &mut carry);
        before.store_slice(evens);
        (before + even).store_slice(odds);
    }
}

impl<S: Simd> EvenAndOdd<S> {
    #[inline(always)]
    fn new(values: S::u16s) -> Self {
        let pairs: S::u32s = values.bitcast();
        Self { even: pairs & 0xffff, odd: pairs >> 16 }
    }

    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self::new(S::u16s::splat(simd, 0))
    }

    #[inline(always)]
    fn squares(simd: S, pixels: &[u16]) -> Self {
        let pixels = S::u16s::from_slice(simd, pixels);
        Self::new(pixels * pixels)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { even: self.even + other.even, odd: self.odd + other.odd }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self { even: self.even - other.even, odd: self.odd - other.odd }
    }
}
